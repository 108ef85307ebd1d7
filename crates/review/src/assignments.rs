//! The calls that code alone can make of a sentence: to find a second tool that fits, or the only one that does.

use errand_command::Tool;
use errand_mentions::{
    Aligned, Fit, Form, Offer, Sentence, Support, Takes, Traced, contains, overlap, signed_offers,
};
use serde_json::{Map, Value};

use crate::naming::Naming;
use crate::tools::Tools;
use crate::words::Words;
use crate::{Proposal, account_for};

/// A sentence whose values could be given to a tool's params in more ways than this is left to a model.
const MOST_WAYS: usize = 96;

/// Every way to give each param at most one of its offers, with no words used twice. `None` if there are too many.
fn ways<'a>(form: &Form, offers: &'a [Offer]) -> Option<Vec<Vec<&'a Offer>>> {
    let mut ways: Vec<Vec<&Offer>> = vec![Vec::new()];
    for (index, slot) in form.slots().iter().enumerate() {
        let mut longer =
            if slot.is_required && slot.path.len() == 1 { Vec::new() } else { ways.clone() };
        for offer in offers.iter().filter(|offer| offer.slot == index && slot.path.len() == 1) {
            let free = ways
                .iter()
                .filter(|way| !way.iter().any(|taken| overlap(&taken.span, &offer.span)));
            longer.extend(free.map(|way| [&way[..], &[offer]].concat()));
        }
        ways = Some(longer).filter(|ways| ways.len() <= MOST_WAYS)?;
    }
    Some(ways)
}

/// The params with which a tool accounts for every word, of all that its offers and the `texts` allow.
pub(crate) fn fitting(
    sentence: &Sentence,
    tools: &Tools,
    tool: &Tool,
    texts: &[Offer],
    context: &[Value],
) -> Option<Vec<Map<String, Value>>> {
    let form = tools.form(&tool.name)?;
    let all = signed_offers(form, sentence);
    let is_weak = |offer: &Offer| {
        sentence
            .mentions()
            .iter()
            .any(|mention| mention.is_weak && contains(&mention.span, &offer.span))
    };
    let mut offers: Vec<Offer> = all
        .iter()
        .filter(|offer| offer.fit == Fit::Meant || (offer.fit == Fit::Possible && !is_weak(offer)))
        .cloned()
        .collect();
    for (slot, _) in
        form.slots().iter().enumerate().filter(|(_, slot)| slot.takes.contains(&Takes::Text))
    {
        offers.extend(texts.iter().map(|text| Offer { slot, ..text.clone() }));
    }
    let is_taken = |way: &Vec<&Offer>| {
        let mut mentions = sentence.mentions().iter().filter(|mention| !mention.is_weak);
        let is_today = |text: &str| Words::new(text, &[]).iter().all(|word| word.is_kind("today"));
        mentions.all(|mention| {
            way.iter().any(|offer| overlap(&offer.span, &mention.span))
                || is_today(&sentence.text()[mention.span.clone()])
        })
    };
    let params = |way: Vec<&Offer>| -> Map<String, Value> {
        let member = |offer: &Offer| {
            let slot = &form.slots()[offer.slot];
            (
                slot.path[0].clone(),
                if slot.is_repeated {
                    Value::Array(vec![offer.value.clone()])
                } else {
                    offer.value.clone()
                },
            )
        };
        way.into_iter().map(member).collect()
    };
    let fits = |params: &Map<String, Value>| {
        let calls = [Aligned::with_offers(form, sentence, all.clone(), &params.clone().into())];
        let verdict = account_for(sentence, tools, &Proposal { context, ..Proposal::of(&calls) });
        verdict.stands() && verdict.unexplained.is_empty()
    };
    let mut fitting: Vec<_> =
        ways(form, &offers)?.into_iter().filter(is_taken).map(params).filter(fits).collect();
    fitting.dedup();
    Some(fitting)
}

/// Whether another tool accounts for the sentence too, and is named at least as well.
pub(crate) fn has_rival(
    sentence: &Sentence,
    tools: &Tools,
    call: &Aligned,
    context: &[Value],
) -> bool {
    let naming = Naming::new(sentence.text(), tools);
    let own = naming.score(call.form.tool());
    let copies = call.values.iter().filter(|value| value.support == Support::Copied);
    let text =
        |value: &Traced| Some(Offer::new(value.span.clone()?, value.value.clone(), Fit::Possible));
    let texts: Vec<Offer> = copies.filter_map(text).collect();
    naming.scores(|tool| tool.name != call.form.tool().name).into_iter().any(|(tool, score)| {
        (score > own || (score == own && (texts.is_empty() || score > 1)))
            && fitting(sentence, tools, tool, &texts, context).is_some_and(|ways| !ways.is_empty())
    })
}
