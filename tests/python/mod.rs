//! The Python module. Its tests are in test_errand.py, and each here runs one class of them.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Output;

use crate::support::{Home, repository};

/// Runs Python with the module and the built programs at hand, and expects success.
#[track_caller]
fn python(interpreter: impl AsRef<OsStr>, arguments: &[&OsStr]) -> Output {
    let home = Home::new();
    let mut command = std::process::Command::new(interpreter);
    for (name, value) in home.process("agent-route").get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    let programs = Path::new(env!("CARGO_BIN_EXE_agent-route")).parent().unwrap().to_owned();
    let inherited = std::env::var_os("PATH").unwrap();
    let path = [programs].into_iter().chain(std::env::split_paths(&inherited));
    command.env("PATH", std::env::join_paths(path).unwrap());
    let modules = std::env::join_paths(["python", "tests/python"].map(repository)).unwrap();
    command.env("PYTHONPATH", modules).env("PYTHONDONTWRITEBYTECODE", "1");
    let output = command.args(arguments).current_dir(home.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output
}

#[track_caller]
fn unit_tests(class: &str) {
    python("python3", &["-m", "unittest", &format!("test_errand.{class}")].map(OsStr::new));
}

#[test]
fn a_schema_comes_from_hints_and_a_docstring() {
    unit_tests("Schemas");
}

#[test]
fn functions_run_as_any_tool_does() {
    unit_tests("Running");
}

#[test]
fn many_sentences_and_many_threads_share_one_process() {
    unit_tests("Many");
}

#[test]
fn no_process_is_left_behind() {
    unit_tests("Ending");
}

#[cfg(feature = "local")]
#[test]
fn the_real_models_decide_and_are_taught() {
    unit_tests("Teaching");
}

#[cfg(feature = "local")]
#[test]
fn the_example_adds_columns_to_a_table() {
    let folder = crate::run::published_servers::installed(
        "pandas",
        include_str!("../../examples/python/requirements.txt"),
        "python3 -m venv venv; venv/bin/pip install --quiet --no-compile --requirement pin",
    );
    let example = repository("examples/python/tickets.py");
    let output = python(folder.join("venv/bin/python"), &[example.as_os_str()]);
    let table = String::from_utf8(output.stdout).unwrap();
    for ending in
        ["message,category,order", ",refund,52290", ",delivery,41873", "password,account,"]
    {
        assert!(table.lines().any(|row| row.ends_with(ending)), "no {ending} in:\n{table}");
    }
    assert!(String::from_utf8_lossy(&output.stderr).contains("#] 100%"));
}

#[cfg(feature = "local")]
#[test]
fn the_manuals_first_example_prints_what_it_shows() {
    let block = |language: &str| {
        let page = include_str!("../../docs/python.md");
        let after = page.split_once(&format!("```{language}\n")).unwrap().1;
        after.split_once("```").unwrap().0
    };
    let output = python("python3", &["-c", block("python")].map(OsStr::new));
    assert_eq!(String::from_utf8_lossy(&output.stdout), block("text"));
}
