//! Amounts that the builds work out differently from the same inputs.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use proofrun_spec::step::Locator;
use regex::Regex;

use super::super::scene::{Scene, Slot, list_the_same};
use super::super::twin::Both;
use super::charges::{is_off_its_rate, is_unbalanced};
use super::readings::{Reading, words_in};
use super::rows::openings;
use super::{Symptom, Trial, place_key};
use crate::sight::Piece;
use crate::sight::shapes::{self, pattern};
use crate::view::Purpose;

/// In hundredths: the largest quantity that a walk brings about.
const MOST_ENTERED: u64 = 300;
/// Cents taken for whole units, or two numbers joined as text, are off by this at least.
const LEAST_WILD_FACTOR: u64 = 100;

static WORKED_OUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)total|\bsum\b|balance|average|\bdue\b|\bresults?\b|remaining|\bleft\b|charged|\bpaid\b",
    )
});
static THRESHOLD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)^\D*\b(over|under|above|below|up to|at (least|most)|(more|less) than) \W?\d")
});

/// It has as many digits as an id, and is none.
static LONG_AMOUNT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\p{Sc}\d{5,}\b|\b\d{5,}[.,]\d\d?\b"));

static ZERO_IN_FRONT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b0(?<rest>[1-9][0-9]*(?:\.[0-9]+)?)"));

static PRICE_RULE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)\d ?% (off|discount|extra|surcharge|more|less)|\b(save|discount of|surcharge of) \W?\d",
        r"|([$€£¥₹]\d[\d.,]*|\d ?(p|c|cents|pence|€)) (an?|per|each) \w",
    ))
});

pub(in super::super) fn is_price_rule(text: &str) -> bool {
    PRICE_RULE.is_match(text)
}

pub(in super::super) fn is_money(text: &str) -> bool {
    text.contains(['$', '€', '£', '¥', '₹'])
        || text.contains(".00")
        || shapes::numbers(text).iter().any(|it| it % 100 != 0)
}

/// Whether its label says that it follows from other amounts.
pub(in super::super) fn is_worked_out(scene: &Scene, piece: &Piece) -> bool {
    let label = label_of(scene, piece);
    WORKED_OUT.is_match(label) && !THRESHOLD.is_match(label)
}

pub(super) fn label_of<'a>(scene: &'a Scene, piece: &'a Piece) -> &'a str {
    let term = term_of(scene, piece).filter(|_| !piece.text.contains(char::is_alphabetic));
    let words = Some(context(scene, piece)).filter(|it| it.contains(char::is_alphabetic));
    term.or(words).unwrap_or_default()
}

pub(super) fn is_scaled(value: u64, shown: u64) -> bool {
    shown > 0 && value.min(shown).saturating_mul(LEAST_WILD_FACTOR) <= value.max(shown)
}

fn is_wild(own: &Piece, other: &Piece) -> bool {
    let mut pairs = shapes::numbers(&own.text).into_iter().zip(shapes::numbers(&other.text));
    pairs.any(|(value, shown)| value > 0 && is_scaled(value, shown))
}

/// The `dt` of a value in a list of definitions.
pub(super) fn term_of<'a>(scene: &'a Scene, piece: &Piece) -> Option<&'a str> {
    let view = scene.view();
    let value = view.lineage(piece.holder).take(3).find(|&it| view.node(it).tag == "dd")?;
    (0..value).rfind(|&it| view.node(it).tag == "dt").map(|it| view.text(it))
}

fn amounts(scene: &Scene) -> Vec<&Piece> {
    let is_amount = |it: &&Piece| {
        !shapes::numbers(&it.text).is_empty()
            && !shapes::has_stamp(&LONG_AMOUNT.replace_all(&it.text, "0"))
            && !scene.is_own(it)
            && it.text.split(['·', '|', '•']).all(|part| part.split_whitespace().count() <= 8)
    };
    scene.pieces().iter().filter(is_amount).collect()
}

/// `None` where there is nothing to pair off, which takes long on a large page.
pub(super) fn unlike_amounts(scenes: Both<&Scene>) -> Option<Both<Vec<&Piece>>> {
    let all = scenes.map(amounts);
    let texts = all.each(|pieces| pieces.iter().map(|it| it.text.as_str()).collect::<Vec<_>>());
    (!texts.agree()).then_some(all)
}

/// The text with the label beside it.
pub(in super::super) fn context<'a>(scene: &'a Scene, piece: &'a Piece) -> &'a str {
    let mut around =
        scene.view().lineage(piece.holder).take(3).map(|outer| scene.view().text(outer));
    around.find(|text| text.contains(char::is_alphabetic) && text.len() < 80).unwrap_or(&piece.text)
}

impl Trial<'_> {
    pub(super) fn numbers(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        if base.foreign.len() != head.foreign.len() {
            return None;
        }
        let all = unlike_amounts(after)?;
        let before = self.before.filter(|it| it.base.page() == base.page());
        let first = self.atlas.page(&base.address);
        let is_unknown_page = first.is_none() && self.made.navigates() && !base.shows_own_word();
        let may_be_of_other_records =
            (!self.have_both_written || is_unknown_page) && self.atlas.records_differ();
        let may_be_of_new_rule = self.atlas.has_new_price_rule();
        // A badge is the likeliest to have been changed by another walk.
        let (framing, content): (Vec<&Piece>, Vec<_>) =
            all.base.iter().partition(|it| base.is_in_frame(it.holder));
        let (own, other) = content.iter().chain(&framing).find_map(|&own| {
            let other = counterpart(own, &all)?;
            let [values, others] = [own, other].map(|it| shapes::numbers(&it.text));
            // Whatever the prices, an amount that moves on the base should move on the head.
            let stands_still = !self.is_clean
                && before.is_none()
                && first.is_some_and(|page| {
                    let had = |all: &HashSet<_>, it: &Piece| {
                        all.contains(&(it.place.clone(), it.text.clone()))
                    };
                    // By other prices, a step of one unit may be rounded away.
                    let is_near = |(place, text): &(String, String)| {
                        let pairs = || shapes::numbers(text).into_iter().zip(&values);
                        *place == own.place
                            && is_money(text)
                            && pairs().all(|(was, is)| was.abs_diff(*is) <= 100)
                    };
                    let may_be_rounded = page.unsteady_numbers.contains(&own.place)
                        && page.pieces.base.iter().any(is_near);
                    // By other records, a course may have a seat left where the base has only a waiting list.
                    let may_be_of_data = || {
                        page.unsteady_numbers.contains(&own.place)
                            && !is_money(&own.text)
                            && self.atlas.records_differ()
                    };
                    !had(&page.pieces.base, own)
                        && had(&page.pieces.head, other)
                        && !(may_be_rounded || may_be_of_data())
                });
            if self.is_clean && first.is_none() && is_miscalculated(own, other, after, &all)
                || is_unbalanced(own, other, after, &all)
            {
                return Some((own, other));
            }
            let is_unsteady = || {
                self.atlas.prices_differ
                    || may_be_of_other_records
                    || may_be_of_new_rule && is_money(&own.text)
                    || base.record_of(own).is_some_and(|record| self.atlas.is_revised(record))
                    || first.is_some_and(|page| page.unsteady_numbers.contains(&own.place))
            };
            if values == others
                || values.len() != others.len()
                || !stands_still && is_unsteady()
                || first.is_some_and(|page| page.is_random(own))
                || is_of_other_record(own, other, after)
            {
                return None;
            }
            let at = |scene: &Scene, place: &str| -> Vec<_> {
                amounts(scene)
                    .into_iter()
                    .filter(|it| it.place == place)
                    .map(|it| shapes::numbers(&it.text))
                    .collect()
            };
            let is_worked_out = is_worked_out(base, own);
            let is_wrong = match (before, first) {
                (Some(before), _)
                    if at(&before.base, &own.place) != at(&before.head, &other.place) =>
                {
                    false
                }
                _ if self.is_clean
                    && (before.is_none() || first.is_some() && self.atlas.has(&base.address)) =>
                {
                    first.is_none()
                        && (is_worked_out && is_only_difference(own, after, &all)
                            || others.iter().all(|it| *it == 0) && is_money(&own.text))
                }
                // It has moved on one side at least, so it is no constant that was changed on purpose.
                (Some(before), _) if !at(&before.base, &own.place).is_empty() => true,
                // A count on another page may be of what other walks have done.
                (None, Some(_)) if self.rivals.have_parted => false,
                (None, Some(_)) => {
                    is_worked_out
                        || is_money(&own.text)
                        || base.is_in_frame(own.holder)
                        || base.entry_of(own.holder).is_some() && own.text.len() < 8
                }
                // A larger count that shows for the first time may be of data in which the builds differ.
                _ => {
                    let is_own_doing =
                        is_money(&own.text) || values.iter().all(|it| *it <= MOST_ENTERED);
                    is_worked_out
                        || is_own_doing
                            && (base.entry_of(own.holder).is_some() || base.is_in_frame(own.holder))
                }
            };
            is_wrong.then_some((own, other))
        })?;
        let mut symptom = self.other_amount(after, own, other);
        symptom.expectations.retain(|_| self.before.is_none_or(|it| self.starts_as_new(&it.base)));
        // What others write elsewhere leaves a record's own page as it is.
        Some(Symptom {
            was_original: before.is_some_and(|it| {
                self.was_clean
                    && self.atlas.has_untouched(&it.base.address)
                    && !self.made.navigates()
                    && base.page_shape().contains('*')
            }),
            watched: self.standstill(own, after),
            may_be_of_rivals: before.is_none()
                && self.rivals.have_written_here
                && !is_wild(own, other),
            ..symptom
        })
    }

    /// A sum that began at zero, and has had an entry joined to it as text.
    pub(super) fn joined(&self, after: Both<&Scene>) -> Option<Symptom> {
        let before = self.before.filter(|it| it.base.page() == after.base.page())?;
        let all = unlike_amounts(after)?;
        let (own, other) = all.head.iter().find_map(|&other| {
            let plain = ZERO_IN_FRONT.replace(&other.text, "$rest");
            let own = all.base.iter().find(|it| it.text == plain && plain != other.text)?;
            let zero = ZERO_IN_FRONT.replace(&other.text, "0");
            (before.base.has(&zero) && before.head.has(&zero)).then_some((*own, other))
        })?;
        Some(self.other_amount(after, own, other))
    }

    pub(super) fn other_amount(
        &self,
        Both { base, head }: Both<&Scene>,
        own: &Piece,
        other: &Piece,
    ) -> Symptom {
        let [was, is] = [(base, own), (head, other)].map(|(scene, it)| match term_of(scene, it) {
            Some(term) => format!("{term} {}", it.text),
            None => context(scene, it).to_owned(),
        });
        let change = format!("\"{was}\" has become \"{is}\"");
        Symptom {
            title: format!("{}, {change}", self.subject()),
            expectations: base.sight.expectation_of(own, &head.sight).into_iter().collect(),
            reading: Reading::of(base, own, &other.text),
            causes: vec![format!("amount {}", place_key(base, own)), change],
            ..Symptom::default()
        }
    }

    /// What holds this amount, if the move has changed it on the base and left it on the head.
    pub(super) fn standstill(&self, piece: &Piece, after: Both<&Scene>) -> Option<Locator> {
        let before = self.before.filter(|_| !self.made.navigates())?;
        let named = Locator::named(words_in(context(after.base, piece))?);
        let kind = after
            .base
            .view()
            .control_around(piece.holder)
            .and_then(|it| after.base.view().kind_of(it));
        [Locator { kind, ..named.clone() }, named].into_iter().find(|locator| {
            let text = |scene: &Scene| {
                let element = scene.view().one(locator, Purpose::ReadText).ok()?;
                Some(scene.view().text(element).to_owned()).filter(|it| !shapes::has_stamp(it))
            };
            match [&before.base, after.base, &before.head, after.head].map(text) {
                [Some(was), Some(is), Some(other_was), Some(other_is)] => {
                    was != is && other_was == other_is
                }
                _ => false,
            }
        })
    }

    /// From another start, the head's stepper may have no further to go. `piece` is the base's new count.
    pub(super) fn may_be_at_end(&self, piece: &Piece, before: &Both<Scene>) -> bool {
        let words = shapes::without_numbers(&piece.text);
        let starts = before.each(|scene| {
            let is_like =
                |it: &&Piece| it.place == piece.place && shapes::without_numbers(&it.text) == words;
            let alike = scene.pieces().iter().filter(is_like);
            alike.flat_map(|it| shapes::numbers(&it.text)).collect::<Vec<_>>()
        });
        let (&[from], &[other]) = (&starts.base[..], &starts.head[..]) else { return false };
        let is_lowest = other <= 100 && shapes::numbers(&piece.text) < vec![from];
        from != other
            && (is_lowest || self.rivals.have_parted && self.outcomes.base.writes().is_empty())
    }

    /// Whether amounts that follow from this page are those that a fresh app would give.
    pub(super) fn starts_as_new(&self, scene: &Scene) -> bool {
        let is_original = |it: &Piece| {
            let page = self.atlas.page(&scene.address).filter(|_| self.was_clean);
            page.is_none_or(|page| {
                page.is_random(it)
                    || page.pieces.base.contains(&(it.place.clone(), it.text.clone()))
            })
        };
        // On a page that was left, a count of visitors or a list of random picks is no part of what follows.
        let is_left = self.outcomes.base.scene.as_ref().is_some_and(|it| it.page() != scene.page());
        let counts = |it: &&Piece| {
            !is_left
                || scene.entry_of(it.holder).is_none() && is_money(&it.text)
                || scene.view().control_around(it.holder).is_some()
        };
        (is_left || scene.foreign.is_empty())
            && amounts(scene).into_iter().filter(counts).all(is_original)
    }
}

/// As where a list is in another order on the head.
pub(super) fn is_of_other_record(
    own: &Piece,
    other: &Piece,
    scenes @ Both { base, head }: Both<&Scene>,
) -> bool {
    if base.entry_of(own.holder).is_none() || head.entry_of(other.holder).is_none() {
        return false;
    }
    if let Some(record) = base.record_of(own).filter(|it| *it != own.text) {
        return head.beside(other).iter().all(|it| it.text != record);
    }
    // One entry alone may begin with an id that each build has made up.
    let rows = scenes.map(openings);
    let unlike = rows.base.iter().zip(&rows.head).filter(|(own, other)| own.text != other.text);
    let is_here = |(it, _): &(&&Piece, &&Piece)| {
        base.entry_of(it.holder) == base.entry_of(own.holder) && it.holder != own.holder
    };
    unlike.clone().count() > 1 && unlike.into_iter().any(|pair| is_here(&pair))
}

/// The one in the same turn among those with the same words, or failing that in the same place.
pub(super) fn counterpart<'a>(own: &Piece, all: &Both<Vec<&'a Piece>>) -> Option<&'a Piece> {
    let words = shapes::without_numbers(&own.text);
    let likenesses: [&dyn Fn(&Piece) -> bool; 3] = [
        &|it| it.place == own.place && shapes::without_numbers(&it.text) == words,
        &|it| shapes::without_numbers(&it.text) == words,
        &|it| {
            it.place == own.place
                && is_money(&it.text) == is_money(&own.text)
                && (is_money(&own.text) || it.text.len() < 16)
        },
    ];
    likenesses.into_iter().find_map(|is_like| {
        let alike =
            all.each(|pieces| pieces.iter().copied().filter(|it| is_like(it)).collect::<Vec<_>>());
        let turn = alike.base.iter().position(|it| std::ptr::eq(*it, own))?;
        let sorted = alike.each(|pieces| {
            let mut values: Vec<_> = pieces.iter().map(|it| shapes::numbers(&it.text)).collect();
            values.sort();
            values
        });
        // The same amounts in another order are a matter of order.
        (alike.base.len() == alike.head.len())
            .then(|| Some(alike.head[turn]).filter(|_| !sorted.agree()))
    })?
}

/// An amount far out of scale or off its rate, a quantity left out, or a total that no longer adds up. No new price looks like that.
fn is_miscalculated(
    own: &Piece,
    other: &Piece,
    scenes: Both<&Scene>,
    all: &Both<Vec<&Piece>>,
) -> bool {
    let ([value], [shown]) = (&shapes::numbers(&own.text)[..], &shapes::numbers(&other.text)[..])
    else {
        return false;
    };
    // Each line's amount is the last in its row.
    let sum_above = |scene: &Scene, pieces: &[&Piece], total: &Piece| -> u64 {
        let above = pieces.iter().take_while(|it| !std::ptr::eq(**it, total));
        let lines: HashMap<usize, u64> = above
            .filter(|it| is_money(&it.text) && !is_worked_out(scene, it))
            .filter_map(|it| Some((scene.entry_of(it.holder)?, *shapes::numbers(&it.text).last()?)))
            .collect();
        lines.values().fold(0, |sum, it| sum.saturating_add(*it))
    };
    let is_same_kind = shapes::without_numbers(&own.text) == shapes::without_numbers(&other.text)
        && context(scenes.base, own).replace(&own.text, "")
            == context(scenes.head, other).replace(&other.text, "");
    let is_wrong_sum = || {
        is_worked_out(scenes.base, own)
            && sum_above(scenes.base, &all.base, own) == *value
            && sum_above(scenes.head, &all.head, other) == *value
            && all.base.len() == all.head.len()
    };
    // A line that shows the price of one in place of the price of all would leave the total alone.
    let ignores_quantity = || {
        let in_line = |it: &&&Piece| {
            scenes
                .base
                .entry_of(it.holder)
                .is_some_and(|line| Some(line) == scenes.base.entry_of(own.holder))
        };
        let mut counts = all
            .base
            .iter()
            .filter(in_line)
            .filter(|it| !is_money(&it.text))
            .flat_map(|it| shapes::numbers(&it.text));
        let is_other_total =
            |it: &&Piece| is_worked_out(scenes.base, it) && !scenes.head.has(&it.text);
        counts.any(|count| shown.saturating_mul(count / 100) == *value)
            && all.base.iter().any(is_other_total)
    };
    is_money(&own.text)
        && *value > 0
        && value != shown
        && is_same_kind
        && (is_scaled(*value, *shown)
            || is_wrong_sum()
            || ignores_quantity()
            || is_off_its_rate(own, other, scenes, all))
}

/// Whether all that a total may be made from is the same on both.
fn is_only_difference(total: &Piece, scenes: Both<&Scene>, all: &Both<Vec<&Piece>>) -> bool {
    let parts = |scene: &Scene, pieces: &[&Piece]| -> Vec<Vec<u64>> {
        let is_part =
            |it: &&&Piece| is_money(&it.text) == is_money(&total.text) && !is_worked_out(scene, it);
        pieces.iter().filter(is_part).map(|it| shapes::numbers(&it.text)).collect()
    };
    let parts = Both { base: parts(scenes.base, &all.base), head: parts(scenes.head, &all.head) };
    if !parts.agree() || parts.base.len() < 2 || !list_the_same(scenes) {
        return false;
    }
    // An average may be of grades, which are no amounts.
    let slots = scenes.map(Scene::slots);
    let is_row_unlike = |(slot, own): (&Slot, &Vec<&Piece>)| {
        let mut pairs = own.iter().zip(slots.head.get(slot).into_iter().flatten());
        slot.0.is_some()
            && pairs.any(|(own, other)| {
                own.text != other.text && !shapes::has_stamp(&own.text) && !is_money(&own.text)
            })
    };
    !slots.base.iter().any(is_row_unlike)
}
