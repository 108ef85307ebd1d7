//! Changing the config file without losing its comments or its layout.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use errand_text::tr;
use toml_edit::{DocumentMut, Item, Key, Table, TableLike, Value};

use crate::layers::{parse_table, read_file};
use crate::{Config, ConfigError, Flags};

/// The config file while it is being changed. Other editors of it wait until this is dropped.
pub struct Draft {
    file: PathBuf,
    document: DocumentMut,
    _folder_lock: File,
}

fn cannot_change(file: &Path, cause: impl std::fmt::Display) -> ConfigError {
    ConfigError(tr!("cannot change {}: {cause}", "无法修改 {}：{cause}", file.display()))
}

impl Draft {
    /// Opens the file, which need not exist, and whose settings need not be valid.
    pub fn open(file: &Path) -> Result<Self, ConfigError> {
        // A link is followed, so that a config kept among the user's other dotfiles stays there.
        let real = file.canonicalize().or_else(|_| std::path::absolute(file));
        let file = real.map_err(|error| cannot_change(file, error))?;
        let folder = file.parent().unwrap_or(&file);
        let lock = std::fs::create_dir_all(folder).and_then(|()| File::open(folder));
        let lock = lock
            .and_then(|lock| lock.lock().map(|()| lock))
            .map_err(|error| cannot_change(&file, error))?;
        let text = read_file(&file, false)?;
        parse_table(&file, &text)?;
        let document = text
            .parse()
            .map_err(|error: toml_edit::TomlError| cannot_change(&file, error.message()))?;
        Ok(Self { file, document, _folder_lock: lock })
    }

    fn steps(&self, key: &str) -> Result<Vec<String>, ConfigError> {
        let problem =
            tr!("`{key}` is not a key, as `route.mode` is", "`{key}` 不是形如 `route.mode` 的键");
        let steps = Key::parse(key).map_err(|_| cannot_change(&self.file, problem))?;
        Ok(steps.iter().map(|step| step.get().to_owned()).collect())
    }

    /// Sets a dotted key. A comment beside its old value stays.
    pub fn set(&mut self, key: &str, value: &toml::Value) -> Result<(), ConfigError> {
        let value: Value =
            value.to_string().parse().map_err(|error| cannot_change(&self.file, error))?;
        self.put(&self.steps(key)?, Item::Value(value))
    }

    fn put(&mut self, steps: &[impl AsRef<str>], mut item: Item) -> Result<(), ConfigError> {
        let Some((last, path)) = steps.split_last() else { return Ok(()) };
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for step in path.iter().map(AsRef::as_ref) {
            let mut section = Table::new();
            section.set_implicit(true);
            if !table.contains_key(step) {
                table.insert(step, Item::Table(section));
            }
            let not_a_section = || {
                cannot_change(&self.file, tr!("`{step}` is not a section", "`{step}` 不是一个节"))
            };
            table =
                table.get_mut(step).and_then(Item::as_table_like_mut).ok_or_else(not_a_section)?;
        }
        match table.get_mut(last.as_ref()) {
            Some(old) => {
                if let (Some(old), Some(new)) = (old.as_value(), item.as_value_mut()) {
                    *new.decor_mut() = old.decor().clone();
                }
                *old = item;
            }
            None => drop(table.insert(last.as_ref(), item)),
        }
        Ok(())
    }

    /// Removes an entry. The comments above and beside it move to the end of the file.
    fn take(&mut self, steps: &[impl AsRef<str>]) -> Option<Item> {
        let (last, path) = steps.split_last()?;
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for step in path {
            table = table.get_mut(step.as_ref())?.as_table_like_mut()?;
        }
        let above = table.key(last.as_ref())?.leaf_decor().prefix().cloned();
        let mut item = table.remove(last.as_ref())?;
        let beside = item
            .as_value_mut()
            .and_then(|value| std::mem::take(value.decor_mut()).suffix().cloned());
        let texts = [above, beside, Some(self.document.trailing().clone())];
        let [above, beside, end] =
            texts.each_ref().map(|text| text.as_ref().and_then(|text| text.as_str()));
        let comments = above.into_iter().chain(beside).filter(|text| text.contains('#'));
        let moved: String = comments.map(|text| format!("{}\n", text.trim())).collect();
        self.document.set_trailing(moved + end.unwrap_or_default());
        Some(item)
    }

    /// Removes a dotted key, and says whether it was there.
    pub fn unset(&mut self, key: &str) -> Result<bool, ConfigError> {
        Ok(self.take(&self.steps(key)?).is_some())
    }

    /// Moves an entry, if it is there.
    pub fn rename(&mut self, from: &[&str], to: &[&str]) -> Result<(), ConfigError> {
        self.take(from).map_or(Ok(()), |item| self.put(to, item))
    }

    /// The settings that the file would give.
    pub fn config(&self) -> Result<Config, ConfigError> {
        let in_file = parse_table(&self.file, &self.document.to_string())?;
        Config::layered(in_file, self.file.clone(), Flags::default())
    }

    /// Replaces the file whole, keeping its permissions. A new one is private.
    pub fn save(self) -> Result<(), ConfigError> {
        let next = self.file.with_added_extension("new");
        let write = || -> io::Result<()> {
            let mut file =
                File::options().write(true).create(true).truncate(true).mode(0o600).open(&next)?;
            if let Ok(old) = self.file.metadata() {
                file.set_permissions(old.permissions())?;
            }
            file.write_all(self.document.to_string().as_bytes())?;
            file.sync_all()?;
            std::fs::rename(&next, &self.file)
        };
        write()
            .inspect_err(|_| drop(std::fs::remove_file(&next)))
            .map_err(|error| cannot_change(&self.file, error))
    }
}
