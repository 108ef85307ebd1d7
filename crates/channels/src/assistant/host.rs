//! What a turn lends to the router and to the runtime: memories, skills and the controls.

use std::sync::Arc;

use errand_command::{Catalogue, Command, Decision, Permission, Request, Tool};
use errand_context::Sources;
use errand_context::memory::clean_up;
use errand_context::skills::LOAD_TOOL;
use errand_privacy::Place;
use errand_route::lessons::{Author, NotKept};
use errand_route::{Additions, CLEAN_UP, Caller, FORGET, REMEMBER, control_tool};
use errand_runtime::{Host, LOOP_RULES, plan_tool};
use errand_store::Layer;
use errand_text::{excerpt, tr};
use serde_json::{Value, json};

use super::background::{Background, now};
use super::shared::Assistant;

const SAVE_TOOL: &str = "errand_save_memory";

/// The two tools that a remote model gets for memory and skills. Their wording is for it, so it is
/// not translated.
fn model_tool(method: &str) -> Option<Arc<Tool>> {
    let fact = "The fact, as one sentence that stands alone.";
    let (description, param, schema, permission) = match method {
        SAVE_TOOL => (
            "Remember a lasting fact about the user, for later conversations.",
            "text",
            json!({"type": "string", "description": fact}),
            Permission::NeedsConfirm,
        ),
        LOAD_TOOL => (
            "Load the instructions of one of the listed skills.",
            "name",
            json!({"type": "string"}),
            Permission::Safe,
        ),
        _ => return None,
    };
    let parameters = json!({"type": "object", "properties": {param: schema}, "required": [param]});
    let mut tool = Tool::new(method, description, parameters);
    tool.permission = permission;
    Some(Arc::new(tool))
}

/// What joins a request on its way to a model.
pub(super) struct PromptAdditions {
    pub background: Arc<Background>,
    pub session: Option<String>,
    /// The model will see its calls' results, so it gets the loop's rules and tools.
    pub runs: bool,
    pub saves_memories: bool,
}

impl Additions for PromptAdditions {
    fn sources(&self, request: &Request) -> Sources {
        let rules = self.runs.then_some(LOOP_RULES);
        Sources { rules, ..self.background.sources(request, self.session.as_deref()) }
    }

    fn tools(&self, request: &Request, offered: Catalogue) -> Catalogue {
        let has_tools = !offered.tools().is_empty();
        if !self.runs || (request.tools.is_some() && !has_tools) {
            return offered;
        }
        let has_skills = self.background.skills().for_models().next().is_some();
        let own = [
            model_tool(SAVE_TOOL).filter(|_| self.saves_memories),
            model_tool(LOAD_TOOL).filter(|_| has_skills),
            (self.background.offers_plans && has_tools).then(plan_tool),
        ];
        offered.tools().iter().cloned().chain(own.into_iter().flatten()).collect()
    }
}

/// The runtime's way back to the assistant, for one turn.
pub(super) struct TurnHost<'a> {
    pub assistant: &'a Assistant,
    pub caller: &'a Caller,
    /// The turn has drawn on something private, so any fact from it is private too.
    pub is_private: bool,
}

impl TurnHost<'_> {
    fn remember(&self, text: &str, is_for_session: bool) -> Result<String, String> {
        let no_session = || {
            tr!(
                "there is no session to remember it for; name one with --session",
                "当前没有会话；请用 --session 指定"
            )
        };
        let session = self.caller.session.clone().map(Layer::Session);
        let layer = if is_for_session { session.ok_or_else(no_session)? } else { Layer::LongTerm };
        let memory = self.assistant.background.remember(text, layer, self.is_private)?;
        Ok(tr!("Remembered: {}", "已记住：{}", excerpt(&memory.text, 200)))
    }

    fn forget(&self, id: i64) -> Result<String, String> {
        match self.assistant.store().revise(&[id], &[]).map_err(|error| error.to_string())? {
            0 => Err(tr!(
                "no memory has the id `{id}`; /memory lists them",
                "没有编号为 `{id}` 的记忆；/memory 可列出记忆"
            )),
            _ => Ok(tr!("Forgotten.", "已遗忘。")),
        }
    }

    /// The body joins the next round's prompt whole, where a result would be cut short.
    fn load_skill(&self, name: &str) -> Result<String, String> {
        let name = excerpt(name, 100);
        let unknown = || tr!("no skill is named `{name}`", "没有名为 `{name}` 的技能");
        let skills = self.assistant.background.skills();
        let name = &skills.get_for_model(&name).ok_or_else(unknown)?.name;
        Ok(tr!("The skill `{name}` is now among the instructions.", "技能 `{name}` 已加入指令。"))
    }

    /// The request with all that decides whether it may be a lesson.
    fn as_lesson(&self, request: &Request, meant: &Decision) -> Request {
        let mut request = request.clone();
        request.private |= meant.private;
        // A line that was decided before its turn comes without the turns that it may lean on.
        if let Some(session) = self.caller.session.as_ref().filter(|_| request.history.is_empty()) {
            request.history = self.assistant.background.latest_turns(session);
            request.history.pop_if(|last| last.input == request.input && last.results.is_empty());
        }
        request
    }

    /// Whether a yes to the line's guess would be kept, so that the question may promise it.
    pub fn would_learn(&self, request: &Request, line: &Decision) -> bool {
        let (router, request) = (self.assistant.router(), self.as_lesson(request, line));
        let lesson = router.lesson(&router.configured_set(), &request, &line.guess, Author::Person);
        !matches!(lesson, Err(NotKept::Context | NotKept::Secret | NotKept::Size))
    }
}

impl Host for TurnHost<'_> {
    fn next_round(&mut self, request: Request, corrections_left: u64) -> Decision {
        let round = self.assistant.router().next_round(request, corrections_left, self.caller);
        self.is_private |= round.private;
        round
    }

    fn offers_private_tools(&self) -> bool {
        [self.caller.place, self.assistant.router().remote_place()] == [Place::OnMachine; 2]
    }

    fn tool(&self, method: &str) -> Option<Arc<Tool>> {
        let tool = control_tool(method).or_else(|| model_tool(method));
        let mut tool = tool.filter(|_| !self.caller.is_embedded)?;
        if method == REMEMBER && self.assistant.channel.is_first_hand {
            // Only the fast path makes this command, and the sentence that asked for it is the
            // approval.
            Arc::make_mut(&mut tool).permission = Permission::Safe;
        }
        Some(tool)
    }

    fn run(&mut self, command: &Command) -> Result<Value, String> {
        let param = |name: &str| command.params().get(name).unwrap_or(&Value::Null);
        let text = |name: &str| param(name).as_str().unwrap_or_default();
        let said = match command.method() {
            REMEMBER | SAVE_TOOL => self.remember(text("text"), text("layer") == "session"),
            LOAD_TOOL => self.load_skill(text("name")),
            FORGET => self.forget(param("id").as_i64().unwrap_or_default()),
            CLEAN_UP => {
                let stale_days = self.assistant.background.settings.stale_days;
                let done = clean_up(&**self.assistant.store(), now(), stale_days);
                done.map(|done| done.to_string()).map_err(|error| error.to_string())
            }
            _ => self.assistant.router().switch(command).map_err(|error| error.to_string()),
        };
        said.map(Value::String)
    }

    fn succeeded(&mut self, request: &Request, decision: &Decision) {
        self.assistant.router().learn(self.caller, request, decision);
    }

    fn corrected(&mut self, request: &Request, meant: &Decision) {
        let (router, request) = (self.assistant.router(), self.as_lesson(request, meant));
        if let Err(why) = router.keep_correction(self.caller, &request, meant.calls()) {
            errand_pipe::warn(&tr!("no lesson was kept: {why}", "未保留经验：{why}"));
        }
    }
}
