//! Putting the cheap tiers' commands to the review. They differ only in what vouches for their words.

use errand_command::{Call, Catalogue, Command, Decision, Invalid, Request};
use errand_mentions::{Aligned, Form, Sentence, Support, Traced};
use errand_review::{Learnt, Proposal, Tools, Verdict, changes, review};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::template::text_kind::TextKind;

pub(crate) fn validate_all(calls: &[Call], tools: &Catalogue) -> Result<Vec<Command>, Invalid> {
    calls.iter().map(|call| tools.validate(call.clone())).collect()
}

/// Looks at commands beside the sentence that they were decided for.
pub(crate) fn with_aligned<T>(
    request: &Request,
    commands: &[Command],
    look: impl FnOnce(&Sentence, &[Aligned]) -> T,
) -> T {
    let sentence = Sentence::read(&request.input, &request.clock());
    let forms: Vec<Form> = commands.iter().map(|command| Form::new(command.tool())).collect();
    let align =
        |(form, command): (_, &Command)| Aligned::new(form, &sentence, &command.to_call().params);
    let calls: Vec<Aligned> = forms.iter().zip(commands).map(align).collect();
    look(&sentence, &calls)
}

pub(crate) fn tools_of(calls: &[Aligned]) -> Tools {
    Tools::new(&calls.iter().map(|call| call.form.tool().clone()).collect::<Catalogue>())
}

/// A person has spelt out each word, in a phrase or by confirming the sentence.
fn spelled_out(sentence: &Sentence, tools: &Tools, calls: &[Aligned]) -> Verdict {
    let messages: Vec<&str> =
        calls.iter().flat_map(messages).map(|value| value.param.as_str()).collect();
    let proposal = Proposal { spelled_out: true, messages: &messages, ..Proposal::of(calls) };
    review(sentence, tools, &proposal)
}

/// The values that may say anything: a message, and what is only looked for.
pub(crate) fn messages<'a>(call: &'a Aligned) -> impl Iterator<Item = &'a Traced> {
    let is_message = move |slot| match TextKind::of(call.form, slot) {
        TextKind::Message => true,
        TextKind::Query => !changes(call.form.tool()),
        TextKind::Title | TextKind::Name => false,
    };
    call.values.iter().filter(move |value| value.slot.is_some_and(is_message))
}

/// The decision for a command that one of its tool's phrases gave. `tools` has that tool.
pub(crate) fn phrase(request: &Request, command: &Command, tools: &Tools) -> Decision {
    const MARKS: [char; 3] = ['?', '？', ' '];
    let is_asked = command.tool().phrases.iter().any(|phrase| phrase.trim_end().ends_with(MARKS));
    let text =
        if is_asked { request.input.trim_end_matches(MARKS) } else { request.input.as_str() };
    // Finding the system's time zone is slow, and only a value can depend on it.
    let clock = match command.params().is_empty() {
        true => Timestamp::now().to_zoned_datetime(TimeZone::UTC),
        false => request.clock(),
    };
    let sentence = Sentence::read(text, &clock);
    let form = tools.form(command.method()).expect("the caller gives the command's tool");
    let calls = [Aligned::new(form, &sentence, &command.to_call().params)];
    spelled_out(&sentence, tools, &calls).apply(Decision::ok(std::slice::from_ref(command)))
}

/// The decision for commands like those that a person confirmed for an `earlier` sentence. The person
/// outranks the review, but only in what they saw: "fan on?" is not "fan on".
pub(crate) fn confirmed(
    request: &Request,
    commands: &[Command],
    earlier: (&Request, &[Command]),
) -> Decision {
    let look =
        |sentence: &Sentence, calls: &[Aligned]| spelled_out(sentence, &tools_of(calls), calls);
    let verdict = with_aligned(request, commands, look);
    let stands = verdict.stands() || verdict == with_aligned(earlier.0, earlier.1, look);
    if stands { Decision::ok(commands) } else { verdict.apply(Decision::ok(commands)) }
}

/// A model has read this very sentence, so its words are the tools' own. It may still have missed a
/// question, a negation or a value.
pub(crate) fn decided_before(sentence: &Sentence, calls: &[Aligned]) -> Verdict {
    let mut learnt = Learnt::default();
    calls.iter().for_each(|call| learnt.add(&call.form.tool().name, sentence.text()));
    // Small models fill every param that they are shown, and an extra name narrows the command.
    let has_extra_name = |call: &Aligned| {
        let is_extra = |one: &Traced| {
            let is_optional = one.slot.is_some_and(|slot| !call.form.slots()[slot].is_required);
            is_optional && one.support == Support::Composed && one.value.is_string()
        };
        call.spans().next().is_some() && call.values.iter().any(is_extra)
    };
    let learnt = Some(&learnt).filter(|_| !calls.iter().any(has_extra_name));
    review(sentence, &tools_of(calls), &Proposal { learnt, ..Proposal::of(calls) })
}
