//! Posting to the endpoint, in any of its protocols.

use std::error::Error;
use std::time::Duration;

use errand_config::remote::{Api, Key, Provider};
use errand_http::root_cause;
use errand_pipe::Fatal;
use errand_text::tr;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Response, Url};
use tokio::time::timeout;

use crate::fault::Fault;
use crate::reading::Reader;
use crate::refusal::Refusal;
use crate::settings::{Settings, seconds};

const ANTHROPIC_VERSION: &str = "2026-10-21";
const MAX_ERROR_BYTES: usize = 64 << 10;
/// How long to wait after a stream's last event for the end of its body, which frees the connection for reuse.
const LINGER: Duration = Duration::from_millis(20);

pub struct Client {
    http: reqwest::Client,
    base: Url,
    provider: Provider,
    idle_s: f64,
    connect_s: f64,
    pub key: Key,
}

impl Client {
    pub fn new(base: &Url, settings: &Settings) -> Result<Self, Fatal> {
        let Settings { remote, endpoint, .. } = settings;
        let key = Key::find(endpoint)?;
        if let Key::Found { source, .. } = &key {
            tracing::debug!(source, "found a key");
        }
        let builder = errand_http::client(base).connect_timeout(seconds(remote.connect_timeout_s));
        let http = builder.build().map_err(|error| {
            let cause = root_cause(&error);
            let cure = tr!(
                "install the system's certificates, or name a bundle in SSL_CERT_FILE",
                "请安装系统证书，或在 SSL_CERT_FILE 中指定证书文件"
            );
            Fatal::failed(tr!("cannot set up HTTPS: {cause}", "无法初始化 HTTPS：{cause}"))
                .hint(cure)
        })?;
        let provider = endpoint.provider.clone();
        if provider.key_header.as_ref().is_some_and(|name| HeaderName::try_from(name).is_err()) {
            return Err(Fatal::usage(tr!(
                "`key_header` is not the name of a header",
                "`key_header` 不是有效的请求头名称"
            )));
        }
        let (idle_s, connect_s) = (remote.idle_timeout_s, remote.connect_timeout_s);
        Ok(Self { http, base: base.clone(), provider, idle_s, connect_s, key })
    }

    fn url(&self, api: Api) -> Url {
        // People also give the whole address of one protocol as the base.
        let base = self.base.path().trim_end_matches('/');
        let ends = ["/chat/completions", "/responses", "/messages"];
        let base = ends.iter().find_map(|end| base.strip_suffix(end)).unwrap_or(base);
        let unversioned = base.trim_end_matches("/v1");
        let mut url = self.base.clone();
        url.set_path(&match (self.provider.api_paths.get(&api), api) {
            (Some(path), _) => format!("{unversioned}/{}", path.trim_start_matches('/')),
            (None, Api::ChatCompletions) => format!("{base}/chat/completions"),
            (None, Api::Responses) => format!("{base}/responses"),
            (None, Api::Messages) => format!("{unversioned}/v1/messages"),
        });
        url
    }

    fn headers(&self, api: Api) -> HeaderMap {
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if api == Api::Messages {
            headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        let Some(secret) = self.key.secret() else { return headers };
        let own = self.provider.key_header.as_deref();
        let bearer = own.is_none().then(|| ("authorization", format!("Bearer {secret}")));
        // Anthropic's client sends a bearer token, but servers that copy Messages may know only this.
        let bare = own.or((api == Api::Messages).then_some("x-api-key"));
        for (name, value) in bearer.into_iter().chain(bare.map(|name| (name, secret.to_owned()))) {
            let mut value = HeaderValue::try_from(value).expect("a key is printable ASCII");
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name).expect("`new` checked it"), value);
        }
        headers
    }

    /// Posts the body once, with `more` headers, and gives the response when its head has come.
    pub async fn post(&self, api: Api, more: HeaderMap, body: Vec<u8>) -> Result<Response, Fault> {
        let request = self.http.post(self.url(api)).headers(self.headers(api)).headers(more);
        let response = self.unless_idle(request.body(body).send()).await?;
        tracing::debug!(status = response.status().as_u16(), "the endpoint answered");
        if !response.status().is_redirection() {
            return Ok(response);
        }
        let target = response.headers().get("location");
        let target = target.and_then(|target| response.url().join(target.to_str().ok()?).ok());
        let shown = target.map(|url| url.origin().ascii_serialization() + url.path());
        Err(Fault::Redirected(shown.unwrap_or_default()))
    }

    /// The next piece of a response's body.
    pub async fn piece(&self, response: &mut Response) -> Result<Option<Vec<u8>>, Fault> {
        Ok(self.unless_idle(response.chunk()).await?.map(Vec::from))
    }

    /// Posts the body, and gives `reader` the response until the reply is whole or there is no more.
    pub async fn ask(&self, api: Api, body: Vec<u8>, reader: &mut Reader<'_>) -> Result<(), Fault> {
        let mut response = self.post(api, HeaderMap::new(), body).await?;
        if !response.status().is_success() {
            return Err(Fault::Refused(self.refusal(response).await.0));
        }
        while !reader.is_done() {
            match self.piece(&mut response).await {
                Ok(Some(bytes)) => reader.push(&bytes)?,
                Ok(None) => return Ok(()),
                Err(_) if reader.may_end() => return Ok(()),
                Err(fault) => return Err(fault),
            }
        }
        timeout(LINGER, async { while let Ok(Some(_)) = response.chunk().await {} }).await.ok();
        Ok(())
    }

    /// What a response with an error status means, and its body.
    pub async fn refusal(&self, mut response: Response) -> (Refusal, String) {
        let mut body = Vec::new();
        while body.len() < MAX_ERROR_BYTES
            && let Ok(Some(bytes)) = self.piece(&mut response).await
        {
            body.extend_from_slice(&bytes);
        }
        let header =
            |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok());
        let body = String::from_utf8_lossy(&body).into_owned();
        let mut refusal = Refusal::of_response(response.status().as_u16(), &body);
        let asked = retry_after(header("retry-after-ms"), header("retry-after"));
        refusal.retry_after = asked.or(refusal.retry_after);
        refusal.is_final = header("x-should-retry") == Some("false");
        (refusal, body)
    }

    async fn unless_idle<T>(
        &self,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, Fault> {
        let outcome = timeout(seconds(self.idle_s), step).await;
        outcome.map_err(|_| Fault::IdleTimeout(self.idle_s))?.map_err(|error| {
            let error = error.without_url();
            let is_tls = causes(&error).any(|cause| cause.is::<rustls::Error>());
            match (error.is_connect(), error.is_timeout()) {
                (true, true) => Fault::ConnectTimeout(self.connect_s),
                (true, false) if is_tls => Fault::Tls(root_cause(&error)),
                (true, false) => Fault::Unreachable(root_cause(&error)),
                (false, _) => Fault::ConnectionLost(root_cause(&error)),
            }
        })
    }
}

/// An I/O error's `source` skips the error that it wraps, so that one is asked for by name.
fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<std::io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as &(dyn Error + 'static)),
        None => error.source(),
    })
}

/// `Retry-After` is seconds or a date. Some providers add a finer header of their own.
fn retry_after(milliseconds: Option<&str>, standard: Option<&str>) -> Option<Duration> {
    let number = |text: &str| text.trim().parse::<f64>().ok().filter(|number| *number >= 0.0);
    let until_date = |text: &str| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(date.duration_since(jiff::Timestamp::now()).as_secs_f64().max(0.0))
    };
    let fine = milliseconds.and_then(number).map(|milliseconds| milliseconds / 1000.0);
    fine.or(standard.and_then(number)).or(standard.and_then(until_date)).map(seconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_in_each_form() {
        assert_eq!(retry_after(Some("250"), Some("1")), Some(Duration::from_millis(250)));
        assert_eq!(retry_after(None, Some("1.5")), Some(Duration::from_millis(1500)));
        assert_eq!(retry_after(None, Some("Thu, 01 Jan 2015 00:00:00 GMT")), Some(Duration::ZERO));
        assert!(
            retry_after(None, Some("Fri, 01 Jan 2100 00:00:00 GMT"))
                > Some(Duration::from_secs(1 << 20))
        );
        assert_eq!(["soon", "-1", "NaN"].map(|text| retry_after(None, Some(text))), [None; 3]);
    }
}
