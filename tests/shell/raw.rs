//! `--raw`.

use std::io::Read;

use serde_json::json;

use super::{route, seen, setup, text_tool};
use crate::run::harness::{Setup, call, decided};

#[test]
fn stdout_has_the_tools_bytes_however_many_and_whatever_they_are() {
    let setup = setup(&[text_tool("show", json!(["cat", "{text}"]))]);
    let binary: Vec<u8> = (0..=255).cycle().take(3 << 20).collect();
    for bytes in [&binary[..], b"{ \"spaced\": 1.0 }\n\n", b"no line end", b""] {
        setup.home.write("file", bytes);
        let output = setup.route(&["--run", "--raw", "show", "file"], "");
        assert!(output.status.success() && output.stdout == bytes && output.stderr.is_empty());
    }
}

#[test]
fn all_else_goes_to_stderr() {
    let setup = setup(&[text_tool(
        "end",
        json!(["sh", "-c", "echo out; echo err >&2; exit $0", "{text}"]),
    )]);
    assert_eq!(route(&setup, "--run --raw end 0"), (0, "out\n".into(), "err\n".into()));
    let (status, stdout, stderr) = route(&setup, "--run --raw end 5");
    assert_eq!((status, stdout.as_str(), stderr.contains("exit status: 5")), (1, "out\n", true));
    let (status, stdout, stderr) = route(&setup, "--run --raw fly away");
    assert_eq!((status, stdout.as_str(), stderr.contains("No tool fits")), (4, "", true));
    assert_eq!(route(&setup, "--raw say it").0, 2);
}

#[test]
fn a_tool_that_is_no_program_gives_its_output_as_a_line() {
    let setup = Setup::new(json!({"builtin": true}));
    let sum = |expression| call("calculate", json!({ "expression": expression }));
    let output = setup.route(&["exec", "--raw"], decided(&[sum("17 * 23"), sum("1 + 1")]));
    assert_eq!(seen(output), (0, "391\n2\n".into(), String::new()));
}

#[test]
fn a_reader_that_has_had_enough_ends_it_quietly() {
    let setup = setup(&[text_tool("repeat", json!(["yes", "{text}"]))]);
    let mut child = setup.start(&["--run", "--raw", "repeat", "it"], "");
    let mut start = [0; 6];
    child.stdout.take().unwrap().read_exact(&mut start).unwrap();
    assert_eq!(&start, b"it\nit\n");
    assert_eq!(seen(child.wait_with_output().unwrap()), (0, String::new(), String::new()));
}
