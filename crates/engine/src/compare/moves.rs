//! One thing that a walk does, as steps that work on both builds.

use std::sync::LazyLock;

use proofrun_spec::step::{Action, Command, Step};
use regex::Regex;

use super::forms;
use super::frontier::Tier;
use super::scene::page_of;
use super::slugs::Slugs;
use super::twin::Both;
use crate::sight::shapes::{self, pattern};
use crate::sight::step_of;

static ADDING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^\W*add\b"));

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    /// To an address, as if it were typed.
    Visit,
    Link,
    Press,
    /// A checkbox, a dropdown, or a field with no button.
    Set,
    Submit,
    SubmitEmpty,
}

/// Why a control is used once more, though its like has been.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Occasion {
    OfTwo,
    WithCoupon,
    SecondTime,
    Appended,
}

impl Occasion {
    /// For the move's class.
    pub(super) fn words(self) -> &'static str {
        match self {
            Self::OfTwo => " of two",
            Self::WithCoupon => " with a coupon",
            Self::SecondTime => " a second time",
            Self::Appended => " once appended",
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Move {
    pub way: Way,
    pub steps: Vec<Step>,
    /// Moves of one class are taken to do the same, so one stands for all.
    pub class: String,
    /// The class of the move that it repeats with other choices, or in another state. A fault of both is one.
    pub original: Option<String>,
    pub occasion: Option<Occasion>,
    /// Moves of one family are much alike, so other families come first.
    pub family: String,
    /// Its name without its record's, which a part that several pages share has on each.
    pub part: Option<String>,
    pub tier: Tier,
    /// As a title says it.
    pub name: String,
    /// Where a link leads.
    pub addresses: Both<Option<String>>,
    /// The control is the same on both, and the head asks for nothing more around it.
    pub is_like: bool,
    /// What the head calls it, if that is something else.
    pub new_name: Option<String>,
    pub is_in_list: bool,
    /// The builds list other records there.
    pub is_in_unlike_list: bool,
    /// It removes an entry of a list on a record's own page, such as a comment.
    pub removes_part: bool,
    pub is_tab: bool,
    /// It says no to a question, or gives up a form.
    pub declines: bool,
    pub turns_page: bool,
    /// It is offered by a list that has been searched, sorted or filtered, and leads to the same list.
    pub follows_filter: bool,
    /// Going to its address would not do, as where something may lie over the head's link.
    pub needs_click: bool,
    /// It seems only to choose which part of a list shows.
    pub browses: bool,
    /// It leaves fields empty that the head is free to ask for.
    pub leaves_out: bool,
    /// The record whose entry the control is in.
    pub record: Option<String>,
    /// The same move on another record of its list, if it adds one.
    pub for_other_row: Option<Box<Move>>,
    pub entered: forms::Entered,
}

impl Move {
    pub(super) fn visit(address: &str) -> Self {
        Self {
            way: Way::Visit,
            steps: vec![step_of(Command::Act(Action::GoTo(address.to_owned())), "\0")],
            class: format!("link {address} {address}"),
            original: None,
            occasion: None,
            family: String::new(),
            part: None,
            tier: Tier::Crawl,
            name: address.to_owned(),
            addresses: Both { base: Some(address.to_owned()), head: Some(address.to_owned()) },
            is_like: true,
            new_name: None,
            is_in_list: false,
            is_in_unlike_list: false,
            removes_part: false,
            is_tab: false,
            declines: false,
            turns_page: false,
            follows_filter: false,
            needs_click: false,
            browses: false,
            leaves_out: false,
            record: None,
            for_other_row: None,
            entered: forms::Entered::default(),
        }
    }

    /// Going to a fragment loads nothing, and so would not show what has been stored.
    pub(super) fn revisit(address: &str) -> Self {
        let mut visit = Self::visit(address);
        visit.steps.extend(
            address
                .contains('#')
                .then_some(Step { command: Command::Act(Action::Reload), limit: None }),
        );
        visit
    }

    pub(super) fn reload() -> Self {
        let steps = vec![Step { command: Command::Act(Action::Reload), limit: None }];
        Self { steps, name: "the page".to_owned(), ..Self::visit("") }
    }

    /// As a random pick does, whose link has another name and another page of one kind on each build, or a namesake in another list.
    pub(super) fn leads_to_other_records(&self, slugs: &Slugs) -> bool {
        let pages = self.addresses.each(|it| page_of(it.as_deref().unwrap_or_default()));
        // A long id may be made up by each build for the same record.
        let is_namesake = self.is_in_unlike_list && !shapes::has_stamp(pages.base);
        (is_namesake || self.new_name.is_some() && !self.is_in_list)
            && !pages.agree()
            && pages.map(|it| slugs.shape(it)).agree()
    }

    pub(super) fn cause(&self) -> &str {
        self.original.as_ref().unwrap_or(&self.class)
    }

    pub(super) fn names(&self, record: &str) -> bool {
        self.steps.iter().any(|step| step.to_string().contains(record))
    }

    pub(super) fn adds(&self) -> bool {
        matches!(self.way, Way::Submit | Way::Press) && ADDING.is_match(&self.name)
    }

    pub(super) fn may_write(&self) -> bool {
        matches!(self.way, Way::Submit | Way::Press) && !self.is_tab
    }

    pub(super) fn navigates(&self) -> bool {
        matches!(self.way, Way::Visit | Way::Link) && self.tier != Tier::Destroy
    }
}
