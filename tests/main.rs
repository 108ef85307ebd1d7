//! Every test that drives the built binaries, in one program so that it links once.

mod assistant;
mod channels;
mod inputs;
#[cfg(feature = "local")]
mod local;
mod python;
mod remote;
mod route;
mod run;
mod serve;
mod shell;
mod shipping;
mod support;
mod trust;
