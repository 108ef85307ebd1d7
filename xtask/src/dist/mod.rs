//! A tarball, a wheel and a .deb for each architecture, made with GNU `tar`, `gzip`, Python and `dpkg-deb`.

mod contents;
mod debian;
mod notices;
mod platform;
mod wheel;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use platform::{Architecture, Platform};

use crate::Result;
use crate::workspace::{self, build_release, build_release_for, root, target_folder};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
pub struct Arguments {
    /// Package the three binaries in this folder, and build nothing
    #[arg(long, value_name = "FOLDER")]
    binaries: Option<PathBuf>,
    /// Where the packages go [default: dist in cargo's target folder]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    if !cfg!(target_os = "linux") {
        return Err("the packages are for Linux and are made there; here, use `cargo install --locked --path .`".into());
    }
    let out = arguments.out.clone().unwrap_or_else(|| target_folder().join("dist"));
    fs::create_dir_all(&out)?;
    // Others must be able to read what is installed, whatever the packager's own mask.
    nix::sys::stat::umask(nix::sys::stat::Mode::from_bits_truncate(0o022));
    if let Some(binaries) = &arguments.binaries {
        return package(binaries, &out);
    }
    package(&build_release()?, &out)?;
    for other in Architecture::ALL.iter().filter(|one| one.name != std::env::consts::ARCH) {
        match other.missing_toolchain() {
            Some(cure) => eprintln!(
                "skipping {}, which has no cross toolchain here; to add it: {cure}",
                other.name
            ),
            None => package(&build_release_for(&other.target(), &other.compiler())?, &out)?,
        }
    }
    Ok(())
}

fn package(binaries: &Path, out: &Path) -> Result<()> {
    let paths = workspace::programs().map(|program| binaries.join(program.get_name()));
    let platform = Platform::of(&paths)?;
    let name = format!("errand-{VERSION}-{}-linux", platform.architecture.name);
    eprintln!("packaging {name}");
    let stage = tempfile::tempdir_in(out)?;
    let (prefix, time) = (stage.path().join(&name), release_time());
    contents::write(&paths, &prefix)?;
    let notices = prefix.join(contents::DOCUMENTS).join("THIRD-PARTY-LICENSES");
    fs::write(&notices, notices::text(&platform.architecture.target())?)?;

    let tarball = out.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--numeric-owner"]);
    tar.arg(format!("--mtime=@{time}")).arg("--file").arg(&tarball);
    workspace::run(tar.arg("--directory").arg(stage.path()).arg(&name))?;
    println!("{}", tarball.display());

    let built = wheel::build(binaries, &platform, &notices, &time, stage.path())?;
    let wheel = out.join(built.file_name().ok_or("a wheel has a name")?);
    fs::rename(built, &wheel)?;
    println!("{}", wheel.display());

    let deb = out.join(format!("errand_{VERSION}_{}.deb", platform.architecture.debian_name));
    let tree = stage.path().join("deb");
    debian::arrange(&prefix, &tree, &platform)?;
    let mut dpkg = Command::new("dpkg-deb");
    dpkg.args(["--build", "--root-owner-group", "-Zgzip", "-z6"]).env("SOURCE_DATE_EPOCH", time);
    workspace::run(dpkg.arg(tree).arg(&deb).stdout(std::process::Stdio::null()))?;
    println!("{}", deb.display());
    Ok(())
}

/// The time of the last commit stamps every file, so the same binaries always give the same packages.
fn release_time() -> String {
    let of_commit = || {
        let mut git = Command::new("git");
        let output = git.args(["log", "-1", "--format=%ct"]).current_dir(root()).output().ok()?;
        String::from_utf8(output.stdout).ok()?.trim().parse::<u64>().ok()
    };
    std::env::var("SOURCE_DATE_EPOCH")
        .unwrap_or_else(|_| of_commit().unwrap_or_default().to_string())
}
