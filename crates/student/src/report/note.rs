//! Remarks on single cases.

use std::fmt::{self, Display};

use errand_pipe::PlacedCase;
use errand_text::{excerpt, tr, visible_line};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    History,
    Invalid,
    TooLong,
    Unstated,
    Refused,
    Overruled,
    Disputed,
    Resisted,
}

/// Something about one case.
#[derive(Clone, Debug, Serialize)]
pub struct Note {
    pub place: String,
    pub input: String,
    pub why: Why,
    pub message: String,
}

impl Note {
    pub fn new(placed: &PlacedCase, why: Why, detail: impl Display) -> Self {
        let message = match why {
            Why::History => tr!(
                "it has earlier turns, which a student does not read",
                "它带有之前的对话，而学生模型不读取这些"
            ),
            Why::Invalid => detail.to_string(),
            Why::TooLong => {
                tr!("it is longer than a student reads", "它超出了学生模型能读取的长度")
            }
            Why::Unstated => {
                tr!("the sentence does not state its `{detail}`", "句子没有说出它的 `{detail}`")
            }
            Why::Refused => tr!("the review declines it ({detail})", "它通不过审查（{detail}）"),
            Why::Overruled => tr!(
                "{detail} labels the same sentence otherwise, and counts",
                "{detail} 对同一句话的标注不同，以后者为准"
            ),
            Why::Disputed => tr!("the student is sure of {detail}", "学生模型确信应为 {detail}"),
            Why::Resisted => {
                tr!("its tool is not that of the cases most like it", "它的工具与最相似的用例不同")
            }
        };
        let input = excerpt(&placed.case.request.input, 200);
        Self { place: placed.place.clone(), input, why, message }
    }
}

impl Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = format!("{}: \"{}\": {}", self.place, excerpt(&self.input, 60), self.message);
        formatter.write_str(&visible_line(&line))
    }
}
