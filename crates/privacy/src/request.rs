//! Clearing a request for a model.

use errand_command::{Catalogue, Decision, Request};
use errand_config::route::Privacy;
use errand_context::summary::summarise_results;
use errand_context::{Reader, Sources};

use crate::gate::{Gate, contents, marked, names_private_tool};
use crate::outbound::{Outbound, Place};
use crate::secrets::{Kind, Kinds};

/// What goes to a model with a request.
pub struct Surroundings<'a> {
    /// The tools of the request's scene.
    pub tools: &'a Catalogue,
    /// The whole configured catalogue, which alone can say that an earlier command was private.
    pub configured: &'a Catalogue,
    /// Given the tools that may go, it gives those to offer.
    pub choose_tools: &'a dyn Fn(Catalogue) -> Catalogue,
    pub sources: Option<&'a Sources>,
    pub reader: Reader<'a>,
    /// Words would be thrown away.
    pub commands_only: bool,
    /// Where the model's answer goes next.
    pub front_end: Place,
}

/// What the answer to a cleared request is held to.
#[derive(Debug)]
pub struct Terms {
    /// The tools that the model was told of.
    pub offered: Catalogue,
    /// Why some turns, memories or skills were left out.
    pub held_back: Kinds,
    /// The model saw something private, so its answer is private too.
    pub is_private: bool,
}

impl Gate {
    /// Why an earlier turn, or the rounds so far, must stay.
    fn in_turn(&self, turn: &Decision, catalogues: [&Catalogue; 2]) -> Kinds {
        let mut found = self.in_value(&contents(turn));
        if catalogues.iter().any(|catalogue| names_private_tool(turn, catalogue)) {
            found.insert(Kind::PrivateTool);
        }
        marked(found, turn.private)
    }

    /// Why the request cannot go to `place` even without its history. `offered` are its tools.
    fn in_whole_request(
        &self,
        request: &Request,
        catalogues: [&Catalogue; 2],
        offered: &Catalogue,
        place: Place,
    ) -> Kinds {
        let mut found = self.in_request(request);
        found.extend(request.so_far.iter().flat_map(|rounds| self.in_turn(rounds, catalogues)));
        if place == Place::Elsewhere {
            found.extend((self.level == Privacy::Strict).then_some(Kind::Strict));
            if request.tools.is_some() {
                found.extend(self.in_value(&offered.describe()));
            }
        }
        found
    }

    /// [`Self::request`] for a model that is asked directly, with no memories and no shortlist.
    /// `tools` are the request's, of which the caller leaves out the private ones.
    pub fn screen(
        &self,
        request: &Request,
        configured: &Catalogue,
        tools: &Catalogue,
        place: Place,
    ) -> Result<(Outbound<Request>, Terms), Kinds> {
        let leaves = place == Place::Elsewhere;
        let offered = tools.filter(|tool| !tool.private);
        let in_request = self.in_whole_request(request, [configured, tools], &offered, place);
        if leaves && !in_request.is_empty() {
            return Err(in_request);
        }
        let mut in_history = Kinds::new();
        let mut sent = request.clone();
        sent.history.retain(|turn| {
            let found = self.in_turn(turn, [configured, tools]);
            in_history.extend(&found);
            !leaves || found.is_empty()
        });
        let is_private = !leaves && (!in_request.is_empty() || !in_history.is_empty());
        let held_back = if leaves { in_history } else { Kinds::new() };
        Ok((Outbound { value: sent, place }, Terms { offered, held_back, is_private }))
    }

    /// The request as a model at `place` may see it, or the kinds of matter that keep it from there.
    pub fn request(
        &self,
        request: &Request,
        around: &Surroundings,
        place: Place,
    ) -> Result<(Outbound<Request>, Terms), Kinds> {
        let leaves = place == Place::Elsewhere;
        let answer_leaves = around.front_end == Place::Elsewhere;
        let catalogues = [around.configured, around.tools];
        // A remote model sees its tools' results, and may repeat them in its answer.
        let hides_tools = leaves || (answer_leaves && around.reader == Reader::Remote);
        let allowed = |all: &Catalogue| all.filter(|tool| !(hides_tools && tool.private));
        let offered = allowed(&(around.choose_tools)(allowed(around.tools)));
        let in_request = self.in_whole_request(request, catalogues, &offered, place);
        if leaves && !in_request.is_empty() {
            return Err(in_request);
        }

        let leaves_out = leaves || answer_leaves;
        let mut in_context = Kinds::new();
        let mut may_go = |kinds: Kinds| {
            in_context.extend(&kinds);
            !leaves_out || kinds.is_empty()
        };
        let mut sent = request.clone();
        if let Reader::LocalInWords { .. } = around.reader {
            // After a turn of calls, the small model says that it cannot answer.
            sent.history.retain(|turn| turn.calls().is_empty());
        }
        sent.history.retain(|turn| may_go(self.in_turn(turn, catalogues)));
        if let Some(mut sources) = around.sources.cloned() {
            sources.screen(around.reader, |text, is_marked| {
                may_go(marked(self.in_text(text), is_marked))
            });
            let layers = sources.build(request, around.reader);
            sent.system = layers.system;
            sent.situation = layers.situation;
        }
        // The results have been read whole, so only now may they be cut.
        sent.so_far.iter_mut().for_each(|rounds| summarise_results(rounds));
        // A trace can name private tools that nearly matched.
        let turns = sent.history.iter_mut().chain(sent.so_far.as_deref_mut());
        for turn in turns {
            turn.explain.clear();
            (turn.meta, turn.long_meta) = (None, None);
            around.configured.hide_bound_in(turn);
            around.tools.hide_bound_in(turn);
        }
        (sent.meta, sent.long_meta) = (None, None);
        sent.commands_only |= around.commands_only;
        sent.lasting_tools |= request.tools.is_none();
        sent.tools = Some(match (leaves, around.reader) {
            (false, Reader::LocalWithTools) => {
                offered.tools().iter().map(|tool| tool.describe_for_review()).collect()
            }
            _ => offered.describe(),
        });
        let is_private = !in_request.is_empty() || (!leaves_out && !in_context.is_empty());
        let held_back = if leaves_out { in_context } else { Kinds::new() };
        Ok((Outbound { value: sent, place }, Terms { offered, held_back, is_private }))
    }
}
