//! The ways in which a form is sent.

use std::sync::LazyLock;

use proofrun_drivers::{Role, Tick};
use proofrun_spec::step::Action;
use regex::Regex;

use super::controls::{Pair, Use};
use super::defaults;
use super::forms::{self, Edited, Entered, Filling};
use super::frontier::Tier;
use super::moves::{Move, Way};
use super::offers::Offer;
use crate::sight::shapes::pattern;
use crate::view::View;

/// A list may have a box for each of its brands.
const MOST_TICKED_FILTERS: usize = 2;

/// It uses up a basket, whose own controls should be tried first.
pub(super) static ORDERING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\b((place|confirm|complete|submit) (\w+ )?(order|purchase)|pay|buy)\b")
});
static SEARCHING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^$|search|find|filter|apply|\bgo\b|^show\b"));
static BULK: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\b(selected|checked|ticked)\b"));
static ASIDE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^(cancel|close|back|reset|clear|show|hide|[-+−])"));

/// A move, and what it does before it uses its own control.
pub(super) type Draft = (Move, Option<Vec<Action>>);

impl Offer<'_> {
    pub(super) fn is_sent_by_button(&self, field: &Pair) -> bool {
        let view = self.scenes.base.view();
        let group = forms::group_of(view, field.elements.base);
        view.node(group).tag == "form"
            && view.subtree(group).any(|it| view.node(it).role == Role::Button)
    }

    pub(super) fn fields_around(&self, element: usize) -> Vec<&Pair> {
        let view = self.scenes.base.view();
        let is_its = |it: &&Pair| {
            // A button that stays pressed, such as a heart, acts by itself.
            it.usage != Use::Press
                && view.node(it.elements.base).role != Role::Button
                && view.subtree(forms::group_of(view, it.elements.base)).contains(&element)
        };
        self.controls.pairs.iter().filter(is_its).collect()
    }

    /// Where the builds' forms come with other defaults, each move first sets the base's on both.
    pub(super) async fn presses(&self, pair: &Pair, draft: Move) -> Vec<Draft> {
        let (view, element) = (self.scenes.base.view(), pair.elements.base);
        if let Some(ticks) = self.two_rows(pair).await {
            return vec![(Move { way: Way::Submit, ..draft }, Some(ticks))];
        }
        let is_aside = [&pair.name, view.text(element)].iter().any(|it| ASIDE.is_match(it));
        let sends = view.node(element).role == Role::Button
            && draft.tier != Tier::Destroy
            && (!is_aside || is_only_button(view, element));
        let mut fields = if sends { self.fields_around(element) } else { Vec::new() };
        // A list's filter may merely stand near its pager.
        if draft.turns_page
            && !is_in_form(view, element)
            && fields.iter().all(|it| it.usage != Use::Write)
        {
            fields.clear();
        }
        let levelling = defaults::level(&fields, self.scenes, self.twin).await;
        let mut moves = self.sendings(pair, &fields, draft).await;
        if defaults::differ(&fields, self.scenes) {
            moves.retain(|(it, _)| it.way != Way::SubmitEmpty);
        }
        for (_, actions) in &mut moves {
            actions.get_or_insert_default().splice(..0, levelling.clone());
        }
        moves
    }

    /// For a button that acts on the rows that are ticked.
    async fn two_rows(&self, button: &Pair) -> Option<Vec<Action>> {
        let is_open = |it: &&Pair| {
            it.record.is_some()
                && self.scenes.base.view().node(it.elements.base).tick == Some(Tick::Off)
        };
        let mut boxes = self.controls.pairs.iter().filter(is_open).rev();
        let first = boxes.next().filter(|_| BULK.is_match(&button.name))?;
        let second = boxes.find(|it| it.record != first.record)?;
        Some(vec![self.other_choice(second).await?, self.other_choice(first).await?])
    }

    async fn sendings(&self, pair: &Pair, fields: &[&Pair], draft: Move) -> Vec<Draft> {
        let (view, element) = (self.scenes.base.view(), pair.elements.base);
        if self.is_of_filters(pair, fields).await {
            let filters = self.choices(fields, &Move { browses: true, ..draft.clone() }).await;
            if !filters.is_empty() {
                return filters;
            }
        }
        let Some(mut filling) = forms::fill(fields, self).await.filter(|it| !it.actions.is_empty())
        else {
            let choices = self.choices(fields, &draft).await;
            return [(draft, None)].into_iter().chain(choices).collect();
        };
        if filling.is_search && !is_in_form(view, element) && !SEARCHING.is_match(&pair.name) {
            return vec![(draft, None)];
        }
        let browses = filling.is_search
            && fields.iter().filter(|it| it.usage == Use::Write).count() == 1
            && SEARCHING.is_match(&pair.name);
        let draft = Move { browses, ..draft };
        // A new password would lock every later walk out.
        if filling.has_password && self.is_signed_in {
            return Vec::new();
        }
        let tier =
            if filling.is_edit || ORDERING.is_match(&pair.name) { Tier::Edit } else { draft.tier };
        let empty = Move {
            way: Way::SubmitEmpty,
            class: format!("{} empty", draft.class),
            tier: Tier::Spare,
            ..draft.clone()
        };
        let is_blank = fields.iter().any(|it| {
            it.usage == Use::Write && view.node(it.elements.base).value.as_deref() == Some("")
        });
        let empty = (is_blank && !filling.is_edit && !filling.is_search).then_some((empty, None));
        let mut moves = Vec::from_iter(empty);
        if filling.is_search || fields.iter().all(|it| it.usage != Use::Write) {
            moves.extend(self.choices(fields, &draft).await);
            // All of a search's conditions together would leave nothing to compare.
            filling
                .actions
                .retain(|action| !filling.is_search || matches!(action, Action::Fill { .. }));
        }
        // A switch or a choice in an account's own form could lock every later walk out.
        let first_text = fields.iter().find(|it| it.usage == Use::Write);
        let is_empty = |it: &&Pair| view.node(it.elements.base).value.as_deref() == Some("");
        if !(filling.is_search || filling.has_password)
            && first_text.is_some_and(|first| !self.is_signed_in || is_empty(first))
        {
            let other = forms::other_choices(fields, &filling, self.scenes, self.twin).await;
            if other.actions.len() > filling.actions.len() {
                let varied = Move {
                    way: Way::Submit,
                    tier: Tier::Spare,
                    class: format!("{} otherwise", draft.class),
                    family: format!("{} otherwise", draft.family),
                    original: Some(draft.cause().to_owned()),
                    entered: other.entered,
                    ..draft.clone()
                };
                moves.insert(0, (varied, Some(other.actions)));
            }
        }
        let sending = Move { way: Way::Submit, tier, entered: filling.entered.clone(), ..draft };
        moves.extend(with_less(&sending, &filling));
        moves.insert(0, (sending, Some(filling.actions)));
        moves
    }

    /// Whether the button only applies choices to the list on its page.
    async fn is_of_filters(&self, button: &Pair, fields: &[&Pair]) -> bool {
        let (scene, session) = (&self.scenes.base, &self.twin.sides.base.session);
        let Some(first) = fields.first() else { return false };
        let form = scene.view().node(forms::group_of(scene.view(), first.elements.base));
        fields.iter().all(|it| it.usage != Use::Write)
            && !button.name.is_empty()
            && SEARCHING.is_match(&button.name)
            && button.record.is_none()
            && scene.records().len() > 2
            && session.inspect(form.handle).await.is_ok_and(|details| {
                // A script may send it as an account's settings.
                let method = details.attributes.get("method");
                method.map_or(!self.is_signed_in, |it| it.eq_ignore_ascii_case("get"))
            })
    }

    /// A form of choices is sent once for each, with only that one changed.
    async fn choices(&self, fields: &[&Pair], draft: &Move) -> Vec<Draft> {
        let dropdowns = fields.iter().filter(|it| it.usage == Use::Choose);
        let is_open_filter = |it: &&&Pair| {
            draft.browses && self.scenes.base.view().node(it.elements.base).tick == Some(Tick::Off)
        };
        let boxes = fields.iter().filter(is_open_filter).take(MOST_TICKED_FILTERS);
        // As on a step that asks only how to deliver.
        let radio = fields.iter().find(|it| {
            let node = self.scenes.base.view().node(it.elements.base);
            !draft.browses
                && node.role == Role::Radio
                && node.tick == Some(Tick::Off)
                && !node.disabled
        });
        let mut moves = Vec::new();
        for field in dropdowns.chain(boxes).chain(radio).collect::<Vec<_>>() {
            let Some(action) = self.other_choice(field).await else { continue };
            let [class, family] =
                [&draft.class, &draft.family].map(|it| format!("{it} {}", field.name));
            let edited = vec![Edited::of(field, self.scenes.base.view())];
            let entered = Entered { edited, ..Entered::default() };
            let choice = Move { way: Way::Submit, class, family, entered, ..draft.clone() };
            moves.push((choice, Some(vec![action])));
        }
        moves
    }

    async fn other_choice(&self, field: &Pair) -> Option<Action> {
        let control = field.locator(self.scenes, self.twin).await?;
        if field.usage == Use::Tick {
            return Some(Action::SetChecked { control, checked: true });
        }
        let option =
            forms::other_options(field, self.scenes, self.twin).await.into_iter().next()?;
        Some(Action::Select { option, dropdown: control })
    }

    /// One that is sent with Enter, or that acts as it is typed into.
    pub(super) async fn lone_field(&self, pair: &Pair, draft: Move) -> Option<Draft> {
        let view = self.scenes.base.view();
        let filling = forms::fill(&[pair], self).await.filter(|it| !it.actions.is_empty())?;
        let group = forms::group_of(view, pair.elements.base);
        let has_button = view.subtree(group).any(|it| view.node(it).role == Role::Button);
        let is_lone = !has_button
            || view.node(group).tag != "form"
                && self.fields_around(group).iter().filter(|it| it.usage == Use::Write).count()
                    == 1;
        let tier = if filling.is_edit { Tier::Edit } else { draft.tier };
        (is_lone && !filling.has_password).then_some((
            Move { way: Way::Set, tier, browses: filling.is_search, ..draft },
            Some(filling.actions),
        ))
    }
}

/// The form as people send it too: with its optional fields left empty, or with one thing of a record changed.
fn with_less(sending: &Move, filling: &Filling) -> Option<Draft> {
    let kept = filling.actions.iter().enumerate().filter(|(at, _)| !filling.needless.contains(at));
    let actions: Vec<Action> = kept.map(|(_, action)| action.clone()).collect();
    let is_less = (1..filling.actions.len()).contains(&actions.len()) && !filling.is_search;
    let less = Move {
        class: format!("{} with less", sending.class),
        original: Some(sending.cause().to_owned()),
        tier: Tier::Edit,
        leaves_out: !filling.is_edit,
        entered: Entered::default(),
        ..sending.clone()
    };
    is_less.then_some((less, Some(actions)))
}

fn is_in_form(view: &View, element: usize) -> bool {
    view.lineage(element).any(|outer| view.node(outer).tag == "form")
}

/// Whatever it says, as "Show results" does, it is what sends its form.
fn is_only_button(view: &View, button: usize) -> bool {
    let form = view.lineage(button).find(|&outer| view.node(outer).tag == "form");
    form.is_some_and(|form| {
        view.subtree(form).all(|it| it == button || view.node(it).role != Role::Button)
    })
}
