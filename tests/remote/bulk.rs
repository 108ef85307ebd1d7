//! Many requests at once.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use super::endpoint::{Ending, Endpoint, Reply};
use super::{agent, column, echo, fixture, greet, process};
use crate::support::{Home, lines};

/// The lines `1` to `count`.
pub fn numbers(count: usize) -> String {
    (1..=count).map(|number| format!("{number}\n")).collect()
}

#[test]
fn jobs_are_all_in_flight_and_answers_keep_their_order() {
    let (together, flying, most) =
        (Barrier::new(4), AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let seen = Arc::clone(&most);
    let endpoint = Endpoint::answering(move |request| {
        seen.fetch_max(flying.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        together.wait();
        std::thread::sleep(Duration::from_millis(
            40 - 2 * request.last_text().parse::<u64>().unwrap(),
        ));
        flying.fetch_sub(1, Ordering::SeqCst);
        Reply::text(request.last_text())
    });
    let output = agent(&Home::new(), &endpoint)
        .args(["--jobs=4", "--timeout=20"])
        .write_stdin(numbers(16))
        .output();
    assert_eq!(column(&lines(&output.unwrap()), "/reply").join("\n") + "\n", numbers(16));
    assert_eq!(most.load(Ordering::SeqCst), 4);
}

#[test]
fn a_stuck_request_bounds_how_far_the_rest_run_ahead() {
    let endpoint = Endpoint::answering(|request| {
        Reply::text("hi").after(Duration::from_secs(if request.last_text() == "1" {
            60
        } else {
            0
        }))
    });
    let home = Home::new();
    agent(&home, &endpoint)
        .arg("--jobs=2")
        .write_stdin(numbers(500))
        .timeout(Duration::from_secs(1))
        .output()
        .unwrap();
    assert!(endpoint.received().len() <= 9, "{}", endpoint.received().len());
}

#[test]
fn it_is_a_co_process_with_any_number_of_jobs_and_a_closed_pipe_ends_it_quietly() {
    for jobs in ["--jobs=1", "--jobs=8"] {
        let (home, endpoint) = (Home::new(), echo());
        let mut command = process(&home);
        command
            .envs(endpoint.variables())
            .arg(jobs)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (mut stdin, mut answers) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
        for word in ["one", "two"] {
            writeln!(stdin, "{word}").unwrap();
            assert!(answers.next().unwrap().unwrap().contains(&format!(r#""reply":"{word}""#)));
        }
        drop(answers);
        // Another test's child may hold the pipe for an instant, so one line may not be enough.
        while writeln!(stdin, "more").is_ok() {
            std::thread::sleep(Duration::from_millis(20));
        }
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
    }
}

#[test]
fn the_rate_limit_spaces_requests() {
    let (endpoint, start) = (echo(), Instant::now());
    agent(&Home::new(), &endpoint)
        .args(["--jobs=8", "--rate-limit=600"])
        .write_stdin(numbers(8))
        .assert()
        .success();
    assert!(start.elapsed() >= Duration::from_millis(700));
}

#[test]
fn the_spending_cap_holds_with_many_jobs() {
    let (home, endpoint) = (Home::new(), echo());
    home.write("errand.toml", "remote.prices.mock = { input = 1000, output = 0 }");
    let run = |endpoint| {
        lines(
            &agent(&home, endpoint)
                .args(["--jobs=16", "--max-cost=0.8"])
                .write_stdin(numbers(30))
                .output()
                .unwrap(),
        )
    };
    let refused = column(&run(&endpoint), "/error/code")
        .into_iter()
        .filter(|code| *code == "spending_cap")
        .count();
    assert_eq!((endpoint.received().len(), refused), (8, 22));

    let silent_on_usage = Endpoint::scripted([fixture("refusal.json")]);
    assert_eq!(run(&silent_on_usage)[29]["error"]["code"], "cost_unknown");
    assert_eq!(silent_on_usage.received().len(), 1);
}

#[test]
fn a_terminal_shows_progress() {
    let (home, endpoint) =
        (Home::new(), Endpoint::scripted([Reply::text("hi").after(Duration::from_millis(100))]));
    let terminal = nix::pty::openpty(None, None).unwrap();
    let input = std::fs::File::open(home.write("in.txt", numbers(5))).unwrap();
    let output = process(&home)
        .envs(endpoint.variables())
        .env("TERM", "xterm")
        .stdin(input)
        .stderr(terminal.slave.try_clone().unwrap())
        .output();
    assert_eq!(lines(&output.unwrap()).len(), 5);
    std::fs::File::from(terminal.slave).write_all(b"END").unwrap();
    let (mut screen, mut master) = (Vec::new(), std::fs::File::from(terminal.master));
    while !screen.ends_with(b"END") {
        let mut bytes = [0; 4096];
        let count = master.read(&mut bytes).unwrap();
        screen.extend_from_slice(&bytes[..count]);
    }
    assert!(
        String::from_utf8_lossy(&screen).contains("3/5"),
        "{}",
        String::from_utf8_lossy(&screen)
    );
}

#[test]
fn workers_that_share_a_meter_share_the_cap() {
    let (home, endpoint) = (Home::new(), echo());
    home.write("errand.toml", "remote.prices.mock = { input = 10000, output = 0 }");
    home.write("meter", "");
    let ask = |_| greet(agent(&home, &endpoint).args(["--max-cost=3", "--meter=meter"]));
    let decisions: Vec<_> = (0..4).map(ask).collect();
    assert_eq!(column(&decisions, "/error/code"), ["-", "-", "-", "spending_cap"]);
}

#[test]
fn a_routers_worker_answers_past_a_stuck_request_and_cancels_it() {
    let endpoint = Endpoint::answering(|request| match request.last_text() {
        "stuck" => Reply::raw(200, "").ending(Ending::Silent),
        text => Reply::text(text),
    });
    let home = Home::new();
    let mut command = process(&home);
    command.envs(endpoint.variables()).args(["--unordered", "--jobs=2"]);
    let mut worker = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = worker.stdin.take().unwrap();
    let mut output = BufReader::new(worker.stdout.take().unwrap()).lines();
    let mut answer_to = |lines: &str| {
        input.write_all(lines.as_bytes()).unwrap();
        serde_json::from_str::<serde_json::Value>(&output.next().unwrap().unwrap()).unwrap()
    };
    assert_eq!(answer_to("stuck\nquick\n")["reply"], "quick");
    let cancelled = answer_to("{\"cancel\": 1}\n");
    assert!(cancelled["id"] == 1 && cancelled["error"]["code"] == "cancelled", "{cancelled}");
    drop(input);
    worker.wait().unwrap();
}
