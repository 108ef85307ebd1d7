//! Who may call: a program of our own user on this machine, or one that has the token, and never a web page.

use std::net::{IpAddr, SocketAddr};

use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use errand_config::serve::{Serve, TOKEN_VARIABLE};
use errand_pipe::Fatal;
use errand_text::tr;

use super::peer::{self, Ends};
use super::refusal::Refusal;

/// A proxy's own user says nothing about who is calling through it.
const PROXY_HEADERS: [&str; 4] = ["forwarded", "via", "x-forwarded-for", "x-real-ip"];

/// Whether a connection comes from a program of the user who runs the server.
#[derive(Clone, Copy)]
pub(super) struct IsOwner(bool);

/// It has no `Debug`, so that no log can print the token.
pub(super) struct Guard {
    token: Option<String>,
    /// Off loopback the server's names are not known, and the token keeps pages out.
    hosts: Option<Vec<String>>,
    user: u32,
}

impl Guard {
    pub fn new(address: SocketAddr, settings: &Serve) -> Result<Self, Fatal> {
        let token = std::env::var_os(TOKEN_VARIABLE).unwrap_or_default();
        let token = token.to_string_lossy().trim().to_owned();
        let is_loopback = address.ip().to_canonical().is_loopback();
        let cure = tr!(
            "set {TOKEN_VARIABLE}, as from `openssl rand -hex 24`, and give it to each client as its API key",
            "请设置 {TOKEN_VARIABLE}（例如用 `openssl rand -hex 24` 生成），并将其作为各客户端的 API 密钥"
        );
        let problem = if token.is_empty() && !is_loopback {
            tr!(
                "{address} is open to other machines, so it needs a token",
                "其他机器也能访问 {address}，因此需要令牌"
            )
        } else if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            tr!(
                "the token has characters that a header cannot carry",
                "令牌含有请求头无法携带的字符"
            )
        } else {
            return Ok(Self {
                token: Some(token).filter(|token| !token.is_empty()),
                hosts: is_loopback.then(|| settings.hosts.clone()),
                user: peer::own_user().map_err(crate::fatal)?,
            });
        };
        Err(Fatal::usage(problem).hint(cure))
    }

    /// Looks only where there is no token, which otherwise decides.
    pub async fn identify(&self, ends: Option<Ends>) -> IsOwner {
        let (Some(ends), None, user) = (ends, &self.token, self.user) else {
            return IsOwner(false);
        };
        let is_own = tokio::task::spawn_blocking(move || peer::is_of_user(ends, user));
        IsOwner(is_own.await.unwrap_or(false))
    }

    pub fn check(&self, path: &str, headers: &HeaderMap, is_owner: IsOwner) -> Result<(), Refusal> {
        // A page's request for an image or a script has no `Origin`. An address that the user typed
        // has the site `none`.
        let site = headers.get("sec-fetch-site");
        if headers.contains_key(ORIGIN) || site.is_some_and(|site| site != "none") {
            let message = tr!(
                "a web page may not call this server; call it from a program, with no `Origin` header",
                "网页不能调用此服务器；请从程序中调用，且不要带 `Origin` 请求头"
            );
            return Err(Refusal::new(StatusCode::FORBIDDEN, "bad_origin", message));
        }
        if !self.answers_to(headers) {
            let message = tr!(
                "the `Host` header does not name this machine; use localhost, or add the name to `serve.hosts`",
                "`Host` 请求头不是本机的名称；请使用 localhost，或把该名称加入 `serve.hosts`"
            );
            return Err(Refusal::new(StatusCode::FORBIDDEN, "bad_host", message));
        }
        if path == "/healthz" {
            return Ok(());
        }
        let is_proxied = PROXY_HEADERS.iter().any(|name| headers.contains_key(*name));
        if self.token.is_none() && (!is_owner.0 || is_proxied) {
            let message = tr!(
                "this server has no token, so only the user who runs it may call, and not through a proxy; start it \
                 with {TOKEN_VARIABLE} set, and send that as the API key",
                "此服务器没有令牌，因此只有运行它的用户可以调用，且不能经过代理；请在设置 {TOKEN_VARIABLE} 后启动它，\
                 并把该令牌作为 API 密钥发送"
            );
            return Err(Refusal::new(StatusCode::FORBIDDEN, "other_user", message));
        }
        if !self.has_token(headers) {
            let message = tr!(
                "the token is missing or wrong; send the server's {TOKEN_VARIABLE} as the API key, or as \
                 `Authorization: Bearer TOKEN`",
                "令牌缺失或有误；请把服务器的 {TOKEN_VARIABLE} 作为 API 密钥发送，即 `Authorization: Bearer TOKEN`"
            );
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, "invalid_api_key", message));
        }
        Ok(())
    }

    /// A page can point its own name at loopback, but cannot change the name that it sends.
    fn answers_to(&self, headers: &HeaderMap) -> bool {
        let (Some(hosts), Some(given)) = (&self.hosts, headers.get(HOST)) else { return true };
        let Ok(authority) = Authority::try_from(given.as_bytes()) else { return false };
        let host = authority.host();
        let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
        let mut names = hosts.iter().map(String::as_str).chain(["localhost"]);
        address.is_ok_and(|address| address.to_canonical().is_loopback())
            || names.any(|name| name.eq_ignore_ascii_case(host) || authority == name)
    }

    fn has_token(&self, headers: &HeaderMap) -> bool {
        let Some(token) = &self.token else { return true };
        let header = |name| headers.get(name).and_then(|header| header.to_str().ok());
        let bearer = header(AUTHORIZATION.as_str()).and_then(|header| header.split_once(' '));
        let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        // Anthropic's older clients send their key in a header of its own.
        let mut given = bearer.map(|(_, given)| given).into_iter().chain(header("x-api-key"));
        given.any(|given| {
            let given = given.trim();
            // Every byte is compared, so the time does not tell how much of a guess was right.
            let difference = given.bytes().zip(token.bytes()).fold(0, |all, (a, b)| all | (a ^ b));
            given.len() == token.len() && std::hint::black_box(difference) == 0
        })
    }
}
