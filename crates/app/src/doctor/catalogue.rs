//! What `doctor` says of the catalogue: whether it loads, and what in it is weak.

use std::collections::BTreeSet;

use errand_channels::router_options;
use errand_command::{Argument, Call, Catalogue, Example, Request, Source, Tier, Tool};
use errand_config::{Config, Flags};
use errand_mentions::{Form, Slot};
use errand_pipe::{Case, Compare, Expected, PlacedCase, readable};
use errand_review::Tools;
use errand_route::lessons::is_current;
use errand_route::{Caller, Options, Router, Students};
use errand_runtime::Listing;
use errand_store::Lessons;
use errand_text::{excerpt, tr, visible_line};

use super::{Finding, failed, note, ok};
use crate::{Cli, cases};

/// A large OpenAPI document has hundreds of one kind, which would bury the other findings.
const MOST_OF_A_KIND: usize = 20;

pub(super) fn findings(cli: &Cli, cases: &[PlacedCase]) -> Vec<Finding> {
    let phrases_only = Flags::default().with("route.tiers", Some([Tier::Template]));
    let options =
        |config: &Config| Options { runs: true, ..router_options(config, Listing::CachedOnly) };
    let router = match cli.router_with(phrases_only, options) {
        Ok(router) => router,
        Err(fatal) => return vec![failed("catalogue", fatal.message)],
    };
    let catalogue = router.catalogue();
    let count = catalogue.tools().len();
    let summary = if cli.config.settings.tools.is_empty() {
        tr!("the {count} built-in tools", "{count} 个内置工具")
    } else {
        tr!("tools: {count}", "{count} 个工具")
    };
    // The user cannot change a built-in tool.
    let own = catalogue.filter(|tool| tool.source != Source::Builtin);
    let known = known_cases(cli, &router);
    let contradictions =
        cases.iter().chain(&known).filter_map(|placed| contradiction(&router, placed));
    let (tools, forms) = (own.tools(), Tools::new(&own));
    let bare = tools.iter().filter_map(|tool| undescribed(tool));
    let alike = forms.look_alikes().into_iter().filter_map(|pair| look_alike(&own, pair));
    let params =
        tools.iter().filter_map(|tool| forms.form(&tool.name)).flat_map(|form| weak_params(form));
    let mut findings = vec![ok("catalogue", summary)];
    findings.extend(notes("programs", missing_programs(&own)));
    findings.extend(notes("credentials", own.missing_credentials().into_iter().map(str::to_owned)));
    findings.extend(notes("tools", alike.chain(bare)));
    findings.extend(notes("params", params));
    findings.extend(notes("phrases", contradictions));
    findings
}

fn notes(check: &'static str, messages: impl IntoIterator<Item = String>) -> Vec<Finding> {
    let mut messages = Vec::from_iter(messages);
    if let more @ 2.. = messages.len().saturating_sub(MOST_OF_A_KIND) {
        messages.truncate(MOST_OF_A_KIND);
        messages.push(tr!(
            "and {more} more, which show once these are mended",
            "另有 {more} 条，修复以上问题后会显示"
        ));
    }
    messages.iter().map(|message| note(check, visible_line(message))).collect()
}

fn undescribed(tool: &Tool) -> Option<String> {
    let is_bare =
        tool.description.trim().is_empty() && tool.examples.is_empty() && tool.phrases.is_empty();
    is_bare.then(|| {
        tr!(
            "`{}` has only its name to go by; add a `description`, and `examples` in the words that you would say",
            "`{}` 只有名字可供判断；请添加 `description`，以及用你平时的说法写的 `examples`",
            tool.name
        )
    })
}

/// Phrases settle which of two tools a wording means, and so do scenes that never offer both.
fn look_alike(catalogue: &Catalogue, [one, other]: [&str; 2]) -> Option<String> {
    let tools = [catalogue.get(one)?, catalogue.get(other)?];
    let [own, theirs] = tools.map(|tool| &tool.scenes);
    let meet = own.is_empty() || theirs.is_empty() || own.iter().any(|one| theirs.contains(one));
    (meet && tools.iter().any(|tool| tool.phrases.is_empty())).then(|| {
        tr!(
            "`{one}` and `{other}` fit the same sentences, which are then declined; put what sets them apart in \
             their names and descriptions, give each its own `phrases`, or make them one tool with an `enum`",
            "`{one}` 和 `{other}` 适用于相同的句子，这些句子会被拒绝；请在名称和描述中写明两者的区别、\
             分别添加 `phrases`，或用 `enum` 把它们合并为一个工具"
        )
    })
}

fn weak_params(form: &Form) -> Vec<String> {
    let tool = &form.tool().name;
    let named = |is_weak: fn(&Slot) -> bool| {
        let slots = form.slots().iter().filter(|slot| is_weak(slot));
        let names: Vec<String> = slots.map(|slot| format!("`{}`", slot.path.join("."))).collect();
        (!names.is_empty()).then(|| names.join(", "))
    };
    let unitless = named(Slot::lacks_unit).map(|names| {
        tr!(
            "`{tool}` has no unit for {names}, so an amount that is said in one cannot be converted; add a `unit`, such as \"seconds\", \"MB\" or \"USD\"",
            "`{tool}` 的 {names} 没有单位，因此带单位的数量无法换算；请添加 `unit`，例如 \"seconds\"、\"MB\" 或 \"USD\""
        )
    });
    let undescribed = named(|slot| slot.description.trim().is_empty()).map(|names| {
        tr!(
            "`{tool}` does not describe {names}; add a `description`, in the words that you would say around the value",
            "`{tool}` 的 {names} 没有描述；请添加 `description`，使用你说到该值时会用的词"
        )
    });
    unitless.into_iter().chain(undescribed).collect()
}

/// Names the programs that tools start, and that `PATH` does not have.
fn missing_programs(catalogue: &Catalogue) -> Option<String> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_installed = |name: &str| std::env::split_paths(&path).any(|at| at.join(name).is_file());
    let searched = catalogue.tools().iter().filter(|tool| !tool.env.contains_key("PATH"));
    let missing: BTreeSet<String> = searched
        .filter_map(|tool| match tool.run.first()? {
            Argument::One(name) if !name.contains(['/', '{']) && !is_installed(name) => {
                Some(format!("`{name}`"))
            }
            _ => None,
        })
        .collect();
    let names = Vec::from_iter(missing).join(", ");
    (!names.is_empty()).then(|| {
        tr!(
            "not found in PATH: {names}; install these before you use the tools that start them",
            "PATH 中找不到：{names}；使用相应工具之前请先安装"
        )
    })
}

/// The tools' examples, the files that the student was taught from, and a person's corrections.
fn known_cases(cli: &Cli, router: &Router) -> Vec<PlacedCase> {
    let set = router.configured_set();
    let mut known = Vec::new();
    for tool in set.catalogue.tools() {
        known.extend(tool.examples.iter().map(|example| example_case(tool, example)));
    }
    let files = Students::of(&cli.config).course(&set.id).unwrap_or_default().case_files;
    known.extend(files.iter().flat_map(|file| cases::read(file).unwrap_or_default()));
    let mut lessons = cli.store().lessons(Some(&set.id)).unwrap_or_default();
    lessons.retain(|lesson| lesson.is_correction && is_current(lesson, &set));
    known.extend(lessons.iter().map(cases::of_lesson));
    known
}

fn example_case(tool: &Tool, example: &Example) -> PlacedCase {
    let expect = match &example.params {
        Some(params) => cases::expecting(&[Call::new(&tool.name, params.clone())]),
        None => vec![Expected { method: tool.name.clone(), params: None, optional: Vec::new() }],
    };
    let mut request = Request::new(&example.input);
    request.scene = tool.scenes.first().cloned();
    let place = tr!("an example of `{}`", "`{}` 的示例", tool.name);
    PlacedCase { place, case: Case::new(request, expect) }
}

/// A phrase answers before any model does, so no teaching can mend what it gets wrong.
fn contradiction(router: &Router, placed: &PlacedCase) -> Option<String> {
    let scored =
        router.score(placed.case.clone(), &Caller::new("agent-route doctor"), Compare::Loosely);
    let call = scored.decision.calls().first().filter(|_| !scored.is_right)?;
    let (tool, got, place) = (&call.method, readable::call(call), &placed.place);
    let input = excerpt(&placed.case.request.input, 120);
    let show = |expected: &Expected| match expected.params {
        Some(_) => {
            cases::meeting(std::slice::from_ref(expected)).iter().map(readable::call).collect()
        }
        None => expected.method.clone(),
    };
    let wanted = match placed.case.expect.as_slice() {
        [] => tr!("no command", "没有命令"),
        expect => expect.iter().map(show).collect::<Vec<String>>().join(", "),
    };
    Some(tr!(
        "a phrase of `{tool}` reads \"{input}\" as {got}, but {place} expects {wanted}; add fixed words to the phrase, \
         give its slot an `enum` or a `pattern`, or mend the case",
        "`{tool}` 的一个短语把“{input}”理解为 {got}，但{place}期望的是 {wanted}；请给该短语加上固定的词、\
         给槽位加上 `enum` 或 `pattern`，或修正该用例"
    ))
}
