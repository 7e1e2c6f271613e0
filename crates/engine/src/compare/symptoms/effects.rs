//! Moves that no longer do what they did.

use std::collections::HashSet;

use proofrun_drivers::Request;
use proofrun_spec::step::{Expectation, PagePart};
use url::Url;

use super::super::destroying::is_destructive;
use super::super::frontier::Tier;
use super::super::moves::{Occasion, Way};
use super::super::scene::{Scene, page_of};
use super::super::twin::Both;
use super::content::is_placeholder;
use super::entries::is_message;
use super::{Symptom, Trial};
use crate::sight::{Piece, shapes};
use crate::view::Purpose;

/// Whether a person would see that something has happened. A clock that has ticked does not count.
pub(in super::super) fn has_changed(before: &Scene, after: &Scene) -> bool {
    before.page() != after.page() || shows_a_change(before, after)
}

fn shows_a_change(before: &Scene, after: &Scene) -> bool {
    let texts = |scene: &Scene| -> Vec<String> {
        let gist =
            |it: &Piece| if shapes::has_stamp(&it.text) { String::new() } else { it.text.clone() };
        // What a dropdown shows is the move itself, and no effect of it.
        scene
            .pieces()
            .iter()
            .filter(|it| scene.view().node(it.holder).entry.is_none())
            .map(gist)
            .collect()
    };
    texts(before) != texts(after) || states(before) != states(after)
}

fn states(scene: &Scene) -> Vec<[bool; 3]> {
    let own =
        scene.view().all().filter(|&it| !scene.is_foreign(it)).map(|it| scene.view().node(it));
    let controls = own.filter(|node| node.control);
    controls.map(|node| [node.selected, node.disabled, node.behind_modal]).collect()
}

/// Such as "Monday to Friday," of opening hours. One word alone may stand anywhere.
fn words_before_stamp(piece: &Piece) -> Option<Piece> {
    let words = piece.text.split(' ').take_while(|it| !it.contains(char::is_numeric));
    let words: Vec<&str> = words.collect();
    (words.len() > 1).then(|| Piece { text: words.join(" "), ..piece.clone() })
}

fn url_is(path: &str) -> Expectation {
    Expectation::Page {
        part: PagePart::Url,
        negated: false,
        whole: false,
        text: path.trim_start_matches('.').to_owned(),
    }
}

fn is_sent((request, url): &(&Request, Url), negated: bool) -> Expectation {
    let (method, path) = (Some(request.method.to_string()), url.path().to_owned());
    Expectation::Request { negated, method, path }
}

impl Trial<'_> {
    /// The base does something, and the head nothing at all.
    pub(super) fn dead(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let before = self.before.filter(|_| self.made.way != Way::Visit)?;
        // A link to the page that it is on changes only what varies by itself.
        let is_plain = [&before.base, base].iter().all(|it| !it.address.contains('?'));
        if self.is_clean && is_plain && base.page() == before.base.page() {
            return None;
        }
        // An empty form may be refused in silence. A button that adds fields was never sending it.
        if self.made.way == Way::SubmitEmpty && !base.has_more_fields_than(&before.base) {
            return None;
        }
        // A tab takes the old panel away whether or not it has a new one.
        let is_only_loss =
            self.made.is_tab && head.sight.pieces_beyond(&before.head.sight).is_empty();
        if self.outcomes.head.has_gone_elsewhere()
            || self.has_acted(&before.head, head) && !is_only_loss
        {
            return None;
        }
        let is_lasting = |it: &&Piece| self.is_lasting(base, it);
        if !has_changed(&before.base, base) && self.outcomes.base.downloads.is_empty() {
            return None;
        }
        let (mut gained, stamped): (Vec<&Piece>, Vec<_>) =
            base.sight.pieces_beyond(&before.base.sight).into_iter().partition(is_lasting);
        // A head that has told its server has done something. Another visitor may have got its message.
        if !self.outcomes.head.writes().is_empty() {
            gained.retain(|it| base.entry_of(it.holder).is_some() || !is_message(&it.text));
        }
        if self.is_in_new_order_already(before, after)
            || self.has_lost_preview(&before.base, after, &gained)
            || gained.iter().any(|it| self.may_be_at_end(it, before))
        {
            return None;
        }
        gained.sort_by_key(|it| {
            (
                !base.is_own(it),
                !shapes::numbers(&it.text).is_empty(),
                !self.atlas.is_record(&it.text),
                !base.is_content(it),
            )
        });
        let lost = before.base.sight.pieces_beyond(&base.sight).into_iter();
        let lost = lost.filter(|it| self.is_lasting(&before.base, it));
        let lost = lost.filter_map(|it| head.pieces().iter().find(|own| own.text == it.text));
        // Neighbours that should all change one place, such as the tabs of a filter, fail together.
        let changed = lost.clone().chain(gained.iter().copied()).next();
        // So do the fields of a form.
        let is_of_fields = matches!(self.made.way, Way::Set | Way::Submit)
            && self.outcomes.base.writes().is_empty()
            && !self.made.browses;
        let doer = if is_of_fields { base.page_shape() } else { self.made.family.clone() };
        let causes = changed
            .map(|it| format!("{doer} changes {}", it.place))
            .into_iter()
            .chain(self.made.part.as_ref().map(|part| format!("dead {part}")))
            .collect();
        let mut expectations: Vec<Expectation> =
            self.outcomes.base.downloads.iter().cloned().map(Expectation::DownloadNamed).collect();
        if base.page() != before.base.page()
            && head.page() == before.head.page()
            && !base.page_shape().contains('*')
            && !head.address.contains(base.page().trim_start_matches('.'))
        {
            expectations.push(url_is(base.page()));
        }
        let (steady, counted): (Vec<&Piece>, _) = gained
            .into_iter()
            .partition(|it| base.is_own(it) || shapes::numbers(&it.text).is_empty());
        // What held before the move tells the builds apart for some other reason.
        let is_effect = |expectation: &Expectation| match expectation {
            Expectation::Present(it) => before.base.sight.count(it, Purpose::PresentText) == 0,
            Expectation::Absent(it) => before.base.sight.count(it, Purpose::AbsentText) > 0,
            _ => true,
        };
        let of = |pieces: Vec<&Piece>| {
            let lasting = pieces.iter().map(|it| base.lasting_part(it));
            let mut pieces = lasting.chain(pieces.iter().map(|&it| it.clone()));
            pieces.find_map(|it| base.sight.expectation_of(&it, &head.sight).filter(is_effect))
        };
        expectations.extend(of(steady));
        expectations.extend(
            lost.filter(|it| shapes::numbers(&it.text).is_empty())
                .find_map(|it| base.sight.expectation_against(it, &head.sight).filter(is_effect)),
        );
        expectations.extend(self.first_out_of_order(after));
        let watched = counted
            .iter()
            .find_map(|it| self.standstill(it, after))
            .filter(|_| expectations.is_empty());
        expectations.extend(of(counted).filter(|_| self.starts_as_new(&before.base)));
        if expectations.is_empty() && watched.is_none() && self.outcomes.head.requests.is_empty() {
            let steady = stamped.into_iter().filter(|it| !self.atlas.is_noise(base, it));
            let openings: Vec<Piece> = steady.filter_map(words_before_stamp).collect();
            expectations.extend(of(openings.iter().collect()));
        }
        let title = format!("{} on {} no longer does anything", self.made.name, before.base.page());
        (!expectations.is_empty() || watched.is_some()).then(|| Symptom {
            title,
            expectations,
            watched,
            causes,
            ..Symptom::default()
        })
    }

    /// A form's fields still do their job where what they showed on the side, such as a price, has been taken out with its place.
    fn has_lost_preview(
        &self,
        before: &Scene,
        Both { base, head }: Both<&Scene>,
        gained: &[&Piece],
    ) -> bool {
        let is_taken_out = |it: &&Piece| {
            !self.outcomes.head.written.contains(&it.text)
                && head.elements_at(&it.place) < before.elements_at(&it.place)
        };
        let mut shown =
            gained.iter().filter(|it| base.view().node(it.holder).entry.is_none()).peekable();
        let is_of_form = self.made.way == Way::Submit
            || self.made.way == Way::Set && self.made.tier == Tier::Spare;
        is_of_form
            && self.outcomes.each(|it| it.writes().is_empty()).agree()
            && before.page() == base.page()
            && !base.has_more_fields_than(before)
            && shown.peek().is_some()
            && shown.all(is_taken_out)
    }

    /// Whether more has changed than what does so by itself.
    fn has_acted(&self, before: &Scene, after: &Scene) -> bool {
        let news = after.sight.pieces_beyond(&before.sight);
        let is_only_noise = news.iter().any(|it| !shapes::has_stamp(&it.text))
            && !news.iter().any(|it| self.is_lasting(after, it))
            && after.pieces().len() == before.pieces().len()
            && after.page() == before.page()
            && states(before) == states(after);
        !is_only_noise && shows_a_change(before, after)
    }

    fn is_lasting(&self, scene: &Scene, piece: &Piece) -> bool {
        scene.is_own(piece) || !shapes::has_stamp(&piece.text) && !self.atlas.is_noise(scene, piece)
    }

    /// The base asks or tells something in a browser dialog, and the head does nothing.
    pub(super) fn unasked_question(&self) -> Option<Symptom> {
        let (text, head) = (self.outcomes.base.dialog.clone()?, &self.outcomes.head);
        let (before, after) = (&self.before?.head, head.scene.as_ref()?);
        let is_idle = !head.has_gone_elsewhere()
            && head.writes().is_empty()
            && before.page() == after.page()
            && !self.has_acted(before, after);
        (is_idle && self.made.is_like).then(|| Symptom {
            title: format!("{} no longer does anything", self.made.name),
            expectations: vec![Expectation::Dialog { whole: true, text }],
            causes: vec![self.made.class.clone()],
            ..Symptom::default()
        })
    }

    /// A link that leads to what is another page on the base, though its own is still linked to or known.
    pub(super) fn misled(&self, Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let led = self.made.addresses.each(|it| it.as_deref().map(page_of));
        let is_known = |page: &str| self.atlas.page(page).is_some_and(|it| it.is_shared);
        let is_sibling = base.page_shape().contains('*') && base.page_shape() == head.page_shape();
        let heading = |scene: &Scene| {
            let view = scene.view();
            view.all()
                .find(|&it| {
                    view.node(it).role == proofrun_drivers::Role::Heading && !scene.is_in_frame(it)
                })
                .map(|it| view.text(it).to_owned())
        };
        let (wanted, shown) = (heading(base)?, heading(head)?);
        let is_same_anyway = self.atlas.page(head.page()).is_some_and(|page| {
            page.pieces.base.iter().any(|(place, text)| *text == wanted && place.starts_with('h'))
        }) && !is_sibling;
        let is_other_page = !is_same_anyway
            && !led.agree()
            && base.page() != head.page()
            && (is_known(head.page()) || is_sibling);
        let is_other_record = self.atlas.is_record(&wanted) && self.atlas.is_record(&shown);
        // No fresh build has an id that only the base has made up.
        let is_made_up = |word: &str| {
            shapes::has_stamp(word)
                && self.before.is_none_or(|it| !it.head.view().text(0).contains(word))
        };
        // A page that has been merged into another brings its heading along.
        if self.made.way != Way::Link
            || !self.is_clean
            || self.made.new_name.is_some()
            || !(is_other_page || is_other_record)
            || wanted.split(' ').any(is_made_up)
            || head.view().all().any(|it| {
                head.view().node(it).role == proofrun_drivers::Role::Heading
                    && head.view().text(it) == wanted
            })
        {
            return None;
        }
        let piece =
            base.pieces().iter().find(|it| it.text == wanted && !base.is_in_frame(it.holder))?;
        Some(Symptom {
            title: format!("{} leads to \"{shown}\", and not to \"{wanted}\"", self.made.name),
            expectations: base.sight.expectation_of(piece, &head.sight).into_iter().collect(),
            causes: vec![self.made.family.clone()],
            ..Symptom::default()
        })
    }

    /// A record's own page is gone on the base, and on the head is as it was. Its list may show neither.
    pub(super) fn undeleted(&self, Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let address = self.made.addresses.base.as_ref().filter(|_| self.made.way == Way::Visit)?;
        let is_own_doing = self.have_both_written && !self.has_removed_part;
        let first = self.atlas.page(address).filter(|_| is_own_doing)?;
        let wording = |text: &str| shapes::without_numbers(text);
        let known: HashSet<_> = first.pieces.head.iter().map(|(_, text)| wording(text)).collect();
        let mut own = head.pieces().iter().filter(|it| !head.is_in_frame(it.holder));
        let heading = own.clone().find(|it| head.is_in_heading(it))?;
        let is_gone = !base.view().text(0).contains(&heading.text)
            && first.pieces.base.iter().any(|(_, text)| *text == heading.text)
            && (base.page() != head.page()
                || self
                    .outcomes
                    .base
                    .requests
                    .iter()
                    .any(|it| matches!(it.status, Some(404 | 410)))
                || base.pieces().iter().any(|it| is_placeholder(&it.text)));
        let is_as_it_was = head.address == *address
            && head.page_shape().contains('*')
            && own.clone().any(|it| is_destructive(&it.text))
            && own.all(|it| {
                known.contains(&wording(&it.text))
                    || first.is_random(it)
                    || shapes::has_stamp(&it.text)
                    // Exploring may have added entries to it.
                    || head.entry_of(it.holder).is_some()
                    || self.atlas.is_said_by_both(&it.text)
            });
        let name = shapes::first_words(&heading.text, 40);
        (is_gone && is_as_it_was).then(|| Symptom {
            title: format!("On {address}, \"{name}\" is still there once it has been deleted"),
            expectations: base
                .sight
                .expectation_against(heading, &head.sight)
                .into_iter()
                .collect(),
            is_of_data: true,
            was_original: first.was_untouched,
            ..Symptom::default()
        })
    }

    /// The base tells its server, and the head tells nobody.
    pub(super) fn unsent(&self) -> Option<Symptom> {
        let (writes, head) = (self.outcomes.base.writes(), &self.outcomes.head);
        let is_silent =
            shapes::calls(&head.requests, &head.app).is_empty() && !head.has_gone_elsewhere();
        // The head may have opened a question of its own first.
        let asks = self.before.zip(head.scene.as_ref()).is_some_and(|(before, after)| {
            let count = |scene: &Scene| {
                scene
                    .view()
                    .snapshot
                    .nodes
                    .iter()
                    .filter(|it| it.control && !it.behind_modal)
                    .count()
            };
            count(after) != count(&before.head) && !after.shows_own_word()
        });
        let write = writes.first().filter(|(_, url)| {
            is_silent
                // The first request would meet the expectation. What has not been kept shows on the next visit.
                && self.made.occasion != Some(Occasion::SecondTime)
                && !asks
                && matches!(self.made.way, Way::Submit | Way::Press | Way::Set)
                // The id that was made up for the walk's own record is on no fresh build.
                && !(shapes::has_stamp(url.path()) && self.before.is_some_and(|it| it.base.shows_own_word()))
        })?;
        Some(Symptom {
            title: format!("{} no longer sends anything to the server", self.made.name),
            expectations: vec![is_sent(write, false)],
            causes: vec![self.made.class.clone()],
            ..Symptom::default()
        })
    }

    /// "Cancel" only puts something away on the base, and has the head make a change.
    pub(super) fn overdone(&self) -> Option<Symptom> {
        let (base, writes) = (&self.outcomes.base, self.outcomes.head.writes());
        let write = writes.first().filter(|_| {
            self.made.declines
                // A banner's "Not now" may be remembered.
                && (self.is_destroying || self.made.part.as_deref() == Some("Cancel"))
                && self.made.new_name.is_none()
                && base.writes().is_empty()
                && self.before.is_some_and(|it| !it.base.shows_own_word())
        })?;
        Some(Symptom {
            title: format!("{} sends a change to the server", self.made.name),
            expectations: vec![is_sent(write, true)],
            causes: vec![format!("{} does not decline", self.made.name)],
            ..Symptom::default()
        })
    }

    /// The base refuses a form with nothing in it, and the head takes it.
    pub(super) fn unchecked(&self, Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let before = self.before.filter(|_| self.made.way == Way::SubmitEmpty)?;
        let entries = |scene: &Scene| {
            scene
                .view()
                .all()
                .filter(|&it| scene.entry_of(it) == Some(it) && !scene.is_foreign(it))
                .count()
        };
        let has_taken = |before: &Scene, after: &Scene| {
            after.field_count() < before.field_count()
                || entries(after) > entries(before)
                    && after.records().len() <= before.records().len()
        };
        if has_taken(&before.base, base) || !has_taken(&before.head, head) {
            return None;
        }
        let refusal = base
            .sight
            .pieces_beyond(&before.base.sight)
            .into_iter()
            .filter(|it| !shapes::has_stamp(&it.text));
        let mut expectations: Vec<_> =
            refusal.filter_map(|it| base.sight.expectation_of(it, &head.sight)).take(1).collect();
        let writes = self.outcomes.head.writes();
        let sent = writes.first().filter(|_| self.outcomes.base.requests.is_empty());
        expectations.extend(sent.map(|it| is_sent(it, true)));
        let title =
            format!("{} on {} takes a form with nothing in it", self.made.name, before.base.page());
        Some(Symptom {
            title,
            expectations,
            causes: vec![self.made.class.clone()],
            ..Symptom::default()
        })
    }
}
