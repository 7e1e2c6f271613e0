//! Fits tokens to the table of forms, and explains the nearest miss when none fits.

use std::time::Duration;

use super::forms::{FORMS, Form};
use super::slots::{Value, Values, describe, duration, joined, read_slot};
use super::tokens::{Shape, Token};
use super::{Chord, Command, Kind, State, Step, SyntaxError};
use crate::wording::{list, nearest, suggest};

const LEAD_INS: &[&str] = &["given", "when", "then", "and", "but", "i", "should"];
const EXPECT_SYNONYMS: &[&str] = &["verify", "see", "assert", "ensure"];

pub(super) fn parse(mut tokens: Vec<Token>, text_length: usize) -> Result<Step, SyntaxError> {
    tokens.drain(..tokens.iter().take_while(|token| token.is_any(LEAD_INS)).count());
    // In "check that" and "make sure", the first word is not the verb that it looks like.
    if matches!(&tokens[..], [check, that, ..] if check.is("check") && that.is("that") || check.is("make") && that.is("sure"))
    {
        tokens.remove(0);
        tokens[0].text = "expect".to_owned();
    }
    if matches!(&tokens[..], [verb, that, ..] if (verb.is("expect") || verb.is_any(EXPECT_SYNONYMS)) && that.is("that"))
    {
        tokens.remove(1);
    }
    if let Some(verb) = tokens.first_mut().filter(|verb| verb.is_any(EXPECT_SYNONYMS)) {
        verb.text = "expect".to_owned();
    }
    drop_full_stop(&mut tokens);
    as_infinitive(&mut tokens);
    let limit = take_limit(&mut tokens)?;
    match FORMS.iter().find_map(|form| read_as(form, &tokens)) {
        Some(command) => Ok(Step { command, limit }),
        None => Err(explain(&tokens, text_length)),
    }
}

pub(super) fn read_as(form: &Form, tokens: &[Token]) -> Option<Command> {
    let mut attempt = Attempt::new(tokens);
    attempt.fits(form.pattern, 0).then(|| (form.build)(&mut Values(attempt.values)))
}

/// Reads `Verify "Pay" is not enabled` as `Expect "Pay" not to be enabled`.
fn as_infinitive(tokens: &mut Vec<Token>) {
    const VERBS: [(&str, &str); 7] = [
        ("is", "be"),
        ("are", "be"),
        ("contains", "contain"),
        ("says", "say"),
        ("has", "have"),
        ("exists", "exist"),
        ("matches", "match"),
    ];
    let verb = tokens
        .iter()
        .enumerate()
        .find_map(|(at, token)| Some((at, VERBS.iter().find(|(said, _)| token.is(said))?.1)));
    let Some((at, infinitive)) = verb.filter(|_| tokens[0].is("expect")) else { return };
    let is_negated = tokens.get(at + 1).is_some_and(|next| next.is("not"));
    let word = |text: &str| Token { text: text.to_owned(), ..tokens[at].clone() };
    let words: Vec<Token> =
        ["not", "to", infinitive].into_iter().skip(usize::from(!is_negated)).map(word).collect();
    tokens.splice(at..=at + usize::from(is_negated), words);
}

fn drop_full_stop(tokens: &mut Vec<Token>) {
    match tokens.as_mut_slice() {
        [verb, key] if verb.is("press") && key.is(".") => {}
        [.., last] if last.is(".") => drop(tokens.pop()),
        [.., last] if last.shape == Shape::Word && last.text.ends_with('.') => {
            last.text.truncate(last.text.len() - 1)
        }
        _ => {}
    }
}

fn take_limit(tokens: &mut Vec<Token>) -> Result<Option<Duration>, SyntaxError> {
    let Some(at) = tokens.iter().rposition(|token| token.is("within")) else { return Ok(None) };
    let limit =
        joined(&tokens[at + 1..]).and_then(|text| duration(&text)).ok_or_else(|| SyntaxError {
            span: tokens[at].span.start..tokens[tokens.len() - 1].span.end,
            message: "this is not a time limit".to_owned(),
            help:
                r#"end the step like "within 30 seconds", up to an hour; for a place, write "in""#
                    .to_owned(),
        })?;
    tokens.truncate(at);
    Ok(Some(limit))
}

/// One try at one pattern, with backtracking: `with "x"` may belong to the element or to the step.
struct Attempt<'a> {
    tokens: &'a [Token],
    values: Vec<Value>,
    /// The furthest token at which the pattern stopped fitting, and what it wanted there.
    miss: (usize, &'static str),
}

impl<'a> Attempt<'a> {
    fn new(tokens: &'a [Token]) -> Self {
        Self { tokens, values: Vec::new(), miss: (0, "") }
    }

    fn fits(&mut self, pattern: &'static str, at: usize) -> bool {
        let (part, rest) = pattern.split_once(' ').unwrap_or((pattern, ""));
        let tokens = &self.tokens[at..];
        let is_next = |words: &str| {
            tokens.first().is_some_and(|token| words.split('|').any(|word| token.is(word)))
        };
        if part.is_empty() {
            if tokens.is_empty() {
                return true;
            }
        } else if let Some(words) = part.strip_prefix('[') {
            return is_next(words.trim_end_matches(']')) && self.fits(rest, at + 1)
                || self.fits(rest, at);
        } else if part.starts_with('<') {
            for length in (0..=tokens.len()).rev() {
                let Some(value) = read_slot(part, &tokens[..length]) else { continue };
                self.values.push(value);
                if self.fits(rest, at + length) {
                    return true;
                }
                self.values.pop();
            }
        } else if is_next(part) {
            return self.fits(rest, at + 1);
        }
        if at > self.miss.0 {
            self.miss = (at, part);
        }
        false
    }
}

/// A form that fits as far as token `at`, where it wanted something else.
struct Miss {
    form: &'static Form,
    at: usize,
    wanted: &'static str,
}

/// The forms that fit the most tokens.
fn nearest_misses(tokens: &[Token]) -> Vec<Miss> {
    let mut misses: Vec<Miss> = FORMS
        .iter()
        .map(|form| {
            let mut attempt = Attempt::new(tokens);
            let (at, wanted) =
                if attempt.fits(form.pattern, 0) { (tokens.len() + 1, "") } else { attempt.miss };
            Miss { form, at, wanted }
        })
        .collect();
    let furthest = misses.iter().map(|miss| miss.at).max().unwrap_or(0);
    misses.retain(|miss| miss.at == furthest);
    misses
}

fn explain(tokens: &[Token], text_length: usize) -> SyntaxError {
    let mut misses = nearest_misses(tokens);
    let at = misses[0].at;
    if at == 0 {
        return explain_verb(tokens, text_length);
    }
    if let Some(error) = explain_kind(tokens, at) {
        return error;
    }
    let found = tokens.get(at);
    let word = found.and_then(|token| token.text_if(Shape::Word)).unwrap_or_default();
    // Of several forms, a misspelt keyword points to the one that was meant.
    let spelling = |miss: &Miss| {
        let keywords = if miss.wanted == "<to>" { "to" } else { miss.wanted };
        keywords
            .split('|')
            .map(|keyword| strsim::jaro(keyword, &word.to_lowercase()))
            .filter(|&likeness| likeness > 0.7)
            .fold(0.0, f64::max)
    };
    misses.sort_by(|a, b| spelling(b).total_cmp(&spelling(a)));
    let Miss { form, wanted, .. } = misses[0];
    let nearest_form = format!("the nearest form is: {}", form.example);
    let kind = nearest(word, Kind::all().map(|kind| kind.word()))
        .into_iter()
        .find(|kind| strsim::osa_distance(kind, word) <= 2);
    let help = match (wanted, kind) {
        ("<state>", _) => suggest(word, "state", State::ALL.map(State::word)),
        ("tab|window", _) if Kind::Dialog.word() == word => {
            r#"click its button, like Click "Close" in the dialog, or write Press Escape"#
                .to_owned()
        }
        ("<key>", _) => {
            found.and_then(|token| Chord::parse(&token.text).err()).unwrap_or(nearest_form)
        }
        (_, Some(kind)) if kind != word && spelling(&misses[0]) == 0.0 => {
            format!("did you mean \"{kind}\"? {nearest_form}")
        }
        _ => nearest_form,
    };
    let message = match (describe(wanted), found) {
        (None, _) => "the step was expected to end before this".to_owned(),
        (Some(wanted), Some(_)) => format!("expected {wanted} here"),
        (Some(wanted), None) => format!("the step ends before {}", wanted.trim_end_matches(',')),
    };
    SyntaxError {
        span: found.map_or(text_length..text_length, |token| token.span.clone()),
        message,
        help,
    }
}

/// A word is an unknown kind if it follows "the", perhaps with a name between, and a kind would do there.
fn explain_kind(tokens: &[Token], from: usize) -> Option<SyntaxError> {
    let is_in_place = |at: usize| {
        let mut before = tokens[..at].iter().rev().skip_while(|token| token.shape == Shape::Quoted);
        tokens[at].shape == Shape::Word && before.next().is_some_and(|token| token.is("the"))
    };
    let would_fit = |at: usize| {
        let mut mended = tokens.to_vec();
        mended[at].text = Kind::Button.word().to_owned();
        FORMS.iter().any(|form| read_as(form, &mended).is_some())
    };
    let word =
        &tokens[(from..tokens.len()).take(4).find(|&at| is_in_place(at) && would_fit(at))?];
    let kinds = || Kind::all().map(Kind::word);
    let help = match kinds()
        .find(|kind| strsim::osa_distance(kind, &word.text.to_lowercase()) <= kind.len() / 3)
    {
        Some(kind) => format!("did you mean \"{kind}\"?"),
        None => {
            format!("name it in quotes, or use a kind: {}", kinds().collect::<Vec<_>>().join(", "))
        }
    };
    Some(SyntaxError {
        span: word.span.clone(),
        message: format!("\"{}\" is no kind of element", word.text),
        help,
    })
}

fn explain_verb(tokens: &[Token], text_length: usize) -> SyntaxError {
    let Some(verb) = tokens.first() else {
        let help = r#"write a step, like Click "Save", or remove the list item"#.to_owned();
        return SyntaxError {
            span: 0..text_length,
            message: "this step is empty".to_owned(),
            help,
        };
    };
    let verbs =
        FORMS.iter().flat_map(|form| form.pattern.split(' ').next().unwrap_or_default().split('|'));
    let help = match nearest(&verb.text, verbs).first() {
        Some(meant) => {
            let mut corrected = tokens.to_vec();
            corrected[0] = Token { shape: Shape::Word, text: (*meant).to_owned(), span: 0..0 };
            format!("the nearest form is: {}", nearest_misses(&corrected)[0].form.example)
        }
        None => {
            let common = [
                "Go to", "Click", "Fill", "Type", "Press", "Select", "Check", "Hover", "Wait",
                "Run", "Expect",
            ];
            format!(
                r#"most steps start with {}, like: Click the "Save" button"#,
                list(common, "or")
            )
        }
    };
    SyntaxError {
        span: verb.span.clone(),
        message: format!("no step starts with \"{}\"", verb.text),
        help,
    }
}
