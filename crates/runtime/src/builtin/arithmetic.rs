//! `calculate`: exact arithmetic by `fend`, from the notations and words that people and models use.

use std::cmp::Reverse;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use errand_language::fold;
use errand_language::lexicon::builtins::{ASKING_HOW_MUCH, OPERATORS};
use errand_mentions::{Kind, Sentence};
use errand_text::{excerpt, tr};
use jiff::ZonedDateTime;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use crate::Cancellation;
use crate::cancellation::TICK;
use crate::ending::Stop;
use crate::process::Limits;

const MAX_CHARACTERS: usize = 2000;
const MAX_TIME: Duration = Duration::from_secs(3);
/// `fend` recurses for each bracket and sign.
const STACK_BYTES: usize = 256 << 20;

/// Each sign of `fend`'s, and the other ways to write it.
const SIGNS: &[(&str, &str)] = &[
    ("", "math.|$|¥|€|£"),
    ("^", "**"),
    ("*", "×|·|⋅"),
    ("/", "÷"),
    ("sqrt", "√"),
    ("pi", "π"),
    ("(", "[|{"),
    (")", "]|}"),
];

/// Patterns that need the text around them. Each is compiled only if its first text occurs.
const REWRITES: &[(&str, &str, &str)] = &[
    ("x", r"([1-9)][0-9.]*\s*|0\s+)x(\s*[0-9(-])", "$1*$2"),
    ("次", r"的([0-9.]+)次[方幂]", "^$1"),
    ("％", r"(的)?％([0-9.]+)", "$1($2/100)"),
    // A model may add its own answer.
    ("=", r"=[\s0-9.,?-]*$", ""),
    // As on a pocket calculator, 80 - 15% takes 15% off.
    ("%", r"^([^%]*[0-9)])\s*([+-])\s*([0-9.]+)\s*%\s*$", "($1) * (1 $2 $3/100)"),
    ("%", r"([0-9)])\s*%\s*([0-9(])", "$1 mod $2"),
    ("%", r"([0-9][0-9.]*)\s*%", "($1/100)"),
    ("of", r"\bof\b", "*"),
    ("的", "的", "*"),
    ("//", r"^([^/+-]+)//\s*([0-9.]+)\s*$", "floor(($1) / $2)"),
    ("round", r"round\(([^(),]+),\s*([0-9]{1,2})\)", "(round(($1) * 10^$2) / 10^$2)"),
    ("pow", r"pow\(([^(),]+),([^(),]+)\)", "(($1)^($2))"),
    ("factorial", r"factorial\(([^()]+)\)", "(($1)!)"),
    ("factorial", r"factorial", "!"),
];

fn normalise(expression: &str) -> String {
    // NFKC spells out powers and fractions, and would make 5² into 52.
    let mut text = String::new();
    let mut is_raised = false;
    for character in expression.chars() {
        let was_raised = std::mem::replace(&mut is_raised, "⁰¹²³⁴⁵⁶⁷⁸⁹⁻".contains(character));
        text.extend((is_raised && !was_raised).then_some('^'));
        text.extend(matches!(character, '¼'..='¾' | '⅐'..='⅞').then_some(' '));
        text.push(character);
    }
    // Folding leaves no full-width sign, so one can stand for the prefix until its digits have been read.
    text = fold(&text.nfkc().collect::<String>()).replace("百分之", "％");
    let asking = [("", ASKING_HOW_MUCH)];
    let rows = SIGNS.iter().chain(OPERATORS).chain(&asking);
    let mut spellings: Vec<_> =
        rows.flat_map(|(sign, all)| all.split('|').map(move |one| (one, *sign))).collect();
    spellings.sort_by_key(|(spelling, _)| Reverse(spelling.len()));
    for (spelling, sign) in spellings {
        let gap = if sign.starts_with(char::is_alphabetic) { " " } else { "" };
        text = text.replace(spelling, &[gap, sign, gap].concat());
    }
    for (sign, from, to) in REWRITES {
        if text.contains(sign) {
            // Matches may share a digit, as in 2x3x4, so a second pass takes those that the first stepped over.
            let from = Regex::new(from).expect("a test uses every pattern");
            text = from.replace_all(&from.replace_all(&text, *to), *to).into_owned();
        }
    }
    text.trim_matches([' ', '=', '?', '。', '\n']).to_owned()
}

/// The expression with what it says in words put into signs and digits.
fn without_words(expression: &str, now: &ZonedDateTime) -> Result<String, Stop> {
    if !expression.contains(char::is_alphabetic) {
        return Ok(expression.to_owned());
    }
    let sentence = Sentence::read(expression, now);
    if let Some((span, plain)) = errand_mentions::arithmetic(&sentence) {
        return Ok(format!("{}({plain}){}", &expression[..span.start], &expression[span.end..]));
    }
    // `fend` knows some number words, and would take "twenty one" for a product.
    let mut numbers = sentence.mentions().iter().filter(|mention| mention.kind == Kind::Number);
    if numbers.any(|number| expression[number.span.clone()].starts_with(char::is_alphabetic)) {
        let why = tr!(
            "its words are not one calculation; write it in digits and signs",
            "它不是一个完整的算式；请用数字和运算符书写"
        );
        return Err(refuse(expression, &why));
    }
    Ok(expression.to_owned())
}

pub(super) fn calculate(
    expression: &str,
    now: &ZonedDateTime,
    limits: &mut Limits,
) -> Result<String, Stop> {
    check_length(expression)?;
    let plain = normalise(&without_words(expression, now)?);
    // `fend` would read `7 // 2` as 7 / (1/2), and drop the comma of `1,5`.
    let is_separator = |after: &str| after.bytes().take_while(u8::is_ascii_digit).count() == 3;
    if plain.replace(' ', "").contains("//") || !plain.split(',').skip(1).all(is_separator) {
        let why = tr!(
            "it has no single reading; write decimals with `.`, and floor(a / b) for `//`",
            "它有歧义；小数点请用 `.`，整除请写成 floor(a / b)"
        );
        return Err(refuse(expression, &why));
    }
    evaluate(&plain, limits)
}

fn refuse(expression: &str, why: &str) -> Stop {
    let expression = excerpt(expression, 100);
    Stop::tool_error(tr!("cannot work out `{expression}`: {why}", "无法计算 `{expression}`：{why}"))
}

fn check_length(expression: &str) -> Result<(), Stop> {
    if expression.chars().nth(MAX_CHARACTERS).is_none() {
        return Ok(());
    }
    let why = tr!("it is over {MAX_CHARACTERS} characters", "超过 {MAX_CHARACTERS} 个字符");
    Err(refuse(expression, &why))
}

impl fend_core::Interrupt for Cancellation {
    fn should_interrupt(&self) -> bool {
        self.is_cancelled()
    }
}

/// The value of an expression in `fend`'s own notation, less its variables and functions, which could recurse for ever.
pub(super) fn evaluate(expression: &str, limits: &mut Limits) -> Result<String, Stop> {
    check_length(expression)?;
    let is_plain = |character: char| {
        (character.is_alphanumeric() && character != 'λ') || " +-*/^().,!_°".contains(character)
    };
    if let Some(sign) = expression.chars().find(|character| !is_plain(*character)) {
        let why = tr!("`{sign}` is not arithmetic", "`{sign}` 不是算术符号");
        return Err(refuse(expression, &why));
    }
    let (sender, receiver) = mpsc::channel();
    let (stop, text) = (Cancellation::default(), expression.to_owned());
    let interrupt = stop.clone();
    let work = move || sender.send(in_fend(&text, &interrupt));
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work);
    thread.map_err(|why| refuse(expression, &why.to_string()))?;
    let start = Instant::now();
    let result = loop {
        match receiver.recv_timeout(TICK) {
            Ok(result) => break result.map_err(|why| refuse(expression, &why)),
            Err(mpsc::RecvTimeoutError::Timeout) if start.elapsed() < MAX_TIME => {}
            Err(_) => break Err(refuse(expression, &tr!("it is too big", "计算量过大"))),
        }
        if let Err(stop) = limits.check(start) {
            break Err(stop);
        }
    };
    stop.cancel();
    result
}

fn in_fend(expression: &str, interrupt: &Cancellation) -> Result<String, String> {
    let evaluate = |expression: &str| {
        let context = &mut fend_core::Context::new();
        let result = fend_core::evaluate_with_interrupt(expression, context, interrupt);
        result.map(|result| result.get_main_result().to_owned())
    };
    let mut result = evaluate(expression)?;
    // Ten decimal places say little of a tiny number.
    let magnitude = result.strip_prefix("approx. ").unwrap_or_default().trim_start_matches('-');
    if magnitude.starts_with("0.0000") || magnitude.split(' ').next() == Some("0") {
        result = evaluate(&format!("({expression}) to 10 sf")).unwrap_or(result);
    }
    let result = result.trim_start_matches("approx. ");
    if !result.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit()) {
        return Err(tr!("it has no numeric value", "它没有数值结果"));
    }
    Ok(result.to_owned())
}
