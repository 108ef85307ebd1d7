//! Tools that are HTTP requests: described by hand, or operations of an OpenAPI document.

mod encoding;
mod neighbours;
mod request;

use std::error::Error;
use std::time::Instant;

use errand_command::http::Method;
use errand_privacy::{CUT_MARGIN, Gate};
use errand_text::tr;
use reqwest::header::{CONTENT_TYPE, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{RequestBuilder, StatusCode};

pub(crate) use self::request::{HttpRequest, check_http};
use crate::asynchronous::{async_runtime, within};
use crate::cancellation::TICK;
use crate::credentials;
use crate::ending::{Code, Done, Ending, Stop, read_output};
use crate::process::{Limits, MAX_STDERR_BYTES};

const MAX_REDIRECTS: usize = 5;

/// A response, with no more of its body than can be used.
struct Response {
    status: StatusCode,
    media_type: String,
    location: Option<String>,
    body: Vec<u8>,
    text: String,
    is_whole: bool,
}

async fn exchange(request: RequestBuilder, limit: usize) -> reqwest::Result<Response> {
    let mut response = request.send().await?;
    let header = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
    let media_type = header(CONTENT_TYPE).unwrap_or_default();
    let location = header(LOCATION);
    let mut body = Vec::new();
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend(chunk);
    }
    let is_whole = body.len() <= limit;
    // The library decodes only a whole response, so it gets one with what was read.
    let mut read = ::http::Response::new(body.clone());
    *read.headers_mut() = std::mem::take(response.headers_mut());
    let text = reqwest::Response::from(read).text().await?;
    Ok(Response { status: response.status(), media_type, location, body, text, is_whole })
}

impl HttpRequest {
    /// Sends the request, once.
    pub fn send(&self, gate: &Gate, limits: &mut Limits) -> Ending {
        let start = Instant::now();
        let runtime = async_runtime().map_err(|error| self.unreached(&error))?;
        let request = self.build().map_err(|error| self.unreached(&error.without_url()))?;
        let limit = limits.output_bytes.saturating_add(CUT_MARGIN);
        let mut work = std::pin::pin!(exchange(request, limit));
        let response = loop {
            match within(&runtime, TICK, &mut work) {
                Some(response) => break response,
                None => limits.check(start).map_err(|stop| self.in_doubt(stop))?,
            }
        };
        match response {
            Ok(response) => self.read(response, gate, limits.output_bytes),
            Err(error) if error.is_connect() => Err(self.unreached(&error.without_url())),
            Err(error) => Err(self.in_doubt(self.unreached(&error.without_url()))),
        }
    }

    fn build(&self) -> reqwest::Result<RequestBuilder> {
        // Another origin would get the credentials, and any other method might act twice.
        let may_follow = self.method.only_reads();
        let origin = self.url.origin();
        let policy = Policy::custom(move |attempt| {
            let is_near = attempt.url().origin() == origin;
            if may_follow && is_near && attempt.previous().len() <= MAX_REDIRECTS {
                attempt.follow()
            } else {
                attempt.stop()
            }
        });
        let client = errand_http::client(&self.url).redirect(policy).referer(false);
        let method = self.method.as_str().parse().expect("each of our methods is a token");
        let request =
            client.retry(reqwest::retry::never()).build()?.request(method, self.url.clone());
        let request = request.headers(self.headers.clone());
        Ok(match &self.body {
            Some(body) => request.body(body.clone()),
            None if self.method.has_body() => request.header("content-length", "0"),
            None => request,
        })
    }

    fn mask(&self, text: &str) -> String {
        credentials::mask(text, self.secrets.iter().map(String::as_str))
    }

    fn unreached(&self, error: &dyn Error) -> Stop {
        let origin = self.url.origin().ascii_serialization();
        // The outer errors quote the whole address, which may hold a key.
        let why = self.mask(&errand_http::root_cause(error));
        let message =
            tr!("the request to {origin} failed: {why}", "向 {origin} 发出的请求失败：{why}");
        Stop::new(Code::ServerError, message)
    }

    /// Says that a request which was cut short may have done its work.
    fn in_doubt(&self, stop: Stop) -> Stop {
        if self.method.only_reads() {
            return stop;
        }
        let message = tr!(
            "{}. It may have taken effect, so it is not sent again",
            "{}。它可能已经生效，因此不会重发",
            stop.message()
        );
        Stop::new(stop.code, message)
    }

    fn read(&self, response: Response, gate: &Gate, limit: usize) -> Ending {
        let Response { status, media_type, location, body, text, is_whole } = response;
        let (size, masked) = (body.len(), self.mask(&text));
        // A body that repeats a key is passed on only masked.
        let body = errand_pipe::raw::is_on()
            .then(|| if masked == text { body } else { masked.clone().into_bytes() });
        let text = if text.contains('\0') {
            tr!(
                "[{size} bytes of {media_type}, not text]",
                "[{size} 字节的 {media_type}，不是文本]"
            )
        } else {
            masked
        };
        let location = location.map(|location| self.mask(&location));
        // After a POST, this is how a service says where the result is.
        let is_done =
            status.is_success() || (status == StatusCode::SEE_OTHER && self.method != Method::Get);
        if !is_done {
            let said = match location.filter(|_| status.is_redirection()) {
                Some(to) => tr!("the redirect to {to} is not followed", "不会跟随到 {to} 的重定向"),
                None => gate.cut(&text, limit.min(MAX_STDERR_BYTES)).trim().to_owned(),
            };
            let is_refused = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
            let cure =
                self.missing_credential.as_deref().filter(|_| is_refused).unwrap_or_default();
            let message = format!("HTTP {status}\n{said}\n{cure}");
            return Err(Stop::new(Code::HttpStatus, message.trim_end()));
        }
        let mut done = if is_whole && text.len() <= limit {
            Done { body, ..Done::new(read_output(text)) }
        } else {
            let mark = tr!("[output truncated]", "[输出已截断]");
            Done::new(format!("{}\n{mark}", gate.cut(&text, limit))).with("truncated", true)
        };
        done.fields.extend(location.map(|location| ("location".to_owned(), location.into())));
        Ok(done.with("http_status", status.as_u16()))
    }
}
