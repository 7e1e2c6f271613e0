//! Lists that hold other records after the same moves.

use std::collections::BTreeSet;

use proofrun_spec::step::{Content, Expectation, Locator};

use super::super::atlas::Page;
use super::super::frontier::Tier;
use super::super::moves::Way;
use super::super::scene::Scene;
use super::super::twin::Both;
use super::content::is_placeholder;
use super::entries::is_message;
use super::rows::openings;
use super::{Symptom, Trial, place_key};
use crate::sight::{Piece, shapes};
use crate::view::Purpose;

impl Trial<'_> {
    /// What was typed is kept on the base and not on the head, or the reverse once it has been taken away.
    pub(super) fn typed(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let own = |scene: &'_ Scene| {
            scene.pieces().iter().filter(|it| scene.is_own(it)).cloned().collect::<Vec<_>>()
        };
        // A message may stop repeating a name. A list or a page that is opened afresh may not.
        let opens_tab = self.made.is_tab && self.before.is_some_and(|it| !it.base.shows_own_word());
        let is_stored = |it: &Piece| {
            let is_new_title =
                base.is_in_heading(it) && !self.entered.edited.is_empty() && !is_message(&it.text);
            base.is_content(it)
                && (self.made.navigates() || opens_tab || is_new_title)
                && self.has_nothing_new(after)
        };
        let kept = own_entry(base).cloned().or_else(|| own(base).into_iter().find(is_stored));
        let is_elsewhere = |it: &Piece| {
            own(head)
                .iter()
                .any(|other| other.place == it.place || head.entry_of(other.holder).is_some())
                || own_entry(base).is_none() && !own(head).is_empty()
        };
        let may_be_crowded =
            self.rivals.have_parted && self.rivals.have_written_here && head.has_pager();
        let may_be_further_on =
            own_entry(base).is_some() && (may_be_crowded || self.is_cut_otherwise(after));
        let was_listed = self
            .before
            .is_some_and(|it| own_entry(&it.base).is_some() && own_entry(&it.head).is_some());
        let (title, expectation, key) = match (kept, own_entry(head)) {
            (Some(piece), None)
                if !is_elsewhere(&piece)
                    && !may_be_further_on
                    && !self.may_be_listed_by_rivals(base, &piece)
                    && (own(head).is_empty()
                        || head.emptied_at(&piece.place) > 0
                        || head.records().iter().any(|it| it.place == piece.place)) =>
            {
                let word = Piece { text: base.own_word.clone(), ..piece.clone() };
                let expectation = [&word, &piece]
                    .into_iter()
                    .find_map(|it| base.sight.expectation_of(it, &head.sight));
                ("what was entered does not show", expectation?, place_key(base, &piece))
            }
            (None, Some(piece))
                if was_listed && self.before.is_some_and(|it| it.base.page() == base.page()) =>
            {
                (
                    "an entry stays that the base drops",
                    base.sight.expectation_against(piece, &head.sight)?,
                    place_key(head, piece),
                )
            }
            _ => {
                let field = base.field_with_own_word().filter(|_| {
                    self.made.navigates()
                        && head.field_with_own_word().is_none()
                        && own(head).is_empty()
                })?;
                let element = base.view().locator_for(field, Purpose::ReadValue, None);
                head.view().one(&element, Purpose::ReadValue).ok()?;
                let property =
                    proofrun_spec::step::Property::HasValue(base.view().node(field).value.clone()?);
                (
                    "what was entered is not kept",
                    Expectation::Element { element, negated: false, property },
                    base.page_shape(),
                )
            }
        };
        let title = format!("{}, {title}", self.subject());
        Some(Symptom {
            title,
            expectations: vec![expectation],
            causes: vec![format!("typed {key}")],
            ..Symptom::default()
        })
    }

    /// An edited record may be on a page that it was not on at first through what another walk has stored on the base alone.
    fn may_be_listed_by_rivals(&self, scene: &Scene, piece: &Piece) -> bool {
        let is_newcomer = |name: &str| {
            self.atlas.is_record(name)
                && self.atlas.has_untouched(&scene.address)
                && !self.atlas.had_at_first(&scene.address, |it| it.contains(name))
        };
        self.rivals.have_parted && scene.old_name(&piece.text).is_some_and(is_newcomer)
    }

    /// Whether the head has no new words, which might stand for what was entered.
    fn has_nothing_new(&self, Both { base, head }: Both<&Scene>) -> bool {
        self.atlas.page(&base.address).is_some_and(|page| {
            let is_old = |it: &Piece| {
                page.pieces.head.contains(&(it.place.clone(), it.text.clone()))
                    || base.has(&it.text)
                    || is_placeholder(&it.text)
                    || shapes::has_stamp(&it.text)
                    || !shapes::numbers(&it.text).is_empty()
            };
            head.pieces().iter().all(|it| is_old(it) || page.is_random(it))
        })
    }

    /// An edit replaces its entry on the base, and the head lists the old one beside the new.
    pub(super) fn duplicated(&self, Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let is_edit = self.have_both_written && !self.entered.edited.is_empty();
        let first = self.atlas.page(&base.address).filter(|_| is_edit && !head.has_pager())?;
        let (own, other) = (own_entry(base)?, own_entry(head)?);
        let start = base.old_name(&own.text)?;
        let old = head.pieces().iter().find(|it| {
            it.place == other.place
                && it.text.starts_with(start)
                && !head.is_own(it)
                && !base.has(&it.text)
                && first.pieces.base.contains(&(own.place.clone(), it.text.clone()))
        })?;
        let text = shapes::first_words(&old.text, 40);
        // The edited entry may hold all the words of the old one.
        let no_such_entry = || {
            let contents = vec![Content { text: old.text.clone(), exact: true }];
            Some(Expectation::Absent(Locator { contents, ..head.entry_with(old, &old.text)? }))
        };
        Some(Symptom {
            title: format!("{}, \"{text}\" is listed beside its edited copy", self.subject()),
            expectations: vec![
                base.sight.expectation_against(old, &head.sight).or_else(no_such_entry)?,
            ],
            causes: vec![format!("typed {}", place_key(base, own))],
            ..Symptom::default()
        })
    }

    /// Records that both builds have are listed on one and not on the other, though they agreed before.
    pub(super) fn records(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let now = after.each(|scene| self.listed(scene));
        let first = self.atlas.page(&base.address);
        let is_same_page = self.before.is_some_and(|it| it.base.page() == base.page());
        let earlier = match (self.before.filter(|_| is_same_page || self.is_clean), first) {
            (Some(before), _) => before.each(|scene| self.listed(scene)),
            (None, Some(page)) if !self.is_clean => self.listed_at_first(page),
            _ if self.is_clean => return None,
            _ => Both::default(),
        };
        let is_steady = |it: &&Piece| first.is_none_or(|page| !page.is_random(it));
        let piece_of = |scene: &'_ Scene, text: &str| {
            scene
                .pieces()
                .iter()
                .filter(is_steady)
                .find(|it| it.text == text && !scene.is_in_frame(it.holder))
                .cloned()
        };
        // What other walks have added can push a record off one build's page, unless it was there all along.
        let foreign = after.each(|scene| scene.foreign.len());
        let is_even = foreign.agree()
            || is_same_page
                && self.before.is_some_and(|it| {
                    let earlier = it.each(|scene| scene.foreign.len());
                    // A deletion that goes wrong takes those along, or leaves them.
                    earlier.base == foreign.base && earlier.head == foreign.head
                        || self.made.tier == Tier::Destroy && earlier.agree()
                });
        let is_as_at_first = self.atlas.has(&base.address)
            && first.is_some_and(|page| {
                let then = self.listed_at_first(page);
                then.base == now.base && then.head == now.head
            });
        if !earlier.agree()
            || now.agree()
            || is_as_at_first && !self.is_clean
            || !is_even
            || self.may_be_of_new_figures(after, &now)
            || self.may_be_crowded_out(after)
            || self.has_other_page_size(after)
            || head.has_pager()
                && self.outcomes.base.writes().is_empty()
                && self.differ_in_ties(after)
            || self.is_clean && !is_same_page && now.base.is_empty()
        {
            return None;
        }
        let (is_unmoved, is_cut_otherwise) =
            (now.head == earlier.head, self.is_cut_otherwise(after));
        // With another page size, the same move shows other records.
        let is_cut_alike = self
            .before
            .filter(|_| is_same_page)
            .is_none_or(|it| it.each(|scene| scene.records().len()).agree())
            && self.atlas.page(base.page()).is_none_or(|page| page.record_count.agree())
            && !is_cut_otherwise;
        let has_come_back = self.made.way == Way::Visit
            && !self.is_clean
            && is_same_page
            && now.base == earlier.base;
        let is_notice =
            |it: &&Piece| is_placeholder(&it.text) && head.entry_of(it.holder).is_none();
        let has_notice = head.sight.pieces_beyond(&base.sight).iter().any(is_notice);
        let has_sign = |piece: &Piece| {
            is_unmoved && (first.is_some() || is_same_page) && !self.is_clean
                || has_notice
                || is_same_page
                    && (head.records().is_empty()
                        || is_cut_alike && !now.head.is_superset(&now.base))
                || is_cut_alike
                    && !self.is_clean
                    && head.records().iter().any(|it| it.place == piece.place)
        };
        // What no walk has added or changed fares the same in a fresh app.
        let untouched_first = |own: &BTreeSet<&str>, other: &BTreeSet<&str>, scene: &Scene| {
            let mut pieces: Vec<_> =
                own.difference(other).filter_map(|text| piece_of(scene, text)).collect();
            pieces.sort_by_cached_key(|piece| {
                let was_here = self.atlas.had_at_first(&base.address, |it| it == piece.text);
                (!was_here, self.atlas.changed_records.contains(&piece.text))
            });
            pieces.into_iter()
        };
        let missing = untouched_first(&now.base, &now.head, base)
            .find(|it| has_sign(it) && !self.has_within_line(head, base, &it.text));
        let mut kept = untouched_first(&now.head, &now.base, head)
            .filter(|it| !self.has_within_line(base, head, &it.text));
        let kept = kept.find(|it| {
            (is_unmoved || has_come_back) && !is_cut_otherwise
                || self.made.tier == Tier::Destroy
                    && self.made.record.as_ref().map_or(
                        !is_same_page
                            && self.before.is_some_and(|before| before.base.has(&it.text))
                            || self.made.names(&it.text),
                        |record| *record == it.text,
                    )
        });
        let (piece, scene, what, expectation) =
            match (missing.filter(|_| kept.is_none() || self.made.tier != Tier::Destroy), kept) {
                (Some(piece), _) => (
                    piece.clone(),
                    base,
                    "is missing",
                    base.sight.expectation_of(&piece, &head.sight)?,
                ),
                (_, Some(piece)) => (
                    piece.clone(),
                    head,
                    "is still listed",
                    base.sight.expectation_against(&piece, &head.sight)?,
                ),
                _ => return None,
            };
        let subject = if self.made.way == Way::Link {
            format!("After {}", self.made.name)
        } else {
            self.subject()
        };
        Some(Symptom {
            title: format!("{subject}, \"{}\" {what}", shapes::first_words(&piece.text, 40)),
            is_of_record: !matches!(expectation, Expectation::Count { .. }),
            expectations: vec![expectation],
            causes: [format!("{} {what} on {}", piece.text, scene.page())]
                .into_iter()
                .chain(self.is_clean.then(|| self.made.family.clone()))
                .collect(),
            ..Symptom::default()
        })
    }

    /// As where the cells of a row have become one line of a card, which `other` does not have.
    fn has_within_line(&self, scene: &Scene, other: &Scene, record: &str) -> bool {
        scene.pieces().iter().any(|it| {
            it.text.contains(record)
                && scene.entry_of(it.holder).is_some()
                && !(scene.is_own(it) || self.atlas.is_record(&it.text) || other.has(&it.text))
                && !other.pieces().iter().any(|own| own.place == it.place)
        })
    }

    /// By its rows, which may have only ids for names.
    fn has_other_page_size(&self, after: Both<&Scene>) -> bool {
        self.made.turns_page
            && after.head.has_pager()
            && !openings(after.head).is_empty()
            && self.before.is_some_and(|it| !it.each(|scene| openings(scene).len()).agree())
    }

    /// A page that other walks have filled loses its last records sooner than a fresh one would.
    fn may_be_crowded_out(&self, after: Both<&Scene>) -> bool {
        self.rivals.have_written_here
            && self.made.way == Way::Visit
            && after.each(|scene| openings(scene).len() + scene.foreign.len()).agree()
            && lost_tail(after).is_some_and(|lost| (1..after.base.records().len()).contains(&lost))
    }

    /// A new price may take a record into a range or up a list, where it pushes the last one to the next page.
    fn may_be_of_new_figures(&self, after: Both<&Scene>, now: &Both<BTreeSet<&str>>) -> bool {
        let mut unlike = now.base.symmetric_difference(&now.head);
        let has_lost_only_last = !self.made.turns_page
            // What has come in was not seen on both, so its figures are not known.
            && now.head.is_subset(&now.base)
            && after.each(|scene| scene.records().len()).agree()
            && lost_tail(after).is_some_and(|lost| lost <= 1);
        self.outcomes.base.writes().is_empty()
            && (unlike.any(|record| self.atlas.is_revised(record))
                || has_lost_only_last && now.base.len() > 2 && !self.have_both_written)
    }

    /// The base changes one record, and the head another.
    pub(super) fn other_record(&self, after: Both<&Scene>) -> Option<Symptom> {
        let before = self
            .before
            .filter(|it| it.base.page() == after.base.page() && !self.made.navigates())?;
        let changed = Both {
            base: changed_entries(&before.base, after.base),
            head: changed_entries(&before.head, after.head),
        };
        let ([(record, news)], [(other, _)]) = (&changed.base[..], &changed.head[..]) else {
            return None;
        };
        let is_meant = self.made.record.as_ref().is_some_and(|it| *it == record.text)
            || self.made.names(&record.text);
        let news = news.iter().find(|it| !shapes::has_stamp(&it.text))?;
        (is_meant && record.text != other.text && self.atlas.is_record(&other.text)).then(|| {
            Symptom {
                title: format!(
                    "{} changes \"{}\", and not \"{}\"",
                    self.made.name, other.text, record.text
                ),
                expectations: after
                    .base
                    .entry_holds(record, &record.text, &news.text)
                    .into_iter()
                    .collect(),
                causes: vec![self.made.family.clone()],
                ..Symptom::default()
            }
        })
    }

    /// A list that was as long on both has grown by more on the base.
    pub(super) fn shorter(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let first = self
            .atlas
            .page(&base.address)
            .filter(|_| !self.is_clean && base.foreign.len() == head.foreign.len())?;
        let (then, now) = (first.record_count, after.each(|scene| scene.records().len()));
        if !then.agree()
            || now.base <= then.base
            || now.head >= now.base
            || self.is_cut_otherwise(after)
        {
            return None;
        }
        let is_news = |it: &&Piece| {
            !head.has(&it.text)
                // An id that is made up for a new entry is on no fresh build.
                && !base.beside(it).iter().any(|it| base.is_own(it))
                && (self.atlas.is_record(&it.text) || shapes::numbers(&it.text).is_empty())
                && !first.is_random(it)
                && !first.pieces.base.iter().any(|(_, text)| *text == it.text)
        };
        let piece =
            base.records().into_iter().rfind(is_news).filter(|it| !is_placeholder(&it.text))?;
        Some(Symptom {
            title: format!(
                "{}, \"{}\" is missing",
                self.subject(),
                shapes::first_words(&piece.text, 40)
            ),
            expectations: vec![base.sight.expectation_of(piece, &head.sight)?],
            causes: vec![format!("{} is missing on {}", piece.text, base.page())],
            ..Symptom::default()
        })
    }

    pub(super) fn in_order<'s>(&self, scene: &'s Scene) -> Vec<&'s str> {
        let mut seen = BTreeSet::new();
        // The one card that a search leaves has no sibling to show that it is an entry.
        let is_linked = |it: &Piece| {
            let mut around = scene.view().lineage(it.holder);
            !scene.is_in_frame(it.holder)
                && around.any(|outer| scene.view().node(outer).address.is_some())
        };
        let content = scene
            .pieces()
            .iter()
            .filter(|it| scene.is_content(it) || is_linked(it))
            .map(|it| it.text.as_str());
        content.filter(|text| self.atlas.is_record(text) && seen.insert(*text)).collect()
    }

    fn is_cut_otherwise(&self, scenes: Both<&Scene>) -> bool {
        self.atlas.page(scenes.base.page()).is_some_and(|page| page.is_cut_otherwise(scenes))
    }

    fn listed_at_first<'p>(&self, page: &'p Page) -> Both<BTreeSet<&'p str>> {
        page.pieces.each(|all| {
            let texts = all.iter().map(|(_, text)| text.as_str());
            texts.filter(|it| self.atlas.is_record(it)).collect()
        })
    }

    pub(super) fn listed<'s>(&self, scene: &'s Scene) -> BTreeSet<&'s str> {
        self.in_order(scene).into_iter().collect()
    }
}

/// What the walk has typed, where a list shows it.
fn own_entry(scene: &Scene) -> Option<&Piece> {
    scene.pieces().iter().find(|it| scene.is_own(it) && scene.entry_of(it.holder).is_some())
}

/// How many records a paged list has lost from its end, if it has lost no others.
fn lost_tail(Both { base, head }: Both<&Scene>) -> Option<usize> {
    let tail: Vec<_> = base.records().into_iter().skip_while(|it| head.has(&it.text)).collect();
    (head.has_pager() && tail.iter().all(|it| !head.has(&it.text))).then_some(tail.len())
}

/// Each record whose entry says something new, with what that is.
fn changed_entries<'a>(before: &Scene, after: &'a Scene) -> Vec<(&'a Piece, Vec<&'a Piece>)> {
    let earlier = before.records();
    let changed = |record: &'a Piece| {
        let old = before.beside(earlier.iter().find(|it| it.text == record.text)?);
        let mut news = after.beside(record);
        news.retain(|it| !shapes::has_stamp(&it.text) && old.iter().all(|old| old.text != it.text));
        (!news.is_empty()).then_some((record, news))
    };
    after.records().into_iter().filter_map(changed).collect()
}
