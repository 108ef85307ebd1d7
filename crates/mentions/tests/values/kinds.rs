use errand_mentions::{Fit, arithmetic};
use serde_json::{Value, json};

use crate::{check, form, sentence};

fn shaped(format: &str) -> Value {
    json!({"type": "string", "format": format})
}

#[test]
fn numbers() {
    check(
        json!({"n": {"type": "number"}}),
        "to minus forty-two => -42
        7 below zero => -7
        thirty three point two five => 33.25
        two and three quarters => 2.75
        2 1/2 => 2.5
        seven sixteenths => 0.4375
        half a dozen => 6
        three dozen => 36
        a million and a half => 1500000
        twelve hundred and six => 1206
        four lakh twenty thousand => 420000
        $2.5m => 2500000
        3bn => 3000000000
        6.02e3 => 6020
        the twenty-third => 23
        9.876,5 => 9876.5
        18,5 => 18.5
        1 234 567 => 1234567
        12,34,567 => 1234567
        [10,20,30] => 10 20 30
        10-20 => 10 20
        between two hundred and three hundred => 200 300
        send two fifty =>
        9007199254740993123 => 9007199254740993123
        ４２ => 42
        兩萬八 => 28000
        一亿零三万 => 100030000
        三点五万 => 35000
        叁佰贰拾 => 320
        负七点二五 => -7.25
        三又四分之一 => 3.25
        八块二 => 8.2
        两块五毛五 => 2.55
        十八度半 => 18.5
        一米七五 => 1.75
        二十多 =>
        三四个 =>
        千万别 =>
        on 4 May at 7:30 =>
        open notes2.txt =>
        5% => 5 0.05",
    );
}

#[test]
fn amounts_come_in_the_slots_unit_and_range() {
    let described = |text| json!({"n": {"type": "number", "description": text}});
    check(
        json!({"timeoutSeconds": {"type": "integer", "maximum": 9000}}),
        "a quarter of an hour => 900
        1h30m => 5400
        5m => 300
        a thirty second timer => 30
        一个半小时 => 5400
        三分二十秒 => 200
        in ten minutes => 600
        3 hours => 10800!
        2.5 seconds => 2.5!
        a few minutes =>
        5 kg =>",
    );
    check(described("Weight in grams"), "1.2 kg => 1200\n两斤半 => 1250\n三斤二两 => 1600");
    check(json!({"n": {"type": "number", "unit": "cm"}}), "5 foot 11 => 180.34\n6'2\" => 187.96");
    check(json!({"celsius": {"type": "number"}}), "68°F => 20\n零下八度 => -8");
    check(described("Speed in km/h"), "10 m/s => 36\n2 hours =>");
    check(described("Revenue in millions"), "$2.5 billion => 2500\n40 => 40");
    check(described("The rate as a decimal"), "4.5 percent => 0.045\n打七五折 => 0.75");
    check(json!({"size_mb": {"type": "integer"}}), "2 GB => 2000 2048");
    check(
        json!({"level": {"type": "integer", "minimum": 0, "maximum": 100}}),
        "to half => 50\n调到最大 => 100\n百分之三十 => 30\n三成 => 30\n120% => 120!",
    );
}

#[test]
fn a_duration_is_dealt_out_among_siblings() {
    let whole = json!({"type": "integer"});
    let properties = json!({"hours": whole, "minutes": whole, "seconds": whole});
    check(
        properties.clone(),
        "half an hour => minutes=30
        an hour and a half => hours=1 minutes=30
        2 hours and 5 seconds => hours=2 seconds=5
        90 minutes => minutes=90
        两分半 => minutes=2 seconds=30",
    );
    let offers = form(properties).offers(&sentence("2.5 hours"));
    assert!(offers[0].span.end <= offers[1].span.start);
}

#[test]
fn days() {
    check(
        json!({"day": shaped("date")}),
        "on Monday => 2026-03-16
        next Friday => 2026-03-20
        the Friday after next => 2026-03-27
        a week on Friday => 2026-03-20
        who was in on Monday => 2026-03-09
        ten days before Halloween => 2026-10-21
        Good Friday 2027 => 2027-03-26
        the last Monday of May => 2026-05-25
        the end of next month => 2026-04-30
        the 5th of next month => 2026-04-05
        Jan. 2nd => 2027-01-02
        the twenty-first of June, nineteen ninety-nine => 1999-06-21
        on the 20th => 2026-03-20
        25/12/2026 => 2026-12-25
        3/4/2027 => 2027-03-04? 2027-04-03?
        Monday, 3 March 2027 => 2027-03-03?
        30 February =>
        3 working days after Friday =>
        the weekend before Christmas =>
        every Monday =>
        next week =>
        may I =>
        大后天 => 2026-03-14
        下下週一 => 2026-03-23
        月底 => 2026-03-31
        下个月五号 => 2026-04-05
        明年三月八日 => 2027-03-08
        国庆节的前一天 => 2026-09-30
        两周后 => 2026-03-25
        五月的第二个星期天 => 2026-05-10
        农历八月十五 =>
        中秋节 =>",
    );
}

#[test]
fn times() {
    check(
        json!({"time": shaped("time")}),
        "at 7 => 19:00:00
        wake me at 5 => 05:00:00
        at 11:30 => 11:30:00
        07:15 => 07:15:00
        12:05 a.m. => 00:05:00
        ten to five in the afternoon => 16:50:00
        six oh five pm => 18:05:00
        tomorrow at 8 => 08:00:00
        for 20 minutes =>
        八点差五分 => 19:55:00
        早上六点零五 => 06:05:00
        中午一点 => 13:00:00
        亮一点 =>",
    );
    check(
        json!({"when": shaped("date-time")}),
        "in 90 minutes => 2026-03-11T11:30:00+08:00
        Wednesday at 9 am => 2026-03-18T09:00:00+08:00
        tomorrow, call Ann at 5 pm => 2026-03-12T17:00:00+08:00
        2027-01-02T03:04:05Z => 2027-01-02T03:04:05+00:00
        今晚十二点 => 2026-03-12T00:00:00+08:00
        半小时后 => 2026-03-11T10:30:00+08:00
        tomorrow =>
        Friday evening =>
        2 hours before noon =>",
    );
}

#[test]
fn ranges() {
    check(
        json!({"since": shaped("date"), "until": shaped("date")}),
        "since Friday => since=2026-03-06
        the past 5 days => since=2026-03-06 until=2026-03-11
        last month => since=2026-02-01 until=2026-02-28
        from May 3 to June 5, 2021 => since=2021-05-03 until=2021-06-05",
    );
    check(
        json!({"start_date": shaped("date"), "end_date": shaped("date")}),
        "April 3 to 5 => start_date=2026-04-03 end_date=2026-04-05
        from 3 to 5 April => start_date=2026-04-03 end_date=2026-04-05
        from Monday to Friday => start_date=2026-03-16 end_date=2026-03-20
        4月3日到5日 => start_date=2026-04-03 end_date=2026-04-05",
    );
    check(
        json!({"start": shaped("date-time"), "end": shaped("date-time")}),
        "tomorrow from 3 to 5 pm => start=2026-03-12T15:00:00+08:00 end=2026-03-12T17:00:00+08:00
        明天下午两点到四点 => start=2026-03-12T14:00:00+08:00 end=2026-03-12T16:00:00+08:00",
    );
}

#[test]
fn shapes_and_words() {
    let described = |text| json!({"type": "string", "description": text});
    check(
        json!({"a": described("As MM/DD/YYYY"), "b": described("Format 'HH:MM'")}),
        "2 June at 3pm => a=06/02/2026 b=15:00\n03/04/2027 => a=03/04/2027",
    );
    check(json!({"n": shaped("duration")}), "an hour and a half => PT1H30M\n三天 => P3D");
    check(json!({"when": {"type": "string"}}), "rain next Friday? => next Friday");
    check(json!({"year": {"type": "integer"}}), "in March 2019 => 2019\nin 1999 => 1999");
}

#[test]
fn literals_keep_their_bytes() {
    check(
        json!({"path": {"type": "string"}}),
        r"read src/main.rs. => src/main.rs
        open C:\Program Files\app\log.txt now => C:\Program Files\app\log.txt
        remove trips/Día de campo 🌲.png => trips/Día de campo 🌲.png
        open 'my notes.txt' => my notes.txt
        打开文件 报告（二稿）.pdf => 报告（二稿）.pdf
        显示notes/三月.md的最后一行 => notes/三月.md
        看看a.txt里写了什么 => a.txt
        see https://example.com/a?b=1, then stop => https://example.com/a?b=1
        发给li@example.com吧 => li@example.com
        e.g. at 3 p.m. =>",
    );
    check(
        json!({"code": {"type": "string"}}),
        "it is 0081 => 0081\nzero zero eight one => 0081\n幺三九 => 139\ntrack AB-1234-X. => AB-1234-X",
    );
}

#[test]
fn choices() {
    check(
        json!({
            "name": {"enum": ["Hall Light", "fan_1", "fan_12", "light.porch_2", "書房燈"]},
            "area": {"anyOf": [{"enum": ["Hall", "Top Floor", "Second Floor"]}, {"type": "null"}]},
            "state": {"type": "array", "items": {"const": "closed"}},
            "n": {"type": "integer"},
        }),
        "the HALL light => name=Hall Light
        the hall lights => name=Hall Light area=Hall
        shall we =>
        fan twelve to 3 => name=fan_12 n=3
        fan 1.5 => n=1.5!
        porch light two => name=light.porch_2
        close the 2nd floor => area=Second Floor state=closed
        打开书房灯 => name=書房燈",
    );
    let offers = form(json!({"state": {"enum": ["on", "idle"]}})).offers(&sentence("idle on"));
    assert_eq!(Vec::from_iter(offers.iter().map(|offer| offer.fit)), [Fit::Meant, Fit::Possible]);
    check(json!({"include_tax": {"type": "boolean"}}), "with tax => true\nwithout tax => false");
}

#[test]
fn a_whole_answer_has_one_value_and_nothing_else() {
    let form = form(
        json!({"seconds": {"type": "integer"}, "on": {"type": "boolean"}, "day": shaped("date")}),
    );
    let read = |slot, text| form.read_whole(slot, &sentence(text));
    assert_eq!(read(0, "for four minutes, please"), Some(json!(240)));
    assert_eq!(read(1, "關閉"), Some(json!(false)));
    assert_eq!(read(2, "on Friday"), Some(json!("2026-03-13")));
    assert_eq!(
        [read(0, "not four minutes"), read(0, "4 or 5"), read(2, "3/4/2027")],
        [None, None, None]
    );
}

#[test]
fn recursive_schemas_end() {
    let form = form(json!({"n": {"type": "integer", "minimum": -5}, "next": {"$ref": "#"}}));
    assert_eq!(form.slots().len(), 4);
    assert!(form.slots()[form.slot_at(&["next", "n"]).unwrap()].is_signed());
}

#[test]
fn calculations_are_read_whole_or_not_at_all() {
    for (text, expected) in [
        ("what is seventeen times 23?", Some("17 * 23")),
        ("二百一十六乘以三十五等于多少", Some("216 * 35")),
        ("200打八折", Some("200 * 0.8")),
        ("the square root of 81", Some("sqrt(81)")),
        ("(2 + 3) * 4", Some("(2 + 3) * 4")),
        ("80 plus 15%", Some("80 * (1 + 0.15)")),
        ("2 + 3 and the log of 7", None),
        ("sin(2 + 3)", None),
        ("42", None),
    ] {
        assert_eq!(
            arithmetic(&sentence(text)).map(|(_, plain)| plain).as_deref(),
            expected,
            "{text}"
        );
    }
}

#[test]
fn an_enum_of_units_or_amounts_takes_any_spelling_of_them() {
    check(
        json!({"weight": {"type": "number"}, "unit": {"enum": ["kg", "lb"]}}),
        "the parcel is 12 pounds => weight=12 unit=lb
         重三公斤 => weight=3 unit=kg",
    );
    check(
        json!({"amount": {"type": "number"}, "currency": {"enum": ["EUR", "GBP", "JPY"]}}),
        "tip £4.50 => amount=4.5 currency=GBP
         付三千日元 => amount=3000 currency=JPY",
    );
    check(json!({"nap": {"enum": ["20 minutes", "1 hour"]}}), "doze for sixty mins => 1 hour");
}

#[test]
fn the_top_of_a_scale_is_no_score() {
    check(
        json!({"score": {"type": "integer"}}),
        "7 out of 10 => 7
         10分中的7分 => 7",
    );
}

#[test]
fn an_evening_that_starts_a_time_is_no_length_of_time() {
    let kinds = |text: &str| {
        let all = super::sentence(text).mentions().to_vec();
        all.iter().filter(|one| !one.is_weak).map(|one| one.kind).collect::<Vec<_>>()
    };
    assert_eq!(kinds("约一个晚上八点的会"), [errand_mentions::Kind::Time]);
}

#[test]
fn what_is_dictated_is_a_messages_body() {
    check(
        json!({"message": {"type": "string"}}),
        "text Ana saying the gate is shut => the gate is shut
         post this: back at ten => back at ten
         跟二姐说：饭在锅里 => 饭在锅里
         把那本小说发给二姐 =>
         send the 9:15 notice =>",
    );
}

#[test]
fn a_required_param_that_may_be_null_is_optional_and_gets_null() {
    let stop = json!({
        "properties": {"name": {"type": "string"}, "wait": {"type": ["integer", "null"]}},
        "required": ["name", "wait"],
    });
    let schema = json!({
        "properties": {
            "city": {"type": "string"},
            "days": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "note": {"type": ["string", "null"]},
            "stops": {"type": "array", "items": stop},
        },
        "required": ["city", "days", "stops"],
    });
    let form = errand_mentions::Form::new(&errand_command::Tool::new("t", "", schema).into());
    assert_eq!(["city", "days", "note"].map(|name| form.requires(name)), [true, false, false]);
    assert!(!form.slots()[form.slot_at(&["days"]).unwrap()].is_required);
    let mut params = json!({"city": "Graz", "stops": [{"name": "Linz"}]});
    form.fill_nulls(&mut params);
    assert_eq!(
        params,
        json!({"city": "Graz", "stops": [{"name": "Linz", "wait": null}], "days": null})
    );
}
