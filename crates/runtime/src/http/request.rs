//! Exactly what a command would send.

use errand_command::http::{Field, Http, Method, Operation, Place, Style};
use errand_command::variables::{self, Variables};
use errand_command::{CatalogueError, Command, Tool};
use errand_text::tr;
use reqwest::Url;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::{Map, Value};

use super::encoding::{joined, pairs, parts, segment};
use super::neighbours::{self, under};
use crate::ending::{Code, Stop};
use crate::template::{self, Filler, Piece, as_text};
use crate::{credentials, home};

/// Shorter values of variables, such as a region or a tenant, belong in the output too.
const SHORTEST_NAMELESS_KEY: usize = 16;

pub(crate) struct HttpRequest {
    /// The method, and the address less its query, for a person who is asked to approve.
    pub summary: [String; 2],
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) body: Option<String>,
    /// What no output may repeat.
    pub(super) secrets: Vec<String>,
    /// What to set, should the service ask for a credential.
    pub(super) missing_credential: Option<String>,
}

/// Finds the placeholders in a tool's `http` that name no param.
pub(crate) fn check_http(tool: &Tool) -> Result<(), CatalogueError> {
    let by_hand = tool.http.iter().filter(|http| http.operation.is_none());
    by_hand
        .flat_map(|http| http.headers.values().chain([&http.url]))
        .try_for_each(|text| template::check(tool, &variables::expand(text, |_| Some("x".into()))?))
        .map_err(|why| CatalogueError::in_tool(tool, "http", why))
}

fn bad_tool(tool: &Tool, why: String) -> Stop {
    Stop::bad_tool(CatalogueError::in_tool(tool, "http", why))
}

/// A request before the params that no template took have been placed.
struct Draft<'a> {
    url: Url,
    /// The address before its params were filled in, and after.
    addresses: [String; 2],
    headers: Vec<(String, String)>,
    fields: Vec<(Field, &'a Value)>,
    media_type: &'a str,
    needs_body: bool,
}

impl HttpRequest {
    pub fn of(command: &Command, http: &Http) -> Result<Self, Stop> {
        let tool = command.tool();
        let params = home::expanded_params(command);
        let file = tool.source.file();
        let variables = Variables::of(file);
        let draft = match &http.operation {
            Some(operation) => Draft::of_operation(tool, http, operation, &params, &variables)?,
            None => Draft::by_hand(&Filler { tool, params: &params }, http, &variables)?,
        };
        let [template, filled] = &draft.addresses;
        neighbours::check(template, filled, &http.neighbours, &Variables::of(file))?;
        let secrets = draft.secrets(variables.into_supplied(), tool, &params);
        draft.finish(http, secrets)
    }
}

impl<'a> Draft<'a> {
    fn by_hand(filler: &Filler<'a>, http: &Http, variables: &Variables) -> Result<Self, Stop> {
        let tool = filler.tool;
        let expand = |text: &str| {
            template::with_variables(tool, text, variables).map_err(|why| bad_tool(tool, why))
        };
        let mut used: Vec<String> = Vec::new();
        let mut url = String::new();
        let unfilled = expand(&http.url)?;
        for piece in template::pieces(tool, &unfilled) {
            let name = match piece {
                Piece::Text(text) => {
                    url.push_str(text);
                    continue;
                }
                Piece::Param(name) => name,
            };
            if !url.split_once("://").is_some_and(|(_, rest)| rest.contains(['/', '?'])) {
                let why = tr!(
                    "`{{{name}}}` could choose the host; a param goes in the path or the query",
                    "`{{{name}}}` 可能改变主机；参数只能出现在路径或查询串中"
                );
                return Err(bad_tool(tool, why));
            }
            let value = filler.value(name, None)?;
            url += &match url.contains('?') {
                true => joined(value, Style::Joined(',')),
                false => segment(name, value, Style::Joined(','))?,
            };
            used.push(name.to_owned());
        }
        let mut headers = Vec::new();
        for (name, value) in &http.headers {
            let value = expand(value)?;
            used.extend(template::names(tool, &value).map(str::to_owned));
            if filler.can_fill(&value) {
                headers.push((name.clone(), filler.fill(&value)?));
            }
        }
        let place = if http.method.has_body() { Place::Body } else { Place::Query };
        let rest = filler.params.iter().filter(|(name, _)| !used.contains(name));
        let fields = rest.map(|(name, value)| (Field::new(name, place, Style::Repeated), value));
        Ok(Self {
            url: credentials::address(&url).map_err(|why| bad_tool(tool, why))?,
            addresses: [unfilled, url],
            headers,
            fields: fields.collect(),
            media_type: match http.form {
                true => "application/x-www-form-urlencoded",
                false => "application/json",
            },
            needs_body: http.method.has_body(),
        })
    }

    fn of_operation(
        tool: &Tool,
        http: &Http,
        operation: &'a Operation,
        params: &'a Map<String, Value>,
        variables: &Variables,
    ) -> Result<Self, Stop> {
        let expand = |text: &str| variables.expand(text).map_err(|why| bad_tool(tool, why));
        let base =
            if http.url.is_empty() { operation.server.clone() } else { Some(expand(&http.url)?) };
        let base = base.unwrap_or_default();
        let mut url = credentials::address(&base).map_err(|_| {
            let why = tr!(
                "the service has no http or https address; name the document under `[openapi.NAME]` in a catalogue, with a `base_url`",
                "该服务没有 http 或 https 地址；请在工具目录的 `[openapi.名称]` 下引用此文档，并给出 `base_url`"
            );
            bad_tool(tool, why)
        })?;
        let given = params.iter().filter_map(|(name, value)| {
            operation.fields.get(name).map(|field| (field.clone(), value))
        });
        let fields: Vec<_> = given.collect();
        let (path, query) = operation.path.split_once('?').unwrap_or((&operation.path, ""));
        let mut path = path.to_owned();
        for (field, value) in fields.iter().filter(|(field, _)| field.place == Place::Path) {
            let text = segment(&field.name, value, field.style)?;
            path = path.replace(&format!("{{{}}}", field.name), &text);
        }
        let addresses = [under(&base, &operation.path), under(&base, &path)];
        url.set_path(&format!("{}{path}", url.path().trim_end_matches('/')));
        add_to_query(&mut url, vec![query.to_owned()]);
        let headers = http.headers.iter().map(|(name, value)| Ok((name.clone(), expand(value)?)));
        Ok(Self {
            url,
            addresses,
            headers: headers.collect::<Result<_, Stop>>()?,
            fields,
            media_type: operation.media_type.as_deref().unwrap_or_default(),
            needs_body: operation.needs_body,
        })
    }

    /// What has the name of a credential, and any long value of a variable that is no address.
    fn secrets(
        &self,
        mut supplied: Vec<String>,
        tool: &Tool,
        params: &Map<String, Value>,
    ) -> Vec<String> {
        let origin = self.url.origin().ascii_serialization();
        supplied.retain(|value| {
            value.len() >= SHORTEST_NAMELESS_KEY
                && !origin.contains(value)
                && !value.contains("://")
        });
        let named = self.url.query_pairs().into_owned().chain(self.headers.iter().cloned());
        let bound = tool.bound().iter().map(|(name, value)| (name.clone(), as_text(value)));
        // What was searched for under the name `key` belongs in the result.
        let asked = params.iter().filter(|(name, _)| !tool.bound().contains_key(*name));
        let asked: Vec<String> = asked.map(|(_, value)| as_text(value)).collect();
        let keys = named.chain(bound).filter(|(name, value)| {
            credentials::is_secret_name(name)
                && (!asked.contains(value)
                    || errand_privacy::holds_secret(&format!("{name}: {value}")))
        });
        supplied.extend(keys.filter_map(|(_, value)| value.rsplit(' ').next().map(str::to_owned)));
        supplied.extend(self.url.password().map(str::to_owned));
        supplied
    }

    fn finish(mut self, http: &Http, secrets: Vec<String>) -> Result<HttpRequest, Stop> {
        let mut query = Vec::new();
        let mut body = self.needs_body.then(|| Value::Object(Map::new()));
        for (Field { name, place, style, .. }, value) in self.fields {
            match place {
                Place::Path => {}
                Place::Query => query.extend(pairs(&name, value, style)),
                Place::Header if value.is_null() => {}
                Place::Header => self.headers.push((name, parts(value, style).join(","))),
                Place::Body => body.get_or_insert_default()[name] = value.clone(),
                Place::WholeBody => body = Some(value.clone()),
            }
        }
        // An object's members become pairs, and one of them might bear the name of our key.
        let own: Vec<_> = self.url.query().unwrap_or_default().split('&').map(key_of).collect();
        query.retain(|pair| !own.contains(&key_of(pair)));
        add_to_query(&mut self.url, query);

        let mut headers = HeaderMap::new();
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, */*;q=0.8"));
        if body.is_some() {
            self.headers.insert(0, (CONTENT_TYPE.to_string(), self.media_type.to_owned()));
        }
        for (name, value) in &self.headers {
            let (name, value) = credentials::header(name, value)
                .map_err(|why| Stop::new(Code::InvalidParams, why))?;
            headers.insert(name, value);
        }
        let body = body.map(|body| match body {
            Value::Object(members) if http.form => {
                let style = |name: &str, value: &Value| match &http.operation {
                    Some(operation) => {
                        *operation.form_styles.get(name).unwrap_or(&Style::FormField)
                    }
                    None if value.is_object() => Style::Bracketed,
                    None => Style::Repeated,
                };
                let all =
                    members.iter().flat_map(|(name, value)| pairs(name, value, style(name, value)));
                all.collect::<Vec<_>>().join("&")
            }
            body => body.to_string(),
        });
        let address = self.url.origin().ascii_serialization() + self.url.path();
        let address = credentials::mask(&address, secrets.iter().map(String::as_str));
        let summary = [http.method.to_string(), address];
        let missing_credential =
            http.operation.as_ref().and_then(|one| one.missing_credential.clone());
        let (method, url) = (http.method.clone(), self.url);
        Ok(HttpRequest { summary, method, url, headers, body, secrets, missing_credential })
    }
}

fn key_of(pair: &str) -> &str {
    pair.split('=').next().unwrap_or_default()
}

fn add_to_query(url: &mut Url, mut pairs: Vec<String>) {
    pairs.insert(0, url.query().unwrap_or_default().to_owned());
    pairs.retain(|pair| !pair.is_empty());
    if !pairs.is_empty() {
        url.set_query(Some(&pairs.join("&")));
    }
}
