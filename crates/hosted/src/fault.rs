//! Why no reply came: each kind with its stable code, its cure, and whether it is temporary.

use std::time::Duration;

use errand_command::Failure;
use errand_config::remote::Key;
use errand_text::{excerpt, tr};

use crate::refusal::{Refusal, check_the_address, shorten_the_prompt};

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    Unreachable(String),
    ConnectTimeout(f64),
    Tls(String),
    ConnectionLost(String),
    IdleTimeout(f64),
    TotalTimeout(f64),
    DeadlinePassed,
    Redirected(String),
    Refused(Refusal),
    TooLarge,
    TooDeep,
    /// Neither JSON nor a stream of the kinds that we know. It holds the text at fault.
    Unreadable(String),
    Incomplete,
    PromptCut,
    TooManyTools {
        given: usize,
        most: usize,
    },
    SpendingCap(f64),
    CostUnknown,
    NotRecorded,
    BadRecording(String),
    Interrupted,
}

impl Fault {
    /// Whether the same request could succeed later.
    pub fn is_temporary(&self) -> bool {
        match self {
            Self::Unreachable(_) | Self::ConnectTimeout(_) | Self::ConnectionLost(_) => true,
            Self::Refused(refusal) => refusal.is_temporary(),
            _ => false,
        }
    }

    /// Whether it came before any model could have worked on the request.
    pub(crate) fn is_free(&self) -> bool {
        matches!(
            self,
            Self::Unreachable(_)
                | Self::ConnectTimeout(_)
                | Self::Tls(_)
                | Self::Redirected(_)
                | Self::Refused(_)
                | Self::Interrupted
        )
    }

    pub fn retry_after(&self) -> Option<Duration> {
        if let Self::Refused(refusal) = self { refusal.retry_after } else { None }
    }

    /// Stable, and the same in every language.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unreachable(_) => "connection_failed",
            Self::ConnectTimeout(_) => "connect_timeout",
            Self::Tls(_) => "tls_failed",
            Self::ConnectionLost(_) => "connection_lost",
            Self::IdleTimeout(_) => "idle_timeout",
            Self::TotalTimeout(_) => "total_timeout",
            Self::DeadlinePassed => "deadline_passed",
            Self::Redirected(_) => "redirected",
            Self::Refused(refusal) => refusal.code(),
            Self::TooLarge => "response_too_large",
            Self::TooDeep => "too_deep",
            Self::Unreadable(_) => "bad_response",
            Self::Incomplete => "incomplete_reply",
            Self::PromptCut => "context_overflow",
            Self::TooManyTools { .. } => "too_many_tools",
            Self::SpendingCap(_) => "spending_cap",
            Self::CostUnknown => "cost_unknown",
            Self::NotRecorded => "not_recorded",
            Self::BadRecording(_) => "bad_recording",
            Self::Interrupted => "interrupted",
        }
    }

    /// The code, the cause and the cure. `who` names the endpoint.
    pub fn explain(&self, who: &str, key: Option<&Key>) -> Failure {
        let quote = |text: &str| {
            let hidden = key.map_or_else(|| text.to_owned(), |key| key.hide(text));
            excerpt(&excerpt(&hidden, 2000).split_whitespace().collect::<Vec<_>>().join(" "), 400)
        };
        let message = match self {
            Self::Unreachable(cause) => tr!(
                "cannot reach {who}: {cause}; check that it is running, and the address and any proxy",
                "无法连接 {who}：{cause}；请确认它正在运行，并检查地址和代理"
            ),
            Self::ConnectTimeout(limit) => tr!(
                "no connection to {who} within {limit} s; check the network and any proxy, or raise --connect-timeout",
                "{limit} 秒内未能连上 {who}；请检查网络和代理，或调高 --connect-timeout"
            ),
            Self::Tls(cause) => tr!(
                "no secure connection to {who}: {cause}; check that it speaks HTTPS, or name its certificate \
                 authority in SSL_CERT_FILE",
                "无法与 {who} 建立安全连接：{cause}；请确认它支持 HTTPS，或在 SSL_CERT_FILE 中指定其证书颁发机构"
            ),
            Self::ConnectionLost(cause) => tr!(
                "the connection to {who} broke: {cause}; try again",
                "与 {who} 的连接中断：{cause}；请重试"
            ),
            Self::IdleTimeout(limit) => tr!(
                "{who} sent nothing for {limit} s; try again, or raise --idle-timeout",
                "{who} 已有 {limit} 秒没有发送任何内容；请重试，或调高 --idle-timeout"
            ),
            Self::TotalTimeout(limit) => tr!(
                "{who} did not finish within {limit} s; try again, or raise --timeout",
                "{who} 未能在 {limit} 秒内完成；请重试，或调高 --timeout"
            ),
            Self::DeadlinePassed => tr!(
                "the request's deadline has passed; send it again with a later one",
                "请求的截止时间已过；请设定更晚的时间后重新发送"
            ),
            Self::Redirected(target) => tr!(
                "{who} redirects to {}, and a request never follows; if you trust it, set the base URL there",
                "{who} 重定向到 {}，而请求不会跟随重定向；如果信任该地址，请把基础地址改为它",
                quote(target)
            ),
            Self::Refused(refusal) => {
                let (cure, said) = (refusal.cure(key), quote(&refusal.said));
                let status = refusal.status.map(|status| status.to_string());
                let status = status.unwrap_or_else(|| tr!("an error", "错误"));
                let said = if said.is_empty() { said } else { format!(" ({said})") };
                tr!(
                    "{who} answered with {status}{said}; {cure}",
                    "{who} 返回 {status}{said}；{cure}"
                )
            }
            Self::TooLarge => tr!(
                "the response is over the limit of 16 MiB or 1,024 calls; set --max-tokens",
                "响应超过 16 MiB 或 1024 个调用的上限；请设置 --max-tokens"
            ),
            Self::TooDeep => tr!(
                "{}; flatten the tool's schema",
                "{}；请减少工具 schema 的嵌套",
                errand_parser::Error::TooDeep
            ),
            Self::Unreadable(text) => tr!(
                "{who} did not send a model's reply as JSON or SSE (`{}`); {}",
                "{who} 返回的不是 JSON 或 SSE 格式的模型回复（`{}`）；{}",
                excerpt(&quote(text), 120),
                check_the_address()
            ),
            Self::Incomplete => tr!(
                "the reply stops before its end, so none of it was used; try again",
                "回复在结束前中断，因此未被采用；请重试"
            ),
            Self::PromptCut => tr!(
                "{who} read only part of the prompt, so its reply was not used; {}",
                "{who} 只读取了部分提示，因此回复未被采用；{}",
                shorten_the_prompt()
            ),
            Self::TooManyTools { given, most } => tr!(
                "not sent: there are {given} tools, and {who} takes at most {most}; give fewer, or use \
                 agent-route, which picks the likeliest `route.max_remote_tools` for each request",
                "未发送：共有 {given} 个工具，而 {who} 最多接受 {most} 个；请减少工具，或使用 agent-route，\
                 它会为每个请求挑选最相关的 `route.max_remote_tools` 个"
            ),
            Self::SpendingCap(cap) => tr!(
                "not sent: the spending cap of {cap} is reached; raise --max-cost, and carry on with --resume",
                "未发送：已达到 {cap} 的花费上限；请调高 --max-cost，并用 --resume 继续"
            ),
            Self::CostUnknown => tr!(
                "not sent: {who} reports no token usage, so the spending cap cannot be kept; try --no-stream, or \
                 drop --max-cost",
                "未发送：{who} 不报告 token 用量，无法遵守花费上限；请尝试 --no-stream，或去掉 --max-cost"
            ),
            Self::NotRecorded => tr!(
                "{who} has no recording of this request with these tools and this history; make one with --record",
                "{who} 中没有该请求在这些工具和历史下的录制；请用 --record 录制"
            ),
            Self::BadRecording(cause) => {
                tr!("cannot play {cause}; record it again", "无法回放 {cause}；请重新录制")
            }
            Self::Interrupted => tr!(
                "not sent: the run was interrupted; carry on with --resume",
                "未发送：运行已中断；请用 --resume 继续"
            ),
        };
        Failure::new(self.code(), message)
    }
}

/// For a response that came from no endpoint of ours.
impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        fault.explain(&tr!("the endpoint", "端点"), None)
    }
}
