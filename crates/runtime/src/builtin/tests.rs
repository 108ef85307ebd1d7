use std::time::Duration;

use errand_language::lexicon::{units, zones};
use serde_json::{Value, json};

use super::*;
use crate::Cancellation;
use crate::ending::Code;

fn within<T>(time: Duration, work: impl FnOnce(&mut Limits) -> T) -> T {
    work(&mut Limits {
        time,
        output_bytes: 64,
        cancellation: &Cancellation::default(),
        on_tick: &mut |_| {},
    })
}

fn call(method: &str, params: Value) -> Result<Value, String> {
    let command = errand_command::Catalogue::builtin()
        .validate(errand_command::Call::new(method, params))
        .unwrap();
    let mut request = errand_command::Request::new("x");
    request.now = Some("2026-03-01T22:00:00+08:00".into());
    let ending = within(Duration::from_secs(60), |limits| {
        run(&command, &request.clock(), &Gate::default(), limits)
    });
    ending.map(|done| done.output).map_err(|stop| stop.message())
}

#[track_caller]
fn assert_all(table: impl IntoIterator<Item = (Result<Value, String>, &'static str)>) {
    let wrong: Vec<_> =
        table.into_iter().filter(|(found, expected)| *found != Ok(json!(expected))).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn arithmetic_in_every_notation() {
    let table = [
        ("17 * 23", "391"),
        ("17 × 23", "391"),
        ("17x23", "391"),
        ("2x3x4", "24"),
        ("17 times 23 =", "391"),
        ("（１＋２）÷４", "0.75"),
        ("2 ** 10", "1024"),
        ("pow(2, 10)", "1024"),
        ("5²", "25"),
        ("2½ * 2", "5"),
        ("2^64", "18446744073709551616"),
        ("15% of 240", "36"),
        ("240 * 15%", "36"),
        ("17 % 5", "2"),
        ("80 - 15%", "68"),
        ("10% + 5%", "0.15"),
        ("17 * 23 = 391", "391"),
        ("10 // 3", "3"),
        ("round(2.567, 2)", "2.57"),
        ("0.1 + 0.2", "0.3"),
        ("1,200 / 8", "150"),
        ("1/3", "0.3333333333"),
        ("1/3000000000000", "0.0000000000003333333333"),
        ("math.sqrt(81)", "9"),
        ("√2", "1.4142135624"),
        ("sin(pi)", "0"),
        ("factorial(5)", "120"),
        ("$12.50 * 4", "50"),
        ("三十五加七", "42"),
        ("2的10次方", "1024"),
        ("240的百分之十五", "36"),
        ("3万乘以2", "60000"),
        ("二百一十六乘以三十五", "7560"),
        ("兩百除以八等於多少", "25"),
        ("三加五再乘以二", "16"),
        ("根号八十一", "9"),
        ("200打八折", "160"),
        ("三百元打八五折是多少", "255"),
        ("twenty one times 3", "63"),
        ("80 plus 15%", "92"),
        ("25% off $60", "45"),
        ("two thirds of 90", "60"),
        ("subtract 3 from 10", "7"),
        ("floor(7 / 2) + sqrt(16)", "7"),
    ];
    assert_all(table.map(|(expression, value)| {
        (call("calculate", json!({ "expression": expression })), value)
    }));
}

#[test]
fn what_is_not_arithmetic_is_refused() {
    let deep = format!("{}1", "(".repeat(3000));
    for expression in [
        "1/0",
        "1,5 + 2",
        "17 23",
        "1 + 7 // 2",
        "1 = 2 + 3",
        "banana",
        "twenty one apples",
        "三四个加五",
        "sqrt",
        r"(\x. x x)(\x. x x)",
        "f = x: f x; f 1",
        "1 << 99999999999",
        &deep,
    ] {
        let message = call("calculate", json!({ "expression": expression })).unwrap_err();
        assert!(message.starts_with("cannot work out"), "{message}");
    }
    assert_eq!(
        call("calculate", json!({"expression": format!("{}1", "-".repeat(1998))})),
        Ok(json!("1"))
    );
    let endless = within(Duration::from_millis(100), |limits| {
        arithmetic::calculate("9^9^9", &jiff::Timestamp::UNIX_EPOCH.in_tz("UTC").unwrap(), limits)
    });
    assert_eq!(endless.unwrap_err().code, Code::Timeout);
}

#[test]
fn units_by_every_name() {
    let table = [
        (70.0, "Fahrenheit", "Celsius", "21.1111 Celsius"),
        (-40.0, "°C", "degrees F", "-40 degrees F"),
        (30.0, "度", "华氏度", "86 华氏度"),
        (0.0, "C", "K", "273.15 K"),
        (300.0, "grams", "ounces", "10.5822 ounces"),
        (5.0, "Miles", "KM", "8.04672 KM"),
        (12.0, "in", "cm", "30.48 cm"),
        (36.0, "km/h", "m/s", "10 m/s"),
        (60.0, "miles per hour", "kph", "96.56064 kph"),
        (6.0, "英尺", "米", "1.8288 米"),
        (3.0, "斤", "公斤", "1.5 公斤"),
        (2.0, "kg", "斤", "4 斤"),
        (3.0, "亩", "平方米", "2000 平方米"),
        (1.0, "square feet", "cm²", "929.0304 cm²"),
        (2.0, "GB", "mb", "2000 mb"),
        (1.0, "MB", "Mb", "8 Mb"),
        (8.0, "Mbps", "MB/s", "1 MB/s"),
        (2.0, "立方厘米", "ml", "2 ml"),
        (1.0, "mm", "miles", "0.00000062137 miles"),
        (180.0, "degrees", "radians", "3.1416 radians"),
    ];
    let convert = |value: f64, from: &str, to: &str| {
        call("convert_units", json!({"value": value, "from": from, "to": to}))
    };
    assert_all(table.map(|(value, from, to, expected)| (convert(value, from, to), expected)));
    for (from, to) in [("kg", "m"), ("USD", "EUR"), ("blorp", "m"), ("", "m"), ("celsius", "kg")] {
        assert!(convert(1.0, from, to).unwrap_err().starts_with("cannot convert"), "{from} {to}");
    }
    let rows = units::NAMES.iter().chain(units::NAMES_ALONE);
    let measures = rows.filter(|(key, _)| !key.contains("money") && !key.contains("percent"));
    for name in measures.filter_map(|(_, names)| names.split('|').next()) {
        assert_eq!(convert(2.0, name, name), Ok(json!(format!("2 {name}"))));
    }
}

#[test]
fn time_by_city_zone_or_offset() {
    let table = [
        ("", "Sunday 2026-03-01 22:00:00 +08:00"),
        ("local time", "Sunday 2026-03-01 22:00:00 +08:00"),
        ("Nairobi", "Sunday 2026-03-01 17:00:00 +03:00 (Africa/Nairobi)"),
        ("New York City", "Sunday 2026-03-01 09:00:00 -05:00 (America/New_York)"),
        ("Lisbon, Portugal", "Sunday 2026-03-01 14:00:00 +00:00 (Europe/Lisbon)"),
        ("Asia/Beijing", "Sunday 2026-03-01 22:00:00 +08:00 (Asia/Shanghai)"),
        ("悉尼时间", "Monday 2026-03-02 01:00:00 +11:00 (Australia/Sydney)"),
        ("UTC+5:30", "Sunday 2026-03-01 19:30:00 +05:30"),
    ];
    assert_all(
        table.map(|(place, time)| (call("current_time", json!({ "timezone": place })), time)),
    );
    assert!(
        call("current_time", json!({"timezone": "Atlantis"})).unwrap_err().contains("Atlantis")
    );
    assert!(zones::PLACES.iter().all(|(zone, _)| jiff::tz::db().get(zone).is_ok()));
}

#[test]
fn dates_and_times_are_read_from_the_words_that_were_said() {
    let find = |date| call("find_date", json!({ "date": date }));
    let count = |params| call("count_days", params);
    let convert =
        |when, from, to| call("convert_time", json!({"when": when, "from": from, "to": to}));
    assert_all([
        (find("90 days from today"), "Saturday 2026-05-30"),
        (find("4 July 1976"), "Sunday 1976-07-04"),
        (find("一百天后"), "Tuesday 2026-06-09"),
        (count(json!({"until": "Christmas"})), "299 days (2026-03-01 to 2026-12-25)"),
        (count(json!({"since": "February 1"})), "28 days (2026-02-01 to 2026-03-01)"),
        (count(json!({"since": "May 1", "until": "June 1"})), "31 days (2026-05-01 to 2026-06-01)"),
        (
            convert("3 pm", "Tokyo", "London"),
            "Monday 2026-03-02 15:00:00 +09:00 (Asia/Tokyo) = Monday 2026-03-02 06:00:00 +00:00 (Europe/London)",
        ),
        (
            convert("7月1日上午九点", "", "紐約"),
            "Wednesday 2026-07-01 09:00:00 +08:00 = Tuesday 2026-06-30 21:00:00 -04:00 (America/New_York)",
        ),
    ]);
    for date in ["3/4/2027", "30 February", "农历八月十五", "next month", "soon"] {
        assert!(find(date).unwrap_err().contains("not one day"), "{date}");
    }
    assert!(convert("Friday", "Tokyo", "London").unwrap_err().contains("not one time"));
}

#[test]
fn an_amount_in_two_units_is_offered_with_the_unit_that_it_is_counted_in() {
    let catalogue = errand_command::Catalogue::builtin();
    let tool = catalogue.tools().iter().find(|tool| tool.name == "convert_units").unwrap();
    let form = errand_mentions::Form::new(tool);
    let now = jiff::Timestamp::UNIX_EPOCH.in_tz("UTC").unwrap();
    let convert = |text, to| {
        let offers = form.offers(&errand_mentions::Sentence::read(text, &now));
        let [value, from, ..] = &offers[..] else { panic!("{offers:?}") };
        assert!(value.span.end <= from.span.start, "{offers:?}");
        call("convert_units", json!({"value": value.value, "from": from.value, "to": to}))
    };
    assert_all([
        (convert("5 foot 11 in cm", "cm"), "180.34 cm"),
        (convert("三斤半是多少克", "克"), "1750 克"),
        (convert("1 hour 30 minutes in seconds", "seconds"), "5400 seconds"),
    ]);
}

#[test]
fn file_tools_stay_inside_and_bound_their_output() {
    let outer = tempfile::tempdir().unwrap();
    let root = outer.path().canonicalize().unwrap().join("inside");
    std::fs::create_dir_all(root.join("notes")).unwrap();
    std::fs::write(outer.path().join("beside.txt"), "not for us").unwrap();
    std::fs::write(root.join("notes/发票.TXT"), "好".repeat(100)).unwrap();
    std::fs::write(root.join("wide.txt"), b"\xff\xfeh\0i\0").unwrap();
    std::os::unix::fs::symlink(outer.path(), root.join("out")).unwrap();
    nix::unistd::mkfifo(&root.join("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    let folder = Folder(root);
    let find = |pattern| {
        within(Duration::from_secs(60), |limits| folder.find(pattern, limits).unwrap().output)
    };

    assert_eq!(
        folder.list("current directory").unwrap().output,
        json!(["notes/", "out", "pipe", "wide.txt"])
    );
    assert_eq!(find("*.txt"), json!(["notes/发票.TXT", "wide.txt"]));
    assert_eq!((find("发票"), find("beside")), (json!(["notes/发票.TXT"]), json!([])));
    assert_eq!(folder.read("notes/../wide.txt", 64, &Gate::default()).unwrap().output, "hi");
    let cut = folder.read("notes/发票.TXT", 64, &Gate::default()).unwrap().output;
    assert_eq!(cut, format!("{}\n[output truncated: 237 more bytes]", "好".repeat(21)));
    for path in [
        "../beside.txt",
        "out/beside.txt",
        "out/absent",
        outer.path().join("beside.txt").to_str().unwrap(),
    ] {
        assert_eq!(
            folder.read(path, 64, &Gate::default()).unwrap_err().code,
            Code::OutsideFolder,
            "{path}"
        );
    }
    assert_eq!(folder.list("out").unwrap_err().code, Code::OutsideFolder);
    for path in ["pipe", "notes", "absent"] {
        assert_eq!(
            folder.read(path, 64, &Gate::default()).unwrap_err().code,
            Code::ToolError,
            "{path}"
        );
    }
}
