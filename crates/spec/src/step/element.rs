//! The grammar of an element.

use super::locator::{Content, KINDS, Kind, Locator, Naming, ORDINALS, Position, Relation};
use super::tokens::{Shape, Token};

/// Reads all of `tokens` as one element.
pub(super) fn parse(tokens: &[Token]) -> Option<Locator> {
    let mut reader = Reader { tokens };
    let locator = reader.scoped()?;
    reader.tokens.is_empty().then_some(locator)
}

struct Reader<'a> {
    tokens: &'a [Token],
}

impl Reader<'_> {
    fn scoped(&mut self) -> Option<Locator> {
        let mut locator = self.with_contents()?;
        let relation = self
            .phrase(&["near", "beside", "next to"])
            .map(|()| Relation::Near)
            .or_else(|| self.phrase(&["under", "below"]).map(|()| Relation::Under));
        if let Some(relation) = relation {
            locator.beside = Some((relation, Box::new(self.with_contents()?)));
        }
        if self.phrase(&["in", "inside"]).is_some() {
            locator.scope = Some(Box::new(self.scoped()?));
        }
        Some(locator)
    }

    fn with_contents(&mut self) -> Option<Locator> {
        let mut locator = self.head()?;
        while self.phrase(&["with", "containing"]).is_some()
            || (!locator.contents.is_empty() && self.phrase(&["and"]).is_some())
        {
            let exact = self.phrase(&["exactly"]).is_some();
            locator.contents.push(Content { text: self.visible_text()?, exact });
        }
        Some(locator)
    }

    fn head(&mut self) -> Option<Locator> {
        self.phrase(&["the", "a", "an"]);
        let position = self.position();
        let (naming, kind) = if let Some(selector) = self.take(Shape::Code) {
            (Some(Naming::Css(selector)), self.kind())
        } else if self.phrase(&["test id", "testid"]).is_some() {
            (Some(Naming::TestId(self.visible_text()?)), self.kind())
        } else if let Some(kind) = self.kind() {
            let named = self.phrase(&["named", "called", "labelled", "labeled"]).is_some();
            let name = if named { Some(self.visible_text()?) } else { self.visible_text() };
            (name.map(Naming::Name), Some(kind))
        } else {
            self.phrase(&["text"]);
            (Some(Naming::Name(self.visible_text()?)), self.kind())
        };
        Some(Locator { naming, kind, position, ..Locator::default() })
    }

    fn position(&mut self) -> Option<Position> {
        let word = self.tokens.first()?.text_if(Shape::Word)?.to_lowercase();
        let numbered = || {
            let digits =
                ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending))?;
            digits.parse().ok().filter(|&number| number > 0)
        };
        let position = match ORDINALS.iter().position(|ordinal| *ordinal == word) {
            Some(index) => Position::Nth(index + 1),
            None if word == "last" => Position::Last,
            None => Position::Nth(numbered()?),
        };
        self.tokens = &self.tokens[1..];
        Some(position)
    }

    /// The kind with the most words wins, so `menu item` is not a `menu`. Plurals are for counts.
    fn kind(&mut self) -> Option<Kind> {
        let (length, kind) = KINDS
            .iter()
            .flat_map(|(kind, phrases)| phrases.iter().map(move |phrase| (phrase, *kind)))
            .filter_map(|(phrase, kind)| Some((self.length_of(phrase, true)?, kind)))
            .max_by_key(|(length, _)| *length)?;
        self.tokens = &self.tokens[length..];
        Some(kind)
    }

    fn phrase(&mut self, phrases: &[&str]) -> Option<()> {
        let length = phrases.iter().find_map(|phrase| self.length_of(phrase, false))?;
        self.tokens = &self.tokens[length..];
        Some(())
    }

    fn length_of(&self, phrase: &str, or_plural: bool) -> Option<usize> {
        let mut length = 0;
        for word in phrase.split(' ') {
            let (stem, ending) =
                self.tokens.get(length)?.text_if(Shape::Word)?.split_at_checked(word.len())?;
            let plural = if word.ends_with(['x', 'h']) { "es" } else { "s" };
            if !stem.eq_ignore_ascii_case(word)
                || !(ending.is_empty() || or_plural && ending.eq_ignore_ascii_case(plural))
            {
                return None;
            }
            length += 1;
        }
        Some(length)
    }

    /// Blank text is on every page, so it names nothing.
    fn visible_text(&mut self) -> Option<String> {
        self.tokens.first().filter(|token| !token.text.trim().is_empty())?;
        self.take(Shape::Quoted)
    }

    fn take(&mut self, shape: Shape) -> Option<String> {
        let (first, rest) = self.tokens.split_first()?;
        let text = first.text_if(shape)?.to_owned();
        self.tokens = rest;
        Some(text)
    }
}
