//! Figures, as on a dashboard, that no longer agree with the list that they sum up.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::super::atlas::Page;
use super::super::scene::Scene;
use super::super::twin::Both;
use super::numbers::{context, counterpart, is_of_other_record, unlike_amounts};
use super::{Symptom, Trial, is_money};
use crate::sight::Piece;
use crate::sight::shapes::{self, pattern};

/// So many letters make "Offer" and "offers" one word.
const STEM: usize = 4;

static SUM: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)total|\bsum\b|balance|\b(due|owed|owing|outstanding|paid|spent|spending|raised|earned",
        r"|revenue|sales|income|takings|value|worth|pipeline)\b",
    ))
});
/// Such a figure is set by the app's makers, and agrees with a list only by chance.
static RULE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(up to|over|under|from|per|each|limit|max\w*|min(imum)?|at (least|most)|goal|target|free)\b",
    )
});

impl Trial<'_> {
    /// A figure that was changed on purpose, such as a price or a limit, is the count or the sum of no list.
    pub(super) fn miscounted(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let first =
            self.atlas.page(&base.address).filter(|_| self.is_clean && self.is_untouched)?;
        let all = unlike_amounts(after).filter(|_| !self.atlas.records_differ())?;
        let (own, other) = all.base.iter().find_map(|&own| {
            let other = counterpart(own, &all)?;
            let label = shapes::without_numbers(context(base, own));
            let is_steady = |all: &HashSet<_>, it: &Piece| {
                all.contains(&(it.place.clone(), it.text.clone())) && !first.is_random(it)
            };
            let [values, others] = [own, other].map(|it| shapes::numbers(&it.text));
            let (value, shown) = values.iter().zip(&others).find(|(own, other)| own != other)?;
            let is_like = label == shapes::without_numbers(context(head, other))
                && !RULE.is_match(&label)
                && !is_of_other_record(own, other, after)
                && is_steady(&first.pieces.base, own)
                && is_steady(&first.pieces.head, other);
            let mut pages = self.atlas.addresses().filter(|_| is_like);
            let is_tallied = pages.any(|(address, page)| {
                let tallies = tallies(address, page, &label, is_money(&own.text));
                tallies.contains(value) && !tallies.contains(shown)
            });
            is_tallied.then_some((own, other))
        })?;
        Some(self.other_amount(after, own, other))
    }
}

/// In hundredths: the sums of a list that both builds show alike, or the counts of those records that the label speaks of.
fn tallies(address: &str, page: &Page, label: &str, is_sum: bool) -> Vec<u64> {
    let Both { base: records, head } = page.slots.each(|slots| {
        let mut records: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for ((record, place), texts) in slots {
            if let Some(record) = record {
                let steady = texts.iter().map(String::as_str).filter(|it| !page.varies(place, it));
                records.entry(record).or_default().extend(steady);
            }
        }
        records
    });
    if records != head {
        return Vec::new();
    }
    let mut groups: HashMap<&str, Vec<&[&str]>> = HashMap::new();
    for texts in records.values() {
        let keys: HashSet<&str> = texts.iter().copied().chain([address]).collect();
        keys.into_iter().for_each(|key| groups.entry(key).or_default().push(texts));
    }
    let words = stems(label);
    let tally = |(key, members): (&str, Vec<&[&str]>)| {
        let amount = |texts: &&[&str]| {
            let text = texts.iter().rfind(|it| is_money(it) && !shapes::has_stamp(it))?;
            shapes::numbers(text).pop()
        };
        let is_named =
            !stems(key).is_disjoint(&words) && (key == address || stems(key).is_subset(&words));
        match is_sum {
            true if members.len() < 2 || !(is_named || SUM.is_match(label)) => None,
            true => members.iter().try_fold(0_u64, |sum, it| sum.checked_add(amount(it)?)),
            false => is_named.then(|| 100 * members.len() as u64),
        }
    };
    groups.into_iter().filter_map(tally).collect()
}

fn stems(text: &str) -> HashSet<String> {
    let words = text.split(|it: char| !it.is_alphabetic()).filter(|it| it.chars().count() >= STEM);
    words.map(|word| word.to_lowercase().chars().take(STEM).collect()).collect()
}
