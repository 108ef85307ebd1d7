//! What `doctor` says of students, lessons and proofs.

use errand_command::Tier;
use errand_config::{Config, Flags};
use errand_route::{Launch, Students};
use errand_runtime::Listing;
use errand_store::Lessons;
use errand_text::tr;
use errand_trust::lessons_to_go;
use errand_trust::report::{Report, SetReport};

use super::{Finding, failed, note, ok};
use crate::Cli;

/// Any client of a server can bring a set of tools.
const MOST_PROOFS: usize = 5;

/// A broken catalogue or store has its own finding, and so has none here.
pub(super) fn findings(cli: &Cli) -> Vec<Finding> {
    let Ok(router) = cli.router(Flags::default(), Listing::CachedOnly) else { return Vec::new() };
    let (config, store) = (&cli.config, cli.store());
    let configured = router.configured_set().id;
    let mut students = Vec::from_iter(router.student());
    for set in store.tool_sets().unwrap_or_default() {
        students
            .extend(Students::of(config).adopted(&set.id).filter(|file| !students.contains(file)));
    }
    let mut all: Vec<Finding> = students.iter().map(|file| student(config, file)).collect();
    let counts = store.lesson_counts().unwrap_or_default();
    for due in counts.iter().filter(|counts| lessons_to_go(counts) == 0) {
        let count = due.waiting;
        let flag =
            if due.set == configured { String::new() } else { format!(" --set {}", due.set) };
        let message = tr!(
            "{count} new lessons wait; run `agent-route teach{flag}`",
            "有 {count} 条新经验待学习；请运行 `agent-route teach{flag}`"
        );
        all.push(note("lessons", message));
    }
    let checked = Report::counts(&store).into_iter().flat_map(|report| report.sets);
    all.extend(checked.take(MOST_PROOFS).map(proof));
    all
}

fn proof(set: SetReport) -> Finding {
    let (id, state, share) = (&set.set, set.state.in_words(), 100.0 * set.saved.local_share);
    let need = set.proofs.first().and_then(|proof| proof.waiting_for.as_ref());
    let detail = match need {
        None => tr!("with {share:.0}% answered locally", "本地回答了 {share:.0}%"),
        Some(need) => tr!("and waiting for {need}", "正在等待：{need}"),
    };
    let message = tr!(
        "set {id}: {state}, {detail}; see `agent-route report`",
        "工具集 {id}：{state}，{detail}；详见 `agent-route report`"
    );
    if need.is_none() { ok("trust", message) } else { note("trust", message) }
}

fn student(config: &Config, file: &std::path::Path) -> Finding {
    let name = file.display();
    match Launch::check_student(config, file) {
        Err(fault) => failed("student", fault),
        Ok(()) if config.settings.route.uses(Tier::Taught) => ok("student", name.to_string()),
        Ok(()) => {
            let message = tr!(
                "{name} is not asked; add `taught` to `route.tiers`, and use the mode `auto` or `local`",
                "{name} 不会被询问；请把 `taught` 加入 `route.tiers`，并使用 `auto` 或 `local` 模式"
            );
            note("student", message)
        }
    }
}
