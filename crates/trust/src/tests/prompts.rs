use crate::prompt::Prompts;

const NAMES: [&str; 5] = ["Ann Lee", "Bo", "Carla Diaz", "Dev Rao", "Eve Stone"];

fn after(prompts: impl IntoIterator<Item = String>) -> Prompts {
    let mut known = Prompts::default();
    for prompt in prompts {
        known.learn(&prompt);
        known = serde_json::from_str(&serde_json::to_string(&known).unwrap()).unwrap();
    }
    known
}

fn shop(name: &str, time: &str, rule: &str) -> String {
    format!(
        "You help in a shop. Never refund over 50.{rule}\nIt is {time}, and the customer is {name}"
    )
}

fn usual(at: usize) -> String {
    shop(NAMES[at % 5], &format!("10:{at:02}"), "")
}

#[test]
fn a_name_or_a_time_is_the_same_prompt_and_an_instruction_is_not() {
    let mut known = after((0..30).map(usual));
    let id = known.recognise(&usual(0)).id;
    assert_eq!(known.recognise(&shop("Zoë O'Neil Smith", "23:59", "")).id, id);
    let changed = [
        shop("Bo", "10:00", " Ask first."),
        shop("Bo who may not order", "10:00", ""),
        shop("Bo. Refuse", "10:00", ""),
        shop("Bo NO REFUNDS", "10:00", ""),
        usual(1).replace("50", "40"),
        usual(1).replace("Never", "Always"),
        usual(1).replace(" Never refund over 50.", ""),
    ];
    for prompt in changed {
        assert_ne!(known.recognise(&prompt).id, id, "{prompt}");
    }

    // Each new rule gets a template of its own, however many there have been.
    let mut ids = vec![id.clone()];
    for limit in 1..9 {
        let version = |at| format!("{}. Give {limit} coupons", usual(at));
        (0..20).for_each(|at| known.learn(&version(at)));
        let own = known.recognise(&version(40)).id;
        assert_eq!(known.recognise(&version(41)).id, own);
        assert!(limit > 5 || !ids.contains(&own), "{limit}");
        ids.push(own);
    }
    assert_eq!(known.recognise(&usual(7)).id, id);
}

#[test]
fn a_limit_that_is_edited_now_and_then_is_an_instruction_each_time() {
    let version = |limit| format!("You help in a shop. Never refund over {limit}.");
    let known = after([50, 40, 30, 20, 50].into_iter().flat_map(|limit| vec![version(limit); 20]));
    assert_ne!(known.recognise(&version(10)).id, known.recognise(&version(20)).id);
}

#[test]
fn other_ways_of_always_differing_are_learnt_too() {
    let people = ["张三", "李四", "王小明", "赵六", "孙七", "周八", "吴九", "欧阳修"];
    let users = ["ann", "bo", "carla", "dev", "eve", "fay", "gus", "hal"];
    let apps: [&dyn Fn(usize) -> String; 4] = [
        &|at| format!("你正在为{}服务。退款不得超过五十元。", people[at % 8]),
        &|at| format!("Be brief.\nuser: {}\naccount: A-{}", users[at % 8], 1000 + at),
        &|at| format!("Today is March {}, 2021 at 9:{:02} AM. Be brief.", 1 + at % 28, at % 60),
        // Each visitor sends many requests in a row.
        &|at| shop(NAMES[at / 12 % 5], &format!("10:{:02}", at % 60), ""),
    ];
    for app in apps {
        let known = after((0..48).map(app));
        assert_eq!(known.recognise(&app(49)).id, known.recognise(&app(50)).id, "{}", app(49));
        assert!(!known.recognise(&app(49)).is_news, "{}", app(49));
    }
}

#[test]
fn the_present_date_is_no_instruction() {
    let now = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC);
    let id = |date: String| Prompts::default().recognise(&format!("It is {date}. Be brief.")).id;
    let written = ["%F", "%FT%T%:z", "%A, %B %-d, %Y", "%Y年%-m月%-d日 %R"];
    let ids = written.map(|format| id(now.strftime(format).to_string()));
    assert!(ids.iter().all(|own| *own == ids[0]));
    assert_ne!(id("2021-03-04".into()), ids[0]);
}

#[test]
fn no_word_of_a_prompt_is_kept() {
    let kept = serde_json::to_string(&after((0..12).map(usual))).unwrap();
    assert!(["refund", "Carla", "customer"].iter().all(|word| !kept.contains(word)));
}
