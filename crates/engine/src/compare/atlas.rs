//! Each page as it was before anything was pressed, and how the builds differed even then.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::controls::Pair;
use super::defaults;
use super::scene::{Scene, Slot};
use super::slugs::Slugs;
use super::symptoms::{is_money, is_price_rule, is_worked_out};
use super::twin::Both;
use crate::sight::{Piece, shapes};

#[derive(Default)]
pub(super) struct Atlas {
    pages: HashMap<String, Page>,
    /// By the shape of an address.
    variations: HashMap<String, Variation>,
    /// The records that both builds have, such as the names of products.
    records: HashSet<String>,
    /// Those in whose entry a walk has used a control that writes.
    pub changed_records: HashSet<String>,
    pub slugs: Slugs,
    /// Whether an amount of money differs, which any total then may too.
    pub prices_differ: bool,
    /// The errors and the failed requests that the base has too.
    pub old_faults: HashSet<String>,
}

#[derive(Default)]
pub(super) struct Page {
    /// Each a place and a text.
    pub pieces: Both<HashSet<(String, String)>>,
    pub slots: Both<BTreeMap<Slot, Vec<String>>>,
    variation: Variation,
    /// The places in which the builds' numbers differ.
    pub unsteady_numbers: HashSet<String>,
    pub controls: HashSet<String>,
    /// The fields that the builds fill differently to begin with.
    pub unlike_fields: HashSet<String>,
    pub record_count: Both<usize>,
    /// The base's records that the head did not show.
    unshared_records: Vec<Piece>,
    /// The head showed the others in another order.
    is_reordered: bool,
    /// It has the same address on both.
    pub is_shared: bool,
    /// It was seen before any walk had written.
    pub was_untouched: bool,
}

/// What another visit has shown to vary by itself, on any page of one shape.
#[derive(Clone, Default)]
struct Variation {
    was_looked_for: bool,
    /// The places that have had other words.
    words: HashSet<String>,
    /// Those that have had only other numbers, as one column of a table may.
    numbers: HashSet<String>,
}

impl Variation {
    fn covers(&self, place: &str, text: &str) -> bool {
        self.words.contains(place)
            || self.numbers.contains(place) && text.contains(char::is_numeric)
    }

    fn note(&mut self, scene: &Scene, first: &HashSet<(String, String)>) {
        self.was_looked_for = true;
        let wordings: HashSet<_> =
            first.iter().map(|(place, text)| (place, shapes::without_numbers(text))).collect();
        // A time or an id is known by its looks, and says nothing of the other texts in its place.
        let is_new = |it: &&Piece| {
            !first.contains(&(it.place.clone(), it.text.clone())) && !shapes::has_stamp(&it.text)
        };
        for piece in scene.pieces().iter().filter(is_new) {
            let is_like = wordings.contains(&(&piece.place, shapes::without_numbers(&piece.text)));
            let places = if is_like { &mut self.numbers } else { &mut self.words };
            places.insert(piece.place.clone());
        }
    }
}

impl Page {
    pub(super) fn is_random(&self, piece: &Piece) -> bool {
        self.varies(&piece.place, &piece.text)
    }

    pub(super) fn varies(&self, place: &str, text: &str) -> bool {
        self.variation.covers(place, text)
    }

    /// Whether a record that the head does not show here may be on another page of its list.
    pub(super) fn is_cut_otherwise(&self, scenes: Both<&Scene>) -> bool {
        let unshared = self.unshared_records.iter().filter(|it| !self.is_random(it)).count();
        match scenes.head.has_pager() {
            true => unshared > 0 || self.is_reordered || !scenes.base.has_pager(),
            // One alone has more likely been reworded than left out.
            false => unshared > 1,
        }
    }

    /// Whether the base's lists said anything at first that the head's page did not.
    pub(super) fn lists_otherwise(&self) -> bool {
        let said: HashSet<&String> = self.pieces.head.iter().map(|(_, text)| text).collect();
        let mut entries = self.slots.base.iter().filter(|((record, _), _)| record.is_some());
        entries.any(|((_, place), texts)| {
            texts
                .iter()
                .any(|it| !said.contains(it) && !self.varies(place, it) && !shapes::has_stamp(it))
        })
    }

    /// Whether the head says anything here that it did not at first, and that does not vary by itself.
    pub(super) fn has_news_on_head(&self, head: &Scene) -> bool {
        head.pieces().iter().any(|it| {
            !(self.pieces.head.contains(&(it.place.clone(), it.text.clone()))
                || self.is_random(it)
                || shapes::has_stamp(&it.text) && !head.is_own(it))
        })
    }

    /// Whether the base has put other words in the place of some that it had at first, as for a new status.
    pub(super) fn is_altered_on_base(&self, base: &Scene) -> bool {
        base.slots().iter().any(|(slot, pieces)| {
            let texts = self.slots.base.get(slot).filter(|it| it.len() == pieces.len());
            texts.into_iter().flatten().zip(pieces).any(|(was, is)| {
                shapes::without_numbers(was) != shapes::without_numbers(&is.text)
                    && !(self.is_random(is) || shapes::has_stamp(&is.text))
            })
        })
    }

    pub(super) fn had_second_look(&self) -> bool {
        self.variation.was_looked_for
    }
}

impl Atlas {
    pub(super) fn page_count(&self) -> usize {
        self.pages.len()
    }

    pub(super) fn page(&self, address: &str) -> Option<&Page> {
        self.pages.get(address).or_else(|| self.pages.get(super::scene::page_of(address)))
    }

    pub(super) fn has(&self, address: &str) -> bool {
        self.pages.contains_key(address)
    }

    pub(super) fn has_like_of(&self, page: &str) -> bool {
        self.variations.contains_key(&self.slugs.shape(page))
    }

    pub(super) fn has_untouched(&self, address: &str) -> bool {
        self.pages.get(address).is_some_and(|page| page.was_untouched)
    }

    /// Whether the base showed such a text there before any walk had written.
    pub(super) fn had_at_first(&self, address: &str, is_it: impl Fn(&str) -> bool) -> bool {
        self.has_untouched(address) && self.pages[address].pieces.base.iter().any(|it| is_it(&it.1))
    }

    pub(super) fn addresses(&self) -> impl Iterator<Item = (&String, &Page)> {
        self.pages.iter()
    }

    /// One page of each shape, that any session can go straight to.
    pub(super) fn samples(&self) -> Vec<&str> {
        let shared =
            self.pages.iter().filter(|(address, it)| it.is_shared && !address.contains('?'));
        let mut addresses: Vec<&str> = shared.map(|(address, _)| address.as_str()).collect();
        addresses.sort_by_cached_key(|it| (self.slugs.shape(it), *it));
        addresses.dedup_by_key(|it| self.slugs.shape(it));
        addresses
    }

    /// Other records' pages of the same kind, that any session can go straight to.
    pub(super) fn siblings_of(&self, address: &str) -> Vec<&str> {
        let shape = self.slugs.shape(address);
        let others = self.pages.iter().filter(|(other, page)| page.is_shared && *other != address);
        let mut others: Vec<&str> = others.map(|(other, _)| other.as_str()).collect();
        others.retain(|it| shape.contains('*') && self.slugs.shape(it) == shape);
        others.sort();
        others
    }

    /// Whether the head shows text in this place on some page like this one.
    pub(super) fn is_used_by_head(&self, page: &str, place: &str) -> bool {
        let shape = self.slugs.shape(page);
        let mut alike = self.pages.iter().filter(|(address, _)| self.slugs.shape(address) == shape);
        alike.any(|(_, page)| {
            let count = page.pieces.each(|all| all.iter().filter(|it| it.0 == place).count());
            count.head > 0 && count.agree()
        })
    }

    /// Whether the head has these words in this place on any page, and so has not dropped or changed them.
    pub(super) fn is_said_by_head(&self, place: &str, words: &str) -> bool {
        let mut pieces = self.pages.values().flat_map(|page| &page.pieces.head);
        pieces.any(|it| it.0 == place && it.1.contains(words))
    }

    /// Whether both builds had this text at first, in one place of one page.
    pub(super) fn is_said_by_both(&self, text: &str) -> bool {
        self.pages.values().filter(|page| page.was_untouched).any(|page| {
            page.pieces.base.iter().any(|it| it.1 == text && page.pieces.head.contains(it))
        })
    }

    /// Whether the head has the same text in the same place on a page of another kind.
    pub(super) fn is_of_layout(&self, address: &str, piece: &Piece) -> bool {
        let (shape, key) = (self.slugs.shape(address), (piece.place.clone(), piece.text.clone()));
        let mut pages = self.pages.iter().filter(|(_, page)| page.pieces.head.contains(&key));
        pages.any(|(other, _)| self.slugs.shape(other) != shape)
    }

    /// Whether it varies by itself. A page that no link leads to is judged by its like, and by the frame of all.
    pub(super) fn is_noise(&self, scene: &Scene, piece: &Piece) -> bool {
        let covers = |it: &Variation| it.covers(&piece.place, &piece.text);
        let is_of_page = match self.page(&scene.address) {
            Some(page) => {
                page.is_random(piece) && page.pieces.base.iter().any(|it| it.0 == piece.place)
            }
            None => self.variations.get(&self.slugs.shape(scene.page())).is_some_and(covers),
        };
        is_of_page || scene.is_in_frame(piece.holder) && self.variations.values().any(covers)
    }

    pub(super) fn is_record(&self, text: &str) -> bool {
        self.records.contains(text)
    }

    /// Whether the text begins with a record's name, as in "Harbour Health · Remote".
    pub(super) fn names_record(&self, text: &str) -> bool {
        self.records.iter().any(|record| text.starts_with(record))
    }

    /// Whether some page of the head states a discount or a charge that the base's does not.
    pub(super) fn has_new_price_rule(&self) -> bool {
        self.pages.values().filter(|page| page.was_untouched).any(|page| {
            let rules = page.pieces.each(|all| {
                let rules =
                    all.iter().filter(|(place, it)| is_price_rule(it) && !page.varies(place, it));
                rules.map(|(_, text)| shapes::numbers(text)).collect::<HashSet<_>>()
            });
            !rules.agree()
        })
    }

    /// Whether the builds began with other records, so that any list may have another count.
    pub(super) fn records_differ(&self) -> bool {
        let mut lists =
            self.pages.values().filter(|it| it.was_untouched && it.record_count.head > 0);
        lists.any(|page| {
            page.unshared_records.iter().any(|it| !page.is_random(it))
                || page.record_count.head > page.record_count.base
        })
    }

    /// Whether the head gave this record another figure from the start, such as a new price.
    pub(super) fn is_revised(&self, record: &str) -> bool {
        self.pages.values().filter(|page| page.was_untouched).any(|page| {
            let Both { base, head } = page.slots.each(|slots| {
                let texts = texts_of(slots, record);
                let steady =
                    texts.filter(|(place, it)| !page.varies(place, it) && !shapes::has_stamp(it));
                steady.flat_map(|(_, text)| shapes::numbers(text)).collect::<HashSet<_>>()
            });
            !base.is_subset(&head) && !head.is_subset(&base)
        })
    }

    /// For each page on which both builds list this record, whether its entry has the text.
    pub(super) fn rows_that_say(&self, record: &str, text: &str) -> Vec<Both<bool>> {
        let says = |slots: &BTreeMap<Slot, Vec<String>>| {
            let mut texts = texts_of(slots, record).peekable();
            texts.peek()?;
            Some(texts.any(|(_, it)| it.contains(text)))
        };
        let pages = self.pages.values().filter(|page| page.was_untouched);
        let rows = pages.map(|page| page.slots.each(says));
        rows.filter_map(|Both { base, head }| Some(Both { base: base?, head: head? })).collect()
    }

    /// Forgets the records that a failed write was about, since the builds now disagree on them for that cause.
    pub(super) fn dispute(&mut self, steps: &str, page: &str) {
        let is_about_few = self.records.iter().filter(|it| page.contains(*it)).count() <= 2;
        self.records.retain(|it| !(steps.contains(it) || is_about_few && page.contains(it)));
    }

    /// Whether the page lists something that it did not at first, which a walk must have put there.
    pub(super) fn has_gained_records(&self, scene: &Scene) -> bool {
        let is_new =
            |page: &Page, it: &Piece| !page.pieces.base.iter().any(|(_, text)| *text == it.text);
        let page = self.pages.get(&scene.address);
        page.is_some_and(|page| {
            scene.records().iter().any(|it| self.is_record(&it.text) && is_new(page, it))
        })
    }

    /// Whether a page's lists say different things where they said the same at first.
    pub(super) fn have_lists_parted(&self, scenes: &Both<Scene>) -> bool {
        let Some(page) = self.page(&scenes.base.address) else { return false };
        let unlike = page.pieces.base.symmetric_difference(&page.pieces.head);
        let unlike: HashSet<&str> = unlike.map(|(place, _)| place.as_str()).collect();
        let listed = |scene: &Scene| -> Vec<String> {
            let is_steady = |it: &&Piece| {
                scene.entry_of(it.holder).is_some()
                    && !unlike.contains(it.place.as_str())
                    && !page.is_random(it)
                    && !shapes::has_stamp(&it.text)
            };
            let mut texts: Vec<_> =
                scene.pieces().iter().filter(is_steady).map(|it| it.text.clone()).collect();
            if page.is_reordered {
                texts.sort();
            }
            texts
        };
        !scenes.each(listed).agree()
    }

    /// For scenes that a fresh session has reached by links alone. `is_untouched` says that no walk has written yet.
    pub(super) fn add(&mut self, scenes: &Both<Scene>, controls: &[Pair], is_untouched: bool) {
        let is_first = !self.has(&scenes.base.address);
        let shape = self.slugs.shape(&scenes.base.address);
        let variation = self.variations.entry(shape.clone()).or_default();
        let page = self.pages.entry(scenes.base.address.clone()).or_default();
        for (own, other) in [(&scenes.base, &scenes.head), (&scenes.head, &scenes.base)] {
            for piece in own.sight.pieces_beyond(&other.sight) {
                let numbers = shapes::numbers(&piece.text);
                if !numbers.is_empty()
                    && other.pieces().iter().all(|it| shapes::numbers(&it.text) != numbers)
                {
                    page.unsteady_numbers.insert(piece.place.clone());
                    let words = shapes::without_numbers(&piece.text);
                    let is_changed = |it: &Piece| {
                        // Recommendations that are picked at random have other prices for being other things.
                        (shapes::without_numbers(&it.text) == words
                            || it.place == piece.place && is_money(&it.text))
                            && !own.has(&it.text)
                            && own.record_of(piece) == other.record_of(it)
                    };
                    self.prices_differ |= is_first
                        && is_untouched
                        && !is_worked_out(own, piece)
                        && is_money(&piece.text)
                        && !shapes::has_stamp(&piece.text)
                        && other.pieces().iter().any(is_changed);
                }
            }
        }
        if is_first {
            page.pieces = scenes.each(|scene| {
                scene.pieces().iter().map(|it| (it.place.clone(), it.text.clone())).collect()
            });
            page.controls = controls.iter().map(|pair| pair.name.clone()).collect();
            page.slots = scenes.each(|scene| {
                let texts = |pieces: Vec<&Piece>| pieces.iter().map(|it| it.text.clone()).collect();
                scene.slots().into_iter().map(|(slot, pieces)| (slot, texts(pieces))).collect()
            });
            let unlike = controls.iter().filter(|it| defaults::is_unlike(it, scenes));
            page.unlike_fields = unlike.map(|it| it.name.clone()).collect();
            page.was_untouched = is_untouched;
            page.is_shared = scenes.each(|scene| &scene.address).agree();
            let records = scenes.base.records();
            page.record_count = scenes.each(|scene| scene.records().len());
            let (shared, unshared): (Vec<_>, Vec<_>) =
                records.into_iter().cloned().partition(|piece| scenes.head.has(&piece.text));
            let mut rest = scenes.head.pieces().iter();
            page.is_reordered = !shared.iter().all(|it| rest.any(|own| own.text == it.text));
            page.unshared_records = unshared;
            self.records.extend(shared.into_iter().map(|piece| piece.text));
            page.variation = variation.clone();
        } else if is_untouched {
            variation.note(&scenes.base, &page.pieces.base);
            variation.note(&scenes.head, &page.pieces.head);
            let alike = self.pages.iter_mut().filter(|(it, _)| self.slugs.shape(it) == shape);
            alike.for_each(|(_, page)| page.variation = variation.clone());
        }
    }
}

/// Those of a record's entry, each with its place.
fn texts_of<'a>(
    slots: &'a BTreeMap<Slot, Vec<String>>,
    record: &'a str,
) -> impl Iterator<Item = (&'a String, &'a String)> {
    let from = slots.range((Some(record.to_owned()), String::new())..);
    let own = from.take_while(move |(slot, _)| slot.0.as_deref() == Some(record));
    own.flat_map(|(slot, texts)| texts.iter().map(move |it| (&slot.1, it)))
}
