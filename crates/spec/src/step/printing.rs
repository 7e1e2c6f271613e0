//! A step in its plain form, which reads back as the same step.

use std::fmt;
use std::time::Duration;

use super::tokens::{code, quote};
use super::{
    Action, Api, Bound, Command, Expectation, Gesture, JsonTest, Literal, Memory, PagePart,
    Property, Step,
};

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match &self.command {
            Command::Act(action) => action_text(action),
            Command::Expect(expectation) => format!("Expect {}", expectation_text(expectation)),
            Command::Api(api) => api_text(api),
            Command::Free(text) => text.clone(),
            Command::Pause(time) => format!("Wait {}", seconds(*time)),
            Command::Remember { source, name } => {
                let source = match source {
                    Memory::TextOf(element) => format!("the text of {element}"),
                    Memory::ValueOf(element) => format!("the value of {element}"),
                    Memory::Url => "the URL".to_owned(),
                    Memory::Json(path) => format!("{} from the response", code(path)),
                    Memory::EmailCode => "the code from the email".to_owned(),
                };
                format!("Remember {source} as {}", bare(name))
            }
            Command::Run { flow, arguments } => {
                let arguments: Vec<String> = arguments
                    .iter()
                    .map(|(name, value)| format!("{} {}", bare(name), quote(value)))
                    .collect();
                format!(
                    "Run {}{}{}",
                    quote(flow),
                    if arguments.is_empty() { "" } else { " with " },
                    arguments.join(" and ")
                )
            }
        };
        f.write_str(&text)?;
        self.limit.map_or(Ok(()), |limit| write!(f, " within {}", seconds(limit)))
    }
}

fn action_text(action: &Action) -> String {
    let place = |word: &str, element: &Option<super::Locator>| {
        element.as_ref().map(|element| format!(" {word} {element}")).unwrap_or_default()
    };
    match action {
        Action::GoTo(address) => format!("Go to {}", bare(address)),
        Action::Reload => "Reload the page".to_owned(),
        Action::GoBack => "Go back".to_owned(),
        Action::GoForward => "Go forward".to_owned(),
        Action::SwitchToNewTab => "Switch to the new tab".to_owned(),
        Action::CloseTab => "Close the tab".to_owned(),
        Action::ScrollTo(element) => format!("Scroll to {element}"),
        Action::Resize { width, height } => format!("Set the window to {width}x{height}"),
        Action::Point(gesture, element) => format!("{} {element}", verb_of(*gesture)),
        Action::PointAt(gesture, (x, y)) => format!("{} at {x}, {y}", verb_of(*gesture)),
        Action::Swipe { direction, element } => {
            format!("Swipe {}{}", direction.word(), place("on", element))
        }
        Action::ScrollUntil { direction, element } => {
            format!("Scroll {} until {element} is visible", direction.word())
        }
        Action::Launch { restarts } => {
            format!("{} the app", if *restarts { "Restart" } else { "Launch" })
        }
        Action::OpenDeepLink(link) => format!("Open the deep link {}", quote(link)),
        Action::Drag { from, to } => format!("Drag {from} to {to}"),
        Action::Fill { field, value } if value.is_empty() => format!("Clear {field}"),
        Action::Fill { field, value } => format!("Fill {field} with {}", quote(value)),
        Action::Set { slider, value } => format!("Set {slider} to {}", quote(value)),
        Action::Type { text, field } => format!("Type {}{}", quote(text), place("into", field)),
        Action::Press { chord, element } => {
            format!("Press {}{}", bare(&chord.to_string()), place("in", element))
        }
        Action::Select { option, dropdown } => format!("Select {} from {dropdown}", quote(option)),
        Action::SetChecked { control, checked } => {
            format!("{} {control}", if *checked { "Check" } else { "Uncheck" })
        }
        Action::Upload { file, to } => format!("Upload {} to {to}", quote(file)),
        Action::AnswerDialog { accept: false, .. } => "Dismiss the browser dialog".to_owned(),
        Action::AnswerDialog { text: None, .. } => "Accept the browser dialog".to_owned(),
        Action::AnswerDialog { text: Some(text), .. } => {
            format!("Accept the browser dialog with {}", quote(text))
        }
        Action::FailRequests { path, status } => {
            format!("Make requests to {} fail with {status}", quote(path))
        }
        Action::OpenEmail { subject } => format!("Open the email with subject {}", quote(subject)),
    }
}

fn verb_of(gesture: Gesture) -> &'static str {
    match gesture {
        Gesture::Click => "Click",
        Gesture::DoubleClick => "Double-click",
        Gesture::RightClick => "Right-click",
        Gesture::Hover => "Hover over",
        Gesture::LongPress => "Long-press",
    }
}

fn expectation_text(expectation: &Expectation) -> String {
    match expectation {
        Expectation::Present(element) => element.to_string(),
        Expectation::Absent(element) => format!("no {element}"),
        Expectation::Exactly(text) => format!("exactly {}", quote(text)),
        Expectation::Order { first, second } => format!("{first} before {second}"),
        Expectation::Count { elements, bound, count } => match bound {
            Bound::Exactly => format!("{count} of {elements}"),
            Bound::AtLeast => format!("at least {count} of {elements}"),
            Bound::AtMost => format!("at most {count} of {elements}"),
        },
        Expectation::Element { element, negated, property } => {
            let property = match property {
                Property::Is(state) => format!("be {}", state.word()),
                Property::Contains(text) => format!("contain {}", quote(text)),
                Property::Says(text) => format!("say {}", quote(text)),
                Property::HasValue(text) => format!("have the value {}", quote(text)),
                Property::Differs { by, is_more, than } => {
                    let is_bare = by.split('.').count() <= 2
                        && by.split('.').all(|it| it.parse::<u64>().is_ok());
                    let by = if is_bare { by.clone() } else { quote(by) };
                    format!(
                        "be {by} {} than {}",
                        if *is_more { "more" } else { "less" },
                        quote(than)
                    )
                }
                Property::HasAttribute { name, value: None } => {
                    format!("have the attribute {}", quote(name))
                }
                Property::HasAttribute { name, value: Some(value) } => {
                    format!("have the attribute {} set to {}", quote(name), quote(value))
                }
            };
            format!("{element} {} {property}", to(*negated))
        }
        Expectation::Page { part, negated, whole, text } => {
            let part = if *part == PagePart::Url { "URL" } else { "title" };
            format!(
                "the {part} {} {} {}",
                to(*negated),
                if *whole { "be" } else { "contain" },
                quote(text)
            )
        }
        Expectation::Dialog { whole, text } => format!(
            "the browser dialog to {} {}",
            if *whole { "say" } else { "contain" },
            quote(text)
        ),
        Expectation::DownloadNamed(name) => format!("a download named {}", quote(name)),
        Expectation::DownloadContains { negated, text } => {
            format!("the download {} contain {}", to(*negated), quote(text))
        }
        Expectation::NoConsoleErrors => "no console errors".to_owned(),
        Expectation::NoConsoleErrorWith(text) => {
            format!("no console error containing {}", quote(text))
        }
        Expectation::NoFailedRequest(None) => "no failed requests".to_owned(),
        Expectation::NoFailedRequest(Some(path)) => format!("no failed request to {}", quote(path)),
        Expectation::Styled => "the page to be styled".to_owned(),
        Expectation::NoSidewaysScrolling => "no sideways scrolling".to_owned(),
        Expectation::NoBrokenImages => "no broken images".to_owned(),
        Expectation::Request { negated, method, path } => {
            let method = method.as_ref().map(|method| format!("{method} ")).unwrap_or_default();
            format!("{} {method}request to {}", if *negated { "no" } else { "a" }, quote(path))
        }
        Expectation::Screenshot { name, masks, tolerance } => {
            let mut text = format!("the page to match the screenshot {}", quote(name));
            for (index, mask) in masks.iter().enumerate() {
                text += &format!(" {} {mask}", if index == 0 { "ignoring" } else { "and" });
            }
            if *tolerance > 0.0 {
                text += &format!(" allowing {tolerance}%");
            }
            text
        }
    }
}

fn api_text(api: &Api) -> String {
    match api {
        Api::Send { method, address, body: None } => format!("Send {method} {}", bare(address)),
        Api::Send { method, address, body: Some(body) } => {
            let is_plain = super::slots::is_valid_body(body) && body.trim() == body;
            format!(
                "Send {method} {} with {}",
                bare(address),
                if is_plain { code(body) } else { quote(body) }
            )
        }
        Api::SetHeader { name, value } => {
            format!("Set the header {} to {}", quote(name), quote(value))
        }
        Api::ExpectStatus { negated, status } => {
            format!("Expect the status {} be {status}", to(*negated))
        }
        Api::ExpectBody { negated, text } => {
            format!("Expect the response {} contain {}", to(*negated), quote(text))
        }
        Api::ExpectHeader { name, negated, text } => {
            format!("Expect the header {} {} contain {}", quote(name), to(*negated), quote(text))
        }
        Api::ExpectJson { path, negated, test } => {
            let literal = |literal: &Literal| match literal {
                Literal::Json(json) => code(json),
                Literal::Text(text) | Literal::Variable(text) => quote(text),
            };
            let test = match test {
                JsonTest::Exists => "exist".to_owned(),
                JsonTest::Is(value) => format!("be {}", literal(value)),
                JsonTest::Contains(value) => format!("contain {}", literal(value)),
                JsonTest::HasItems(count) => format!("have {count} items"),
            };
            format!("Expect {} in the response {} {test}", code(path), to(*negated))
        }
    }
}

fn to(negated: bool) -> &'static str {
    if negated { "not to" } else { "to" }
}

fn seconds(time: Duration) -> String {
    let plural = if time == Duration::from_secs(1) { "" } else { "s" };
    format!("{} second{plural}", time.as_secs_f64())
}

/// An address, a key or a name, in quotes only where it could be misread without them.
fn bare(text: &str) -> String {
    let starts_plainly =
        text.starts_with(|first: char| first.is_alphanumeric() || "/.".contains(first));
    let is_keyword =
        ["within", "with", "and", "is", "the"].iter().any(|word| word.eq_ignore_ascii_case(text));
    if starts_plainly
        && !is_keyword
        && !text.contains(char::is_whitespace)
        && !text.contains('{')
        && !text.ends_with('.')
    {
        text.to_owned()
    } else {
        quote(text)
    }
}
