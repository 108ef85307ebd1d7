//! Every test that drives the built binaries, in one program so that it links once.

#[cfg(feature = "local")]
mod local;
mod remote;
mod route;
mod run;
mod support;
