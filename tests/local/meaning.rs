//! Through `agent-route` and its default cut: a command that passes is the one that was meant.

use serde_json::{Value, json};

use super::decide;
use crate::support::Home;

fn tool(name: &str, description: &str, properties: Value, required: &[&str]) -> Value {
    json!({"name": name, "description": description, "parameters": {"properties": properties, "required": required}})
}

fn garden() -> Value {
    let zone = json!({"zone": {"enum": ["lawn", "orchard", "patio"]}});
    let gate = json!({"gate": {"enum": ["north", "south"]}});
    let mut tools = [
        tool("sprinkler_on", "Turn on the sprinkler in a zone.", zone.clone(), &["zone"]),
        tool("sprinkler_off", "Turn off the sprinkler in a zone.", zone, &["zone"]),
        tool("open_gate", "Open a gate.", gate.clone(), &["gate"]),
        tool("close_gate", "Close a gate.", gate, &["gate"]),
        tool(
            "set_pressure",
            "Set the water pressure to a level.",
            json!({"level": {"type": "integer", "minimum": 0, "maximum": 50}}),
            &["level"],
        ),
        tool("play_song", "Play a song.", json!({"title": {"type": "string"}}), &["title"]),
    ];
    for tool in &mut tools[..2] {
        tool["aliases"] =
            json!({"zone": {"lawn": ["草坪"], "orchard": ["果园"], "patio": ["露台"]}});
    }
    json!(tools)
}

fn office() -> Value {
    let text = json!({"type": "string"});
    let formatted = |format: &str| json!({"type": "string", "format": format});
    json!([
        tool(
            "reserve_desk",
            "Reserve a desk for a day.",
            json!({"day": formatted("date")}),
            &["day"]
        ),
        tool(
            "order_courier",
            "Order a courier.",
            json!({"pickup": formatted("date-time")}),
            &["pickup"]
        ),
        tool(
            "start_countdown",
            "Start a countdown.",
            json!({"seconds": {"type": "integer"}}),
            &["seconds"]
        ),
        tool(
            "set_chiller",
            "Set the chiller's temperature.",
            json!({"celsius": {"type": "number"}}),
            &["celsius"]
        ),
        tool(
            "set_limit",
            "Set the spending limit.",
            json!({"amount": {"type": "number"}}),
            &["amount"]
        ),
        tool(
            "print_file",
            "Print a file.",
            json!({"path": text, "copies": {"type": "integer"}}),
            &["path"]
        ),
        tool(
            "void_receipt",
            "Void a receipt by its id.",
            json!({"id": {"type": "integer"}}),
            &["id"]
        ),
        tool("zip_folder", "Compress a folder.", json!({"path": text}), &["path"]),
        tool(
            "find_files",
            "Find files in a folder.",
            json!({"path": text, "pattern": text}),
            &["path", "pattern"]
        ),
        tool("set_pin", "Set the safe's PIN code.", json!({"code": text}), &["code"]),
        tool("add_note", "Add a note.", json!({"text": text}), &["text"]),
    ])
}

fn route<const N: usize>(tools: &Value, sentences: [&str; N]) -> [Value; N] {
    let home = Home::new();
    home.write("tools.json", tools.to_string());
    decide(
        home.command("agent-route").args(["--tools", "tools.json", "--mode", "local"]),
        sentences,
    )
}

#[track_caller]
fn serves<const N: usize>(tools: &Value, table: [(&str, &str, Value); N]) {
    let decisions = route(tools, table.each_ref().map(|row| row.0));
    let wrong = decisions.iter().zip(&table).filter(|(decision, (_, method, params))| {
        decision["commands"] != json!([{"method": method, "params": params}])
    });
    let wrong: Vec<String> = wrong.map(|(decision, _)| decision.to_string()).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn values_are_read_by_code_in_the_params_own_unit_and_form() {
    serves(
        &office(),
        [
            ("reserve a desk for tomorrow", "reserve_desk", json!({"day": "2026-05-14"})),
            ("预订下周一的工位", "reserve_desk", json!({"day": "2026-05-18"})),
            (
                "order a courier for Friday at half past four in the afternoon",
                "order_courier",
                json!({"pickup": "2026-05-15T16:30:00+08:00"}),
            ),
            (
                "start a countdown of a quarter of an hour",
                "start_countdown",
                json!({"seconds": 900}),
            ),
            ("set the chiller to minus six and a half", "set_chiller", json!({"celsius": -6.5})),
            ("把消费限额设为三万八", "set_limit", json!({"amount": 38000})),
            ("set the spending limit to 4.2k", "set_limit", json!({"amount": 4200})),
            ("set the spending limit to 3.400,75", "set_limit", json!({"amount": 3400.75})),
            ("set the spending limit to 90, sorry, I mean 19", "set_limit", json!({"amount": 19})),
        ],
    );
}

#[test]
fn literals_keep_every_byte_and_no_optional_value_is_made_up() {
    serves(
        &office(),
        [
            (
                "print the file drafts/Q2_plan.v3.pdf",
                "print_file",
                json!({"path": "drafts/Q2_plan.v3.pdf"}),
            ),
            (
                r"打印文件 E:\扫描\5月发票.pdf",
                "print_file",
                json!({"path": r"E:\扫描\5月发票.pdf"}),
            ),
            ("print 3 copies of menu.odt", "print_file", json!({"path": "menu.odt", "copies": 3})),
            (
                "void receipt 9007199254740993123",
                "void_receipt",
                json!({"id": 9007199254740993123_u64}),
            ),
            ("set the PIN code to 00318", "set_pin", json!({"code": "00318"})),
        ],
    );
}

#[test]
fn a_folders_plain_name_is_its_path_and_a_glob_is_no_folder() {
    serves(
        &office(),
        [
            ("compress the invoices folder", "zip_folder", json!({"path": "invoices"})),
            ("find *.tif under scans", "find_files", json!({"path": "scans", "pattern": "*.tif"})),
        ],
    );
    let [parent] = route(&office(), ["compress the parent folder"]);
    assert_ne!(parent["commands"][0]["params"]["path"], "parent", "{parent}");
}

#[test]
fn what_only_looks_like_a_trap_is_served() {
    let song = "Don't Look Back in Anger";
    serves(
        &garden(),
        [
            ("could you open the north gate?", "open_gate", json!({"gate": "north"})),
            ("可以帮我把草坪的喷头关掉吗", "sprinkler_off", json!({"zone": "lawn"})),
            ("打開果園的噴頭", "sprinkler_on", json!({"zone": "orchard"})),
            ("打开果园的喷头", "sprinkler_on", json!({"zone": "orchard"})),
            ("關掉果園的噴頭", "sprinkler_off", json!({"zone": "orchard"})),
            (&format!("play {song}"), "play_song", json!({"title": song})),
        ],
    );
    let note = "never sign anything if it is blank";
    serves(&office(), [(&format!("add a note: {note}"), "add_note", json!({"text": note}))]);
}

#[test]
fn what_is_no_plain_order_is_declined_with_its_cause() {
    let table = [
        ("is the south gate open?", "question"),
        ("草坪的喷头开了没有", "question"),
        ("come what may, do not open the north gate", "prohibition"),
        ("露台的喷头先别开", "prohibition"),
        ("open the north gate, no, forget it", "retracted"),
        ("turn on the lawn sprinkler at 6 am", "deferred"),
        ("close the south gate once the sheep are in", "condition"),
        ("turn off every sprinkler except the patio", "exception"),
        ("lower the water pressure by 5", "relative"),
        ("turn on the orchard sprinkler for ten minutes", "leftover"),
        ("set the water pressure to 80", "out_of_range"),
        ("set the water pressure", "unstated"),
    ];
    for (decision, (_, cause)) in route(&garden(), table.map(|row| row.0)).iter().zip(table) {
        assert!(decision["status"] == "declined" && decision["cause"] == cause, "{decision}");
    }
}

#[test]
fn another_verb_or_an_unknown_target_runs_nothing() {
    let garden = route(&garden(), ["delete the north gate", "turn on the greenhouse sprinkler"]);
    let office = route(&office(), ["shred the file menu.odt", "reserve a desk for 3/4/2027"]);
    for decision in garden.iter().chain(&office) {
        assert_eq!(decision["status"], "declined", "{decision}");
    }
}

#[test]
fn a_duration_is_shared_among_its_params_and_a_name_is_not_added() {
    let part = json!({"type": "integer"});
    let lamps = ["Porch Lamp", "Studio Lamp 2", "Studio Lamp"];
    let tools = json!([
        tool(
            "StartCountdown",
            "Starts a countdown",
            json!({"hours": part, "minutes": part, "seconds": part}),
            &[]
        ),
        tool(
            "SetBrightness",
            "Sets the brightness of lamps",
            json!({"name": {"enum": lamps}, "wing": {"enum": ["East Wing", "West Wing"]}, "percent": part}),
            &[],
        ),
    ]);
    serves(
        &tools,
        [
            (
                "start a countdown for 2 hours 5 seconds",
                "StartCountdown",
                json!({"hours": 2, "seconds": 5}),
            ),
            (
                "set the east wing brightness to 15%",
                "SetBrightness",
                json!({"wing": "East Wing", "percent": 15}),
            ),
            (
                "set the brightness of studio lamp two to 60",
                "SetBrightness",
                json!({"name": "Studio Lamp 2", "percent": 60}),
            ),
        ],
    );
}

#[test]
fn a_tool_that_may_or_may_not_change_something_is_guarded_as_one_that_does() {
    let number = |name: &str| json!({name: {"type": "integer", "minimum": -100}});
    let tools = [
        tool(
            "lighting_nudge",
            "Brighten or dim the lights by an amount.",
            number("delta"),
            &["delta"],
        ),
        tool("payments.refund", "Refund a payment.", number("payment"), &["payment"]),
    ];
    let table = [
        ("dim the lights to 35 percent", json!("relative")),
        ("dim the lights by 20 tomorrow", json!("deferred")),
        ("did you refund payment 61?", json!("question")),
        ("refund payment 61", Value::Null),
    ];
    let lines = table.each_ref().map(|(input, _)| json!({"input": input, "tools": tools}));
    let decisions = decide(&mut Home::new().command("agent-local"), lines);
    for ((input, cause), decision) in table.iter().zip(decisions) {
        assert_eq!(
            (&decision["cause"], decision["status"] == "ok"),
            (cause, cause.is_null()),
            "{input}"
        );
    }
}
