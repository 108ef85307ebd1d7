//! `/wrong`: the last request meant something else.

use errand_command::{Call, Decision, OutcomeStatus, Request, Status, Tier};
use errand_language::lexicon::answers;
use errand_language::{fold, is_among};
use errand_pipe::Fatal;
use errand_route::lessons::read_calls;
use errand_text::{excerpt, tr};

use super::Chat;
use crate::{Commands, Decided, Message, asking};

/// The last thing that the person asked for in their own words.
pub(super) struct Asked {
    pub request: Request,
    /// They have said it another way, and the commands for that are yet to run.
    pub is_reworded: bool,
}

impl Chat<'_> {
    pub(super) fn ask(&mut self, text: &str) -> Result<(), Fatal> {
        let mut request = Request::new(text);
        request.scene = self.scene();
        request.now = Some(request.clock().strftime("%FT%T%:z").to_string());
        request.history = self.assistant.background().latest_turns(&self.name);
        request.private = self.turn(text, None, Commands::RunOnTakeover)?.private;
        self.asked = Some(Asked { request, is_reworded: false });
        Ok(())
    }

    pub(super) fn run_offer(&mut self, mut offer: Decision) -> Result<(), Fatal> {
        let input = offer.input.clone();
        // They have been shown.
        offer.reply = None;
        offer.explain.clear();
        let decided = if offer.status == Status::Ok { Decided::Here } else { Decided::Confirmed };
        let ran = self.turn(&input, Some(decided(offer)), Commands::Run)?;
        self.keep_rewording("/run", &ran)
    }

    /// `meant` is `none`, a call, or the request in other words.
    pub(super) fn correct(&mut self, line: &str, meant: &str) -> Result<(), Fatal> {
        let Some(asked) = self.asked.as_mut().filter(|_| !meant.is_empty()) else {
            let usage = tr!(
                "after a request, say what it meant: /wrong OTHER WORDS, /wrong TOOL NAME=VALUE, or /wrong none",
                "请在一个请求之后说明它的本意：/wrong 另一种说法、/wrong 工具 名称=值，或 /wrong none"
            );
            return self.say(line, Err(usage));
        };
        asked.is_reworded = false;
        self.offer = None;
        let catalogue = self.assistant.router().complete_catalogue();
        let (first, rest) = meant.split_once(char::is_whitespace).unwrap_or((meant, ""));
        let has_params = rest.contains(['=', '{']);
        let is_call = meant.starts_with(['{', '['])
            || (catalogue.get(first).is_some() && (rest.is_empty() || has_params));
        let calls = if is_among(&fold(meant), answers::NOTHING) {
            Ok(Vec::new())
        } else if is_call {
            read_calls(meant, &catalogue)
        } else {
            asked.is_reworded = true;
            let ran = self.turn(meant, None, Commands::RunOnTakeover)?;
            return self.keep_rewording(line, &ran);
        };
        let validate = |call: Call| catalogue.validate(call).map_err(|invalid| invalid.to_string());
        let commands = calls.and_then(|calls| calls.into_iter().map(validate).collect());
        let mut decision = match commands {
            Ok::<Vec<_>, _>(commands) => Decision::ok(&commands),
            Err(problem) => return self.say(line, Err(problem)),
        };
        let input = asked.request.input.clone();
        decision.private |= asked.request.private;
        self.keep(line, &decision)?;
        if !decision.calls().is_empty() {
            decision.tier = Some(Tier::Fast);
            self.turn(&input, Some(Decided::Here(decision)), Commands::RunOnTakeover)?;
        }
        Ok(())
    }

    /// A model's reading of the other words is a lesson only once the person has let it run.
    fn keep_rewording(&mut self, line: &str, ran: &Decision) -> Result<(), Fatal> {
        if !self.asked.as_ref().is_some_and(|asked| asked.is_reworded) || self.offer.is_some() {
            return Ok(());
        }
        let all_done = ran.results.iter().all(|result| result.status == OutcomeStatus::Done);
        let rounds = ran.exchanges.iter().filter(|exchange| exchange.commands > 0).count();
        if !ran.results.is_empty() && all_done && rounds <= 1 {
            return self.keep(line, ran);
        }
        let advice = tr!(
            "no correction was kept; give the command itself, as /wrong TOOL NAME=VALUE",
            "未保留纠正；请直接给出命令：/wrong 工具 名称=值"
        );
        self.say(line, Err(advice))
    }

    fn keep(&mut self, line: &str, meant: &Decision) -> Result<(), Fatal> {
        let Some(asked) = &mut self.asked else { return Ok(()) };
        asked.is_reworded = false;
        asked.request.private |= meant.private;
        let sentence = excerpt(&asked.request.input, 100);
        let mut meaning = asking::listed(meant.calls());
        if meaning.is_empty() {
            meaning = tr!("no tool", "不使用任何工具");
        }
        let caller = self.session.caller(&Message::new(Request::default(), Commands::Run));
        let router = self.assistant.router();
        let said = match router.keep_correction(&caller, &asked.request, meant.calls()) {
            Ok(true) => Ok(tr!(
                "From now on, \"{sentence}\" means {meaning}.",
                "从现在起，“{sentence}”表示 {meaning}。"
            )),
            Ok(false) => Ok(tr!(
                "Kept for `agent-route teach`. It depends on the day, so it does not hold at once.",
                "已保留，供 `agent-route teach` 使用。它与日期有关，因此不会立即生效。"
            )),
            Err(why) => Err(tr!("no correction was kept: {why}", "未保留纠正：{why}")),
        };
        self.say(line, said)
    }
}
