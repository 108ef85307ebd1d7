//! The checkout and its binaries.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::CommandFactory;

use crate::Result;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

pub fn target_folder() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// The three binaries' command lines, with help in the current language.
pub fn programs() -> [clap::Command; 3] {
    [
        errand_app::Arguments::command(),
        errand_local::cli::Arguments::command(),
        errand_remote::Arguments::command(),
    ]
}

/// The binary to measure: the one that `variable` names, or else a fresh release build.
pub fn binary(name: &str, variable: &str) -> Result<PathBuf> {
    match std::env::var_os(variable) {
        Some(binary) => Ok(binary.into()),
        None => Ok(build_release()?.join(name)),
    }
}

/// Builds the three binaries for release and gives the folder that holds them.
pub fn build_release() -> Result<PathBuf> {
    run(&mut cargo("build --release"))?;
    Ok(target_folder().join("release"))
}

/// The same for another machine, with a C compiler for it, which also links.
pub fn build_release_for(target: &str, compiler: &str) -> Result<PathBuf> {
    let linker = format!("target.{target}.linker='{compiler}'");
    run(cargo("build --release").args(["--target", target, "--config", &linker]))?;
    Ok(target_folder().join(target).join("release"))
}

/// What cargo prints for these arguments.
pub fn ask_cargo(arguments: &str) -> Result<String> {
    let output = cargo(arguments).stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err(format!("`cargo {arguments}` failed").into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

fn cargo(arguments: &str) -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(arguments.split(' ')).arg("--locked").current_dir(root());
    // Some build scripts watch the variables that `cargo run` set for xtask, and would build everything above them again.
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(name);
        }
    }
    cargo
}

/// Runs a program that has to succeed.
pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command
        .status()
        .map_err(|error| format!("cannot start {program}: {error}; is it installed?"))?;
    if status.success() { Ok(()) } else { Err(format!("{program} failed ({status})").into()) }
}
