//! The background teacher of `serve --keep-lessons`.

use std::process::Command;

use errand_command::Tier;
use errand_config::Config;
use errand_route::Launch;
use errand_trust::{Ledger, Teacher};

/// Marks an `agent-route teach` that a server has started.
const IN_BACKGROUND: &str = "ERRAND_TEACHING_IN_BACKGROUND";

/// Teaches as lessons gather, if they are kept and a student would be asked.
pub(crate) fn start(config: &Config, ledger: &Ledger) -> Option<Teacher> {
    let route = &config.settings.route;
    let can_train = Launch::agent_local(config).program().exists();
    if !route.keep_lessons || !route.uses(Tier::Taught) || !can_train {
        return None;
    }
    let program = std::env::current_exe().ok()?;
    let file = config.file.exists().then(|| config.file.clone());
    let threads = config.settings.local.threads.map(|threads| format!("--threads={threads}"));
    Some(ledger.teach_in_background(move |set| {
        let mut command = Command::new("nice");
        command.args(["-n", "19"]).arg(&program).env(IN_BACKGROUND, "1");
        command.args(["teach", "--json", "--small-model-cases=0", "--set", set]).args(&threads);
        if let Some(file) = &file {
            command.arg("--config").arg(file);
        }
        command
    }))
}

/// Makes a teaching that a server started end with that server, even one that is killed, and keeps
/// its progress out of the server's log.
pub(crate) fn follow_server() {
    if std::env::var_os(IN_BACKGROUND).is_some() {
        errand_pipe::stay_quiet();
        std::thread::spawn(|| {
            std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).ok();
            std::process::exit(1);
        });
    }
}
