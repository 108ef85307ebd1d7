//! Clearing what one turn shows to its front end.

use errand_command::{
    Call, Catalogue, Decision, Outcome, OutcomeStatus, Reason, Request, Status, Tier,
};
use errand_config::route::Privacy;
use errand_text::tr;
use serde_json::{Value, json};

use crate::gate::{Gate, contents, marked, names_private_tool, withheld};
use crate::outbound::{Outbound, Place};
use crate::secrets::Kind;

/// The way out for one turn. It remembers a private result, since whatever follows may be derived
/// from it. A front end on the machine is shown everything.
pub struct Outlet<'a> {
    gate: &'a Gate,
    catalogue: &'a Catalogue,
    place: Place,
    /// What the front end sent, which may go back to it.
    input: String,
    /// The commands that were decided before anything ran.
    decided: Vec<Call>,
    is_withholding: bool,
    /// The decision draws on something private that the front end did not send.
    is_from_private: bool,
}

fn contains(whole: &Value, part: &Value) -> bool {
    whole == part
        || match whole {
            Value::Array(items) => items.iter().any(|item| contains(item, part)),
            Value::Object(fields) => fields.values().any(|field| contains(field, part)),
            _ => false,
        }
}

impl<'a> Outlet<'a> {
    /// `first` is the decision on `request`, before anything has run.
    pub fn for_turn(
        gate: &'a Gate,
        catalogue: &'a Catalogue,
        place: Place,
        request: &Request,
        first: &Decision,
    ) -> Self {
        let mut outlet = Self::new(gate, catalogue, place, first);
        // It may have its params from a private turn, lesson or student.
        if outlet.leaves() && first.private && gate.in_request(request).is_empty() {
            (outlet.is_from_private, outlet.is_withholding) = (true, true);
            outlet.decided.clear();
        }
        outlet
    }

    /// `first` is the turn's decision, before anything has run.
    pub fn new(gate: &'a Gate, catalogue: &'a Catalogue, place: Place, first: &Decision) -> Self {
        let mut outlet = Self {
            gate,
            catalogue,
            place,
            input: first.input.clone(),
            decided: first.calls().to_vec(),
            is_withholding: false,
            is_from_private: false,
        };
        outlet.note_round(first);
        outlet
    }

    pub fn gate(&self) -> &'a Gate {
        self.gate
    }

    /// Whether the front end must be told nothing more of the turn's progress.
    pub fn is_withholding(&self) -> bool {
        self.is_withholding
    }

    /// Whether the front end is off the machine.
    pub fn leaves(&self) -> bool {
        self.place == Place::Elsewhere
    }

    /// The value less the texts and numbers that the front end itself sent.
    fn without_echoes(&self, value: &Value) -> Value {
        let field = |(name, field): (&String, &Value)| (name.clone(), self.without_echoes(field));
        match value {
            Value::String(text) if self.input.contains(text) => Value::Null,
            Value::Number(number) if self.input.contains(&number.to_string()) => Value::Null,
            Value::Array(items) => items.iter().map(|item| self.without_echoes(item)).collect(),
            Value::Object(fields) => fields.iter().map(field).collect(),
            other => other.clone(),
        }
    }

    fn holds_new_secret(&self, value: &Value) -> bool {
        self.leaves() && !self.gate.in_value(&self.without_echoes(value)).is_empty()
    }

    /// Takes note of what a model said, before it is shown.
    pub fn note_round(&mut self, round: &Decision) {
        self.is_withholding |= self.leaves() && self.holds_new_secret(&contents(round));
    }

    /// Takes note of a command's result, before it is shown.
    pub fn note_result(&mut self, result: &Outcome) {
        if self.leaves() && !self.is_withholding {
            let has_run = matches!(result.status, OutcomeStatus::Done | OutcomeStatus::Failed);
            let is_private = self.catalogue.get(&result.method).is_some_and(|tool| tool.private);
            self.is_withholding =
                (has_run && is_private) || !self.gate.in_value(&json!(result)).is_empty();
        }
    }

    /// The call, with a notice in the place of each param that must stay.
    pub fn call(&self, call: &Call) -> Outbound<Call> {
        let mut shown = call.clone();
        if !self.is_withholding && !self.holds_new_secret(&call.params) {
            return Outbound { value: shown, place: self.place };
        }
        let may_go = |name: &str, value: &Value| {
            let is_underived = self.decided.iter().any(|first| contains(&first.params, value))
                || (self.is_from_private && self.without_echoes(value).is_null());
            let field = json!({ name: value });
            (is_underived || !self.is_withholding) && !self.holds_new_secret(&field)
        };
        let params = call.params.as_object().into_iter().flatten();
        let params = params.filter(|(name, _)| !self.holds_new_secret(&json!(name)));
        let params = params.map(|(name, value)| {
            let notice = || tr!("[private: stays on the machine]", "[私密：只保留在本机]").into();
            (name.clone(), if may_go(name, value) { value.clone() } else { notice() })
        });
        shown.params = params.collect();
        Outbound { value: shown, place: self.place }
    }

    /// The line as the front end may see it. A private result's `output` is a notice, and it has
    /// `withheld: true`.
    pub fn decision(mut self, mut line: Decision) -> Outbound<Decision> {
        if self.leaves() {
            // A trace can name private tools that nearly matched.
            line.explain.clear();
            line.results.iter().for_each(|result| self.note_result(result));
            self.note_round(&line);
        }
        if self.is_withholding {
            line = self.emptied(&line);
        }
        Outbound { value: line, place: self.place }
    }

    /// Like [`Self::decision`], for a program that asked only what it should do. That program is,
    /// in all likelihood, a remote model.
    pub fn proposal(self, line: Decision) -> Outbound<Decision> {
        // The fast path's words tell of this machine, where a command is only the client's own
        // sentence in another form.
        let tells_of_machine = line.reply.is_some() && line.tier == Some(Tier::Fast);
        let kind = match self.leaves() {
            true if names_private_tool(&line, self.catalogue) => Kind::PrivateTool,
            true if tells_of_machine && self.gate.level == Privacy::Strict => Kind::Strict,
            _ => return self.decision(line),
        };
        Outbound { value: kept_back(&line, [kind]), place: self.place }
    }

    /// Only the fields that are named here go, so one that is added later cannot leak.
    fn emptied(&self, line: &Decision) -> Decision {
        if line.results.is_empty() && line.status != Status::Error {
            let mut found = self.gate.in_value(&self.without_echoes(&contents(line)));
            found.extend(names_private_tool(line, self.catalogue).then_some(Kind::PrivateTool));
            return kept_back(line, marked(found, self.is_from_private));
        }
        let calls = line.calls().iter().map(|call| self.call(call).into_inner());
        let frame = json!({"status": line.status, "commands": calls.collect::<Vec<_>>()});
        let mut shown: Decision = serde_json::from_value(frame).expect("a status makes a line");
        echo(line, &mut shown);
        shown.reason = line.reason;
        shown.confidence = line.confidence;
        shown.held_back.clone_from(&line.held_back);
        shown.error.clone_from(&line.error);
        shown.error.iter_mut().for_each(|error| error.message = withheld());
        for result in &line.results {
            let mut notice = Outcome::new(&result.method, result.status, withheld());
            notice.other.insert("withheld".into(), true.into());
            notice.other.extend(result.other.get("code").map(|code| ("code".into(), code.clone())));
            shown.results.push(notice);
        }
        shown
    }
}

fn echo(line: &Decision, shown: &mut Decision) {
    shown.id.clone_from(&line.id);
    shown.input.clone_from(&line.input);
    shown.meta.clone_from(&line.meta);
    shown.long_meta.clone_from(&line.long_meta);
    shown.deadline.clone_from(&line.deadline);
    shown.scene.clone_from(&line.scene);
    shown.model.clone_from(&line.model);
    shown.tier = line.tier;
    shown.usage = line.usage;
    shown.private = true;
}

fn kept_back(line: &Decision, kinds: impl IntoIterator<Item = Kind>) -> Decision {
    let mut shown = Decision::declined(Reason::Privacy);
    echo(line, &mut shown);
    shown.held_back = kinds.into_iter().map(|kind| kind.to_string()).collect();
    shown
}
