//! The Python wheel. `pyproject.toml` describes it, as it does for `pip install .`.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::VERSION;
use super::platform::Platform;
use crate::Result;
use crate::workspace::{root, run};

/// The oldest glibc for which pip takes a wheel on both architectures.
const OLDEST_GLIBC: u32 = 17;

/// Builds it from these binaries, with no compiling, and gives its path in `stage`.
pub fn build(
    binaries: &Path,
    platform: &Platform,
    notices: &Path,
    time: &str,
    stage: &Path,
) -> Result<PathBuf> {
    let glibc = platform.glibc.unwrap_or_default().max(OLDEST_GLIBC);
    let tag = format!("manylinux_2_{glibc}_{}", platform.architecture.name);
    // A system's own Python often has no pip.
    let environment = stage.join("venv");
    run(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    let mut pip = Command::new(environment.join("bin/pip"));
    pip.args(["wheel", "--quiet", "--disable-pip-version-check", "--no-deps", "--wheel-dir"]);
    pip.arg(stage).arg(root()).env("SOURCE_DATE_EPOCH", time).env("ERRAND_WHEEL_PLATFORM", &tag);
    pip.env("ERRAND_WHEEL_BINARIES", binaries.canonicalize()?);
    run(pip.env("ERRAND_WHEEL_NOTICES", notices.canonicalize()?))?;
    Ok(stage.join(format!("errand-{VERSION}-py3-none-{tag}.whl")))
}
