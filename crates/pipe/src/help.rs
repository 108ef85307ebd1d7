//! clap's own words in Chinese. It has no way to replace most of them, so they are replaced in what it renders.

use std::io::Write;

use errand_text::{Language, language, visible};
use regex::{NoExpand, Regex};

/// A phrase comes before any that it contains.
const PHRASES: &[(&str, &str)] = &[
    ("Usage: ", "用法："),
    ("\nCommands:", "\n命令："),
    ("\nArguments:", "\n参数："),
    ("\nOptions:", "\n选项："),
    ("Print this message or the help of the given subcommand(s)", "显示本帮助或指定子命令的帮助"),
    ("Print help for the subcommand(s)", "显示子命令的帮助"),
    ("Print help (see more with '--help')", "显示帮助（用 '--help' 查看更多）"),
    ("Print help (see a summary with '-h')", "显示帮助（用 '-h' 查看摘要）"),
    ("Print help", "显示帮助"),
    ("Print version", "显示版本"),
    ("[possible values: ", "[可选值："),
    ("Possible values:", "可选值："),
    ("[default: ", "[默认："),
    ("[aliases: ", "[别名："),
    ("[alias: ", "[别名："),
    ("[subcommands: ", "[子命令："),
    ("[OPTIONS]", "[选项]"),
];

/// These are replaced only in errors, since they could be part of an example in help.
const ERROR_PHRASES: &[(&str, &str)] = &[
    ("error: ", "错误："),
    ("tip: ", "提示："),
    ("For more information, try '--help'.", "更多信息请见 '--help'。"),
    ("unexpected argument ", "无法识别的参数 "),
    ("unexpected value ", "多余的值 "),
    ("' found; no more were expected", "'"),
    ("' found", "'"),
    ("unrecognized subcommand ", "无法识别的子命令 "),
    ("a value is required for ", "需要为此参数提供值："),
    (" but none was supplied", ""),
    ("invalid value ", "无效的值 "),
    ("' for '", "'，参数为 '"),
    ("the following required arguments were not provided:", "缺少以下必需的参数："),
    ("the argument ", "参数 "),
    ("the subcommand ", "子命令 "),
    (" cannot be used multiple times", " 不能重复使用"),
    (" cannot be used with", " 不能与此同时使用："),
    (" requires a subcommand but one was not provided", " 需要一个子命令"),
    ("a similar argument exists: ", "有一个相近的参数："),
    ("a similar subcommand exists: ", "有一个相近的子命令："),
    ("a similar value exists: ", "有一个相近的值："),
    ("some similar arguments exist: ", "有一些相近的参数："),
    ("some similar subcommands exist: ", "有一些相近的子命令："),
    ("some similar values exist: ", "有一些相近的值："),
    ("to pass ", "要把 "),
    (" as a value, use ", " 作为值传入，请用 "),
    ("invalid UTF-8 was detected in one or more arguments", "参数中含有无效的 UTF-8"),
    ("invalid digit found in string", "应为整数"),
    ("invalid float literal", "应为数字"),
    ("cannot parse integer from empty string", "应为整数"),
    ("number would be zero for non-zero type", "不能为 0"),
    ("number too large to fit in target type", "数字太大"),
    (" is not in ", " 超出范围 "),
];

/// Replaces the phrase even where clap has wrapped it over two lines.
fn replace(text: String, &(english, chinese): &(&str, &str)) -> String {
    let pattern = regex::escape(english).replace(' ', r"(?: |\n *)");
    let phrase = Regex::new(&pattern).expect("the phrase is escaped");
    phrase.replace_all(&text, NoExpand(chinese)).into_owned()
}

/// Prints clap's help or error, in the user's language.
pub(crate) fn print(error: &clap::Error) {
    if language() == Language::English {
        error.print().ok();
        return;
    }
    let phrases = PHRASES.iter().chain(ERROR_PHRASES.iter().filter(|_| error.use_stderr()));
    let text = visible(&phrases.fold(error.render().to_string(), replace));
    let mut stream: Box<dyn Write> =
        if error.use_stderr() { Box::new(std::io::stderr()) } else { Box::new(std::io::stdout()) };
    stream.write_all(text.as_bytes()).and_then(|()| stream.flush()).ok();
}
