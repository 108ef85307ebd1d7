//! Runs the blocks of docs/recipes.md and docs/replay.md as they are written, in a copy of the examples.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::{Value, json};

use crate::support::{Home, lines, repository};

const WORKER: &str = "agent-route --config camera/errand.toml";

/// Unpacks the distribution's own package `$0`, which needs no privileges.
const FETCH_PACKAGE: &str = r#"
    mkdir -p lists/partial cache
    apt="apt-get -qq -o Dir::State::Lists=$PWD/lists -o Dir::Cache=$PWD/cache"
    apt-get -qq download "$0" || { $apt update; $apt download "$0"; }
    dpkg-deb --extract "$0"_*.deb unpacked
    mv unpacked/usr/bin bin
"#;

/// Stands in for `ssh`: `box1` is this machine, and every other is down.
const SSH: &str =
    r#"[ "$1" = box1 ] || exit 255; shift; [ "$1" != -- ] || shift; cd; exec sh -c "$*""#;

/// The folder for a package's program, which is put there on first use unless the machine has one
/// whose version starts as it should.
fn program_folder(package: &str, program: &str, version_start: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(package);
    std::fs::create_dir_all(&folder).unwrap();
    let lock = std::fs::File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    let version = Command::new(program).arg("--version").output();
    if !folder.join("bin").exists()
        && !version.is_ok_and(|output| output.stdout.starts_with(version_start.as_bytes()))
    {
        let output = Command::new("sh")
            .args(["-ec", FETCH_PACKAGE, package])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "install {package}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    folder.join("bin")
}

/// The code blocks under a heading.
fn blocks(heading: &str) -> Vec<&'static str> {
    let pages = [include_str!("../../docs/recipes.md"), include_str!("../../docs/replay.md")];
    let mut sections = pages.iter().flat_map(|page| page.split("\n## "));
    let section = sections.find(|section| section.starts_with(heading)).unwrap();
    section.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap().1).collect()
}

struct Examples {
    home: Home,
    /// Searched for programs before `PATH`.
    folders: Vec<PathBuf>,
}

impl Examples {
    fn new() -> Self {
        let home = Home::new();
        assert!(
            Command::new("cp")
                .arg("-R")
                .arg(repository("examples/."))
                .arg(home.path())
                .status()
                .unwrap()
                .success()
        );
        let binaries = Path::new(env!("CARGO_BIN_EXE_agent-route")).parent().unwrap().to_owned();
        Self { folders: vec![home.path().join("stand-ins"), binaries], home }
    }

    fn with_parallel() -> Self {
        let mut examples = Self::new();
        examples.folders.push(program_folder("parallel", "parallel", "GNU parallel"));
        examples
    }

    fn stand_in(&self, name: &str, script: &str) {
        let path = self.home.write(&format!("stand-ins/{name}"), format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// Runs a script in the environment that the binaries get, and expects this status.
    #[track_caller]
    fn shell(&self, script: &str, status: i32) -> Output {
        let mut shell = Command::new("bash");
        for (name, value) in self.home.process("agent-route").get_envs() {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        let inherited = std::env::var_os("PATH").unwrap();
        let path = std::env::join_paths(
            self.folders.iter().cloned().chain(std::env::split_paths(&inherited)),
        );
        shell.env("PATH", path.unwrap()).env("PARALLEL_HOME", self.home.path());
        shell.env_remove("PARALLEL").env_remove("PARALLEL_SHELL").env_remove("SHELL");
        shell.env("PARALLEL_SSH", self.home.path().join("stand-ins/ssh"));
        let output = shell
            .args(["-euo", "pipefail", "-c", script])
            .current_dir(self.home.path())
            .output()
            .unwrap();
        assert_eq!(
            output.status.code(),
            Some(status),
            "{script}\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        output
    }

    /// Replaces the requests with so many, of every kind of line, and gives what one process makes of them.
    fn many_requests(&self, count: usize) -> Vec<Value> {
        let request = |number: usize| match (number % 5, number % 300 + 1) {
            (0, seconds) => format!("take a photo in {seconds} seconds\r\n"),
            (1, seconds) => format!("{{\"input\": \"{seconds}秒后拍照\"}}\n\n"),
            (2, _) => {
                format!("{{\"id\": {}, \"input\": \"say cheese\"}}\n", u64::MAX - number as u64)
            }
            (3, _) => "{\"input\": \"\"}\n".to_owned(),
            _ => format!("find photos of \"{number}\" $HOME {{}}\n"),
        };
        self.home.write(
            "recipes/requests.txt",
            format!("\u{feff}{}", String::from_iter((0..count).map(request)).trim_end()),
        );
        let alone = answers(&self.shell(&format!("{WORKER} < recipes/requests.txt"), 1));
        assert_eq!(alone.len(), count);
        alone
    }
}

fn answers(output: &Output) -> Vec<Value> {
    lines(output)
        .iter()
        .map(|line| json!([line["id"], line["input"], line["status"], line["commands"]]))
        .collect()
}

#[test]
fn jq_holds_back_what_breaks_the_policy() {
    let examples = Examples::new();
    let decided = lines(&examples.shell(blocks("Review")[0], 0));
    let outputs: Vec<_> =
        decided.iter().map(|line| line["results"][0]["output"].as_str().map(str::trim)).collect();
    assert_eq!(outputs, [Some("click"), Some("sent to Mum"), None, Some("zoom 3x")]);
    assert_eq!(decided[2]["status"], "declined");
    assert_eq!(decided[2]["guess"][0]["params"]["contact"], "the whole office");

    let line = |confidence| json!({"status": "ok", "confidence": confidence, "commands": [{"method": "take_photo"}]});
    let reviewed = lines(
        &examples
            .shell(&format!("echo '{} {}' | jq -cf recipes/review.jq", line(0.8), line(0.95)), 0),
    );
    assert_eq!([&reviewed[0]["status"], &reviewed[1]["status"]], ["declined", "ok"]);
}

#[test]
fn replay_stops_a_change_that_breaks_a_case() {
    let (examples, blocks) = (Examples::new(), blocks("Gating"));
    examples.shell(blocks[0], 0);
    examples.shell(blocks[1], 0);
    let catalogue = std::fs::read_to_string(repository("examples/camera/camera.toml")).unwrap();
    examples.home.write("camera/camera.toml", catalogue.replace("\"black and white\", ", ""));
    let report = lines(&examples.shell(blocks[1], 1));
    assert_eq!(report.last().unwrap()["regressions"], 1);
    assert!(report.iter().any(|line| line["id"] == "phrase-en-3"), "{report:?}");
}

#[cfg(feature = "local")]
#[test]
fn a_table_comes_back_whole_with_its_categories_and_no_formula() {
    let mut examples = Examples::new();
    examples.folders.push(program_folder("miller", "mlr", "mlr 6"));
    let messages = include_str!("../../examples/recipes/table/messages.csv");
    let as_excel_saves_it = format!("\u{feff}{}", messages.replace('\n', "\r\n"));
    examples.home.write("recipes/table/messages.csv", as_excel_saves_it);
    blocks("A table").iter().for_each(|block| drop(examples.shell(block, 0)));
    let rows = lines(&examples.shell("mlr --icsv --ojsonl -S cat sorted.csv", 0));
    let column =
        |name: &str| rows.iter().map(|row| row[name].as_str().unwrap()).collect::<Vec<_>>();
    assert_eq!(column("ticket"), ["0071", "0072", "0073", "0074", "0075"]);
    let (mut categories, mut orders) = (column("category"), column("order"));
    // The formula is like no labelled row, so it may get anything, but never with confidence.
    assert!(!categories.remove(3).is_empty());
    orders.remove(3);
    assert!(column("confidence")[3].parse::<f64>().unwrap() < 0.5, "{:?}", rows[3]);
    assert_eq!(categories, ["refund", "delivery", "account", "delivery"]);
    assert_eq!(orders, ["52290", "41873", "", ""]);
    assert!(column("message")[1].ends_with("\nand it is \"in transit\" since Monday"));
    assert_eq!(column("from")[3], "'=1+1");
    assert!(column("message")[3].starts_with("'=SUM("));
}

#[test]
fn several_workers_answer_as_one_would() {
    let examples = Examples::with_parallel();
    let alone = examples.many_requests(2200);
    assert_eq!(answers(&examples.shell(blocks("A big file")[0], 0)), alone);
}

#[test]
fn a_piece_that_is_lost_once_is_sent_again() {
    let examples = Examples::with_parallel();
    let alone = examples.many_requests(45);
    let spread = |worker| {
        let output = examples
            .shell(&format!("PIECE_LINES=10 recipes/spread.sh {worker} < recipes/requests.txt"), 0);
        assert_eq!(answers(&output), alone, "{worker}");
        String::from_utf8_lossy(&output.stderr).into_owned()
    };
    for (name, fault) in [
        ("dies", format!("head -n 3 | {WORKER}; kill -9 $$")),
        ("says-nothing", "exit 1".to_owned()),
        ("stops-inside-a-line", format!("{WORKER} | perl -0pe 's/.{{9}}\\n\\z//'; exit 0")),
    ] {
        examples.stand_in(
            name,
            &format!("if mkdir {name}.once 2> /dev/null; then {fault}; fi; {WORKER}"),
        );
        spread(name.to_owned());
    }
    // The stand-ins come first in `PATH`. This one ends after two pieces, as if all were done.
    let early = r#"PATH=${PATH#*:}; if mkdir ended 2> /dev/null; then head -n 22; else cat; fi | parallel "$@""#;
    examples.stand_in("parallel", early);
    assert!(spread(format!("'{WORKER}'")).contains("pieces to send again: 3"));
}

#[test]
fn a_piece_that_is_never_whole_fails_the_run_and_the_others_are_kept() {
    let examples = Examples::with_parallel();
    let alone = examples.many_requests(40);
    examples.stand_in(
        "drops-one",
        &format!("echo a complaint >&2; grep -v 'photos of ..24' | {WORKER}"),
    );
    let output =
        examples.shell("PIECE_LINES=10 recipes/spread.sh drops-one < recipes/requests.txt", 1);
    assert_eq!(answers(&output), [&alone[..20], &alone[30..]].concat());
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(
        messages.contains("a complaint") && messages.contains("40 requests, but 30 decisions"),
        "{messages}"
    );
}

#[test]
fn many_machines_answer_as_one_would_although_one_is_down() {
    let examples = Examples::with_parallel();
    let alone = examples.many_requests(2200);
    examples.stand_in("ssh", SSH);
    let block = blocks("Many machines")[0];
    assert_eq!(answers(&examples.shell(block, 0)), alone);
    // This machine could take every piece that the others fail, so only a run without it shows that they work.
    assert!(block.contains(",2/: "));
    assert_eq!(answers(&examples.shell(&block.replace(",2/: ", " "), 0)), alone);
}

#[test]
fn a_machine_answers_whatever_its_login_shell() {
    let examples = Examples::with_parallel();
    let alone = examples.many_requests(20);
    let spread = format!(
        "recipes/spread.sh '{WORKER}' --sshlogin 1/box1 --workdir . < recipes/requests.txt"
    );
    for login in ["unset SHELL", "export SHELL=/bin/bash", "export SHELL=/bin/false"] {
        examples.stand_in("ssh", &format!("{login}; {SSH}"));
        assert_eq!(answers(&examples.shell(&spread, 0)), alone, "{login}");
    }
}
