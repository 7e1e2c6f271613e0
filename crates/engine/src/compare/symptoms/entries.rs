//! What is entered and refused, or stored and shown as something else.

use std::ops::Range;
use std::sync::LazyLock;

use proofrun_drivers::Role;
use regex::Regex;

use super::super::forms;
use super::super::moves::Way;
use super::super::scene::{Scene, TYPED, is_typed};
use super::super::twin::Both;
use super::content::is_placeholder;
use super::numbers::term_of;
use super::{Symptom, Trial, place_key};
use crate::sight::Piece;
use crate::sight::shapes::{self, gist, pattern};

static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(not found|went wrong|failed|unable to|could ?n.t|could not|error|forbidden|denied|expired|404)\b",
    )
});
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(invalid|(a|not) valid|is required|must|not allowed|incorrect|please (enter|fill|choose|select|correct)|cannot|too (short|long))\b",
    )
});
static CONFLICT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\balready (exists|in use|used|taken|registered)\b"));
static SUCCESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(saved|updated|added|created|thanks?|success\w*|complete|sent|placed|booked|confirmed|applied|subscribed)\b",
    )
});

/// In minutes.
const HALF_DAY: u32 = 720;

static SPAN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b(\d\d?):(\d\d) ?(?:[ap]m)? ?(?:[-–—]|to|until) ?(\d+):(\d\d)")
});

pub(in super::super) fn is_complaint(text: &str, way: Way) -> bool {
    text.len() < 120
        && (FAILURE.is_match(text)
            || way == Way::Submit && (REFUSAL.is_match(text) || is_conflict(text)))
}

pub(super) fn is_message(text: &str) -> bool {
    text.ends_with(['.', '!']) || text.contains(' ') && SUCCESS.is_match(text)
}

pub(in super::super) fn is_conflict(text: &str) -> bool {
    CONFLICT.is_match(text)
}

impl Trial<'_> {
    /// The base does what was asked, and the head says that it cannot.
    pub(super) fn complaint(&self, Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let is_complaint = |it: &Piece| is_complaint(&it.text, self.made.way);
        let news = |scene: &'_ Scene, before: Option<&Scene>| -> Vec<Piece> {
            let is_new = |it: &&Piece| before.is_none_or(|before| !before.has(&it.text));
            scene.pieces().iter().filter(is_new).cloned().collect()
        };
        let own_news = news(base, self.before.map(|it| &it.base));
        let is_heading = |it: &Piece| head.is_in_heading(it);
        // Whatever its words, a remark between the fields of a form that has come back is a refusal.
        let kept = head.field_with_own_word().filter(|_| {
            self.made.way == Way::Submit
                && self.entered.edited.is_empty()
                && base.field_with_own_word().is_none()
        });
        let is_remark = |it: &Piece| {
            let view = head.view();
            let form = kept.map(|field| view.subtree(forms::group_of(view, field)));
            let is_before_button = |form: Range<usize>| {
                form.contains(&it.holder)
                    && (it.holder..form.end).any(|at| view.node(at).role == Role::Button)
            };
            form.is_some_and(is_before_button)
                && head.is_content(it)
                && !head.is_own(it)
                && !SUCCESS.is_match(&it.text)
                && shapes::numbers(&it.text).is_empty()
        };
        let piece = news(head, self.before.map(|it| &it.head)).into_iter().find(|it| {
            (is_complaint(it) || is_remark(it))
                && !base.has(&it.text)
                && head.entry_of(it.holder).is_none()
                && self.atlas.page(&base.address).is_none_or(|page| !page.is_random(it))
        })?;
        let lost = base.sight.pieces_beyond(&head.sight);
        let has_worked = match self.before {
            // A page may speak of errors. One that says little else has had one.
            _ if self.made.navigates() => {
                let content = head.pieces().iter().filter(|it| head.is_content(it));
                let is_beside = |it: &&Piece| self.atlas.is_of_layout(&base.address, it);
                is_heading(&piece)
                    && content.filter(|it| !is_beside(it)).count() <= 3
                    && lost.len() > 2
            }
            Some(before) if self.made.way != Way::SubmitEmpty => {
                before.base.page() != base.page()
                    || own_news.iter().any(|it| base.is_own(it) || SUCCESS.is_match(&it.text))
            }
            _ => false,
        };
        let has_own = lost
            .iter()
            .any(|it| is_complaint(it) || is_placeholder(&it.text) && it.place == piece.place);
        // A new hint may stand on a page that has taken the form all the same.
        let is_taken = !self.made.navigates()
            && news(head, self.before.map(|it| &it.head)).iter().any(|it| {
                !is_heading(&piece)
                    && !is_complaint(it)
                    && (head.is_own(it) || SUCCESS.is_match(&it.text))
            });
        (has_worked && !has_own && !is_taken).then(|| Symptom {
            title: format!("{}, the page says \"{}\"", self.subject(), piece.text),
            expectations: base.sight.expectation_against(&piece, &head.sight).into_iter().collect(),
            causes: vec![shapes::without_numbers(&piece.text)],
            ..Symptom::default()
        })
    }

    /// The walk's own record lacks a date, a choice or a text that it was given.
    pub(super) fn altered(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let own = after.map(|scene| {
            scene.pieces().iter().rfind(|it| scene.is_own(it) && scene.is_content(it))
        });
        let (own, other) = (own.base?, own.head?);
        let (shown, others) = (base.beside(own), head.beside(other));
        let says = |pieces: &[&Piece], text: &str| {
            pieces.iter().any(|it| it.text.to_lowercase().contains(&text.to_lowercase()))
        };
        let lost_choice = self.entered.choices.iter().find_map(|it| {
            // A record that has a page to itself may have its choice in a table there.
            let Both { base: shown, head: others } = match base.entry_of(own.holder) {
                Some(_) => Both { base: shown.clone(), head: others.clone() },
                None => after
                    .map(|scene| scene.pieces().iter().filter(|it| scene.is_content(it)).collect()),
            };
            // A column with other content may hold the word, as the supplier "Guardian Safety" does the category.
            let mut values = others.clone();
            values.retain(|own| own.text == it.usual || !self.atlas.is_record(&own.text));
            let is_lost =
                !says(&shown, &it.usual) && says(&values, &it.usual) && !says(&others, &it.chosen);
            (is_lost && says(&shown, &it.chosen)).then_some(&it.chosen)
        });
        let other_dates: Vec<_> =
            others.iter().filter_map(|it| forms::entered_day(&it.text)).collect();
        let moved_date = || {
            shown.iter().filter(|_| self.entered.has_date).find(|it| {
                forms::entered_day(&it.text)
                    .is_some_and(|day| !other_dates.is_empty() && !other_dates.contains(&day))
            })
        };
        let lost_text = || {
            // Several fields may have got the same words.
            let start = format!("{} {}", forms::LONG_TEXT_START, base.own_word);
            let texts = base.pieces().iter().filter(|it| it.text.contains(&start));
            let is_short =
                self.outcomes.head.written.matches(&start).count() < texts.clone().count();
            texts.filter(|_| is_short).find(|it| {
                base.entry_of(it.holder).is_none()
                    && !head
                        .pieces()
                        .iter()
                        .any(|own| own.place == it.place && own.text.contains(&start))
                    && self.atlas.is_used_by_head(base.page(), &it.place)
            })
        };
        let lost_number = || {
            // The head may show it in another form, or only its end.
            let is_lost = |it: &&&Piece| {
                let number = self.entered.numbers.iter().find(|&number| gist(&it.text) == *number);
                number.is_some_and(|number| {
                    !others.iter().any(|it| gist(&it.text).contains(&number[number.len() - 4..]))
                }) && self.atlas.is_used_by_head(base.page(), &it.place)
            };
            shown.iter().find(is_lost).copied()
        };
        let cut_number = || {
            self.entered.numbers.iter().find(|&number| {
                let is_cut = |it: &&Piece| {
                    let rest = gist(&it.text.replace(number, ""));
                    it.text.contains(number)
                        && others
                            .iter()
                            .any(|other| other.place == it.place && gist(&other.text) == rest)
                };
                !self.outcomes.head.written.contains(&number[number.len() - 4..])
                    && shown.iter().any(is_cut)
            })
        };
        let lost_tick = || {
            let mut marks =
                self.entered.ticks.iter().flat_map(|label| shown.iter().map(move |it| (label, it)));
            marks.find_map(|(label, it)| {
                let (mark, rest) =
                    if label.len() < it.text.len() { (label, &it.text) } else { (&it.text, label) };
                let is_lost = mark.len() > 3
                    && rest.to_lowercase().contains(&mark.to_lowercase())
                    && !says(&others, mark)
                    && self.atlas.is_said_by_head(&it.place, mark);
                is_lost.then_some(mark)
            })
        };
        let piece = || moved_date().copied().or_else(lost_text).or_else(lost_number);
        let text = lost_choice
            .or_else(lost_tick)
            .or_else(cut_number)
            .or_else(|| piece().map(|it| &it.text))?;
        Some(Symptom {
            title: format!(
                "{}, \"{}\" was entered and does not show",
                self.subject(),
                shapes::first_words(text, 40)
            ),
            expectations: base.entry_holds(own, &base.own_word, text).into_iter().collect(),
            causes: vec![format!("altered {text}")],
            ..Symptom::default()
        })
    }

    /// What was entered stands under a caption on the base. The head has that caption, with something else.
    pub(super) fn lost_value(&self, Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let own = Both { base, head }
            .map(|scene| scene.pieces().iter().filter(|it| scene.is_own(it)).count());
        let is_lost = |it: &&Piece| {
            let Some(words) = caption(base, it).filter(|_| base.is_own(it)) else { return false };
            let is_like =
                |other: &&Piece| other.place == it.place && caption(head, other) == Some(words);
            let mut alike = head.pieces().iter().filter(is_like).peekable();
            alike.peek().is_some()
                // It may be masked, or cut short.
                && alike.all(|it| !it.text.to_lowercase().contains(TYPED) && !it.text.contains(['*', '•', '…']))
        };
        // In a list, other entries have the same captions.
        let mut pieces = base
            .pieces()
            .iter()
            .filter(|it| own.head < own.base && base.entry_of(it.holder).is_none());
        let piece = pieces.find(is_lost)?;
        let end = piece.text.find(&base.own_word)? + base.own_word.len();
        let words = Piece { text: piece.text[..end].to_owned(), ..piece.clone() };
        Some(Symptom {
            title: format!(
                "{}, \"{}\" was entered and does not show",
                self.subject(),
                caption(base, piece)?
            ),
            expectations: base.sight.expectation_of(&words, &head.sight).into_iter().collect(),
            causes: vec![format!("typed {}", place_key(base, piece))],
            ..Symptom::default()
        })
    }

    /// The walk has edited what it had entered itself, and the head still shows the old words.
    pub(super) fn unrevised(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let revised = format!("{} {}", base.own_word, forms::REVISED);
        let piece =
            base.pieces().iter().find(|it| it.text.contains(&revised) && base.is_content(it))?;
        let mut others = head.pieces().iter().filter(|it| head.is_own(it));
        let is_stale =
            others.clone().any(|it| it.text == piece.text.replace(&revised, &base.own_word))
                && !others.any(|it| it.text.contains(&revised))
                && self.new_wordings(after).next().is_none();
        let words = Piece { text: revised, ..piece.clone() };
        Some(Symptom {
            title: format!("{}, the edit does not show", self.subject()),
            expectations: vec![
                base.sight.expectation_of(&words, &head.sight).filter(|_| is_stale)?,
            ],
            causes: vec![format!("typed {}", place_key(base, piece))],
            ..Symptom::default()
        })
    }

    /// The walk's record begins at the same time on both builds, and lasts as long as was entered on the base alone.
    pub(super) fn other_end(&self, after @ Both { base, .. }: Both<&Scene>) -> Option<Symptom> {
        let spans = after.map(|scene| {
            let own = scene.pieces().iter().rfind(|it| scene.is_own(it))?;
            let (span, times) = scene.beside(own).into_iter().find_map(|it| span_in(&it.text))?;
            Some((own, span, times))
        });
        let ((own, span, [start, end]), (_, shown, [other_start, other_end])) =
            (spans.base?, spans.head?);
        // Any other length may be a new one on purpose.
        let length = (end + HALF_DAY - start) % HALF_DAY;
        let is_entered = self.entered.counts.iter().any(|it| [*it, it * 60].contains(&length));
        (is_entered && start == other_start && end != other_end).then(|| Symptom {
            title: format!("{}, \"{span}\" has become \"{shown}\"", self.subject()),
            expectations: base.entry_holds(own, &base.own_word, span).into_iter().collect(),
            causes: vec![format!("altered {span}")],
            is_of_entry: true,
            ..Symptom::default()
        })
    }
}

/// What a value is said to be, by its `dt` or before a colon.
fn caption<'a>(scene: &'a Scene, piece: &'a Piece) -> Option<&'a str> {
    let before_colon = piece.text.split_once(": ").map(|(words, _)| words);
    term_of(scene, piece).or(before_colon).filter(|it| !is_typed(it))
}

/// With its start and its end in minutes, which are the same by a clock of 12 hours.
fn span_in(text: &str) -> Option<(&str, [u32; 2])> {
    let (span, [hour, minute, last_hour, last_minute]) = SPAN.captures(text)?.extract();
    let time = |hour: &str, minute: &str| {
        Some(hour.parse::<u32>().ok()? % 12 * 60 + minute.parse::<u32>().ok()?)
    };
    Some((span, [time(hour, minute)?, time(last_hour, last_minute)?]))
}
