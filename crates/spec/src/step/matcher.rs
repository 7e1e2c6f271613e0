//! Fits tokens to the table of forms, and explains the nearest miss when none fits.

use std::time::Duration;

use super::forms::{FORMS, Form};
use super::tokens::{Shape, Token};
use super::{Chord, Command, Kind, Locator, State, Step, SyntaxError, element};
use crate::wording::{list, nearest, suggest};

/// The longest that a step or a scenario may be told to wait.
const MAX_WAIT: Duration = Duration::from_secs(3600);

const LEAD_INS: &[&str] = &["given", "when", "then", "and", "but", "i", "should"];
const EXPECT_SYNONYMS: &[&str] = &["verify", "see", "assert"];

pub(super) fn parse(mut tokens: Vec<Token>, text_length: usize) -> Result<Step, SyntaxError> {
    tokens.drain(..tokens.iter().take_while(|token| token.is_any(LEAD_INS)).count());
    if let Some(verb) = tokens.first_mut().filter(|verb| verb.is_any(EXPECT_SYNONYMS)) {
        verb.text = "expect".to_owned();
    }
    drop_full_stop(&mut tokens);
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

/// Reads `30 seconds`, `2 minutes`, `500ms` or `45s`. A bare number is seconds.
pub(crate) fn duration(text: &str) -> Option<Duration> {
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let seconds_each = match unit.trim().to_lowercase().as_str() {
        "ms" | "millisecond" | "milliseconds" => 0.001,
        "" | "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
        _ => return None,
    };
    let duration = Duration::try_from_secs_f64(number.parse::<f64>().ok()? * seconds_each).ok()?;
    (!duration.is_zero() && duration <= MAX_WAIT).then_some(duration)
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

fn joined(tokens: &[Token]) -> Option<String> {
    Some(
        tokens
            .iter()
            .map(|token| token.text_if(Shape::Word))
            .collect::<Option<Vec<_>>>()?
            .join(" "),
    )
}

#[derive(Clone)]
enum Value {
    Element(Locator),
    Text(String),
    Chord(Chord),
    State(State),
    Number(usize),
    Duration(Duration),
    Negated(bool),
    Arguments(Vec<(String, String)>),
}

/// What the slots of a pattern took. Each getter hands out the next value of its type.
pub(super) struct Values(Vec<Value>);

macro_rules! getters {
    ($($name:ident: $variant:ident -> $type:ty),*) => {$(
        pub(super) fn $name(&mut self) -> $type {
            match self.0.extract_if(.., |value| matches!(value, Value::$variant(_))).next() {
                Some(Value::$variant(value)) => value,
                _ => unreachable!("a form asks only for the slots of its pattern"),
            }
        }
    )*};
}

impl Values {
    getters!(element: Element -> Locator, text: Text -> String, chord: Chord -> Chord, state: State -> State,
        number: Number -> usize, duration: Duration -> Duration, negated: Negated -> bool,
        arguments: Arguments -> Vec<(String, String)>);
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

/// The value of a slot that takes exactly these tokens.
fn read_slot(slot: &str, tokens: &[Token]) -> Option<Value> {
    let is_blank = |token: &Token| token.text.trim().is_empty();
    Some(match (slot, tokens) {
        ("<element>", _) => Value::Element(element::parse(tokens)?),
        ("<text>", [token]) => Value::Text(token.text_if(Shape::Quoted)?.to_owned()),
        ("<words>", [token]) if !is_blank(token) => {
            Value::Text(token.text_if(Shape::Quoted)?.to_owned())
        }
        ("<name>", [token]) => Value::Text(variable_name(token)?),
        ("<address>", [token]) => Value::Text(address(&token.text)?),
        ("<key>", [token]) => Value::Chord(Chord::parse(&token.text).ok()?),
        ("<key>", [_, _] | [_, _, _]) => Value::Chord(Chord::parse(&joined(tokens)?).ok()?),
        ("<state>", [token]) => {
            Value::State(State::ALL.into_iter().find(|state| token.is(state.word()))?)
        }
        ("<number>", [token]) => Value::Number(number(token)?),
        ("<duration>", [_] | [_, _]) => Value::Duration(duration(&joined(tokens)?)?),
        ("<to>", [to]) if to.is("to") => Value::Negated(false),
        ("<to>", [a, b]) if a.is("not") && b.is("to") || a.is("to") && b.is("not") => {
            Value::Negated(true)
        }
        ("<arguments>", _) => Value::Arguments(arguments(tokens)?),
        _ => return None,
    })
}

fn number(token: &Token) -> Option<usize> {
    const WORDS: [&str; 11] =
        ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    WORDS
        .iter()
        .position(|word| token.is(word))
        .or_else(|| token.text_if(Shape::Word)?.parse().ok())
}

fn variable_name(token: &Token) -> Option<String> {
    let name = token.text.trim_start_matches("{{").trim_end_matches("}}").trim();
    let is_plain = name.chars().all(|c| !c.is_ascii_punctuation() || matches!(c, '_' | '-'));
    (is_plain && !name.is_empty() && name != "unique").then(|| name.to_owned())
}

fn address(text: &str) -> Option<String> {
    let text = text.strip_prefix('<').and_then(|text| text.strip_suffix('>')).unwrap_or(text);
    let starts = ["/", "./", "../", "?", "#", "{{", "http://", "https://"];
    starts.iter().any(|start| text.to_lowercase().starts_with(start)).then(|| text.to_owned())
}

/// `with user "ada", team "QA" and role "admin"`, or nothing.
fn arguments(tokens: &[Token]) -> Option<Vec<(String, String)>> {
    let mut arguments = Vec::new();
    let mut rest = tokens;
    while !rest.is_empty() {
        let joiners: &[&str] = if arguments.is_empty() { &["with"] } else { &["and", ","] };
        let joiner_length = rest.iter().take_while(|token| token.is_any(joiners)).count();
        let ([name, value], after) =
            rest[joiner_length..].split_first_chunk().filter(|_| joiner_length > 0)?;
        arguments.push((variable_name(name)?, value.text_if(Shape::Quoted)?.to_owned()));
        rest = after;
    }
    Some(arguments)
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

fn describe(wanted: &str) -> Option<String> {
    let description = match wanted {
        "" => return None,
        "<element>" => "an element, such as a name in quotes,",
        "<text>" => "text in quotes",
        "<words>" => "some text in quotes",
        "<name>" => "a name for the variable",
        "<address>" => "a path that starts with /, or an HTTP or HTTPS address,",
        "<key>" => "a key",
        "<state>" => "a state",
        "<number>" => "a number",
        "<duration>" => "a time of up to an hour",
        "<to>" => "\"to\"",
        keywords => return Some(format!("\"{}\"", keywords.split('|').next().unwrap_or_default())),
    };
    Some(description.to_owned())
}
