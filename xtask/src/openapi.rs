//! What it costs to load an OpenAPI document in which every schema leads to all the others.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Map, Value, json};

use crate::Result;
use crate::measure::peak_memory;

/// The numbers of operations and of schemas.
const SIZES: [(usize, usize); 2] = [(50, 10), (500, 100)];
const MEMORY_CAP_KIB: usize = 200_000_000 / 1024;

fn document(operations: usize, schemas: usize) -> String {
    let reference = |at: usize| json!({"$ref": format!("#/components/schemas/S{}", at % schemas)});
    let schema = |at: usize| {
        let plain = (0..10).map(|field| (format!("field{field}"), json!({"type": "string"})));
        let links = [1, 7, 31].map(|step| (format!("link{step}"), reference(at + step)));
        let properties: Map<_, _> = plain.chain(links).collect();
        (format!("S{at}"), json!({"type": "object", "properties": properties}))
    };
    let operation = |at: usize| {
        let body = json!({"content": {"application/json": {"schema": reference(at)}}});
        let post = json!({"operationId": format!("create{at}"), "requestBody": body});
        (format!("/things{at}"), json!({ "post": post }))
    };
    let paths: Map<_, _> = (0..operations).map(operation).collect();
    let schemas: Map<_, _> = (0..schemas).map(schema).collect();
    let servers = json!([{"url": "https://things.example"}]);
    json!({"openapi": "3.1.0", "servers": servers, "paths": paths, "components": {"schemas": schemas}})
        .to_string()
}

/// The seconds and the MiB that a new process takes to load the document and validate one call.
fn load(binary: &Path, document: &str) -> Result<(f64, f64)> {
    let home = tempfile::tempdir()?;
    std::fs::write(home.path().join("openapi.json"), document)?;
    let script =
        format!("ulimit -d {MEMORY_CAP_KIB}; exec \"$0\" exec --dry-run --tools openapi.json");
    let mut command = Command::new("sh");
    command.args(["-c", &script]).arg(binary.canonicalize()?).current_dir(&home);
    command.env("ERRAND_HOME", home.path()).stdin(Stdio::piped()).stdout(Stdio::piped());

    let start = Instant::now();
    let mut child = command.spawn()?;
    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or("no pipes")?;
    let call = json!({"method": "create0", "params": {"link1": {"link7": {"field0": "a"}}}});
    writeln!(stdin, "{}", json!({"status": "ok", "commands": [call]}))?;
    let line = BufReader::new(stdout).lines().next().ok_or("agent-route gave no answer")??;
    let measures = (start.elapsed().as_secs_f64(), peak_memory(child.id())?);
    drop(stdin);
    child.wait()?;
    match serde_json::from_str::<Value>(&line)?["results"][0]["output"]["request"].is_string() {
        true => Ok(measures),
        false => Err(format!("the call was not accepted: {line}").into()),
    }
}

/// `AGENT_ROUTE` names a binary to measure in place of a fresh release build.
pub fn bench() -> Result<()> {
    let binary = crate::workspace::binary("agent-route", "AGENT_ROUTE")?;
    println!("One cold process for each, under a memory cap of 200 MB.\n");
    println!("| Operations | Schemas | Document | Time | Peak memory |\n|---|---|---|---|---|");
    for (operations, schemas) in SIZES {
        let document = document(operations, schemas);
        let (seconds, memory) = load(&binary, &document)?;
        let size = document.len() / 1000;
        println!("| {operations} | {schemas} | {size} KB | {seconds:.2} s | {memory:.0} MiB |");
    }
    Ok(())
}
