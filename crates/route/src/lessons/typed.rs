//! Calls as a person types them.

use errand_command::{Call, Catalogue, Invalid};
use errand_text::{closest, excerpt, tr};
use serde_json::{Map, Value};

/// Reads `TOOL NAME=VALUE ...`, `TOOL {params}`, or one or more calls as JSON. A value runs up to the
/// next param's name, so it needs no quotes.
pub fn read_calls(text: &str, catalogue: &Catalogue) -> Result<Vec<Call>, String> {
    let text = text.trim();
    let not_json = |error| tr!("that is not valid JSON for it: {error}", "JSON 无效：{error}");
    if text.starts_with('[') {
        return serde_json::from_str(text).map_err(not_json);
    } else if text.starts_with('{') {
        return serde_json::from_str(text).map(|call| vec![call]).map_err(not_json);
    }
    let (method, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let tool = catalogue.get(method).ok_or_else(|| {
        let fault = Invalid::UnknownMethod { method: excerpt(method, 200) };
        match closest(method, catalogue.tools().iter().map(|tool| tool.name.as_str())) {
            Some(meant) => tr!("{fault}; did you mean `{meant}`?", "{fault}；是否想写 `{meant}`？"),
            None => tr!(
                "{fault}; `agent-route tools` lists them",
                "{fault}；`agent-route tools` 可列出工具"
            ),
        }
    })?;
    let rest = rest.trim();
    if rest.starts_with('{') {
        return Ok(vec![Call::new(method, serde_json::from_str(rest).map_err(not_json)?)]);
    }
    let unnamed = || tr!("give each param as NAME=VALUE", "请以 名称=值 的形式给出每个参数");
    let mut written: Vec<(&str, String)> = Vec::new();
    for word in rest.split_inclusive(char::is_whitespace) {
        let named = word.split_once('=');
        match named.filter(|(name, _)| written.is_empty() || tool.property(name).is_some()) {
            Some((name, value)) => written.push((name, value.into())),
            None => written.last_mut().ok_or_else(unnamed)?.1.push_str(word),
        }
    }
    let mut params = Map::new();
    for (name, text) in written {
        let text = text.trim();
        // What must be text stays text, even if it looks like a number.
        let is_text = tool.property(name).is_some_and(|schema| schema["type"] == "string");
        let value =
            serde_json::from_str(text).ok().filter(|value: &Value| value.is_string() || !is_text);
        params.insert(name.to_owned(), value.unwrap_or_else(|| text.into()));
    }
    Ok(vec![Call::new(method, params.into())])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_way_of_typing_a_call() {
        let properties = json!({"to": {"type": "string"}, "times": {"type": "integer"}});
        let tools = json!([{"name": "ring", "parameters": {"properties": properties}}]);
        let catalogue = Catalogue::from_value(&tools, "test").unwrap();
        let table = [
            ("ring", json!({})),
            ("ring to=110 times=2", json!({"to": "110", "times": 2})),
            ("ring to=the a=b desk times=2", json!({"to": "the a=b desk", "times": 2})),
            (r#"ring to="the desk""#, json!({"to": "the desk"})),
            (r#"ring {"times": 3}"#, json!({"times": 3})),
            (r#"{"method": "ring"}"#, json!({})),
        ];
        for (typed, params) in table {
            assert_eq!(read_calls(typed, &catalogue), Ok(vec![Call::new("ring", params)]));
        }
        assert!(read_calls("rign", &catalogue).unwrap_err().contains("did you mean `ring`"));
        assert!(read_calls("ring twice", &catalogue).unwrap_err().contains("NAME=VALUE"));
    }
}
