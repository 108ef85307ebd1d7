//! Filling `{param}` into a tool's `run`, `env` and `cwd`, and `${VAR}` from the environment.

use errand_command::variables::{self, Variables};
use errand_command::{Argument, Tool};
use errand_text::tr;
use serde_json::{Map, Value};

use crate::ending::{Code, Stop};

#[derive(Debug, PartialEq)]
pub(crate) enum Piece<'a> {
    Text(&'a str),
    Param(&'a str),
}

/// Braces around anything that could not be a param's name, as in `{}` or `{print $1}`, are plain text.
pub(crate) fn pieces<'a>(tool: &Tool, mut rest: &'a str) -> Vec<Piece<'a>> {
    let is_word = |name: &str| {
        name.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && name.chars().all(|one| one.is_alphanumeric() || matches!(one, '_' | '-'))
    };
    let mut pieces = Vec::new();
    while !rest.is_empty() {
        let name =
            rest.strip_prefix('{').and_then(|inner| inner.split_once('}')).map(|(name, _)| name);
        let (piece, length) = match name {
            _ if rest.starts_with("{{") || rest.starts_with("}}") => (Piece::Text(&rest[..1]), 2),
            Some(name) if is_word(name) || tool.property(name).is_some() => {
                (Piece::Param(name), name.len() + 2)
            }
            _ => {
                let mut braces = rest.match_indices(['{', '}']).map(|(at, _)| at);
                let next = braces.find(|at| *at > 0).unwrap_or(rest.len());
                (Piece::Text(&rest[..next]), next)
            }
        };
        pieces.push(piece);
        rest = &rest[length..];
    }
    pieces
}

pub(crate) fn names<'a>(tool: &Tool, template: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
    pieces(tool, template)
        .into_iter()
        .filter_map(|piece| if let Piece::Param(name) = piece { Some(name) } else { None })
}

/// Refuses a placeholder that no valid command could fill.
pub(crate) fn check(tool: &Tool, template: &str) -> Result<(), String> {
    let root = tool.standard_schema();
    let is_open = root.get("patternProperties").is_some()
        || tool.parameters().get("additionalProperties").is_some_and(|allowed| allowed != false);
    match names(tool, template).find(|name| !is_open && tool.property(name).is_none()) {
        Some(name) => Err(tr!(
            "`{{{name}}}` is not one of the tool's params; write `{{{{` for a brace",
            "`{{{name}}}` 不是该工具的参数；如需花括号请写 `{{{{`"
        )),
        None => Ok(()),
    }
}

/// A value as one argument: text as it is, and anything else as JSON.
pub(crate) fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        // A schema's `integer` admits 3.0, which few programs do.
        Value::Number(number) => {
            let text = number.to_string();
            text.strip_suffix(".0").unwrap_or(&text).to_owned()
        }
        other => other.to_string(),
    }
}

/// The params of one command, ready to be filled in.
pub(crate) struct Filler<'a> {
    pub tool: &'a Tool,
    pub params: &'a Map<String, Value>,
}

/// The array that a group repeats for, and the element whose turn it is.
type Element<'a> = Option<(&'a str, &'a Value)>;

impl<'a> Filler<'a> {
    fn given(&self, name: &str) -> Option<&'a Value> {
        self.params.get(name).filter(|value| !value.is_null())
    }

    pub fn value(&self, name: &str, element: Element<'a>) -> Result<&'a Value, Stop> {
        let value = match element {
            Some((array, element)) if array == name => Some(element),
            _ => self.given(name),
        };
        value.or_else(|| self.tool.property(name)?.get("default")).ok_or_else(|| {
            let message = tr!(
                "the tool needs `{name}`, which was not given; require it, give it a default, or put it in a group",
                "该工具需要 `{name}`，但未提供；请将它设为必填、给出默认值，或放入参数组"
            );
            Stop::new(Code::MissingParam, message)
        })
    }

    fn fill_with(&self, template: &str, element: Element<'a>) -> Result<String, Stop> {
        let mut filled = String::new();
        for piece in pieces(self.tool, template) {
            match piece {
                Piece::Text(text) => filled.push_str(text),
                Piece::Param(name) => filled.push_str(&as_text(self.value(name, element)?)),
            }
        }
        if filled.contains('\0') {
            let message =
                tr!("a program cannot be given a NUL character", "无法向程序传递 NUL 字符");
            return Err(Stop::new(Code::InvalidParams, message));
        }
        Ok(filled)
    }

    pub fn fill(&self, template: &str) -> Result<String, Stop> {
        self.fill_with(template, None)
    }

    /// Whether every param in the template has a value.
    pub fn can_fill(&self, template: &str) -> bool {
        names(self.tool, template).all(|name| self.value(name, None).is_ok())
    }

    /// The tool's `run` as an argument vector.
    pub fn argv(&self) -> Result<Vec<String>, Stop> {
        let mut wanted: Vec<(&str, Element)> = Vec::new();
        for argument in &self.tool.run {
            match argument {
                Argument::One(template) => wanted.push((template, None)),
                Argument::Group(group) => wanted.extend(self.expand(group)?),
            }
        }
        let mut argv = Vec::new();
        let mut options_ended = false;
        for (template, element) in wanted {
            let argument = self.fill_with(template, element)?;
            if let Some(Piece::Param(name)) = pieces(self.tool, template).first()
                && self.value(name, element)?.is_string()
                && argument.starts_with('-')
                && !options_ended
            {
                let message = tr!(
                    "`{name}` starts with `-`, so the program could take it for an option; to allow that, put \"--\" before it in `run`",
                    "`{name}` 以 `-` 开头，程序可能把它当作选项；如需允许，请在 `run` 中它的前面加上 \"--\""
                );
                return Err(Stop::new(Code::LooksLikeOption, message));
            }
            options_ended |= template == "--";
            argv.push(argument);
        }
        Ok(argv)
    }

    /// A group's templates: none, once, or once for each element of its array.
    fn expand(&self, group: &'a [String]) -> Result<Vec<(&'a str, Element<'a>)>, Stop> {
        let mut array = None;
        for name in group.iter().flat_map(|template| names(self.tool, template)) {
            match self.given(name) {
                None | Some(Value::Bool(false)) => return Ok(Vec::new()),
                Some(Value::Array(_)) if array.is_some_and(|(other, _)| other != name) => {
                    return Err(Stop::bad_tool(tr!(
                        "a group in `run` can repeat for one array only",
                        "`run` 中的参数组只能按一个数组重复"
                    )));
                }
                Some(Value::Array(elements)) => array = Some((name, elements)),
                Some(_) => {}
            }
        }
        // In ["-l", "{long}"] the boolean is a switch for the group, and no argument of its own.
        let is_switch = |template: &str| match pieces(self.tool, template)[..] {
            [Piece::Param(name)] => group.len() > 1 && self.given(name) == Some(&Value::Bool(true)),
            _ => false,
        };
        let turns: Vec<Element> = match array {
            Some((name, elements)) => {
                elements.iter().map(|element| Some((name, element))).collect()
            }
            None => vec![None],
        };
        let templates = || group.iter().map(String::as_str).filter(|template| !is_switch(template));
        let repeat = |element| templates().map(move |template| (template, element));
        Ok(turns.into_iter().flat_map(repeat).collect())
    }
}

/// A template with its `${VAR}`s filled in. They go in first, with their braces escaped, so that a
/// param's text is never read as one.
pub(crate) fn with_variables(
    tool: &Tool,
    template: &str,
    variables: &Variables,
) -> Result<String, String> {
    let expanded = variables::expand(template, |name| match tool.property(name) {
        Some(_) => Some(format!("${{{name}}}")),
        None => variables.get(name).map(|value| value.replace('{', "{{").replace('}', "}}")),
    })?;
    check(tool, &expanded).map(|()| expanded)
}
