//! `agent-route tools`.

use errand_channels::router_options;
use errand_command::{Source, Tool};
use errand_config::{Config, Flags};
use errand_pipe::{Exit, Fatal};
use errand_route::Options;
use errand_runtime::Listing;
use errand_text::{excerpt, tr, visible_line};
use serde_json::json;

use crate::Cli;

fn source(tool: &Tool) -> String {
    match &tool.source {
        Source::File(file) => file.display().to_string(),
        Source::Server { server, .. } => format!("mcp:{server}"),
        _ => "builtin".to_owned(),
    }
}

fn readable(tool: &Tool) -> String {
    let params = tool.parameters()["properties"].as_object().into_iter().flatten();
    let required = tool.parameters()["required"].as_array();
    let is_required =
        |name: &str| required.is_some_and(|names| names.iter().any(|required| required == name));
    let params: Vec<String> = params
        .map(|(name, _)| format!("{name}{}", if is_required(name) { "" } else { "?" }))
        .collect();
    let notes = [
        Some(tool.permission.to_string()),
        tool.private.then(|| "private".to_owned()),
        (!tool.scenes.is_empty()).then(|| tr!("scenes: {}", "场景：{}", tool.scenes.join(" "))),
        (!tool.phrases.is_empty()).then(|| tr!("phrases: {}", "短语：{}", tool.phrases.len())),
    ];
    let notes: Vec<String> = notes.into_iter().flatten().collect();
    let heading =
        visible_line(&format!("{}({})  [{}]", tool.name, params.join(", "), notes.join(", ")));
    let description =
        tool.description.lines().next().map(|line| format!("\n    {}", excerpt(line, 110)));
    heading + &description.unwrap_or_default()
}

pub(crate) fn run(cli: &Cli) -> Result<Exit, Fatal> {
    let options =
        |config: &Config| Options { runs: true, ..router_options(config, Listing::Fresh) };
    let catalogue = cli.router_with(Flags::default(), options)?.catalogue();
    let (scene, output) = (cli.arguments.common.scene.as_deref(), &cli.output);
    for tool in catalogue.tools().iter().filter(|tool| scene.is_none() || tool.is_in_scene(scene)) {
        if output.is_json() {
            // `env` is left out, since it may hold keys.
            let mut line = json!(tool);
            line.as_object_mut().and_then(|fields| fields.shift_remove("env"));
            line["source"] = source(tool).into();
            output.json(&line)?;
        } else {
            output.text(&readable(tool))?;
        }
    }
    catalogue.missing_credentials().into_iter().for_each(errand_pipe::warn);
    let is_listed = |server: &String| {
        catalogue.tools().iter().any(|tool| source(tool) == format!("mcp:{server}"))
    };
    let is_all_well =
        catalogue.servers().iter().all(|(name, server)| server.disabled || is_listed(name));
    Ok(if is_all_well { Exit::Success } else { Exit::Failed })
}
