//! Which words of a catalogue explain a word of an order. Sample values, side effects and open choices do not.

use errand_command::Catalogue;
use errand_mentions::{Aligned, Sentence};
use errand_review::{Proposal, Tools, review};
use serde_json::{Value, json};

/// Each case is a sentence, and whether the call with these params accounts for it.
#[track_caller]
fn check(name: &str, description: &str, properties: Value, params: Value, cases: &[(&str, bool)]) {
    let tool = json!([{"name": name, "description": description, "parameters": {"properties": properties}}]);
    let tools = Tools::new(&Catalogue::from_value(&tool, "test").unwrap());
    for (text, stands) in cases {
        let sentence = Sentence::read(text, &"2026-05-13T09:30:00+08:00[+08:00]".parse().unwrap());
        let calls = [Aligned::new(tools.form(name).unwrap(), &sentence, &params)];
        let verdict = review(&sentence, &tools, &Proposal::of(&calls));
        assert_eq!(verdict.stands(), *stands, "{text}: {verdict:?}");
    }
}

fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

#[test]
fn a_sample_value_must_be_taken_like_any_other() {
    let cases = [
        ("ship the parcel to the city of Leeds", true),
        ("ship the parcel to Leeds via Porto", false),
        ("ship the parcel to Porto, Leeds", false),
    ];
    for about in ["The city, e.g. Porto or Lima", "The city, such as 'Porto'", "The city (Porto)"] {
        let params = json!({"city": "Leeds"});
        check("ship_parcel", "Ship the parcel.", json!({"city": text(about)}), params, &cases);
    }
    let about = "Ship the parcel to a city, for example Porto.";
    check("ship_parcel", about, json!({"city": text("")}), json!({"city": "Leeds"}), &cases);
    check(
        "book_train",
        "预订火车票。",
        json!({"city": text("目的地，例如南京、杭州")}),
        json!({"city": "西安"}),
        &[("预订去西安的火车票", true), ("预订南京去西安的火车票", false)],
    );
}

#[test]
fn what_an_action_also_takes_in_cannot_be_asked_for_alone() {
    let id = || json!({"id": {"type": "integer"}});
    let cases = [
        ("delete album 7", true),
        ("delete the photos of album 7", false),
        ("delete album 7 comments", false),
    ];
    for about in [
        "Delete an album and all its photos and comments.",
        "Delete an album, including photos and comments.",
        "Delete an album. Its photos and comments are lost.",
    ] {
        check("delete_album", about, id(), json!({"id": 7}), &cases);
    }
    let restated = [("delete album 7 from the gallery", true)];
    let about = "Delete an album. Removes it from the gallery.";
    check("delete_album", about, id(), json!({"id": 7}), &restated);
}

#[test]
fn what_belongs_to_the_object_is_not_the_object() {
    check(
        "delete_album",
        "Delete an album.",
        json!({"album": text("The album's title")}),
        json!({"album": "Crete"}),
        &[("delete the Crete album", true), ("delete the Crete album's title", false)],
    );
}

#[test]
fn a_choice_that_no_param_carries_is_unexplained() {
    check(
        "print_ticket",
        "Print a ticket or a receipt on card or plain paper.",
        json!({"id": {"type": "integer"}}),
        json!({"id": 7}),
        &[("print receipt 7", true), ("print ticket 7 on card", false)],
    );
}

#[test]
fn what_a_choice_means_is_no_part_of_an_order() {
    let about = "The programme: eco runs at night, and quick takes little water";
    check(
        "start_dishwasher",
        "Start the dishwasher.",
        json!({"mode": {"enum": ["eco", "quick"], "description": about}}),
        json!({"mode": "quick"}),
        &[
            ("start the dishwasher on the quick programme", true),
            ("start the dishwasher on quick with little water", false),
        ],
    );
}

#[test]
fn a_flag_that_withholds_something_is_not_set_by_asking_for_it() {
    let flag = |about: &str| json!({"type": "boolean", "description": about});
    check(
        "publish_site",
        "Publish the site.",
        json!({"force": flag("Bypass the link check")}),
        json!({"force": true}),
        &[("force publish the site", true), ("publish the site with a link check", false)],
    );
    check(
        "publish_site",
        "Publish the site.",
        json!({"disable_notification": flag("Do it silently")}),
        json!({"disable_notification": true}),
        &[("publish the site silently", true), ("publish the site with a notification", false)],
    );
}

#[test]
fn a_link_of_the_description_agrees_only_with_its_own_param() {
    check(
        "send_credit",
        "Send credit from the wallet to a friend.",
        json!({"friend": text(""), "amount": {"type": "number"}}),
        json!({"friend": "Noor", "amount": 5}),
        &[("send 5 from the wallet to Noor", true), ("send 5 from Noor to the wallet", false)],
    );
}

#[test]
fn a_side_effect_in_chinese_is_no_action_of_the_tool() {
    check(
        "cancel_lesson",
        "取消课程，同时冻结学分。",
        json!({"id": {"type": "integer"}}),
        json!({"id": 7}),
        &[("取消课程7", true), ("冻结课程7", false), ("取消课程7的学分", false)],
    );
}

#[test]
fn a_noun_of_the_description_is_not_what_the_tool_acts_on() {
    check(
        "void_claim",
        "Use this when the user wants to cancel a travel claim that a driver filed in a depot.",
        json!({"claim_id": {"type": "integer"}}),
        json!({"claim_id": 7}),
        &[
            ("cancel travel claim 7", true),
            ("cancel the depot of claim 7", false),
            ("cancel the travel in claim 7", false),
            ("cancel the claim of driver 7", false),
            ("cancel the user on claim 7", false),
            ("what is claim 7", false),
        ],
    );
}

#[test]
fn a_link_may_lead_to_whose_thing_is_meant() {
    let cases = [("cancel the membership for 77", true)];
    let (id, about) = (json!({"type": "integer"}), "Cancel a membership.");
    let (properties, params) = (json!({"swimmer_id": id}), json!({"swimmer_id": 77}));
    check("cancel_membership", about, properties, params, &cases);
    let cases = [("cancel the membership for 77", false), ("cancel membership 77", true)];
    check("cancel_membership", about, json!({"id": id}), json!({"id": 77}), &cases);
}

#[test]
fn a_verb_that_only_leads_to_the_action_does_not_ask_for_it() {
    let none = || json!({});
    let cases = [("start heating the sauna", true), ("start the sauna", false)];
    check("heat_sauna", "Starts heating the sauna.", none(), none(), &cases);
    let cases = [("sell the bond", true), ("place an order for the bond", false)];
    check("sell_bond", "Place an order to sell the bond.", none(), none(), &cases);
    let cases = [("find and delete the draft", true), ("find the draft", false)];
    check("delete_draft", "Finds the draft and deletes it.", none(), none(), &cases);
}

#[test]
fn a_tag_a_notice_and_the_asker_are_no_words_of_the_tool() {
    check(
        "extend_loan",
        "[Desk] Note: confirm it first. Extends a loan that the user has.",
        json!({"number": {"type": "integer"}}),
        json!({"number": 7}),
        &[("extend loan 7", true), ("confirm loan 7", false), ("extend user 7", false)],
    );
}

#[test]
fn a_thing_goes_to_whom_the_description_says() {
    let (id, params) = (json!({"quote_id": {"type": "integer"}}), json!({"quote_id": 7}));
    let cases = [
        ("email quote 7 to the client", true),
        ("email quote 7 for me", true),
        ("email me quote 7", false),
        ("email the client about quote 7", false),
    ];
    check("send_quote", "Email a quote to the client.", id.clone(), params.clone(), &cases);
    check("send_quote", "Email a quote to the user.", id, params, &[("email me quote 7", true)]);
}

#[test]
fn a_noun_of_the_name_is_neither_its_verb_nor_a_count() {
    let cases = [("empty the trash", true), ("the trash", false)];
    check("empty_trash", "Delete all that is in the trash.", json!({}), json!({}), &cases);
    let (vent, params) = (json!({"vent": {"type": "integer"}}), json!({"vent": 3}));
    check(
        "open_vent",
        "Open a vent.",
        vent,
        params,
        &[("open vent 3", true), ("open 3 vents", false)],
    );
}

#[test]
fn a_params_name_explains_no_unit_of_another_params_value() {
    let params = || json!({"vent": {"type": "integer"}, "minutes": {"type": "integer"}});
    let cases = [
        ("open vent 8 for 2 minutes", true),
        ("open vent 2 for 8 minutes", false),
        ("open 2 vents for 8 minutes", false),
    ];
    check("open_vent", "Open a vent.", params(), json!({"vent": 8, "minutes": 2}), &cases);
    check("open_vent", "Open a vent.", params(), json!({"minutes": 2}), &[("open 2 vents", false)]);
}

#[test]
fn an_optional_reason_does_not_swallow_the_object() {
    check(
        "refund_order",
        "Refund an order.",
        json!({"id": {"type": "integer"}, "reason": text("")}),
        json!({"id": 7, "reason": "postage"}),
        &[
            ("refund order 7 with the reason postage", true),
            ("refund the postage on order 7", false),
        ],
    );
}
