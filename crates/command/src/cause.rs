//! Why a request was declined, more finely than its reason.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Reason;
use crate::decision::words;

words! {
    /// What kept a command from standing.
    Cause {
        /// No tool is near the request.
        Unrelated = "unrelated",
        /// The line is a comment or a code fence.
        Comment = "comment",
        /// It asks about something, and the tool would change it.
        Question = "question",
        /// It says not to.
        Prohibition = "prohibition",
        /// It takes itself back.
        Retracted = "retracted",
        /// It is for another time, which the tool does not take.
        Deferred = "deferred",
        /// It has a condition that the tool does not take.
        Condition = "condition",
        /// It makes an exception that the commands do not.
        Exception = "exception",
        /// It gives an amount of change, and the tool takes a level.
        Relative = "relative",
        /// Its verb is not the tool's.
        OtherAction = "other_action",
        /// It states a value that no param took.
        Leftover = "leftover",
        /// It states a value that the schema refuses.
        OutOfRange = "out_of_range",
        /// A value has several readings.
        Ambiguous = "ambiguous",
        /// It gives no value for a required param.
        Unstated = "unstated",
        /// The best command does not account for the words in `unexplained`.
        Unexplained = "unexplained",
        /// The command passed the review, and its tier has not yet proved itself against the hosted model.
        Unproven = "unproven",
        /// The confidence is below the cut.
        LowConfidence = "low_confidence"
    }
}

impl Cause {
    /// The reason that a decision with this cause has.
    pub fn reason(self) -> Reason {
        match self {
            Self::Unrelated
            | Self::Comment
            | Self::Question
            | Self::Prohibition
            | Self::Retracted => Reason::NoTool,
            Self::Unstated => Reason::MissingParam,
            _ => Reason::Unsure,
        }
    }
}
