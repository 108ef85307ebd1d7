//! Small documents with the habits of real ones, against a service that tells what it was sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use serde_json::{Map, Value, json};

use super::harness::*;
use crate::remote::endpoint::{Endpoint, Reply};
use crate::support::lines;

const FORM: &str = "application/x-www-form-urlencoded";

/// The address of a service that answers with the request's first line and its body.
fn mirror() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let lines = reader.by_ref().lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
            let mut body = String::new();
            let length = length.map_or(0, |length| length.parse().unwrap());
            reader.take(length).read_to_string(&mut body).unwrap();
            let told = format!("{} {body}", head[0].trim_end_matches(" HTTP/1.1"));
            write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{}", told.trim()).unwrap();
        }
    });
    address
}

fn serving(paths: Value, schemas: Value) -> Setup {
    let servers = json!([{"url": mirror()}]);
    let components = json!({ "schemas": schemas });
    Setup::new(
        json!({"openapi": "3.2.0", "servers": servers, "paths": paths, "components": components}),
    )
}

/// What the service was sent for each call, or else the code with which the call was refused.
fn sent(setup: &Setup, calls: &[(&str, Value)]) -> Vec<String> {
    let input: String =
        calls.iter().map(|(name, params)| decided(&[call(name, params.clone())])).collect();
    let told = |line: &Value| {
        let result = &line["results"][0];
        let text = result.get("code").unwrap_or(&result["output"]).as_str().unwrap();
        text.replace("%5B", "[").replace("%5D", "]")
    };
    lines(&setup.route(&["exec", "--yes"], input)).iter().map(told).collect()
}

fn schema(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn posting(id: &str, body: Value) -> Value {
    json!({"post": {"operationId": id, "requestBody": {"content": {"application/json": {"schema": body}}}}})
}

fn in_path(name: &str) -> Value {
    json!([{"name": name, "in": "path"}])
}

#[track_caller]
fn refusal(setup: &Setup, file: &str, text: &str) -> String {
    setup.home.write(file, text);
    let output = setup.route(&["--tools", file, "tools"], "");
    assert_eq!(output.stdout, b"");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_filled_path_is_never_another_operations() {
    let edit = json!({"parameters": in_path("id"), "post": {"operationId": "edit"}});
    let export = json!({"parameters": in_path("id"), "get": {"operationId": "export"}});
    let paths = json!({
        "/notes/{id}": edit, "/notes/{id}.csv": export, "/notes/purge": {"post": {"operationId": "purge"}},
    });
    let setup = serving(paths, json!({}));
    let document: Value = serde_json::from_str(&setup.read("tools.json")).unwrap();
    let base = document["servers"][0]["url"].as_str().unwrap();
    let by_hand = |name: &str, path: &str| json!({"name": name, "parameters": {"properties": {"id": {}}}, "http": {"url": format!("{base}{path}")}});
    let service = json!({"document": "tools.json", "overrides": {"purge": {"disabled": true}}});
    let tools = [by_hand("look", "/notes/{id}"), by_hand("wipe", "/notes/wipe?all=1")];
    setup.home.write("all.json", json!({"openapi": {"s": service}, "tools": tools}).to_string());
    setup.home.write("errand.toml", "tools = ['all.json']");

    let ids = ["purge", "PURGE", "purge/", "/purge", "7.csv", "wipe"];
    let calls = ["s.edit", "look"].map(|name| ids.map(|id| (name, json!({ "id": id })))).concat();
    assert_eq!(sent(&setup, &calls), ["invalid_params"; 12]);
    let calls = [
        ("s.edit", json!({"id": "purged"})),
        ("s.export", json!({"id": "purge"})),
        ("wipe", json!({})),
    ];
    assert_eq!(
        sent(&setup, &calls),
        ["POST /notes/purged", "GET /notes/purge.csv", "GET /notes/wipe?all=1"]
    );
}

#[test]
fn forms_and_paths_are_written_as_the_document_says() {
    let form =
        |schema, encoding| json!({"content": {FORM: {"schema": schema, "encoding": encoding}}});
    let nothing =
        form(json!({"type": "object", "properties": {}, "additionalProperties": false}), json!({}));
    let members = json!({"properties": {"items": {}, "attributes": {}, "tags": {}, "ids": {}}});
    let encoding =
        json!({"items": {"style": "deepObject", "explode": true}, "ids": {"explode": false}});
    let colour =
        json!([{"name": "c", "in": "path", "explode": true, "schema": {"type": "object"}}]);
    let paths = json!({
        "/charges": {
            "get": {"operationId": "list", "requestBody": nothing},
            "post": {"operationId": "create", "requestBody": form(members, encoding)},
        },
        "/colours/{c}": {"get": {"operationId": "paint", "parameters": colour}},
    });
    let calls = [
        ("list", json!({})),
        ("create", json!({"items": [{"price": "a"}, {"price": "b"}]})),
        ("create", json!({"attributes": {"a": 1}, "tags": ["x", "y"], "ids": [1, 2]})),
        ("paint", json!({"c": {"R": 1, "G": "2=3"}})),
    ];
    let expected = [
        "GET /charges",
        "POST /charges items[0][price]=a&items[1][price]=b",
        "POST /charges attributes=%7B%22a%22%3A1%7D&tags=x&tags=y&ids=1,2",
        "GET /colours/R=1,G=2%3D3",
    ];
    assert_eq!(sent(&serving(paths, json!({})), &calls), expected);
}

fn verdicts(setup: &Setup, name: &str, all: &[Value]) -> Vec<bool> {
    let calls: Vec<_> = all.iter().map(|params| (name, params.clone())).collect();
    sent(setup, &calls).iter().map(|told| told.starts_with("POST")).collect()
}

#[test]
fn a_nested_object_may_be_referred_to_by_its_read_only_id() {
    let read_only = json!({"type": "string", "readOnly": true});
    let schemas = json!({
        "Tag": {"properties": {"uid": read_only, "summary": read_only, "type": {"type": "string"}}},
        "Reference": {"allOf": [schema("Tag"), {"required": ["type", "uid"]}]},
        "Service": {"allOf": [schema("Reference"), {"properties": {"type": {"enum": ["service"]}}}]},
        "Named": {"required": ["uid"]},
        "Team": {"allOf": [schema("Tag"), schema("Named")]},
    });
    let body = json!({"properties": {"service": schema("Service"), "team": schema("Team"), "uid": read_only}});
    let setup = serving(json!({"/incidents": posting("create", body)}), schemas);
    let params = [
        json!({"service": {"uid": "P1", "type": "service"}, "team": {"uid": "T1"}}),
        json!({"service": {"type": "service"}, "team": {}}),
        json!({"service": {"uid": 1, "type": "service"}}),
        json!({"service": {"uid": "P1"}}),
        json!({"service": {"type": "service", "summary": "x"}}),
        json!({"uid": "mine"}),
    ];
    assert_eq!(verdicts(&setup, "create", &params), [true, true, false, false, false, false]);
}

#[test]
fn a_discriminator_names_the_branch_that_counts() {
    let pet = |own: &str| json!({"allOf": [schema("Pet"), {"properties": {"age": {"type": own}, own: {}}}]});
    let mapping = json!({"hound": "#/components/schemas/Dog", "pup": "Dog"});
    let choice = json!({
        "oneOf": [schema("Cat"), schema("Dog")], "discriminator": {"propertyName": "kind", "mapping": mapping},
        "properties": {"kind": {"type": "string"}},
    });
    // The parent lists its children, and each of them takes the parent in.
    let schemas = json!({"Pet": choice, "Cat": pet("integer"), "Dog": pet("string")});
    let setup = serving(json!({"/pets": posting("add", schema("Pet"))}), schemas);
    let pets = [
        json!({"kind": "Cat"}),
        json!({"kind": "Cat", "age": 3}),
        json!({"kind": "hound", "age": "old"}),
        json!({"kind": "pup", "string": 1}),
        json!({"kind": "Cat", "age": "old"}),
        json!({"kind": "Cat", "string": 1}),
        json!({"kind": "fish"}),
        json!({"age": 3}),
    ];
    let expected = [true, true, true, true, false, false, false, false];
    assert_eq!(verdicts(&setup, "add", &pets.map(|pet| json!({ "body": pet }))), expected);
}

#[test]
fn a_member_may_say_itself_that_it_is_required() {
    let address = json!({"properties": {"city": {"required": "yes"}, "flat": {"required": false}}});
    let body = json!({"properties": {"name": {"Required": true}, "address": address}});
    let setup = serving(json!({"/people": posting("add", body)}), json!({}));
    let params = [
        json!({"name": "a"}),
        json!({"name": "a", "address": {"city": "b"}}),
        json!({"name": "a", "address": {"flat": 1}}),
        json!({}),
    ];
    assert_eq!(verdicts(&setup, "add", &params), [true, true, false, false]);
}

#[test]
fn every_method_of_a_path_is_an_operation() {
    let mut item = json!({"additionalOperations": {"COPY": {}}});
    item["query"] = posting("search", json!({"properties": {"q": {}}}))["post"].take();
    let setup = serving(json!({ "/files": item }), json!({}));
    let calls = [("search", json!({"q": 1})), ("copy_files", json!({}))];
    assert_eq!(sent(&setup, &calls), [r#"QUERY /files {"q":1}"#, "COPY /files"]);
}

#[test]
fn linked_schemas_are_shown_in_part_and_validated_in_full() {
    let linked = |at: usize| {
        let (next, far) =
            (schema(&format!("S{}", (at + 1) % 100)), schema(&format!("S{}", at * 7 % 100)));
        (
            format!("S{at}"),
            json!({"type": "object", "properties": {"n": {"maximum": at}, "next": next, "far": far}}),
        )
    };
    let operation = |at: usize| {
        (format!("/p{at}"), posting(&format!("op{at}"), schema(&format!("S{}", at % 100))))
    };
    let paths: Map<_, _> = (0..100).map(operation).collect();
    let setup = serving(paths.into(), (0..100).map(linked).collect());
    let shown = lines(&setup.route(&["tools"], ""));
    let definitions = shown[0]["parameters"]["$defs"].as_object().unwrap();
    assert!(definitions.contains_key("S1") && definitions.len() < 100, "{}", definitions.len());

    let nested = |leaf: Value| (0..50).fold(leaf, |next, _| json!({ "next": next }));
    let params = [json!({"n": 50}), json!({"n": 51}), json!({"other": 1})].map(nested);
    assert_eq!(verdicts(&setup, "op0", &params), [true, false, false]);
}

#[test]
fn what_would_be_misread_is_read_rightly_or_refused() {
    let setup = Setup::new(json!([]));
    let twice = r#"[{"name": "t", "permission": "dangerous", "permission": "safe"}]"#;
    for text in [twice.to_owned(), format!("// Mine\n{twice}")] {
        assert_holds(&refusal(&setup, "twice.json", &text).into(), "`permission` twice");
    }
    let empty = "openapi: 3.1.0\npath:\n  /a: {get: {}}";
    assert_holds(&refusal(&setup, "empty.yaml", empty).into(), "has no operation");

    let document = |required: &str| {
        format!(
            "openapi: 3.1.0\npaths:\n  /a:\n    get:\n      parameters: [{{name: q, in: query, required: {required}}}]"
        )
    };
    assert_holds(
        &refusal(&setup, "odd.yaml", &document("always")).into(),
        "neither true nor false",
    );
    setup.home.write("yes.yaml", document("yes"));
    let listed = lines(&setup.route(&["--tools", "yes.yaml", "tools"], ""));
    assert_eq!(listed[0]["parameters"]["required"], json!(["q"]));
}

#[test]
fn the_header_that_a_document_asks_for_is_named_until_it_is_set() {
    let service = Endpoint::answering(|_| Reply::raw(401, "who are you?"));
    let schemes = json!({
        "key": {"type": "apiKey", "in": "header", "name": "X-Shop-Key"}, "login": {"type": "http", "scheme": "bearer"},
    });
    let document = json!({
        "openapi": "3.1.0", "paths": {"/a": {"get": {}}}, "security": [{"key": []}, {"login": []}],
        "components": {"securitySchemes": schemes},
    });
    let with_headers = |headers: Value| {
        let entry = json!({"document": "shop.json", "base_url": service.url(), "headers": headers});
        let setup = Setup::new(json!({"openapi": {"shop": entry}}));
        setup.home.write("shop.json", document.to_string());
        let said = String::from_utf8(setup.route(&["tools"], "").stderr).unwrap();
        let findings = lines(&setup.route(&["doctor"], ""));
        let is_found = json!(findings).to_string().contains("SHOP_API_KEY");
        assert_eq!(is_found, !said.is_empty(), "{findings:?}");
        (said, setup.result(&["--yes"], call("shop.get_a", json!({})))["output"].take())
    };
    let (said, output) = with_headers(json!({}));
    let cure = r#"under `[openapi.shop]`, set `headers.X-Shop-Key = "${SHOP_API_KEY}"`"#;
    assert_holds(&said.into(), cure);
    assert_holds(&output, cure);
    assert_eq!(with_headers(json!({"authorization": "Bearer x"})).0, "");
}

fn fetching(service: &Endpoint, query: &str) -> Setup {
    let http = json!({"url": format!("{}/find?{query}", service.url())});
    let parameters = json!({"properties": {"text": {}}});
    Setup::new(
        json!([{"name": "find", "permission": "safe", "parameters": parameters, "http": http}]),
    )
}

#[test]
fn a_key_is_masked_however_it_is_echoed_and_a_search_term_is_not() {
    let echo = r#"{"term": "marmalade", "echoes": ["ab\/cd+ef", "ab%2Fcd%2Bef"]}"#;
    let service = Endpoint::answering(move |_| Reply::raw(200, echo));
    for name in ["keyword", "key"] {
        let setup = fetching(&service, &format!("api_key=ab%2Fcd%2Bef&{name}={{text}}"));
        let output = setup.result(&[], say("find", "marmalade"))["output"].take();
        assert_eq!(output, json!({"term": "marmalade", "echoes": ["***", "***"]}));
    }
}

#[test]
fn a_reply_is_read_in_the_charset_that_it_declares() {
    for (charset, body, expected) in [
        ("GBK", &b"\xc4\xe3\xba\xc3"[..], "你好"),
        ("\"iso-8859-1\"", b"caf\xe9", "café"),
        ("utf-16le", b"o\0k\0", "ok"),
    ] {
        let headers = vec![("content-type".into(), format!("text/plain; charset={charset}"))];
        let service = Endpoint::scripted([Reply { headers, ..Reply::raw(200, body) }]);
        assert_eq!(fetching(&service, "").result(&[], say("find", "a"))["output"], expected);
    }
}
