//! Fees, postage and the like, whose new price shows only once there is something to pay for.

use std::sync::LazyLock;

use proofrun_spec::step::Step;
use regex::Regex;

use super::super::scene::Scene;
use super::super::twin::{Both, Outcome};
use super::numbers::{counterpart, is_money, is_scaled, is_worked_out, label_of, unlike_amounts};
use crate::sight::Piece;
use crate::sight::shapes::{self, pattern};

/// A rate is of the last amounts above it, such as a subtotal less a discount.
const MOST_PARTS: usize = 4;

static CHARGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b(fees?|shipping|postage|delivery|handling|service|deposit|surcharge|tax|vat)\b")
});

static RATED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\b(tax|vat|gst|discount|fee|service|tip)\b.*\d ?%"));

/// Whether the same rate of the same amounts gives another charge. The total may also stand above them all.
pub(super) fn is_off_its_rate(
    own: &Piece,
    other: &Piece,
    scenes: Both<&Scene>,
    all: &Both<Vec<&Piece>>,
) -> bool {
    let parts = |pieces: &[&Piece], charge: &Piece| -> Vec<Vec<u64>> {
        let (above, rest) =
            pieces.split_at(pieces.iter().take_while(|it| it.holder != charge.holder).count());
        let is_part =
            |it: &&&Piece| is_money(&it.text) && rest.iter().all(|total| total.text != it.text);
        above.iter().filter(is_part).map(|it| shapes::numbers(&it.text)).collect()
    };
    let parts = Both { base: parts(&all.base, own), head: parts(&all.head, other) };
    let label = label_of(scenes.base, own).replace(&own.text, "");
    let (rate, charge) = (shapes::numbers(&label).pop(), shapes::numbers(&own.text).pop());
    let is_share = |of: u64| {
        rate.zip(charge)
            .is_some_and(|(rate, charge)| (of.saturating_mul(rate) / 10_000).abs_diff(charge) <= 1)
    };
    let mut values = parts.base.iter().flatten().rev().take(MOST_PARTS).copied().chain([0]);
    let others = values.clone();
    RATED.is_match(&label)
        && values.any(|own| {
            others.clone().any(|it| is_share(own.saturating_add(it)) || is_share(own.abs_diff(it)))
        })
        && label == label_of(scenes.head, other).replace(&other.text, "")
        && parts.agree()
}

/// Whether the first amount that differs is a charge, and a total follows it. `steps` are those that have led here.
pub(in super::super) fn has_new_charge(
    outcomes: &Both<Outcome>,
    before: Option<&Both<Scene>>,
    steps: &[Step],
) -> bool {
    let Both { base: Some(base), head: Some(head) } = outcomes.each(|it| it.scene.as_ref()) else {
        return false;
    };
    let Some(all) = unlike_amounts(Both { base, head }) else { return false };
    let mut changes = all.base.iter().filter(|it| is_money(&it.text)).filter_map(|&own| {
        let other = counterpart(own, &all)?;
        let [was, is] = [own, other].map(|it| shapes::numbers(&it.text).pop());
        (was != is).then_some((own, was?, is?))
    });
    let Some((charge, was, is)) = changes.next() else { return false };
    let label = label_of(base, charge);
    // A rate that stands as it was gives the amount that it gave.
    let is_charge = CHARGE.is_match(label)
        && !is_worked_out(base, charge)
        && !(label.contains('%') && head.view().text(0).contains(label));
    let states = |text: &str, amount: u64| {
        text.split(' ').any(|it| is_money(it) && shapes::numbers(it).contains(&amount))
    };
    let earlier = before.map(|it| it.each(|scene| scene.view().text(0))).unwrap_or_default();
    let steps: String = steps.iter().map(|it| format!("{it} ")).collect();
    // An amount that both builds know of is that of another choice.
    let is_known = [&steps, &outcomes.head.written, earlier.head].iter().any(|it| states(it, was))
        || [&outcomes.base.written, earlier.base].iter().any(|it| states(it, is));
    let is_followed =
        changes.any(|(own, from, to)| is_worked_out(base, own) && to.cmp(&from) == is.cmp(&was));
    is_charge && was > 0 && is > 0 && !is_scaled(was, is) && !is_known && is_followed
}

/// Whether a total follows from the amounts just above it on the base, and the head has those same amounts and another total.
pub(super) fn is_unbalanced(
    own: &Piece,
    other: &Piece,
    scenes @ Both { base, head }: Both<&Scene>,
    all: &Both<Vec<&Piece>>,
) -> bool {
    let parts = |scene, pieces: &[&Piece], total: &Piece| {
        let above = pieces.iter().rev().skip_while(|it| !std::ptr::eq(**it, total)).skip(1);
        let money = above.filter(|it| is_money(&it.text)).take(MOST_PARTS);
        money.map(|it| (label_of(scene, it).to_owned(), it.text.clone())).collect::<Vec<_>>()
    };
    let cents = |text: &str| shapes::numbers(text).pop().and_then(|it| i64::try_from(it).ok());
    let Some((value, shown)) = cents(&own.text).zip(cents(&other.text)) else { return false };
    // A total may be rounded in a new way.
    if value.abs_diff(shown) < 100 || !is_money(&own.text) || !is_worked_out(base, own) {
        return false;
    }
    let above = parts(base, &all.base, own);
    // Each part is added or taken off, from the nearest up to some subtotal.
    let mut sums = vec![0_i64];
    let mut amounts = above.iter().filter_map(|(_, text)| cents(text)).enumerate();
    let adds_up = amounts.any(|(place, part)| {
        sums = sums
            .iter()
            .flat_map(|sum| [sum.saturating_add(part), sum.saturating_sub(part)])
            .collect();
        place > 0 && sums.contains(&value)
    });
    let words = scenes.map(|scene| scene.pieces().len());
    adds_up
        && above == parts(head, &all.head, other)
        && words.agree()
        && shapes::without_numbers(label_of(base, own))
            == shapes::without_numbers(label_of(head, other))
}
