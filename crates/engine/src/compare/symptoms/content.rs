//! Pages that no longer show properly.

use std::sync::LazyLock;

use proofrun_drivers::Role;
use regex::Regex;

use super::super::controls::{Controls, Use};
use super::super::scene::Scene;
use super::super::twin::Both;
use super::{Symptom, Trial, place_key};
use crate::sight::Piece;
use crate::sight::shapes::{self, pattern};

/// What a program prints and no writer does.
static GARBAGE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"undefined|NaN|\bnan\b|\bnull\b|\[object \w+\]|Invalid Date|\bInfinity\b|\{\{.*?\}\}|\{%|\$\{\w|%\(\w+\)s|\{[a-z_.]+\}",
        r"|Traceback \(|\b[A-Z]\w+(Error|Exception)\b|Internal Server Error|<[\w. ]+ (object|at 0x)|<QuerySet|<bound method",
        r"|is not (a function|iterable)|Cannot read propert|Unexpected token '<'",
        r"|</(b|p|i|em|strong|small|span|div|a|li|t[dhr]|h[1-6]|button|label|option)>|&(amp|lt|gt|quot|nbsp|#x?[0-9]+);|Ã[\u{80}-\u{bf}]|â€|\u{fffd}|[0-9]\.[0-9]{0,2}(0{8}|9{8})",
    ))
});
static TROUBLE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)\b(loading|error|failed|unable|unavailable|went wrong|could ?n.t|could not|cannot|not found",
        r"|try again|is empty|oops)\b",
    ))
});
static NOTHING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^(no|nothing|0) \b"));

/// Whether it stands in for content that has not come.
pub(super) fn is_placeholder(text: &str) -> bool {
    text.len() < 120 && (NOTHING.is_match(text) || TROUBLE.is_match(text))
}

impl Trial<'_> {
    pub(super) fn garbage(&self, Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let was_here = |piece: &Piece| self.before.is_some_and(|it| it.head.has(&piece.text));
        let is_quoted = |piece: &Piece| {
            head.view()
                .lineage(piece.holder)
                .any(|it| matches!(&*head.view().node(it).tag, "code" | "kbd"))
        };
        let lost = base.sight.pieces_beyond(&head.sight);
        let (piece, word) = head
            .sight
            .pieces_beyond(&base.sight)
            .into_iter()
            .filter(|it| !was_here(it) && !is_quoted(it))
            .find_map(|piece| {
                // "None" is a word too, so it counts only where a value used to be.
                let stands_for_value = |it: &&&Piece| {
                    let (start, end) = piece.text.split_once("None").unwrap_or(("\0", ""));
                    it.place == piece.place
                        && it.text.starts_with(start)
                        && it.text.ends_with(end)
                        && it.text.len() > start.len() + end.len() + 1
                };
                let word = GARBAGE
                    .find(&piece.text)
                    .map(|it| it.as_str())
                    .or(lost.iter().find(stands_for_value).map(|_| "None"))?;
                // Prose may speak of such things. A slip is short, or is inside words that the base has.
                let is_slip = piece.text.split(' ').count() <= 8
                    || !lost.is_empty() && word.starts_with(['<', '[', '&', 'Ã', 'â'])
                    || lost
                        .iter()
                        .any(|it| it.text.get(..12).is_some_and(|it| piece.text.starts_with(it)))
                    || lost.iter().any(|it| has_other_words_of(&it.text, &piece.text, word));
                (is_slip && !base.pieces().iter().any(|it| it.text.contains(word)))
                    .then_some((piece, word))
            })?;
        let token = piece.text.split(' ').find(|it| it.contains(word)).unwrap_or(word);
        // An app mostly escapes all its text with one function.
        let slip = if word.starts_with("</") {
            "raw tags"
        } else {
            token.trim_end_matches([',', '.', ';'])
        };
        let short = Piece { text: token.to_owned(), ..piece.clone() };
        Some(Symptom {
            title: format!(
                "{}, the page shows \"{}\"",
                self.subject(),
                shapes::first_words(&piece.text, 60)
            ),
            expectations: [&short, piece]
                .into_iter()
                .filter_map(|it| base.sight.expectation_against(it, &head.sight))
                .collect(),
            causes: vec![place_key(head, piece), shapes::without_numbers(slip)],
            ..Symptom::default()
        })
    }

    /// A page or a list whose content is gone while what held it is still there.
    pub(super) fn emptied(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let is_lasting =
            |scene: &Scene, it: &Piece| scene.is_content(it) && !shapes::has_stamp(&it.text);
        let all_of_head = head.view().text(0).to_lowercase();
        let mut lost = base.sight.pieces_beyond(&head.sight);
        lost.retain(|it| {
            is_lasting(base, it)
                && !all_of_head.contains(&it.text.to_lowercase())
                && !self.was_lost_already(base, it)
        });
        let gained: Vec<&Piece> = head
            .sight
            .pieces_beyond(&base.sight)
            .into_iter()
            .filter(|it| is_lasting(head, it))
            .collect();
        let is_heading = |scene: &Scene, it: &Piece| {
            scene.is_in_heading(it) && scene.entry_of(it.holder).is_none()
        };
        let has_placeholder = gained.iter().any(|it| is_placeholder(&it.text))
            && !lost.iter().any(|it| is_placeholder(&it.text));

        let is_left = |it: &&Piece| {
            is_lasting(head, it) && !is_heading(head, it) && !is_placeholder(&it.text)
        };
        let has_heading = head.pieces().iter().any(|it| {
            is_heading(head, it) && !head.is_in_frame(it.holder) && !is_placeholder(&it.text)
        });
        let has_lost_heading = lost.iter().any(|it| is_heading(base, it));
        let has_fields = head.view().snapshot.nodes.iter().any(|node| node.entry.is_some());
        // What has only been folded away is still in the page, whatever else that now says.
        let is_kept = lost.iter().any(|it| self.outcomes.head.written.contains(&it.text));
        let is_folded = || (is_kept || !has_placeholder) && may_be_folded(after);
        let is_blank = !head.pieces().iter().any(|it| is_left(&it))
            && lost.len() > 1
            && !is_folded()
            && !(has_lost_heading && (has_heading || has_fields) && !has_placeholder);

        let records = base.records();
        let mut lists = records.chunk_by(|a, b| a.place == b.place);
        let gone = lists.find(|list| {
            let is_gone = !is_placeholder(&list[0].text)
                && list.iter().all(|it| lost.iter().any(|lost| lost.holder == it.holder));
            is_gone
                && !head.pieces().iter().any(|it| {
                    it.place == list[0].place && !base.has(&it.text) && !is_placeholder(&it.text)
                })
                && (has_placeholder || is_left_empty(after, list[0]))
                && !is_folded()
        });
        let shown = gone.map(<[_]>::to_vec).or(is_blank.then(|| lost.clone()))?;
        // Other records may leave a search or a category with nothing to list.
        let is_empty_by_right = (self.made.browses
            || gained.iter().any(|it| NOTHING.is_match(&it.text)))
            && self.atlas.records_differ()
            && !lost.iter().any(|it| self.atlas.is_record(&it.text));
        if is_empty_by_right {
            return None;
        }
        let what =
            if gone.is_some() { "a list has lost its entries" } else { "the content is gone" };
        Some(Symptom {
            title: format!("{}, {what}", self.subject()),
            expectations: shown
                .iter()
                .filter_map(|it| base.sight.expectation_of(it, &head.sight))
                .take(2)
                .collect(),
            causes: vec![place_key(base, shown[0]), format!("gone: {}", shown[0].text)],
            ..Symptom::default()
        })
    }

    /// A value that is gone from beside its label, or from its cell.
    pub(super) fn holes(&self, Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let (lost, gained) =
            (base.sight.pieces_beyond(&head.sight), head.sight.pieces_beyond(&base.sight));
        let is_hole = |piece: &&&Piece| {
            let rest = shapes::without_numbers(&piece.text);
            let has_stub = |it: &&Piece| {
                let is_label = piece.text.starts_with(&it.text)
                    && it.text.ends_with([':', '$', '€', '£', ',']);
                it.place == piece.place
                    && (is_label
                        || it.text == rest
                            && rest != piece.text
                            && rest.contains(['$', '€', '£', ':']))
            };
            let is_emptied = || {
                head.emptied_at(&piece.place) > base.emptied_at(&piece.place)
                    && head.elements_at(&piece.place) == base.elements_at(&piece.place)
                    && base.foreign.len() == head.foreign.len()
                    && !gained.iter().any(|it| it.place == piece.place)
                    && !head.view().text(0).contains(&piece.text)
            };
            base.is_content(piece)
                && (base.is_own(piece) || !shapes::has_stamp(&piece.text))
                && !self.was_lost_already(base, piece)
                && (gained.iter().any(has_stub)
                    || (base.entry_of(piece.holder).is_some() || self.is_clean) && is_emptied())
        };
        let piece = lost.iter().take(50).find(is_hole)?;
        Some(Symptom {
            title: format!(
                "{}, \"{}\" is missing from its place",
                self.subject(),
                shapes::first_words(&piece.text, 40)
            ),
            expectations: [&base.lasting_part(piece), piece]
                .into_iter()
                .find_map(|it| base.sight.expectation_of(it, &head.sight))
                .into_iter()
                .collect(),
            causes: vec![place_key(base, piece)],
            ..Symptom::default()
        })
    }

    /// Whether the head lacked it before this move, or lacks it on every visit. What another walk has added counts too.
    fn was_lost_already(&self, base: &Scene, piece: &Piece) -> bool {
        let key = (piece.place.clone(), piece.text.clone());
        let by_first_visit = self.atlas.has(&base.address)
            && self.atlas.page(&base.address).is_some_and(|page| {
                let had = page.pieces.each(|all| all.contains(&key));
                self.is_clean || had.base && !had.head
            });
        by_first_visit || self.was_lacking(piece)
    }

    /// Whether the base alone showed it before this move.
    pub(super) fn was_lacking(&self, piece: &Piece) -> bool {
        self.before.is_some_and(|it| it.base.has(&piece.text) && !it.head.has(&piece.text))
    }
}

/// Whether `text` has every word of `spoilt` but those with the slip.
fn has_other_words_of(text: &str, spoilt: &str, slip: &str) -> bool {
    let marked = spoilt.replace(slip, "\0");
    let mut others = marked.split(' ').filter(|it| !it.contains('\0'));
    others.all(|word| text.split(' ').any(|it| it == word))
}

/// Whether the head has something new to press outside its frame, which may show what it lacks.
fn may_be_folded(scenes: Both<&Scene>) -> bool {
    let added = Controls::between(scenes).added;
    added.iter().any(|&(element, usage)| usage == Use::Press && !scenes.head.is_in_frame(element))
}

/// Whether the head has the list or the table that held this record, with nothing in it.
fn is_left_empty(Both { base, head }: Both<&Scene>, record: &Piece) -> bool {
    let Some(entry) = base.entry_of(record.holder) else { return false };
    let holders = || base.view().lineage(entry).skip(1).take(2);
    let has_empty_holder = holders().take(1).any(|it| {
        let place = base.view().tag_path(it);
        head.emptied_at(&place) > base.emptied_at(&place)
    });
    let has_bare_table = holders().any(|it| base.view().node(it).role == Role::Table) && {
        let view = head.view();
        let tables = || view.all().filter(|&it| view.node(it).role == Role::Table);
        tables().any(|table| {
            !view.subtree(table).any(|it| head.entry_of(it).is_some())
                && !view.text(table).is_empty()
        })
    };
    let heading = (0..entry)
        .rev()
        .find(|&it| base.view().node(it).role == Role::Heading && base.entry_of(it).is_none());
    let has_bare_heading = heading.is_some_and(|heading| {
        let is_heading = |it: &&Piece| head.is_in_heading(it);
        let mut from = head
            .pieces()
            .iter()
            .skip_while(|it| !is_heading(it) || it.text != base.view().text(heading));
        from.next().is_some()
            && !from
                .take_while(|it| !is_heading(it) || head.entry_of(it.holder).is_some())
                .any(|it| head.is_content(it))
    });
    has_empty_holder || has_bare_table || has_bare_heading
}
