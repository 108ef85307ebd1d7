//! Jobs for errand's developers. Run them as `cargo xtask JOB`.

mod calibrate;
mod dist;
mod generate;
mod local;
mod measure;
mod memory;
mod openapi;
mod remote;
mod route;
mod serve;
mod trust;
mod workspace;

use clap::Parser;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Job {
    /// Write the JSON Schemas, and the reference of flags and settings
    Generate(generate::Arguments),
    /// Build a tarball and a .deb for each architecture that has a toolchain here
    Dist(dist::Arguments),
    /// Measure the local tiers' accuracy and speed, beside a peer if one is named
    Bench(local::Arguments),
    /// Fit the small model's scorer again
    Calibrate(calibrate::Arguments),
    /// Measure agent-remote in bulk against an endpoint on loopback
    BenchRemote,
    /// Measure the tiers of agent-route that load no model
    BenchRoute,
    /// Measure recall as memories grow
    BenchMemory,
    /// Measure the memory and time that an OpenAPI document with linked schemas takes to load
    BenchOpenapi,
    /// Measure agent-route serve against the filter
    BenchServe(serve::Arguments),
    /// Measure how trust is earned and withdrawn, in front of a stand-in for a hosted model
    BenchTrust(trust::Arguments),
    /// Watch errand teach itself and earn trust, with no key
    Demo(trust::Stream),
}

fn main() -> std::process::ExitCode {
    let result = match Job::parse() {
        Job::Generate(arguments) => generate::run(&arguments),
        Job::Dist(arguments) => dist::run(&arguments),
        Job::Bench(arguments) => local::bench(&arguments),
        Job::Calibrate(arguments) => calibrate::run(&arguments),
        Job::BenchRemote => remote::bench(),
        Job::BenchRoute => route::bench(),
        Job::BenchMemory => memory::bench(),
        Job::BenchOpenapi => openapi::bench(),
        Job::BenchServe(arguments) => serve::bench(&arguments),
        Job::BenchTrust(arguments) => trust::bench(&arguments),
        Job::Demo(arguments) => trust::demo(&arguments),
    };
    result.inspect_err(|error| eprintln!("error: {error}")).map_or(1, |()| 0).into()
}
