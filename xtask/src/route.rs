//! How long a one-shot `agent-route` takes when a tier with no model answers, against `agent-route --version`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use errand_store::{DecisionCache, Learnt, Sqlite};
use serde_json::{Value, json};

use crate::Result;

const ROUNDS: usize = 200;
/// Each tier, and a request that it answers.
const REQUESTS: [(&str, &str); 4] = [
    ("fast", "which model are you using?"),
    ("fast", "你现在是什么大模型"),
    ("cache", "make the room cosy"),
    ("template", "set device 7 to twenty five"),
];

/// The cache learns only from a real run, so a stand-in for the model decides its one sentence.
const CONFIG: &str = r#"
tools = ["tools.json"]
route.local_worker.command = ["sh", "-c", """
read line; echo '{"status": "ok", "confidence": 1, "commands": [{"method": "device_7", "params": {"level": 30}}]}'"""]
"#;

struct Home {
    binary: PathBuf,
    folder: tempfile::TempDir,
}

impl Home {
    fn new(binary: &Path, templates: usize, entries: usize) -> Result<Self> {
        let home = Self { binary: binary.to_owned(), folder: tempfile::tempdir()? };
        let tool = |number| {
            json!({"name": format!("device_{number}"), "description": format!("Set the level of device {number}."),
                "parameters": {"type": "object", "required": ["level"],
                    "properties": {"level": {"type": "integer", "minimum": 0, "maximum": 100}}},
                "permission": "safe", "run": ["true"], "phrases": [format!("(set|turn) [the] device {number} to {{level}}")]})
        };
        let tools: Value = (0..templates).map(tool).collect();
        std::fs::write(home.folder.path().join("tools.json"), tools.to_string())?;
        std::fs::write(home.folder.path().join("errand.toml"), CONFIG)?;

        home.command(&["--run", "make the room cosy"]).output()?;
        let store = Sqlite::in_folder(home.folder.path());
        let first = store.learnt()?.pop().ok_or("the cache learnt nothing")?;
        let sentences = (1..entries).map(|number| format!("make room {number} cosy"));
        let others =
            sentences.map(|sentence| Learnt { input: sentence.clone(), sentence, ..first.clone() });
        store.learn(&others.collect::<Vec<_>>(), entries)?;

        for (tier, request) in REQUESTS {
            let decision: Value =
                serde_json::from_slice(&home.command(&[request]).output()?.stdout)?;
            if decision["tier"] != tier {
                let fault = format!("`{request}` was not answered by the {tier} tier: {decision}");
                return Err(fault.into());
            }
        }
        Ok(home)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments).env_clear().env("ERRAND_HOME", self.folder.path());
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command
    }
}

/// Each command's median time in milliseconds. They take turns, so that a busy moment falls on all alike.
fn medians(mut commands: Vec<Command>) -> Result<Vec<f64>> {
    let mut times = vec![Vec::new(); commands.len()];
    for _ in 0..ROUNDS {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            let start = Instant::now();
            if !command.stdout(Stdio::null()).status()?.success() {
                return Err(format!("{command:?} failed").into());
            }
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
    }
    Ok(times.into_iter().map(crate::measure::median).collect())
}

/// `AGENT_ROUTE` names a binary to measure in place of a fresh release build.
pub fn bench() -> Result<()> {
    let binary = crate::workspace::binary("agent-route", "AGENT_ROUTE")?;
    let (small, large) = (Home::new(&binary, 10, 1)?, Home::new(&binary, 1000, 100_000)?);
    let requests = REQUESTS
        .iter()
        .flat_map(|(_, request)| [small.command(&[request]), large.command(&[request])]);
    let times = medians([small.command(&["--version"])].into_iter().chain(requests).collect())?;

    let version = times[0];
    println!("Median of {ROUNDS} processes. --version takes {version:.2} ms.\n");
    println!(
        "| Tier | Request | 10 templates, 1 entry | × --version | 1,000 templates, 100,000 entries | × --version | × small |"
    );
    println!("|---|---|---|---|---|---|---|");
    for ((tier, request), [small, large]) in REQUESTS.iter().zip(times[1..].as_chunks().0) {
        let ratios = [small / version, large / version, large / small];
        println!(
            "| {tier} | {request} | {small:.2} ms | {:.2} | {large:.2} ms | {:.2} | {:.2} |",
            ratios[0], ratios[1], ratios[2]
        );
    }
    Ok(())
}
