//! Cases: from files, calls and lessons, and back to calls and lines.

use std::path::Path;

use errand_command::{Call, Id, Request};
use errand_pipe::{Case, Expected, Fatal, Line, PlacedCase};
use errand_route::lessons::calls_of;
use errand_store::Lesson;
use errand_text::tr;
use serde_json::{Value, json};

/// The lines of a file, or of stdin for `-`, less blank ones and comments.
pub(crate) fn lines(file: &Path) -> Result<impl Iterator<Item = Line> + use<>, Fatal> {
    errand_pipe::file_lines(file).map_err(|error| fault(file, &error))
}

pub(crate) fn fault(file: &Path, problem: &dyn std::fmt::Display) -> Fatal {
    Fatal::usage(format!("{}: {problem}", file.display()))
}

pub(crate) fn read(file: &Path) -> Result<Vec<PlacedCase>, Fatal> {
    errand_pipe::read_cases(file).map_err(|problem| fault(file, &problem))
}

pub(crate) fn of_lesson(lesson: &Lesson) -> PlacedCase {
    let mut request = Request::new(&lesson.input);
    request.id = Some(Id::Number(lesson.id.into()));
    request.scene.clone_from(&lesson.scene);
    request.now.clone_from(&lesson.now);
    request.private = lesson.is_private;
    let mut case = Case::new(request, expecting(&calls_of(lesson)));
    case.has_context = lesson.has_context;
    PlacedCase { place: tr!("lesson {}", "经验 {}", lesson.id), case }
}

/// The labels that these calls meet, and no others do.
pub(crate) fn expecting(calls: &[Call]) -> Vec<Expected> {
    let expected = |call: &Call| {
        let params = call.params.as_object().into_iter().flatten();
        let params = params.map(|(name, value)| (name.clone(), json!([value]))).collect();
        Expected { method: call.method.clone(), params: Some(params), optional: Vec::new() }
    };
    calls.iter().map(expected).collect()
}

/// The plainest calls that meet the labels: each param's first value, and nothing optional.
pub(crate) fn meeting(expect: &[Expected]) -> Vec<Call> {
    let call = |expected: &Expected| {
        let params = expected.params.iter().flatten();
        let needed = params.filter(|(name, _)| !expected.optional.contains(name));
        let params = needed.map(|(name, values)| (name.clone(), values[0].clone())).collect();
        Call::new(&expected.method, Value::Object(params))
    };
    expect.iter().map(call).collect()
}

pub(crate) fn line(case: &Case) -> Value {
    let mut line = json!(case.request);
    line["expect"] = json!(case.expect);
    if case.is_model_written {
        line["model_written"] = true.into();
    }
    line
}
