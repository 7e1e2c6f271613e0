//! Fills a form as a person would who means it to be accepted.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proofrun_drivers::{Entry, Node, Role, Tick};
use proofrun_spec::step::Action;
use regex::Regex;

use super::controls::{Pair, Use};
use super::destroying::is_destructive;
use super::offers::Offer;
use super::scene::{Scene, TYPED};
use super::twin::{Both, Twin};
use crate::sight::shapes::pattern;
use crate::view::View;

/// By what a field's type, name and label say. `@` stands for the walk's own word.
const VALUES: [(&str, &str); 21] = [
    ("password", "Pw-@-7!x"),
    ("e-?mail", "@AT"),
    ("datetime-local", "2031-03-09 14:30"),
    ("^month", "2031-03"),
    ("^week", "2031-W10"),
    ("^time", "14:30"),
    ("birth|\\bdob\\b", "1990-03-09"),
    ("^date.*(end|until|out|return|\\bto\\b)", "2031-03-12"),
    ("^date|\\bdate\\b", "2031-03-09"),
    ("cvc|cvv|security code", "123"),
    ("expir|cc-exp|mm ?/ ?yy", "12/31"),
    ("card.?n|cc-n(um|o)|^\\w+ card\\b", "4242424242424242"),
    ("^tel|phone|mobile", "2025550143"),
    ("zip|post.?code|postal", "10115"),
    ("^url|website|\\burl\\b", "https://example.com/@"),
    ("\\byear\\b", "2020"),
    ("\\bage\\b", "30"),
    ("^number|quantity|\\bqty|amount|price|\\bcount\\b|guests", "2"),
    ("user.?name|login|slug|handle", "@"),
    ("address|street", "12 @ Street"),
    (
        "^textarea|message|comment|description|body|\\bbio\\b",
        "Some words about @, written to see that this works.",
    ),
];
pub(super) const LONG_TEXT_START: &str = "Some words about";
/// Follows the walk's own word, where it edits what it has entered.
pub(super) const REVISED: &str = "revised";
/// A browser sends no form with other text in such a field.
const STRICT_KINDS: [&str; 4] = ["email", "url", "number", "date"];
const OTHER_PHONE: &str = "2025550178";
static LANGUAGE: LazyLock<Regex> = LazyLock::new(|| pattern(r"lang|locale|currency|zone"));
/// Of a list's orders, one by amount is the easiest to get wrong.
static BY_AMOUNT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(price|total|amount|cost|cheapest|balance)\b"));
static PATTERNS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| VALUES.iter().map(|(source, _)| pattern(source)).collect());
static SEARCH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"search|filter|\bfind\b|\bquery\b|\bq\b"));
static CONSENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"agree|accept|terms|consent|confirm"));
static COUPON: LazyLock<Regex> = LazyLock::new(|| pattern(r"coupon|promo|discount|voucher"));
static CODE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b[A-Z]{3,}[0-9]*\b"));

static ENTERED_DATE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"2031[-/.]\d\d?[-/.]\d\d?|\w+[-/., ]+\w+[-/., ]+2031"));
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

#[derive(Clone, Default)]
pub(super) struct Filling {
    pub actions: Vec<Action>,
    /// The places among them of those that the form should do without. Of a record's own form, those are all but one.
    pub needless: Vec<usize>,
    /// It changes what the form came with, and so what the app has stored.
    pub is_edit: bool,
    pub is_search: bool,
    pub has_password: bool,
    pub entered: Entered,
}

/// What a form was given, to be looked for afterwards.
#[derive(Clone, Debug, Default)]
pub(super) struct Entered {
    pub choices: Vec<Choice>,
    pub edited: Vec<Edited>,
    /// Such as a phone number. They hold no word of the walk's to be known by.
    pub numbers: Vec<String>,
    /// The labels of the boxes that were ticked.
    pub ticks: Vec<String>,
    /// Such as a length in minutes.
    pub counts: Vec<u32>,
    pub has_date: bool,
    pub has_coupon: bool,
}

/// A field of what is stored that was given another value, as it came.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Edited {
    pub name: String,
    held: (Option<Tick>, Option<String>),
}

impl Edited {
    pub(super) fn of(field: &Pair, base: &View) -> Self {
        let node = base.node(field.elements.base);
        Self { name: field.name.clone(), held: (node.tick, node.value.clone()) }
    }

    pub(super) fn is_as_it_came(&self, field: &Node) -> bool {
        self.held == (field.tick, field.value.clone())
    }
}

/// An option that was chosen in place of the one that the form came with.
#[derive(Clone, Debug)]
pub(super) struct Choice {
    pub chosen: String,
    pub usual: String,
}

impl Choice {
    /// What is in brackets, such as a price, is seldom shown with the choice.
    fn of(chosen: &str, usual: &str) -> Self {
        let [chosen, usual] = [chosen, usual].map(|it| it.split(" (").take(1).collect());
        Self { chosen, usual }
    }
}

/// The element that holds a field together with whatever sends it.
pub(super) fn group_of(view: &View, field: usize) -> usize {
    let buttons =
        |outer: usize| view.subtree(outer).filter(|&it| view.node(it).role == Role::Button).count();
    let form = view
        .lineage(field)
        .find(|&outer| view.node(outer).tag == "form" || view.node(outer).role == Role::Form);
    let nearest = view
        .lineage(field)
        .take(5)
        .find(|&outer| buttons(outer) > 0)
        .filter(|&outer| buttons(outer) <= 3);
    form.or(nearest).unwrap_or(field)
}

/// `None` where a field has no name on both builds.
pub(super) async fn fill(fields: &[&Pair], offer: &Offer<'_>) -> Option<Filling> {
    let Offer { scenes, twin, is_signed_in, follows_form, opens_form, has_new_fields, .. } = *offer;
    let (view, word) = (scenes.base.view(), format!("{TYPED}{}", twin.unique));
    let (mut filling, mut has_radio, mut has_switched) = (Filling::default(), false, false);
    has_radio |= fields.iter().any(|it| {
        view.node(it.elements.base).role == Role::Radio
            && view.node(it.elements.base).tick == Some(Tick::On)
    });
    let nodes = || fields.iter().map(|it| view.node(it.elements.base));
    let texts = || nodes().filter(|it| it.entry == Some(Entry::Text));
    let is_new = texts().next().is_some_and(|it| it.value.as_deref() == Some(""));
    // A switch or a choice in an account's own form could lock every later walk out.
    let may_be_of_account = is_signed_in || nodes().any(|it| it.entry == Some(Entry::Password));
    let is_settings = !is_new && !may_be_of_account;
    // Of many boxes, as for seats, one at least may have to stay ticked.
    let boxes = |tick| nodes().filter(|it| it.role != Role::Radio && it.tick == Some(tick)).count();
    let is_one_of_many = boxes(Tick::On) == 1 && boxes(Tick::Off) > 1;
    let (mut blanks, mut added, mut has_required) = (Vec::new(), Vec::new(), false);
    // The change that is the least likely to be refused.
    let (mut mildest, mut has_open_choice) = (None, false);
    for pair in fields {
        let node = view.node(pair.elements.base);
        if node.disabled || node.read_only {
            continue;
        }
        let other = scenes.head.view().node(pair.elements.head);
        let (details, on_head) = tokio::join!(
            twin.sides.base.session.inspect(node.handle),
            twin.sides.head.session.inspect(other.handle)
        );
        let (details, on_head) = (details.ok()?, on_head.unwrap_or_default().attributes);
        let said = |name: &str| details.attributes.get(name).map_or("", String::as_str);
        let kind = if node.tag == "input" {
            Some(said("type")).filter(|it| !it.is_empty()).unwrap_or("text")
        } else {
            &node.tag
        };
        // Only its place may say that it is the same field, and then its kind must agree.
        let is_renamed = pair.usage == Use::Write && node.names.first() != other.names.first();
        let is_stricter = |it: &String| it != kind && STRICT_KINDS.contains(&it.as_str());
        if is_renamed && on_head.get("type").is_some_and(is_stricter) {
            return None;
        }
        let hints =
            [kind, said("name"), said("id"), said("autocomplete"), &node.names.join(" ")].join(" ");
        let (hints, held) =
            (hints.to_lowercase().replace('_', " "), details.value.as_deref().unwrap_or_default());
        let locator = || pair.locator(scenes, twin);
        match pair.usage {
            Use::Write => {
                let is_search = SEARCH.is_match(&hints) && !kind.starts_with("date");
                let value = match held {
                    _ if is_search => Some(search_word(scenes)),
                    "" if COUPON.is_match(&hints) => {
                        // An offer that the head no longer makes has ended.
                        let codes = scenes.each(coupon);
                        filling.entered.has_coupon = codes.agree();
                        codes.agree().then_some(codes.base)
                    }
                    "" => Some(within_limits(value_for(&hints, &word), &details.attributes)),
                    _ if COUPON.is_match(&hints) => None,
                    // A case that names today's date would not hold tomorrow.
                    _ if kind == "date" && is_new && said("max").is_empty() => {
                        Some(value_for(&hints, &word))
                    }
                    _ if kind == "number" => {
                        one_more(held).map(|it| within_limits(it, &details.attributes))
                    }
                    // An account's own address may be what logs it in.
                    _ if kind == "email" && !may_be_of_account && !super::scene::is_typed(held) => {
                        filling.is_edit = true;
                        Some(value_for(&hints, &word))
                    }
                    _ if kind == "tel" && held != OTHER_PHONE => Some(OTHER_PHONE.to_owned()),
                    // The old words stay, since they name the record.
                    _ if value_for(&hints, "@").contains(" @") && !super::scene::is_typed(held) => {
                        filling.is_edit = true;
                        Some(format!("{held} {word}"))
                    }
                    _ if held.contains(&word) && value_for(&hints, "@").contains(" @") => {
                        let is_due = opens_form && !held.contains(REVISED);
                        is_due.then(|| held.replacen(&word, &format!("{word} {REVISED}"), 1))
                    }
                    _ => None,
                };
                filling.is_search |= is_search;
                filling.has_password |= node.entry == Some(Entry::Password);
                if let Some(value) = value {
                    let noted =
                        if held.is_empty() { &mut added } else { &mut filling.entered.edited };
                    noted.push(Edited::of(pair, view));
                    filling.entered.has_date |= entered_day(&value).is_some();
                    let is_number = value.len() > 4 && value.chars().all(|it| it.is_ascii_digit());
                    filling.entered.numbers.extend(is_number.then(|| value.clone()));
                    filling.entered.counts.extend(value.parse::<u32>().ok().filter(|_| !is_number));
                    let place = filling.actions.len();
                    if !held.is_empty() {
                        mildest =
                            mildest.or((kind != "email" && value.contains(&word)).then_some(place));
                    } else if is_required(&details.attributes) || is_required(&on_head) {
                        has_required = true;
                    } else {
                        blanks.push((place, hints.contains("optional")));
                    }
                    filling.actions.push(Action::Fill { field: locator().await?, value });
                }
            }
            Use::Choose if details.options.iter().all(|it| !it.selected || it.value.is_empty()) => {
                has_open_choice = true;
                if let Some(option) = other_options(pair, scenes, twin).await.into_iter().next() {
                    filling.actions.push(Action::Select { option, dropdown: locator().await? });
                }
            }
            // Only an option that is not the usual one shows whether the choice is kept.
            Use::Choose
                if (is_new || is_settings)
                    && !has_new_fields
                    && filling.entered.choices.is_empty()
                    && (follows_form || has_own_word(&filling, &word))
                    && !LANGUAGE.is_match(&hints) =>
            {
                let usual = details.options.iter().find(|it| it.selected)?.label.clone();
                if let Some(chosen) = other_options(pair, scenes, twin).await.into_iter().next()
                    && let Some(dropdown) = locator().await
                {
                    filling.entered.choices.push(Choice::of(&chosen, &usual));
                    filling.actions.push(Action::Select { option: chosen, dropdown });
                    filling.entered.edited.extend(is_settings.then(|| Edited::of(pair, view)));
                }
            }
            Use::Tick
                if is_settings
                    && node.role != Role::Radio
                    && !has_switched
                    && !has_new_fields
                    && (node.tick != Some(Tick::On) || !is_one_of_many)
                    && !CONSENT.is_match(&hints)
                    && !details.attributes.contains_key("required") =>
            {
                has_switched = true;
                mildest = mildest.or(Some(filling.actions.len()));
                let checked = node.tick != Some(Tick::On);
                filling.entered.ticks.extend(checked.then(|| pair.name.clone()));
                filling.actions.push(Action::SetChecked { control: locator().await?, checked });
                filling.entered.edited.push(Edited::of(pair, view));
            }
            Use::Tick if node.tick == Some(Tick::Off) => {
                let is_needed = match node.role {
                    Role::Radio => !std::mem::replace(&mut has_radio, true),
                    _ => details.attributes.contains_key("required") || CONSENT.is_match(&hints),
                };
                if is_needed {
                    filling
                        .actions
                        .push(Action::SetChecked { control: locator().await?, checked: true });
                }
            }
            _ => {}
        }
    }
    // What a record's own form gets in an empty field is a change to that record too.
    filling.entered.edited.extend(added.into_iter().filter(|_| filling.is_edit && !is_new));
    blanks.retain(|&(_, is_optional)| (is_optional || has_required) && !filling.is_edit);
    filling.needless.extend(blanks.into_iter().map(|(place, _)| place));
    if let Some(kept) = mildest.filter(|_| !(is_new || has_required || has_open_choice)) {
        filling.needless = (0..filling.actions.len()).filter(|it| *it != kept).collect();
    }
    Some(filling)
}

/// The choices that `filling` has left as they came, each made otherwise. They may bring a form that
/// cannot be sent, so they get a move of their own.
pub(super) async fn other_choices(
    fields: &[&Pair],
    filling: &Filling,
    scenes: &Both<Scene>,
    twin: &Twin<'_>,
) -> Filling {
    let view = scenes.base.view();
    let mut other = filling.clone();
    let radios = || fields.iter().filter(|it| view.node(it.elements.base).role == Role::Radio);
    let mut usual_radio = radios().find(|it| view.node(it.elements.base).tick == Some(Tick::On));
    for pair in fields.iter().filter(|it| matches!(it.usage, Use::Choose | Use::Tick)) {
        let node = view.node(pair.elements.base);
        let Some(locator) = pair.locator(scenes, twin).await else { continue };
        let is_set = filling.actions.iter().any(|action| {
            matches!(action, Action::Select { dropdown: it, .. } | Action::SetChecked { control: it, .. } if *it == locator)
        });
        let (action, choice) = match (pair.usage, node.role, node.tick) {
            _ if is_set || node.disabled || LANGUAGE.is_match(&pair.name.to_lowercase()) => {
                continue;
            }
            _ if is_destructive(&pair.name) => continue,
            (Use::Choose, ..) => {
                let mut options = other_options(pair, scenes, twin).await.into_iter();
                let Some(option) = options.rfind(|it| !is_destructive(it)) else { continue };
                let choice = node.value.as_deref().map(|usual| Choice::of(&option, usual));
                (Action::Select { option, dropdown: locator }, choice)
            }
            (_, Role::Radio, Some(Tick::Off)) => {
                let Some(usual) = usual_radio.take() else { continue };
                let [chosen, usual] = [pair, usual].map(|it| view.name_of(it.elements.base));
                (
                    Action::SetChecked { control: locator, checked: true },
                    Some(Choice::of(chosen, usual)),
                )
            }
            (_, Role::Radio, _) => continue,
            (.., tick) => {
                other.entered.ticks.extend((tick != Some(Tick::On)).then(|| pair.name.clone()));
                (Action::SetChecked { control: locator, checked: tick != Some(Tick::On) }, None)
            }
        };
        other.actions.push(action);
        other.entered.choices.extend(choice);
        other.entered.edited.push(Edited::of(pair, view));
    }
    other
}

/// The day and the month, in no order, of a date in the year that forms are given.
pub(super) fn entered_day(text: &str) -> Option<[u32; 2]> {
    let date = ENTERED_DATE.find(text)?.as_str().to_lowercase();
    let number = |part: &str| {
        let month =
            (1..).zip(MONTHS).find(|(_, name)| part.starts_with(name)).map(|(number, _)| number);
        month.or(part.trim_end_matches(char::is_alphabetic).parse().ok()).filter(|it| *it < 32)
    };
    let mut parts = date.split(|it: char| !it.is_alphanumeric()).filter_map(number);
    let (first, second) = (parts.next()?, parts.next()?);
    Some([first.min(second), first.max(second)])
}

fn is_required(attributes: &BTreeMap<String, String>) -> bool {
    attributes.contains_key("required")
        || attributes.get("aria-required").is_some_and(|it| it == "true")
}

fn has_own_word(filling: &Filling, word: &str) -> bool {
    filling
        .actions
        .iter()
        .any(|it| matches!(it, Action::Fill { value, .. } if value.contains(word)))
}

/// Those that both builds offer, and neither has chosen.
pub(super) async fn other_options(
    pair: &Pair,
    scenes: &Both<Scene>,
    twin: &Twin<'_>,
) -> Vec<String> {
    let (base, head) = tokio::join!(
        twin.sides.base.session.inspect(scenes.base.view().node(pair.elements.base).handle),
        twin.sides.head.session.inspect(scenes.head.view().node(pair.elements.head).handle),
    );
    let Both { base, head } =
        Both { base, head }.map(|details| details.unwrap_or_default().options);
    let others = base
        .into_iter()
        .filter(|it| !(it.selected || it.disabled || it.hidden || it.value.is_empty()));
    let labels = others.map(|option| option.label).filter(|label| !super::scene::is_typed(label));
    let is_open = |label: &String| {
        head.iter().any(|it| it.label.to_lowercase() == label.to_lowercase() && !it.selected)
    };
    let mut labels: Vec<String> = labels.filter(is_open).collect();
    labels.sort_by_key(|it| !BY_AMOUNT.is_match(it));
    labels
}

fn value_for(hints: &str, word: &str) -> String {
    let found = PATTERNS.iter().position(|pattern| pattern.is_match(hints));
    found.map_or("Test @", |place| VALUES[place].1).replace('@', word).replace("AT", "@example.com")
}

/// Its decimals stay as they are written, so that it suits the field's step. A fraction may be a rate that ends at one.
fn one_more(number: &str) -> Option<String> {
    let (whole, decimals) = number.split_at(number.find('.').unwrap_or(number.len()));
    let whole = whole.parse::<u32>().ok().filter(|it| *it > 0 || decimals.is_empty())?;
    Some(format!("{}{decimals}", u64::from(whole) + 1))
}

fn within_limits(value: String, attributes: &BTreeMap<String, String>) -> String {
    let limit = |name: &str| attributes.get(name).and_then(|it| it.parse::<f64>().ok());
    if let Ok(number) = value.parse::<f64>()
        && attributes.get("type").is_some_and(|kind| kind == "number")
    {
        return number
            .min(limit("max").unwrap_or(number))
            .max(limit("min").unwrap_or(f64::MIN))
            .to_string();
    }
    match limit("maxlength").map(|it| it as usize).filter(|most| value.len() > *most) {
        Some(most) => value
            .split(' ')
            .find(|it| it.starts_with(TYPED) && it.len() <= most)
            .unwrap_or(&"test"[..most.min(4)])
            .to_owned(),
        None => value,
    }
}

/// A word of one record and of few others, so that searching has something to keep and something to drop.
fn search_word(Both { base: scene, head }: &Both<Scene>) -> String {
    let records = scene.records();
    let is_any_shared = records.iter().any(|it| head.has(&it.text));
    let words = records
        .iter()
        .rev()
        .filter(|it| !scene.is_own(it) && (head.has(&it.text) || !is_any_shared))
        .flat_map(|it| it.text.split(|it: char| !it.is_alphabetic()));
    let spread = |word: &&str| records.iter().filter(|it| it.text.contains(word)).count();
    words.filter(|word| word.chars().count() > 2).min_by_key(spread).unwrap_or("a").to_lowercase()
}

fn coupon(scene: &Scene) -> String {
    let view = scene.view();
    let mut texts = scene
        .pieces()
        .iter()
        .map(|it| &it.text)
        .chain(view.snapshot.nodes.iter().flat_map(|node| &node.names));
    texts.find_map(|text| CODE.find(text)).map_or("SAVE10", |code| code.as_str()).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_is_the_same_however_it_is_written() {
        for text in
            ["Due 2031-03-09 14:30", "09/03/2031", "3/9/2031", "Sun, 9 March 2031", "Mar 9th, 2031"]
        {
            assert_eq!(entered_day(text), Some([3, 9]), "{text}");
        }
        assert_eq!(
            ["8 Mar 2031", "In March 2031", "2026-03-09"].map(entered_day),
            [Some([3, 8]), None, None]
        );
    }
}
