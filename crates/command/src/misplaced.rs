//! Fields of a tool that have slipped into one of its tables.
//!
//! In TOML every key below `[tools.parameters]` belongs to the schema, and in JSON one late brace
//! does the same. A schema ignores what it does not know, so a tool would lose its guards in silence.

use errand_text::tr;
use serde_json::Value;

use crate::Permission;
use crate::schema::MAPS;

/// Keywords whose values are the user's data, in which any name may occur.
const DATA: [&str; 8] = [
    "default",
    "const",
    "enum",
    "examples",
    "example",
    "params",
    "dependencies",
    "dependentRequired",
];

pub(crate) struct Misplaced<'a> {
    /// The keys that lead to it, joined by dots.
    pub path: String,
    pub key: &'a str,
    pub value: &'a Value,
}

impl Misplaced<'_> {
    pub(crate) fn permission(&self) -> Option<Permission> {
        Permission::read(self.value).filter(|_| self.key.eq_ignore_ascii_case("permission"))
    }

    pub(crate) fn is_private(&self) -> bool {
        self.key.eq_ignore_ascii_case("private") && *self.value == true
    }

    /// Whether it has both the name and the type of one of our fields.
    fn is_ours(&self) -> bool {
        let is_table_of_tables = |value: &Value| {
            value.as_object().is_some_and(|table| table.values().all(Value::is_object))
        };
        match self.key {
            "run" | "phrases" | "scenes" => self.value.is_array() || self.value.is_string(),
            "cwd" | "enters_scene" => self.value.is_string(),
            "timeout_s" => self.value.is_number(),
            "env" | "bind" | "http" => self.value.is_object(),
            "exit_codes" | "expand_home" => self.value.is_array(),
            "aliases" => is_table_of_tables(self.value),
            "builtin" => *self.value == true || self.value.is_array(),
            _ => self.permission().is_some() || self.is_private(),
        }
    }

    pub(crate) fn problem(&self) -> String {
        let key = self.key;
        let owner = if key == "builtin" {
            tr!("the top of the file", "文件顶层")
        } else {
            tr!("the tool or server itself", "工具或服务器本身")
        };
        tr!(
            "`{key}` has no effect here; move it to {owner}: in TOML above the `[…]` heading that it \
             is under, and in JSON outside these braces",
            "`{key}` 写在这里不起作用；请把它移到{owner}：TOML 中放在它所在的 `[…]` 标题之前，\
             JSON 中放在这层花括号之外"
        )
    }
}

/// Our fields anywhere within `value`, which is found at `path`.
pub(crate) fn within<'a>(path: &str, value: &'a Value) -> Vec<Misplaced<'a>> {
    let mut found = Vec::new();
    search(path, value, false, &mut found);
    found
}

fn search<'a>(path: &str, value: &'a Value, has_names: bool, found: &mut Vec<Misplaced<'a>>) {
    for item in value.as_array().into_iter().flatten() {
        search(path, item, false, found);
    }
    for (key, value) in value.as_object().into_iter().flatten() {
        let member = Misplaced { path: format!("{path}.{key}"), key, value };
        if has_names && value.is_object() {
            search(&member.path, value, false, found);
        } else if member.is_ours() {
            found.push(member);
        } else if !DATA.contains(&key.as_str()) {
            search(&member.path, value, MAPS.contains(&key.as_str()), found);
        }
    }
}
