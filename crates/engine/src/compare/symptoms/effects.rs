//! Moves that no longer do what they did.

use std::collections::BTreeSet;

use proofrun_spec::step::{Expectation, Locator, PagePart};

use super::super::moves::Way;
use super::super::scene::{Scene, page_of};
use super::super::twin::Both;
use super::content::is_placeholder;
use super::{Symptom, Trial, place_key};
use crate::sight::{Piece, shapes};

/// Whether a person would see that something has happened. A clock that has ticked does not count.
pub(in super::super) fn has_changed(before: &Scene, after: &Scene) -> bool {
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
    let states = |scene: &Scene| -> Vec<_> {
        let own =
            scene.view().all().filter(|&it| !scene.is_foreign(it)).map(|it| scene.view().node(it));
        own.filter(|node| node.control)
            .map(|node| (node.selected, node.disabled, node.behind_modal))
            .collect()
    };
    before.page() != after.page()
        || texts(before) != texts(after)
        || states(before) != states(after)
}

fn url_is(path: &str) -> Expectation {
    Expectation::Page {
        part: PagePart::Url,
        negated: false,
        whole: false,
        text: path.trim_start_matches('.').to_owned(),
    }
}

impl Trial<'_> {
    /// The base does something, and the head nothing at all.
    pub(super) fn dead(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let before = self
            .before
            .filter(|_| self.made.way != Way::Visit && self.made.way != Way::SubmitEmpty)?;
        let is_steady = |it: &&Piece| {
            self.atlas.page(&base.address).is_none_or(|page| {
                let was_same_place = page.pieces.base.iter().any(|(place, _)| *place == it.place);
                !(page.is_random(&it.place) && was_same_place)
            })
        };
        let news = head.sight.pieces_beyond(&before.head.sight);
        let is_only_noise = !news.is_empty()
            && !news.iter().any(is_steady)
            && head.pieces().len() == before.head.pieces().len()
            && head.page() == before.head.page();
        if self.outcomes.head.has_gone_elsewhere()
            || has_changed(&before.head, head) && !is_only_noise
        {
            return None;
        }
        let is_lasting =
            |it: &&Piece| is_steady(it) && (base.is_own(it) || !shapes::has_stamp(&it.text));
        let mut gained: Vec<&Piece> =
            base.sight.pieces_beyond(&before.base.sight).into_iter().filter(is_lasting).collect();
        gained.sort_by_key(|it| {
            (
                !base.is_own(it),
                !shapes::numbers(&it.text).is_empty(),
                !self.atlas.is_record(&it.text),
                !base.is_content(it),
            )
        });
        let lost = before.base.sight.pieces_beyond(&base.sight).into_iter().filter(is_lasting);
        let lost = lost.filter_map(|it| head.pieces().iter().find(|own| own.text == it.text));
        // Neighbours that should all change one place, such as the tabs of a filter, fail together.
        let changed = lost.clone().chain(gained.iter().copied()).next();
        let causes = changed
            .map(|it| format!("{} changes {}", self.made.family, it.place))
            .into_iter()
            .collect();
        let mut expectations: Vec<Expectation> =
            self.outcomes.base.downloads.iter().cloned().map(Expectation::DownloadNamed).collect();
        if base.page() != before.base.page()
            && !base.page_shape().contains('*')
            && !head.address.contains(base.page().trim_start_matches('.'))
        {
            expectations.push(url_is(base.page()));
        }
        let (steady, counted): (Vec<&Piece>, _) = gained
            .into_iter()
            .partition(|it| base.is_own(it) || shapes::numbers(&it.text).is_empty());
        let of = |pieces: Vec<&Piece>| {
            pieces.into_iter().find_map(|it| base.sight.expectation_of(it, &head.sight))
        };
        expectations.extend(of(steady));
        expectations.extend(
            lost.filter(|it| shapes::numbers(&it.text).is_empty())
                .find_map(|it| base.sight.expectation_against(it, &head.sight)),
        );
        expectations.extend(self.first_out_of_order(after));
        expectations.extend(of(counted).filter(|_| self.starts_as_new(&before.base)));
        let title = format!("{} on {} no longer does anything", self.made.name, before.base.page());
        (!expectations.is_empty()).then(|| Symptom {
            title,
            expectations,
            causes,
            ..Symptom::default()
        })
    }

    /// The base asks or tells something in a browser dialog, and the head does nothing.
    pub(super) fn unasked_question(&self) -> Option<Symptom> {
        let (text, head) = (self.outcomes.base.dialog.clone()?, &self.outcomes.head);
        let is_idle = !head.has_gone_elsewhere()
            && head.writes().is_empty()
            && !has_changed(&self.before?.head, head.scene.as_ref()?);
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
        let is_other_page =
            !led.agree() && base.page() != head.page() && (is_known(head.page()) || is_sibling);
        let is_other_record = self.atlas.is_record(&wanted) && self.atlas.is_record(&shown);
        // A page that has been merged into another brings its heading along.
        if self.made.way != Way::Link
            || !self.is_clean
            || !(is_other_page || is_other_record)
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
            count(after) != count(&before.head) && !after.pieces().iter().any(|it| after.is_own(it))
        });
        let (request, url) = writes.first().filter(|_| {
            is_silent && !asks && matches!(self.made.way, Way::Submit | Way::Press | Way::Set)
        })?;
        Some(Symptom {
            title: format!("{} no longer sends anything to the server", self.made.name),
            expectations: vec![Expectation::Request {
                negated: false,
                method: Some(request.method.to_string()),
                path: url.path().to_owned(),
            }],
            causes: vec![self.made.class.clone()],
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
        let fields = |scene: &Scene| {
            scene.view().snapshot.nodes.iter().filter(|it| it.entry.is_some()).count()
        };
        let has_taken = |before: &Scene, after: &Scene| {
            fields(after) < fields(before)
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
        expectations.extend(sent.map(|(it, url)| Expectation::Request {
            negated: true,
            method: Some(it.method.to_string()),
            path: url.path().to_owned(),
        }));
        let title =
            format!("{} on {} takes a form with nothing in it", self.made.name, before.base.page());
        Some(Symptom {
            title,
            expectations,
            causes: vec![self.made.class.clone()],
            ..Symptom::default()
        })
    }

    /// What was typed is kept on the base and not on the head, or the reverse once it has been taken away.
    pub(super) fn typed(&self, Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let own = |scene: &'_ Scene| {
            scene.pieces().iter().filter(|it| scene.is_own(it)).cloned().collect::<Vec<_>>()
        };
        let listed =
            |scene: &Scene| own(scene).into_iter().find(|it| scene.entry_of(it.holder).is_some());
        let in_field = |scene: &Scene| {
            let is_own = |value: &String| value.contains(&scene.own_word);
            scene.view().all().find(|&it| scene.view().node(it).value.as_ref().is_some_and(is_own))
        };
        // A message may stop repeating a name. A list or a page that is opened afresh may not.
        let is_afresh = self.made.navigates()
            && self.atlas.page(&base.address).is_some_and(|page| {
                let is_old = |it: &Piece| {
                    page.pieces.head.contains(&(it.place.clone(), it.text.clone()))
                        || shapes::has_stamp(&it.text)
                        || !shapes::numbers(&it.text).is_empty()
                };
                head.pieces().iter().all(|it| is_old(it) || page.is_random(&it.place))
            });
        let kept =
            listed(base).or(own(base).into_iter().find(|it| is_afresh && base.is_content(it)));
        let is_elsewhere = |it: &Piece| {
            own(head)
                .iter()
                .any(|other| other.place == it.place || head.entry_of(other.holder).is_some())
                || listed(base).is_none() && !own(head).is_empty()
        };
        let was_listed =
            self.before.is_some_and(|it| listed(&it.base).is_some() && listed(&it.head).is_some());
        let (title, expectation, key) = match (kept, listed(head)) {
            (Some(piece), None)
                if !is_elsewhere(&piece)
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
                    base.sight.expectation_against(&piece, &head.sight)?,
                    place_key(head, &piece),
                )
            }
            _ => {
                let field = in_field(base).filter(|_| {
                    self.made.navigates() && in_field(head).is_none() && own(head).is_empty()
                })?;
                let element = base.view().locator_for(field, crate::view::Purpose::ReadValue, None);
                head.view().one(&element, crate::view::Purpose::ReadValue).ok()?;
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

    /// Records that both builds have are listed on one and not on the other, though they agreed before.
    pub(super) fn records(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let now = after.each(|scene| self.listed(scene));
        let first = self.atlas.page(&base.address);
        let is_same_page = self.before.is_some_and(|it| it.base.page() == base.page());
        let earlier = match (self.before.filter(|_| is_same_page || self.is_clean), first) {
            (Some(before), _) => before.each(|scene| self.listed(scene)),
            (None, Some(page)) if !self.is_clean => page.pieces.each(|all| {
                all.iter()
                    .map(|(_, text)| text.as_str())
                    .filter(|it| self.atlas.is_record(it))
                    .collect()
            }),
            _ if self.is_clean => return None,
            _ => Both::default(),
        };
        let is_steady = |it: &&Piece| first.is_none_or(|page| !page.is_random(&it.place));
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
                    (it.base.foreign.len(), it.head.foreign.len()) == (foreign.base, foreign.head)
                });
        if !earlier.agree()
            || now.agree()
            || !is_even
            || self.is_clean && !is_same_page && now.base.is_empty()
        {
            return None;
        }
        let is_unmoved = now.head == earlier.head;
        let has_sign = |piece: &Piece| {
            let has_notice =
                head.sight.pieces_beyond(&base.sight).iter().any(|it| is_placeholder(&it.text));
            is_unmoved && (first.is_some() || is_same_page) && !self.is_clean
                || has_notice
                || is_same_page && (now.head.is_empty() || !now.head.is_superset(&now.base))
                || !self.is_clean && head.records().iter().any(|it| it.place == piece.place)
        };
        let missing =
            now.base.difference(&now.head).filter_map(|text| piece_of(base, text)).find(has_sign);
        let kept = now
            .head
            .difference(&now.base)
            .filter_map(|text| piece_of(head, text))
            .find(|_| is_unmoved);
        let (piece, scene, what, expectation) = match (missing, kept) {
            (Some(piece), _) => {
                (piece.clone(), base, "is missing", base.sight.expectation_of(&piece, &head.sight)?)
            }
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
            expectations: vec![expectation],
            causes: [format!("{} {what} on {}", piece.text, scene.page())]
                .into_iter()
                .chain(self.is_clean.then(|| self.made.family.clone()))
                .collect(),
            ..Symptom::default()
        })
    }

    /// A list that was as long on both has grown by more on the base.
    pub(super) fn shorter(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let first = self
            .atlas
            .page(&base.address)
            .filter(|_| !self.is_clean && base.foreign.len() == head.foreign.len())?;
        let (then, now) = (first.record_count, after.each(|scene| scene.records().len()));
        if !then.agree() || now.base <= then.base || now.head >= now.base {
            return None;
        }
        let is_news = |it: &&Piece| {
            !head.has(&it.text)
                && !base.is_own(it)
                && !first.is_random(&it.place)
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

    /// The base puts records in another order, and the head does not put them in that one.
    pub(super) fn order(&self, after: Both<&Scene>) -> Option<Symptom> {
        let before = self
            .before
            .filter(|it| it.base.page() == after.base.page() && self.made.way != Way::Visit)?;
        let (earlier, now) =
            (before.each(|it| self.in_order(it)), after.each(|it| self.in_order(it)));
        let has_sorted =
            earlier.agree() && earlier.base != now.base && after.each(|it| self.listed(it)).agree();
        Some(Symptom {
            title: format!("After {}, the list is in another order", self.made.name),
            expectations: vec![self.first_out_of_order(after).filter(|_| has_sorted)?],
            causes: vec![self.made.family.clone()],
            ..Symptom::default()
        })
    }

    /// The two that are furthest apart, since neighbours may be tied.
    fn first_out_of_order(&self, after: Both<&Scene>) -> Option<Expectation> {
        let Both { base, head } = after.each(|scene| self.in_order(scene));
        let place = |text: &str| head.iter().position(|it| *it == text);
        let pairs = (0..base.len().min(100))
            .flat_map(|second| (0..second).map(move |first| (first, second)));
        let swapped = pairs.filter(|&(first, second)| {
            place(base[second]).is_some_and(|it| Some(it) < place(base[first]))
        });
        let (first, second) = swapped.max_by_key(|(first, second)| second - first)?;
        Some(Expectation::Order {
            first: Locator::named(base[first]),
            second: Locator::named(base[second]),
        })
    }

    fn in_order<'s>(&self, scene: &'s Scene) -> Vec<&'s str> {
        let mut seen = BTreeSet::new();
        let content =
            scene.pieces().iter().filter(|it| scene.is_content(it)).map(|it| it.text.as_str());
        content.filter(|text| self.atlas.is_record(text) && seen.insert(*text)).collect()
    }

    fn listed<'s>(&self, scene: &'s Scene) -> BTreeSet<&'s str> {
        self.in_order(scene).into_iter().collect()
    }
}
