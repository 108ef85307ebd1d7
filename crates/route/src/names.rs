//! The models and backends that a sentence can name.

use errand_config::Config;
use errand_config::local::DEFAULT_MODEL;
use errand_language::fold;

/// The local model in force, then the others that the user listed, then the default.
pub(crate) fn local_models(config: &Config) -> Vec<String> {
    let listed =
        [&config.settings.local.model].into_iter().chain(&config.settings.route.local_models);
    distinct(listed.map(String::as_str).chain([DEFAULT_MODEL]))
}

pub(crate) fn remote_models(config: &Config) -> Vec<String> {
    let known = config.settings.remote.known_models();
    distinct(known.iter().chain(&config.settings.route.fast_model).map(String::as_str))
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(*name)).map(str::to_owned).collect()
}

fn bare(name: &str) -> String {
    fold(name).replace([' ', '-', '_', '.', '"', '\'', '「', '」'], "")
}

/// What a spoken name comes to among the known ones.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Named<'a> {
    One(&'a str),
    /// Those that it could be short for, or else all of them.
    Candidates(Vec<&'a str>),
}

/// Case, `-`, `_`, `.` and spaces do not count, nor does a hub name's owner. Part of a name is never enough.
pub(crate) fn find<'a>(said: &str, known: &'a [String]) -> Named<'a> {
    let said_bare = bare(said);
    let all = || known.iter().map(String::as_str);
    let tests: [&dyn Fn(&str) -> bool; 3] =
        [&|name| name == said, &|name| bare(name) == said_bare, &|name| {
            name.rsplit_once('/').is_some_and(|(_, last)| bare(last) == said_bare)
        }];
    for test in tests {
        match all().filter(|name| test(name)).collect::<Vec<_>>()[..] {
            [] => {}
            [one] => return Named::One(one),
            ref several => return Named::Candidates(several.to_vec()),
        }
    }
    let near: Vec<&str> = all().filter(|name| bare(name).contains(&said_bare)).collect();
    Named::Candidates(if near.is_empty() { all().collect() } else { near })
}
