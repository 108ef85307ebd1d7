//! Putting a guess to a person. Nothing else makes one run: no flag, permission or program.

use errand_command::{Cause, Command, Decision, Reason, Status};
use errand_pipe::readable;
use errand_text::{excerpt, tr};

use crate::execution::Execution;

/// Under this confidence, a guess is only the nearest tool to a sentence about something else.
const LEAST_CONFIDENCE: f64 = 0.25;

/// What a person is told of a guess, besides its command.
#[derive(Clone, Debug)]
pub struct Guess {
    /// What was said. On a line that `exec` was given, the person may never have seen it.
    pub sentence: String,
    /// Why the guess does not stand, in words.
    pub doubt: String,
    /// The question is about this one of its commands, counting from 1.
    pub number: usize,
    pub of: usize,
    /// A yes is kept as a lesson.
    pub teaches: bool,
}

impl Guess {
    /// The lines that come before the command.
    pub fn preamble(&self) -> Vec<String> {
        let Self { number, of, .. } = self;
        let sentence = excerpt(&self.sentence, 400);
        let mut heading = match sentence.is_empty() {
            true => tr!("This is a guess.", "这只是猜测。"),
            false => tr!("This is a guess at \"{sentence}\".", "这是对“{sentence}”的猜测。"),
        };
        if *of > 1 {
            heading += &tr!(" Command {number} of {of}.", "第 {number} 条命令，共 {of} 条。");
        }
        vec![heading, self.doubt.clone()]
    }

    /// What a yes does.
    pub fn consequence(&self) -> Option<String> {
        self.teaches.then(|| {
            tr!(
                "Say yes only if that is what you meant: this wording will be remembered.",
                "只有确实是这个意思才请同意：这种说法会被记住。"
            )
        })
    }
}

/// Whether the line has a guess that may well be what was meant.
///
/// It has not if the sentence was no order, such as a prohibition. Nor has it if the command is
/// known to lack a part of the order, such as its time or its condition: a yes would teach that.
pub fn is_worth_asking(line: &Decision) -> bool {
    use Cause::{Ambiguous, Leftover, LowConfidence, OtherAction, Unexplained, Unproven};
    let may_be_meant = match line.cause() {
        None | Some(LowConfidence) => line.confidence.is_none_or(|one| one >= LEAST_CONFIDENCE),
        Some(Unexplained | OtherAction | Leftover | Ambiguous | Unproven) => true,
        Some(_) => false,
    };
    line.status == Status::Declined
        && matches!(line.reason, Some(Reason::Unsure | Reason::Privacy))
        && !line.guess.is_empty()
        && may_be_meant
}

fn doubt(line: &Decision) -> String {
    match line.unexplained.is_empty() {
        true => readable::reason(line).unwrap_or_default(),
        false => tr!("Not understood: {}", "未能理解：{}", line.unexplained.join(", ")),
    }
}

/// The declined line with these commands in the place of its guess.
pub fn confirmed(line: Decision, commands: &[Command]) -> Decision {
    // A line that was written elsewhere may also claim `commands` and `results`, which nobody saw.
    let mut line = line.decline(Reason::Unsure).accept(commands);
    line.results.clear();
    line.confirmed = true;
    line
}

/// The line with its guess as its commands, if the person says yes to each. None of them has run.
pub(crate) fn confirm(
    mut execution: Execution,
    line: &Decision,
    teaches: bool,
) -> Option<Decision> {
    let teaches = teaches && !line.input.is_empty();
    // A guess that could not run whole is not worth a question.
    let checked = line.guess.iter().map(|call| execution.check(call).ok());
    let checked: Vec<_> = checked.collect::<Option<_>>()?;
    let of = checked.len();
    let mut commands: Vec<Command> = Vec::new();
    let mut is_meant = true;
    for (number, checked) in (1..).zip(checked) {
        let guess = Guess { sentence: line.input.clone(), doubt: doubt(line), number, of, teaches };
        let approved = execution.ask_about_guess(checked, &guess)?;
        // An edit that is no correction is a change of mind.
        is_meant &= approved.is_corrected || !approved.is_edited;
        commands.push(approved.checked().command().clone());
    }
    let line = confirmed(line.clone(), &commands);
    if teaches && is_meant {
        execution.host.corrected(execution.request, &line);
    }
    Some(line)
}
