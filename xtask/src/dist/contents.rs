//! What is installed, laid out as under a prefix such as `/usr/local`.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clap_mangen::Man;
use errand_pipe::completions::{self, Shell};
use errand_text::{Language, set_language};

use crate::Result;
use crate::workspace::{programs, root};

pub const DOCUMENTS: &str = "share/doc/errand";
pub const ZSH_COMPLETIONS: &str = "share/zsh/site-functions";

pub fn write(binaries: &[PathBuf], prefix: &Path) -> Result<()> {
    for binary in binaries {
        copy(binary, &prefix.join("bin"))?;
    }
    // English comes last, so that it stays the language for all that follows.
    for (language, folder) in
        [(Language::Chinese, "share/man/zh_CN/man1"), (Language::English, "share/man/man1")]
    {
        set_language(language);
        for program in programs() {
            let mut program = program.disable_help_subcommand(true);
            program.build();
            write_manuals(&program, &prefix.join(folder))?;
        }
    }
    for program in programs() {
        let name = program.get_name().to_owned();
        let places = [
            (Shell::Bash, format!("share/bash-completion/completions/{name}")),
            (Shell::Fish, format!("share/fish/vendor_completions.d/{name}.fish")),
            (Shell::Zsh, format!("{ZSH_COMPLETIONS}/_{name}")),
        ];
        for (shell, place) in places {
            create(&prefix.join(place))?.write_all(completions::of(&program, shell).as_bytes())?;
        }
    }
    copy(&root().join("packaging/errand-serve@.service"), &prefix.join("lib/systemd/user"))?;
    let pages = fs::read_dir(root())?.filter_map(|entry| Some(entry.ok()?.path()));
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let others = ["LICENSE-APACHE", "LICENSE-MIT", "docs", "examples", "schemas"]
        .map(|name| root().join(name));
    pages.chain(others).try_for_each(|path| copy(&path, &prefix.join(DOCUMENTS)))
}

/// A page for the command, and one for each subcommand.
fn write_manuals(command: &clap::Command, folder: &Path) -> Result<()> {
    // Examples keep their lines and their indent only outside the filled text that `Man` would make of them.
    let examples = command.get_after_help().map(ToString::to_string);
    let manual = Man::new(command.clone().after_help(None::<&str>))
        .source(format!("errand {}", super::VERSION));
    let mut page = create(&folder.join(manual.get_filename()))?;
    manual.render(&mut page)?;
    if let Some(examples) = examples {
        let mut section = clap_mangen::roff::Roff::new();
        section.control("SH", ["NOTES"]).control("nf", []);
        section.text([examples.into()]).control("fi", []);
        section.to_writer(&mut page)?;
    }
    let mut shown = command.get_subcommands().filter(|one| !one.is_hide_set());
    shown.try_for_each(|one| write_manuals(one, folder))
}

pub fn create(path: &Path) -> Result<fs::File> {
    fs::create_dir_all(path.parent().ok_or("a file needs a folder")?)?;
    Ok(fs::File::create(path)?)
}

/// Copies a file or a folder into another folder, less hidden files and Python's caches.
fn copy(source: &Path, folder: &Path) -> Result<()> {
    let name = source.file_name().ok_or("a file needs a name")?;
    let destination = folder.join(name);
    if name == "__pycache__" || name.as_encoded_bytes().starts_with(b".") {
        return Ok(());
    }
    if source.is_dir() {
        return fs::read_dir(source)?.try_for_each(|entry| copy(&entry?.path(), &destination));
    }
    let mut file = fs::File::open(source)
        .map_err(|error| format!("cannot read {}: {error}", source.display()))?;
    std::io::copy(&mut file, &mut create(&destination)?)?;
    let is_program = folder.ends_with("bin") || file.metadata()?.permissions().mode() & 0o100 != 0;
    let mode = if is_program { 0o755 } else { 0o644 };
    Ok(fs::set_permissions(destination, fs::Permissions::from_mode(mode))?)
}
