//! `Select`, on native dropdowns and on those that a page draws itself.

use std::collections::HashSet;
use std::time::Duration;

use proofrun_drivers::{Details, Entry, Handle, Role, SelectOption};
use proofrun_spec::evidence::Part;
use proofrun_spec::list;
use proofrun_spec::step::{Gesture, Locator};
use tokio::time::Instant;

use super::pointing::capitalized;
use super::readback::Subject;
use super::{Player, Stop, Tries};
use crate::view::{Edges, Fit, LetterCase, Purpose, View, Wanted, quote};

/// How long an open list may lack the option before its search box is tried.
const SEARCH_AFTER: Duration = Duration::from_millis(700);

impl Player {
    pub(super) async fn select(&mut self, option: &str, locator: &Locator) -> Result<(), Stop> {
        let (view, dropdown) = self.choose_element(locator, Purpose::Choose).await?;
        let node = view.node(dropdown);
        let details = self.session.inspect(node.handle).await?;
        if node.entry == Some(Entry::Choice) {
            self.select_native(option, locator, &view, dropdown, &details.options).await?;
        } else if !details.options.is_empty() {
            // The browser's own suggestions under a field do no more than fill it.
            let index = pick_native(option, &details.options, &view.describe(dropdown))?;
            self.fill_field(locator, &view, dropdown, &details.options[index].value).await?;
        } else {
            let is_open = node.role == Role::Listbox
                || details.attributes.get("aria-expanded").is_some_and(|state| state == "true");
            self.select_drawn(option, &view, dropdown, is_open).await?;
        }
        Ok(())
    }

    async fn select_native(
        &mut self,
        option: &str,
        locator: &Locator,
        view: &View,
        dropdown: usize,
        options: &[SelectOption],
    ) -> Result<(), Stop> {
        self.reach(view, dropdown, Gesture::Click).await?;
        let name = view.describe(dropdown);
        let index = pick_native(option, options, &name)?;
        let session = self.session.clone();
        self.send(session.choose_option(view.node(dropdown).handle, index, &options[index].label))
            .await?;

        let label = &options[index].label;
        let is_kept = |now: &Details| {
            let mut alike = now.options.iter().filter(|other| other.label == *label).peekable();
            // A page may answer by moving the option to another list.
            if alike.peek().is_none() || alike.any(|other| other.selected) {
                return Ok(());
            }
            Err(format!(
                "{} did not keep {}: it shows {}.",
                capitalized(&name),
                quote(label),
                quote(now.value.as_deref().unwrap_or_default())
            ))
        };
        self.confirm_choice(
            Subject { locator, purpose: Purpose::Choose, view, element: dropdown },
            is_kept,
        )
        .await
    }

    async fn select_drawn(
        &mut self,
        option: &str,
        view: &View,
        dropdown: usize,
        is_open: bool,
    ) -> Result<(), Stop> {
        let node = view.node(dropdown);
        let name = view.describe(dropdown);
        let mut list = DrawnList {
            rivals: Vec::new(),
            dropdown: node.handle,
            name,
            before: HashSet::new(),
            opened: Instant::now(),
            has_searched: false,
            browsing: Browsing::default(),
        };
        if !is_open {
            list.before = view.snapshot.nodes.iter().map(|node| node.handle).collect();
            self.point_at(view, dropdown, Gesture::Click).await?;
            list.opened = Instant::now();
        }

        let mut tries = Tries::new(self);
        let label = loop {
            let outcome = self.click_option(option, &mut list).await;
            if let Some(label) = tries.judge(outcome).await? {
                break label;
            }
        };
        loop {
            let outcome = self.check_choice(option, &label, &list).await;
            if tries.judge(outcome).await?.is_some() {
                return Ok(());
            }
        }
    }

    /// Gives the label of the option that it clicked.
    async fn click_option(&mut self, option: &str, list: &mut DrawnList) -> Result<String, Stop> {
        let view = self.look(&[]).await?;
        let options = list.options_in(&view);
        let picked = pick(
            option,
            options.iter().map(|&element| (element, view.name_of(element))).collect(),
            &list.name,
        );
        let can_search = view.all().any(|element| {
            view.node(element).focused && view.takes_text(element) && !view.node(element).read_only
        });
        if picked.is_err()
            && can_search
            && !list.has_searched
            && list.opened.elapsed() > SEARCH_AFTER
        {
            list.has_searched = true;
            self.type_keys(option).await?;
        }
        if picked.is_err()
            && !can_search
            && list.opened.elapsed() > SEARCH_AFTER
            && let Some(edge) = list.browsing.next_edge(&view, &options)
        {
            self.clock.allow(SEARCH_AFTER);
            self.session.scroll_to(view.node(edge).handle).await?;
            self.session.next_frame().await?;
        }
        let element = picked.map_err(|stop| match list.has_searched {
            true => Stop::NotYet(format!(
                "{} Its search box was given {}.",
                stop.into_cause(),
                quote(option)
            )),
            false => stop,
        })?;
        view.note(Part::Element, &[element]);
        let label = view.name_of(element).to_owned();
        list.rivals = options
            .iter()
            .filter(|&&other| other != element)
            .map(|&other| Wanted::new(view.name_of(other)))
            .collect();
        // In a multiple choice, a click on a chosen option would take it out.
        let is_chosen = view.node(element).selected && list.shows(&view, &label);
        if !is_chosen || !self.is_multiple_choice(&view, element).await? {
            self.point_at(&view, element, Gesture::Click).await?;
        }
        Ok(label)
    }

    async fn is_multiple_choice(&self, view: &View, option: usize) -> Result<bool, Stop> {
        let Some(list) = view.lineage(option).find(|&outer| view.node(outer).role == Role::Listbox)
        else {
            return Ok(false);
        };
        Ok(self
            .session
            .inspect(view.node(list).handle)
            .await?
            .attributes
            .get("aria-multiselectable")
            .is_some_and(|state| state == "true"))
    }

    async fn check_choice(
        &mut self,
        option: &str,
        label: &str,
        list: &DrawnList,
    ) -> Result<(), Stop> {
        self.session.next_frame().await?;
        if self.session.page()?.dialog.is_some() {
            return Ok(());
        }
        let view = self.look(&[]).await?;
        let Some(dropdown) = view.index_of(list.dropdown) else { return Ok(()) };
        // A button that opens a list need not show the choice, but it must not show another.
        let is_button = !matches!(view.node(dropdown).role, Role::Combobox | Role::Listbox);
        let is_waiting = list.options_in(&view).iter().any(|&other| {
            view.name_of(other) == label
                && view.node(other).role == Role::Option
                && !view.node(other).selected
        });
        let shows_rival = list.rivals.iter().any(|rival| view.says(dropdown, rival));
        if (is_button && !is_waiting && !shows_rival)
            || list.shows(&view, option)
            || list.shows(&view, label)
        {
            return Ok(());
        }
        let shown =
            Some(super::examining::value_of(&view, dropdown)).filter(|value| !value.is_empty());
        let shown = shown.map(|value| format!(" It shows {}.", quote(&value))).unwrap_or_default();
        Err(Stop::NotYet(format!(
            "{} was clicked, and {} does not show it.{shown}",
            quote(label),
            list.name
        )))
    }
}

struct DrawnList {
    dropdown: Handle,
    name: String,
    /// What was on the page before the list opened.
    before: HashSet<Handle>,
    opened: Instant,
    has_searched: bool,
    browsing: Browsing,
    /// The other options.
    rivals: Vec<Wanted>,
}

/// A long list draws only the options that are scrolled to. It is gone through downwards, then up.
#[derive(Default)]
struct Browsing {
    scrolls: usize,
    turns: usize,
    last_edge: String,
    /// How many scrolls in a row have brought no other option to the edge.
    stalls: usize,
}

impl Browsing {
    /// The option to scroll to next, until both ends have been reached.
    fn next_edge(&mut self, view: &View, options: &[usize]) -> Option<usize> {
        const MOST_SCROLLS: usize = 300;
        // Each scroll aligns the option in the next of three ways, and one of them moves the list on.
        const STALLS_AT_AN_END: usize = 3;
        let by_height =
            |a: &&usize, b: &&usize| view.node(**a).rect.top.total_cmp(&view.node(**b).rect.top);
        let edge = match self.turns {
            0 => *options.iter().max_by(by_height)?,
            1 => *options.iter().min_by(by_height)?,
            _ => return None,
        };
        self.stalls = if self.last_edge == view.name_of(edge) { self.stalls + 1 } else { 0 };
        if self.stalls == STALLS_AT_AN_END {
            (self.turns, self.stalls) = (self.turns + 1, 0);
        }
        self.last_edge = view.name_of(edge).to_owned();
        self.scrolls += 1;
        (self.scrolls <= MOST_SCROLLS).then_some(edge)
    }
}

impl DrawnList {
    /// By role, or else the pieces of text that have appeared.
    fn options_in(&self, view: &View) -> Vec<usize> {
        let within = view
            .index_of(self.dropdown)
            .filter(|&dropdown| view.node(dropdown).role == Role::Listbox)
            .map_or(view.all(), |list| view.subtree(list));
        let is_native = |element: usize| {
            view.lineage(element).any(|outer| view.node(outer).entry == Some(Entry::Choice))
        };
        let fresh: Vec<usize> = within
            .filter(|&element| {
                !self.before.contains(&view.node(element).handle)
                    && !view.node(element).behind_modal
                    && !is_native(element)
            })
            .collect();
        let by_role: Vec<usize> =
            fresh.iter().copied().filter(|&element| is_option(view, element)).collect();
        if !by_role.is_empty() {
            return view.innermost(by_role);
        }
        let texts = fresh.into_iter().filter(|&element| !view.text(element).is_empty());
        // A highlighted search term splits an option's text over several elements.
        let is_part_of_line = |element: usize| {
            matches!(view.node(element).tag.as_str(), "b" | "em" | "mark" | "strong" | "u")
        };
        view.innermost(texts.filter(|&element| !is_part_of_line(element)).collect())
    }

    /// Whether the dropdown shows this as chosen. An input shows it in the box around itself.
    fn shows(&self, view: &View, choice: &str) -> bool {
        const WIDEST_BOX: usize = 4;
        let Some(dropdown) = view.index_of(self.dropdown) else { return false };
        let wanted = Wanted::new(choice);
        let node = view.node(dropdown);
        // Text that the choice itself brings elsewhere on the page is not the list, still open.
        let is_offered = |&element: &usize| {
            is_option(view, element) || wanted.whole_fit(view.name_of(element)).is_some()
        };
        let is_typed_search = self.has_searched && self.options_in(view).iter().any(is_offered);
        // "Pro" is not shown by "Pro Plus", if that is another option.
        let is_in = |wanted: &Wanted, text: &str| {
            wanted.is_in(text, LetterCase::Ignored, Edges::WholeWords)
        };
        let is_shown_by = |text: &str| {
            is_in(&wanted, text)
                && !self.rivals.iter().any(|rival| {
                    is_in(&wanted, &rival.text)
                        && is_in(rival, text)
                        && text.to_lowercase().matches(&choice.to_lowercase()).count() == 1
                })
        };
        if !is_typed_search && node.value.as_deref().is_some_and(is_shown_by) {
            return true;
        }
        let is_alone_in = |outer: &usize| {
            !view.subtree(*outer).any(|other| {
                view.node(other).entry.is_some() && !view.subtree(dropdown).contains(&other)
            })
        };
        let levels = if view.takes_text(dropdown) { WIDEST_BOX } else { 1 };
        let around = view.subtree(
            view.lineage(dropdown).take(levels).take_while(is_alone_in).last().unwrap_or(dropdown),
        );
        view.occurrences(&wanted, LetterCase::Ignored, Edges::WholeWords).iter().any(|found| {
            let option = view.lineage(found.holder).find(|&outer| is_option(view, outer));
            around.contains(&found.holder)
                && is_shown_by(view.text(found.holder))
                && option
                    .is_none_or(|option| node.role == Role::Listbox && view.node(option).selected)
        })
    }
}

fn is_option(view: &View, element: usize) -> bool {
    matches!(view.node(element).role, Role::Option | Role::MenuItem)
}

fn pick_native(option: &str, options: &[SelectOption], dropdown: &str) -> Result<usize, Stop> {
    // Lists often repeat their most used options at the top.
    let mut seen = HashSet::new();
    let offered = options
        .iter()
        .enumerate()
        .filter(|(_, option)| !option.hidden && seen.insert((&option.label, &option.value)));
    let index = pick(
        option,
        offered.map(|(index, option)| (index, option.label.as_str())).collect(),
        dropdown,
    )?;
    if options[index].disabled {
        return Err(Stop::NotYet(format!(
            "The option {} of {dropdown} is disabled.",
            quote(&options[index].label)
        )));
    }
    Ok(index)
}

/// The one best match among the options, each of which comes with a number to give back.
fn pick(option: &str, offered: Vec<(usize, &str)>, dropdown: &str) -> Result<usize, Stop> {
    let wanted = Wanted::new(option);
    let fits: Vec<(Fit, usize, &str)> = offered
        .iter()
        .filter_map(|&(number, label)| {
            Some((wanted.fit(label, LetterCase::Ignored)?, number, label))
        })
        .collect();
    let best = fits.iter().map(|(fit, ..)| *fit).max();
    let equals: Vec<_> = fits.into_iter().filter(|(fit, ..)| Some(*fit) == best).collect();

    let labels = |labels: Vec<&str>| {
        list(labels.into_iter().filter(|label| !label.is_empty()).map(quote), "and")
    };
    Err(Stop::NotYet(match equals[..] {
        [(_, number, _)] => return Ok(number),
        [] if offered.is_empty() => format!("{} shows no options.", capitalized(dropdown)),
        [] => format!(
            "{} has no option {}. It offers {}.",
            capitalized(dropdown),
            quote(option),
            labels(offered.iter().map(|(_, label)| *label).collect())
        ),
        _ => format!(
            "Several options of {dropdown} match {}: {}. Write one in full.",
            quote(option),
            labels(equals.iter().map(|(.., label)| *label).collect())
        ),
    }))
}
