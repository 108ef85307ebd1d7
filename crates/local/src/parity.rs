//! Our tokenizers, prompts and models against what `transformers` gave: see `fixtures/models/make.py`.

use std::path::{Path, PathBuf};

use errand_config::{Config, Flags};
use errand_engine::{Adapted, Backend, Decoder, Level, Library, Sequence, Step, Tokenizer, dot};
use serde_json::{Value, from_value, json};

use crate::frame::Frame;
use crate::meaning::Meaning;
use crate::models;
use crate::prompt::Prompt;

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/models")
}

fn expected(key: &str) -> Value {
    serde_json::from_slice::<Value>(&std::fs::read(fixtures().join("transformers.json")).unwrap())
        .unwrap()[key]
        .take()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().filter(|items| !items.is_empty()).unwrap()
}

fn tokens(case: &Value) -> Vec<u32> {
    from_value(case["tokens"].clone()).unwrap()
}

/// A library for the reference path and for every level that this processor has.
fn libraries(prepared: Option<&Path>) -> impl Iterator<Item = (Backend, Library)> {
    let empty = tempfile::NamedTempFile::new().unwrap();
    let mut config = Config::load(Some(empty.path()), &Flags::default()).unwrap();
    config.folders.models = prepared.map_or(config.folders.models, Path::to_owned);
    Backend::all()
        .filter_map(move |backend| Some((backend, models::library(&config, backend).ok()?)))
}

fn last_state(decoder: &Decoder, sequence: &mut Sequence, tokens: &[u32]) -> Vec<f32> {
    decoder.forward(&mut [Step { sequence, tokens, wanted: 1 }]).unwrap().remove(0).remove(0)
}

/// The reference path must match closely. `tolerance` is the mean error in the top logits that quantizing may add.
fn check_model(name: &str, expected: &Value, prepared: Option<&Path>, tolerance: f32) {
    for (backend, library) in libraries(prepared) {
        let decoder = library.decoder(name).unwrap();
        for case in list(&expected["texts"]) {
            assert_eq!(
                decoder.tokenizer().encode(case["text"].as_str().unwrap()),
                tokens(case),
                "{name}: {case}"
            );
        }
        let tolerance = if backend == Backend::Reference { 0.001 } else { tolerance };
        let slow = matches!(backend, Backend::Tuned(Level::Portable) | Backend::Reference);
        for chat in list(&expected["chats"]).iter().take(if slow { 2 } else { usize::MAX }) {
            // The prompt is read in two parts, with a wrong guess between them that is taken back.
            let (tokens, mut sequence) = (tokens(chat), Sequence::default());
            let (first, second) = tokens.split_at(tokens.len() - 5);
            last_state(&decoder, &mut sequence, &[first, &[9, 9]].concat());
            sequence.truncate(first.len());
            let state = last_state(&decoder, &mut sequence, second);

            let (ids, due): (Vec<u32>, Vec<f32>) =
                from_value::<Vec<(u32, f32)>>(chat["top"].clone()).unwrap().into_iter().unzip();
            let (all, some) =
                (decoder.logits(&[&state]).unwrap(), decoder.logits_of(&state, &ids).unwrap());
            let error = some.iter().zip(&due).map(|(found, due)| (found - due).abs()).sum::<f32>()
                / due.len() as f32;
            assert!(error < tolerance, "{name} on {backend:?}: {some:?} is not {due:?}");
            let best = (0..).zip(&all).max_by(|left, right| left.1.total_cmp(right.1)).unwrap().0;
            assert!(
                best == ids[0] || due[0] - due[1] < tolerance,
                "{name} on {backend:?} prefers {best}"
            );
            assert!((all[ids[0] as usize] - some[0]).abs() < 1e-3);
        }
    }
}

fn prompt(tokenizer: &Tokenizer, chat: &Value) -> Vec<u32> {
    let tools: Vec<&Value> = chat["tools"].as_array().unwrap().iter().collect();
    let system = chat["system"].as_str();
    let new = || Prompt::new(tokenizer, Frame::of(tokenizer).unwrap());
    let mut prompt = if tools.is_empty() {
        new().system_without_tools(system)
    } else {
        tools.iter().fold(new().head(system), |prompt, tool| prompt.tool(tool)).tail()
    };
    if let Some(earlier) = chat.get("earlier") {
        let commands = json!([{"method": tools[0]["name"], "params": earlier["params"]}]);
        let count = earlier["results"].as_u64().unwrap_or(1) as usize;
        let results = vec![json!({"status": "done", "output": "ok"}); count];
        let turn = json!({"status": "ok", "input": earlier["input"], "commands": commands, "results": results});
        prompt = prompt.turn(&from_value(turn).unwrap());
    }
    prompt.user(chat["input"].as_str().unwrap()).assistant().finish()
}

/// A copy of a tiny model with what the published ones have besides: a chat template, and all of Qwen3's tokens.
fn as_published(family: &Value, folder: &Path) {
    let original = fixtures().join(family["model"].as_str().unwrap());
    let mut tokenizer = std::fs::read_to_string(original.join("tokenizer.json")).unwrap();
    if family["model"] == "tiny-qwen3" {
        let mut parsed: Value = serde_json::from_str(&tokenizer).unwrap();
        let unused = parsed["model"]["vocab"]["~"].clone();
        parsed["added_tokens"]
            .as_array_mut()
            .unwrap()
            .push(json!({"content": "<tool_response>", "id": unused}));
        tokenizer = parsed.to_string();
    }
    let opening = if family["opens_with_thinking"] == true { "<think>" } else { "" };
    let template = format!("<think> {{% if add_generation_prompt %}} {opening}");
    std::fs::write(folder.join("tokenizer.json"), tokenizer).unwrap();
    std::fs::write(
        folder.join("tokenizer_config.json"),
        json!({"chat_template": template}).to_string(),
    )
    .unwrap();
    for file in ["config.json", "model.safetensors"] {
        std::fs::copy(original.join(file), folder.join(file)).unwrap();
    }
}

/// See `fixtures/models/frames.py`.
#[test]
fn frames_give_the_text_of_the_published_templates() {
    let families: Value =
        serde_json::from_slice(&std::fs::read(fixtures().join("frames.json")).unwrap()).unwrap();
    for family in list(&families) {
        let folder = tempfile::tempdir().unwrap();
        as_published(family, folder.path());
        let (_, library) = libraries(Some(folder.path())).next().unwrap();
        let decoder = library.decoder(folder.path().to_str().unwrap()).unwrap();
        let tokenizer = decoder.tokenizer();
        for chat in list(&family["chats"]) {
            assert_eq!(
                tokenizer.decode(&prompt(tokenizer, chat)),
                chat["text"],
                "{}",
                family["template"]
            );
        }
    }
}

fn check_published(key: &str, tolerance: f32) {
    let expected = expected(key);
    let name = expected["model"].as_str().unwrap();
    let decoder = libraries(None).next().unwrap().1.decoder(name).unwrap();
    let tokenizer = decoder.tokenizer();
    for chat in list(&expected["chats"]) {
        let found = prompt(tokenizer, chat);
        assert_eq!(tokenizer.decode(&found), chat["text"].as_str().unwrap());
        assert_eq!(found, tokens(chat));
    }
    check_model(name, &expected, None, tolerance);
}

#[test]
fn the_default_model() {
    check_published("granite", 1.0);
}

#[test]
fn smollm() {
    check_published("smol", 0.5);
}

#[test]
fn tiny_models_of_every_architecture_and_format() {
    let prepared = tempfile::tempdir().unwrap();
    for expected in list(&expected("tiny")) {
        let path = fixtures().join(expected["model"].as_str().unwrap());
        check_model(path.to_str().unwrap(), expected, Some(prepared.path()), 0.1);
    }
}

#[test]
fn joined_stretches_are_as_if_read_in_place_and_the_paths_agree() {
    let (prepared, tokens) = (tempfile::tempdir().unwrap(), Vec::from_iter(10..150));
    let distance = |left: &[f32], right: &[f32]| {
        left.iter().zip(right).map(|(left, right)| (left - right).abs()).fold(0.0, f32::max)
    };
    let mut moved = Vec::new();
    for (backend, library) in libraries(Some(prepared.path())) {
        let decoder = library.decoder(fixtures().join("tiny-qwen2").to_str().unwrap()).unwrap();
        let mut whole = Sequence::default();
        last_state(&decoder, &mut whole, &tokens);
        let after = |mut sequence: Sequence| {
            last_state(&decoder, &mut sequence, &[9]);
            sequence.truncate(sequence.tokens().len() - 1);
            decoder.logits(&[&last_state(&decoder, &mut sequence, &[20, 21])]).unwrap()
        };
        let join = |ranges: [_; 2]| after(decoder.join(&ranges.map(|one| (&whole, one))).unwrap());
        let in_place = after(whole.clone());
        assert!(distance(&join([0..70, 70..140]), &in_place) < 0.05, "{backend:?}");
        moved.push(join([135..140, 0..3]));
        assert!(distance(&moved[0], &in_place) > 0.5, "{backend:?}");
    }
    assert!(moved.iter().all(|logits| distance(logits, &moved[moved.len() - 1]) < 0.15));
}

#[test]
fn the_encoder() {
    let expected = expected("encoder");
    let texts: Vec<&str> =
        list(&expected).iter().map(|case| case["text"].as_str().unwrap()).collect();
    for (backend, library) in libraries(None) {
        let encoder = library.encoder(models::ENCODER).unwrap();
        let meanings = Meaning::of_all(&encoder, &texts).unwrap();
        for ((case, text), meaning) in list(&expected).iter().zip(&texts).zip(meanings) {
            assert_eq!(encoder.tokens(text), tokens(case), "{text}");
            let published: Vec<f32> = from_value(case["embedding"].clone()).unwrap();
            let cosine: f32 =
                meaning.whole.iter().zip(published).map(|(ours, theirs)| ours * theirs).sum();
            assert!(cosine > 0.995, "{text} on {backend:?}: {cosine}");
        }
    }
}

/// A text with a space in it always goes through the normaliser.
#[test]
fn the_encoders_normaliser_leaves_plain_ascii_as_it_is() {
    let (_, library) = libraries(None).next().unwrap();
    let encoder = library.encoder(models::ENCODER).unwrap();
    let encode = |text: &str| encoder.tokenizer().encode(text);
    for word in ('!'..='~').map(|sign| format!("a{sign}{sign}b")) {
        assert_eq!(encode(&word).repeat(2), encode(&format!("{word} {word}")), "{word}");
    }
}

#[test]
fn adapters_act_as_they_did_in_training_and_the_same_in_any_company() {
    let (_, library) = libraries(None).next().unwrap();
    let encoder = library.encoder(models::ENCODER).unwrap();
    let network = Adapted::new(&encoder, 6).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let stored: Vec<_> =
        (0..network.size()).map(|_| half::f16::from_f32(0.15 * (random.f32() - 0.5))).collect();
    let weights: Vec<f32> = stored.iter().map(|weight| weight.to_f32()).collect();
    let text = encoder.tokens("open the north vent halfway, 然后浇水");
    let trained = network.forward(&weights, &[&text], 0.0, &mut random).unwrap().0;
    let distance = |states: &[f32]| {
        let error: Vec<f32> = states.iter().zip(&trained).map(|(got, due)| got - due).collect();
        (dot(&error, &error) / dot(&trained, &trained)).sqrt()
    };
    let zeros = vec![half::f16::ZERO; stored.len()];
    let read = |texts: &[Vec<u32>], adapters| encoder.read(texts, adapters).unwrap();
    let texts = vec![text; 64];
    let (alone, plain) = (read(&texts[..1], Some(&stored)), read(&texts[..1], Some(&zeros)));
    assert!(
        distance(&alone) < 0.06 && distance(&plain) > 0.2,
        "{} and {}",
        distance(&alone),
        distance(&plain)
    );
    assert_eq!(read(&texts, Some(&stored)), alone.repeat(texts.len()));
}
