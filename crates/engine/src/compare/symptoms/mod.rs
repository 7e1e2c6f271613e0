//! Which differences between the builds a user would call broken.
//!
//! New words, a new look and a feature that is gone are differences too, so no rule here asks for
//! the same text. Each asks for a sign that nobody means to leave.

mod charges;
mod content;
mod effects;
mod entries;
mod faults;
mod fields;
mod lists;
mod looks;
mod numbers;
mod order;
mod readings;
mod rows;
mod stale;
mod tallies;

use std::collections::HashSet;

pub(super) use charges::has_new_charge;
pub(super) use effects::has_changed;
pub(super) use entries::{is_complaint, is_conflict};
pub(super) use faults::{faults_of, has_crashed};
pub(super) use numbers::{context, is_money, is_price_rule, is_worked_out};
use proofrun_drivers::Role;
use proofrun_spec::step::{Expectation, Locator};
pub(super) use readings::Reading;

use super::atlas::Atlas;
use super::forms::Entered;
use super::moves::{Move, Way};
use super::scene::Scene;
use super::twin::{Both, Outcome};
use crate::sight::{Piece, shapes};

/// What lies over one page is mostly of the layout, and lies over the others too.
const COVERED: &str = "covered";

#[derive(Clone, Debug, Default)]
pub(super) struct Symptom {
    pub title: String,
    /// Each would hold on the base and not on the head. The best comes first.
    pub expectations: Vec<Expectation>,
    /// The move changes its text on the base alone, which can be told whatever the text was before.
    pub watched: Option<Locator>,
    pub reading: Option<Reading>,
    /// A symptom that shares one with another has the same cause.
    pub causes: Vec<String>,
    /// Causes that would explain it, though it says nothing of them.
    pub follows_from: Vec<String>,
    /// Waiting would not end it, and chance does not bring it.
    pub is_certain: bool,
    /// The rest of the page may well work.
    pub is_local: bool,
    /// Other stored data would look just the same.
    pub is_of_data: bool,
    /// Its case sets the very value that it expects, whatever was stored before.
    pub is_of_entry: bool,
    /// It may follow from what other walks have stored, so one run does not confirm it.
    pub may_be_of_rivals: bool,
    /// What it is about was as in a fresh app, so no other walk has had a part in it.
    pub was_original: bool,
    /// It expects a record by its name, in which a number is no amount.
    pub is_of_record: bool,
    /// The move has only brought it to light, and its case ends before that.
    pub is_of_earlier_page: bool,
    /// An address that shows it, for where the link that has led there is picked at random.
    pub address: Option<String>,
    /// The move itself fails on the head: at which of its steps, and why.
    pub obstacle: Option<(usize, String)>,
}

/// One move, with all that it is judged by.
pub(super) struct Trial<'a> {
    pub made: &'a Move,
    pub before: Option<&'a Both<Scene>>,
    pub outcomes: &'a Both<Outcome>,
    pub atlas: &'a Atlas,
    /// The walk has only followed links.
    pub is_clean: bool,
    /// So it had before this move.
    pub was_clean: bool,
    /// The walk has asked both builds for the same changes, and for at least one.
    pub have_both_written: bool,
    /// It has pressed a control that destroys.
    pub is_destroying: bool,
    /// That was only for an entry on a record's page.
    pub has_removed_part: bool,
    /// No walk has asked for any.
    pub is_untouched: bool,
    /// The class of the move that has changed what shows now.
    pub cause: Option<&'a str>,
    /// In the last form that the walk has sent.
    pub entered: &'a Entered,
    pub rivals: Rivals,
}

/// What other walks have done.
#[derive(Clone, Copy)]
pub(super) struct Rivals {
    /// To the part of the app that shows now.
    pub have_written_here: bool,
    pub have_written_to_page: bool,
    /// One has changed the builds' data in different ways.
    pub have_parted: bool,
}

impl Trial<'_> {
    /// What lies behind the others comes first, and then they are left out.
    pub(super) fn symptoms(&self) -> Vec<Symptom> {
        if self.outcomes.base.obstacle.is_some() {
            return Vec::new();
        }
        let (local, deep): (Vec<_>, Vec<_>) = self.faults().into_iter().partition(|it| it.is_local);
        let mut main = deep.into_iter().reduce(|mut first, other| {
            first.causes.extend(other.causes);
            first
        });
        if let (None, Both { base: Some(base), head: Some(head) }) =
            (&main, self.outcomes.each(|it| it.scene.as_ref().filter(|_| it.obstacle.is_none())))
        {
            main = self.of_pages(Both { base, head });
        }
        let mut main = main
            .or_else(|| self.unasked_question())
            .filter(|it| !it.expectations.is_empty() || it.watched.is_some());
        if let Some(main) = &mut main {
            main.causes.extend(self.cause.map(str::to_owned));
            if let Some([hiding, effect]) =
                self.page_that_hides(main).map(|it| looks::hiding_on(&it))
            {
                main.causes.push(effect);
                main.follows_from.push(hiding);
            }
            // An app mostly pages all its lists with one function.
            main.causes.extend(self.made.turns_page.then(|| "paging".to_owned()));
            let writes = self.outcomes.base.writes();
            let sent = writes
                .first()
                .filter(|_| !self.made.navigates())
                .map(|(_, url)| shapes::path_shape(url.path()));
            // Several controls may ask for one kind of change, and lose the same by it.
            let loss = main.title.rsplit('"').next().filter(|_| main.is_of_record);
            let both = sent.as_ref().zip(loss).map(|(path, loss)| format!("after {path},{loss}"));
            main.causes.extend(both);
            main.causes.extend(sent.map(|path| sending(&self.made.name, &path)));
            main.causes.extend(self.query_asked().map(|query| format!("the answer to {query}")));
            let page = self.before.map(|it| it.base.page_shape()).unwrap_or_default();
            let reason = if main.obstacle.is_some() {
                COVERED.to_owned()
            } else {
                format!("no script on {page}")
            };
            main.follows_from.push(reason);
            main.causes.extend((self.made.way == Way::Set).then(|| self.made.family.clone()));
            if self.made.way == Way::Link {
                let has_query = !self.made.family.ends_with('?');
                main.causes
                    .push(if has_query { &self.made.family } else { &self.made.class }.clone());
            }
        }
        // A file that fails to load explains how the page looks.
        let drawing = (main.is_none() && local.is_empty()).then(|| self.drawing());
        let mut all: Vec<_> = main.into_iter().chain(local).chain(drawing.flatten()).collect();
        all.iter_mut().for_each(|it| it.causes.push(it.title.clone()));
        all
    }

    /// A filter may ask the same both as it is chosen and by its button.
    fn query_asked(&self) -> Option<String> {
        let Outcome { requests, app, .. } = &self.outcomes.base;
        let (_, url) = shapes::calls(requests, app).pop().filter(|_| !self.made.navigates())?;
        let is_filter = self.made.browses || !self.made.entered.edited.is_empty();
        let query = url.query().filter(|_| is_filter && self.outcomes.base.writes().is_empty())?;
        Some(format!("{}?{query}", url.path()))
    }

    fn of_pages(&self, after: Both<&Scene>) -> Option<Symptom> {
        let is_same_page = after.each(|scene| scene.page_shape()).agree();
        let of_same_page = || {
            let content = || self.emptied(after).or_else(|| self.holes(after));
            let effects = || {
                self.typed(after)
                    .or_else(|| self.unrevised(after))
                    .or_else(|| self.duplicated(after))
                    .or_else(|| self.altered(after))
                    .or_else(|| self.lost_value(after))
                    .or_else(|| self.other_end(after))
                    .or_else(|| self.unfilled(after))
                    .or_else(|| self.unkept(after))
                    .or_else(|| self.other_record(after))
                    .or_else(|| self.other_line(after))
                    .or_else(|| self.misfiled(after))
                    .or_else(|| self.skipped(after))
                    .or_else(|| self.cut_short(after))
                    .or_else(|| self.records(after))
                    .or_else(|| self.shorter(after))
                    .or_else(|| self.order(after))
                    .or_else(|| self.stale(after))
                    .or_else(|| self.strayed(after))
                    .or_else(|| self.numbers(after))
                    .or_else(|| self.joined(after))
                    .or_else(|| self.miscounted(after))
                    .or_else(|| self.collapsed(after))
            };
            content().or_else(effects).map(|it| Symptom { is_of_data: true, ..it })
        };
        if self.shows_other_part(after) {
            return self.garbage(after);
        } else if self.is_idle(after.base) {
            return self.garbage(after).or_else(|| self.unset(after));
        }
        let is_judged =
            self.made.is_like || self.made.way == Way::Link && self.made.addresses.agree();
        self.garbage(after).or_else(|| {
            let of_like = || {
                self.complaint(after)
                    .or_else(|| self.undone(after))
                    .or_else(|| self.dead(after))
                    .or_else(|| self.unset(after))
                    .or_else(|| self.misled(after))
                    .or_else(|| self.unsent())
                    .or_else(|| self.overdone())
                    .or_else(|| self.unchecked(after))
                    .or_else(|| self.undeleted(after))
            };
            is_judged
                .then(of_like)?
                .or_else(|| (is_same_page || self.is_clean).then(of_same_page)?)
        })
    }

    /// What the base does not do at once, the head is free to.
    fn is_idle(&self, after: &Scene) -> bool {
        matches!(self.made.way, Way::Set | Way::Press)
            && self.outcomes.base.writes().is_empty()
            && self.outcomes.base.downloads.is_empty()
            && self.before.is_some_and(|it| !has_changed(&it.base, after))
    }

    /// A page may open on another of its tabs, and then what shows is not comparable.
    fn shows_other_part(&self, after: Both<&Scene>) -> bool {
        let hides = |scene: &Scene, other: &Scene| {
            let lacking = scene.sight.pieces_beyond(&other.sight);
            lacking.iter().any(|it| {
                scene.is_content(it)
                    && it.text.contains(char::is_alphabetic)
                    && other.hides(&it.text)
            })
        };
        let is_swapped = || hides(after.base, after.head) && hides(after.head, after.base);
        // After a press, another tab is the fault itself.
        let was_so = self.before.is_some_and(|it| has_other_tab(it.each(|scene| scene)));
        let may_reload = self.made.navigates() || !self.outcomes.base.writes().is_empty();
        has_other_tab(after) && (may_reload || was_so) || self.made.navigates() && is_swapped()
    }

    /// What the head says in words that the base does not use here. A new rule comes with such.
    fn new_wordings<'s>(
        &self,
        Both { base, head }: Both<&'s Scene>,
    ) -> impl Iterator<Item = &'s Piece> {
        let known: HashSet<_> =
            base.pieces().iter().map(|it| shapes::without_numbers(&it.text)).collect();
        head.pieces().iter().filter(move |it| {
            let is_passing = shapes::has_stamp(&it.text) || self.atlas.is_noise(head, it);
            let is_known = known.contains(&shapes::without_numbers(&it.text));
            !(is_passing || is_known || head.is_own(it) || head.is_in_frame(it.holder))
        })
    }

    /// As the start of a title.
    fn subject(&self) -> String {
        let page = self.outcomes.base.scene.as_ref().map_or("the page", |scene| scene.page());
        match self.made.way {
            Way::Visit | Way::Link => format!("On {page}"),
            Way::SubmitEmpty => format!("After {} with nothing filled in", self.made.name),
            _ => format!("After {}", self.made.name),
        }
    }
}

/// The cause of all that goes wrong with one control's request.
pub(super) fn sending(control: &str, path: &str) -> String {
    format!("{control} sends to {}", shapes::path_shape(path))
}

fn has_other_tab(scenes: Both<&Scene>) -> bool {
    let chosen = scenes.each(|scene| {
        let tabs = scene.view().all().filter(|&it| scene.view().node(it).role == Role::Tab);
        tabs.map(|it| (scene.view().text(it), scene.view().node(it).selected)).collect::<Vec<_>>()
    });
    let is_passed_over = |own: &[(&str, bool)], other: &[(&str, bool)]| {
        own.iter().any(|&(name, is_chosen)| is_chosen && other.contains(&(name, false)))
    };
    let has_choice = chosen.each(|tabs| tabs.iter().any(|it| it.1));
    has_choice.base && has_choice.head && is_passed_over(&chosen.base, &chosen.head)
}

/// One fault shows in the same place of every page of a kind.
fn place_key(scene: &Scene, piece: &Piece) -> String {
    let place = piece.place.split('<').take(4).collect::<Vec<_>>().join("<");
    let page = if scene.is_in_frame(piece.holder) { String::new() } else { scene.page_shape() };
    let folder = page
        .trim_end_matches('/')
        .rsplit_once('/')
        .map(|(folder, _)| folder)
        .filter(|it| it.len() > 1);
    format!("{} {place}", folder.map_or(page.clone(), |folder| format!("{folder}/*")))
}
