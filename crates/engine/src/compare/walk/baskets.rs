//! Baskets with two things or with a coupon. With one thing, a control that takes the wrong line takes the right one.

use std::sync::LazyLock;

use regex::Regex;

use super::Walk;
use crate::compare::controls::{Pair, Use};
use crate::compare::frontier::Tier;
use crate::compare::moves::{Move, Occasion};
use crate::compare::route::{Leg, Route};
use crate::compare::scene::Scene;
use crate::compare::sending::ORDERING;
use crate::sight::shapes::pattern;

static TOWARDS_ORDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(check ?out|proceed|continue to|review (\w+ )?(order|purchase))\b|^(continue|next step)$",
    )
});

impl Walk<'_> {
    /// Such a basket has its own way to an order, and each of two lines has its own controls.
    pub(super) fn occasion_of_basket(&self, control: &Pair, is_line: bool) -> Option<Occasion> {
        let is_to_order = control.usage == Use::Press
            && [&TOWARDS_ORDER, &ORDERING].iter().any(|it| it.is_match(&control.name));
        self.route.basket.filter(|it| is_to_order || is_line && *it == Occasion::OfTwo)
    }

    /// After a move that has added the record of a row, or that of a whole page.
    pub(super) fn plan_second_thing(&self, made: &Move, before: &Scene, after: &Scene) {
        if !(made.adds() && self.was_clean) || after.shows_own_word() {
            return;
        }
        let known = &mut *self.explorer.known();
        let (address, adding) = match &made.for_other_row {
            Some(other) => (before.address.as_str(), &**other),
            None => match known.atlas.siblings_of(&before.address).first() {
                Some(&sibling) if made.record.is_none() => (sibling, made),
                _ => return,
            },
        };
        let mut route = Route {
            address: address.to_owned(),
            basket: Some(Occasion::OfTwo),
            ..self.route.clone()
        };
        if address != after.address {
            route.record_count =
                known.atlas.page(address).map(|it| it.record_count).unwrap_or_default();
            let steps = Move::visit(address).steps;
            route.legs.push(Leg { steps, start: None, has_written: false });
        }
        let class = format!("a second {}", made.part.as_deref().unwrap_or_default());
        let original = Some(made.cause().to_owned());
        known
            .frontier
            .add(&route, &Move { family: class.clone(), class, original, ..adding.clone() });
    }
}

/// The controls of the last line, and what removes the first. A line alone has had the others tried.
pub(super) fn sample_of_lines(offers: Vec<(Move, bool)>) -> Vec<(Move, bool)> {
    let mut sample = Vec::<(Move, bool)>::new();
    for (it, is_new) in offers {
        let is_like = |(earlier, _): &(Move, bool)| {
            earlier.class == it.class && it.occasion == Some(Occasion::OfTwo)
        };
        match sample.iter().position(is_like) {
            Some(place) if it.tier == Tier::Destroy => sample[place].0.class += " first",
            Some(place) => drop(sample.remove(place)),
            None => {}
        }
        sample.push((it, is_new));
    }
    sample
}
