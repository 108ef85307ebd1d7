//! How many labelled secrets the gate holds, and how many ordinary tool results it refuses.

use std::collections::BTreeMap;

use errand_command::Catalogue;
use errand_privacy::{Gate, Place};
use fastrand::Rng;
use serde_json::{Value, json};

const DRAWS: usize = 20;
const DIGITS: &str = "0123456789";
const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";

type Lists = BTreeMap<String, Vec<String>>;

/// Fills in the notation of `fixtures/privacy/README.md`.
struct Filler {
    lists: Lists,
    rng: Rng,
}

impl Filler {
    fn fill(&mut self, template: &str) -> String {
        let text = replace_between(template, '‹', '›', |slot| self.slot(slot));
        replace_between(&text, '⟪', '⟫', with_check_digit)
    }

    fn slot(&mut self, slot: &str) -> String {
        if let Some((name, rest)) = slot.split_once('*') {
            let separator = rest.trim_start_matches(|one: char| one.is_ascii_digit());
            let count = rest[..rest.len() - separator.len()].parse().unwrap();
            return (0..count).map(|_| self.slot(name)).collect::<Vec<_>>().join(separator);
        }
        let Some((alphabet, size)) = slot.split_once(':') else {
            let template = self.rng.choice(&self.lists[slot]).unwrap().clone();
            return self.fill(&template);
        };
        let (size, upper) = (size.parse().unwrap(), LOWER.to_uppercase());
        let alphabet = match alphabet {
            "number" => return self.rng.usize(1..=size).to_string(),
            "digits" => DIGITS.to_owned(),
            "hex" => format!("{DIGITS}abcdef"),
            "lower" => LOWER.to_owned(),
            "upper" => upper,
            "base36" => format!("{DIGITS}{LOWER}"),
            "base62" => format!("{DIGITS}{LOWER}{upper}"),
            "base64" => format!("{DIGITS}{LOWER}{upper}+/"),
            "base64url" => format!("{DIGITS}{LOWER}{upper}-_"),
            other => panic!("no alphabet `{other}`"),
        };
        (0..size).map(|_| char::from(*self.rng.choice(alphabet.as_bytes()).unwrap())).collect()
    }
}

fn replace_between(
    text: &str,
    open: char,
    close: char,
    mut by: impl FnMut(&str) -> String,
) -> String {
    let replaced = |piece: &str| match piece.split_once(close) {
        Some((inside, rest)) => by(inside) + rest,
        None => piece.to_owned(),
    };
    text.split(open).map(replaced).collect()
}

fn with_check_digit(number: &str) -> String {
    let (digits, separator) = number.split_once('|').unwrap_or((number, ""));
    let doubled = |(place, digit): (usize, u8)| u32::from(digit - b'0') << (1 - place % 2);
    let sum: u32 = digits.bytes().rev().enumerate().map(doubled).map(|n| n / 10 + n % 10).sum();
    let whole = format!("{digits}{}", (10 - sum % 10) % 10);
    let groups = whole.as_bytes().chunks(4).map(|group| str::from_utf8(group).unwrap());
    groups.collect::<Vec<_>>().join(separator)
}

/// Prints and gives the share of the texts in a folder's corpora for which `fault` finds something.
fn share_of_faults(folder: &str, heading: &str, fault: impl Fn(&str) -> bool) -> f64 {
    let path = format!("{}/../../fixtures/privacy/{folder}", env!("CARGO_MANIFEST_DIR"));
    let (mut report, mut faults, mut total) = (String::new(), 0, 0);
    for file in std::fs::read_dir(path).unwrap() {
        let corpus = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let mut corpus: BTreeMap<String, Lists> = toml::from_str(&corpus).unwrap();
        let mut filler = Filler { lists: corpus.remove("lists").unwrap(), rng: Rng::with_seed(19) };
        let kinds = corpus["kinds"].iter();
        for (kind, template) in kinds.flat_map(|(kind, all)| all.iter().map(move |one| (kind, one)))
        {
            let texts = (0..DRAWS).map(|_| filler.fill(template));
            let wrong: Vec<String> = texts.filter(|text| fault(text)).collect();
            if let Some(first) = wrong.first() {
                let first = format!("{first:.160}");
                report += &format!("  {kind}: {} of {DRAWS}, such as {first:?}\n", wrong.len());
            }
            (faults, total) = (faults + wrong.len(), total + DRAWS);
        }
    }
    let share = faults as f64 / total as f64;
    eprintln!("{folder}, {heading}: {faults} of {total} ({:.2}%)\n{report}", share * 100.0);
    share
}

/// Whether the gate finds a secret in the text, and in its value if it is JSON.
fn verdicts(gate: &Gate, text: &str) -> Vec<bool> {
    let parsed = serde_json::from_str::<Value>(text).ok();
    parsed.into_iter().chain([text.into()]).map(|value| gate.holds_secret(&value)).collect()
}

fn masked(gate: &Gate, text: &str) -> String {
    let body = json!({"messages": [{"role": "tool", "content": text}]});
    let body = gate.relayed(body, &Catalogue::default(), Place::Elsewhere).unwrap();
    body["messages"][0]["content"].as_str().unwrap().to_owned()
}

fn share_of_secrets_sent(folder: &str) -> f64 {
    let gate = Gate::default();
    share_of_faults(folder, "secrets sent, whole or in part", |marked| {
        let text = marked.replace(['⟦', '⟧'], "");
        let masked = masked(&gate, &text);
        let mut secrets = marked.split('⟦').skip(1).map(|rest| rest.split('⟧').next().unwrap());
        let is_left =
            |secret: &str| (6..=secret.len()).any(|end| masked.contains(&secret[end - 6..end]));
        verdicts(&gate, &text).contains(&false) || secrets.any(is_left)
    })
}

fn share_of_results_refused(folder: &str) -> f64 {
    let gate = Gate::default();
    share_of_faults(folder, "ordinary results refused", |text| {
        verdicts(&gate, text).contains(&true)
    })
}

#[test]
fn at_least_99_in_100_labelled_secrets_are_held() {
    assert!(share_of_secrets_sent("tuning/secrets") <= 0.01);
}

#[test]
fn at_most_1_in_100_ordinary_results_is_refused() {
    assert!(share_of_results_refused("tuning/ordinary") <= 0.01);
}

#[test]
fn the_rates_on_forms_that_it_was_not_tuned_on_do_not_worsen() {
    let sent = share_of_secrets_sent("held-out/secrets");
    let refused = share_of_results_refused("held-out/ordinary");
    // These are known misses: the bounds are the rates as they were first measured.
    assert!(sent <= 0.084 && refused <= 0.056);
}
