//! Every form of step, as a table.
//!
//! In a pattern, `a|b` is either word, `[a]` may be left out, and `<slot>` takes a value.
//! The example is what an error offers as the nearest form.

use super::slots::Values;
use super::{
    Action, Api, Bound, Command, Direction, Expectation, Gesture, JsonTest, Memory, PagePart,
    Property,
};

pub(super) struct Form {
    pub pattern: &'static str,
    pub example: &'static str,
    pub build: fn(&mut Values) -> Command,
}

const fn form(
    pattern: &'static str,
    example: &'static str,
    build: fn(&mut Values) -> Command,
) -> Form {
    Form { pattern, example, build }
}

use Command::{Act, Expect};

#[rustfmt::skip]
pub(super) const FORMS: &[Form] = &[
    form("go|navigate to <address>", "Go to /path", |v| Act(Action::GoTo(v.text()))),
    form("open|visit <address>", "Open /path", |v| Act(Action::GoTo(v.text()))),
    form("reload|refresh [the] [page]", "Reload the page", |_| Act(Action::Reload)),
    form("go back", "Go back", |_| Act(Action::GoBack)),
    form("go forward", "Go forward", |_| Act(Action::GoForward)),
    form("switch to [the] new tab|window", "Switch to the new tab", |_| Act(Action::SwitchToNewTab)),
    form("close [the] tab|window", "Close the tab", |_| Act(Action::CloseTab)),
    form("scroll to <element>", r#"Scroll to "Pricing""#, |v| Act(Action::ScrollTo(v.element()))),
    form("scroll [down] until <element> is visible", r#"Scroll until "Order 40" is visible"#,
        |v| Act(Action::ScrollUntil { direction: Direction::Down, element: v.element() })),
    form("scroll up until <element> is visible", r#"Scroll up until "Order 1" is visible"#,
        |v| Act(Action::ScrollUntil { direction: Direction::Up, element: v.element() })),
    form("swipe <direction>", "Swipe left", |v| Act(Action::Swipe { direction: v.direction(), element: None })),
    form("swipe <direction> on <element>", r#"Swipe left on "Buy milk""#,
        |v| Act(Action::Swipe { direction: v.direction(), element: Some(v.element()) })),
    form("launch|start [the] app", "Launch the app", |_| Act(Action::Launch { restarts: false })),
    form("restart|relaunch [the] app", "Restart the app", |_| Act(Action::Launch { restarts: true })),
    form("open [the] deep link <words>", r#"Open the deep link "shop://cart""#, |v| Act(Action::OpenDeepLink(v.text()))),

    form("set|resize [the] window to <size>", "Set the window to 390x844", |v| {
        let (width, height) = v.size();
        Act(Action::Resize { width, height })
    }),

    form("drag <element> to|onto|into <element>", r#"Drag "Build" to the "Done" list"#,
        |v| Act(Action::Drag { from: v.element(), to: v.element() })),
    form("click|tap [on] <element>", r#"Click the "Save" button"#, |v| point(Gesture::Click, v)),
    form("double-click [on] <element>", r#"Double-click "Buy milk""#, |v| point(Gesture::DoubleClick, v)),
    form("double click [on] <element>", r#"Double click "Buy milk""#, |v| point(Gesture::DoubleClick, v)),
    form("right-click [on] <element>", r#"Right-click "report.pdf""#, |v| point(Gesture::RightClick, v)),
    form("right click [on] <element>", r#"Right click "report.pdf""#, |v| point(Gesture::RightClick, v)),
    form("double-tap [on] <element>", r#"Double-tap "Photo""#, |v| point(Gesture::DoubleClick, v)),
    form("long-press [on] <element>", r#"Long-press "Buy milk""#, |v| point(Gesture::LongPress, v)),
    form("long press [on] <element>", r#"Long press "Buy milk""#, |v| point(Gesture::LongPress, v)),
    form("click|tap at <place>", "Click at 120, 340", |v| Act(Action::PointAt(Gesture::Click, v.size()))),
    form("double-click|double-tap at <place>", "Double-click at 120, 340", |v| Act(Action::PointAt(Gesture::DoubleClick, v.size()))),
    form("right-click at <place>", "Right-click at 120, 340", |v| Act(Action::PointAt(Gesture::RightClick, v.size()))),
    form("hover [over|on] <element>", r#"Hover over "Account""#, |v| point(Gesture::Hover, v)),

    form("fill [in] <element> with <text>", r#"Fill "Email" with "ada@example.com""#,
        |v| Act(Action::Fill { field: v.element(), value: v.text() })),
    form("fill [in] <element> with <text> in <element>", r#"Fill "Name" with "Ada" in the dialog"#,
        |v| Act(Action::Fill { field: v.element().inside(v.element()), value: v.text() })),
    form("enter <text> in|into <element>", r#"Enter "ada@example.com" in "Email""#,
        |v| Act(Action::Fill { field: v.element(), value: v.text() })),
    form("clear <element>", r#"Clear "Email""#, |v| Act(Action::Fill { field: v.element(), value: String::new() })),
    form("type <text> into|in <element>", r#"Type "mug" into "Search""#,
        |v| Act(Action::Type { text: v.text(), field: Some(v.element()) })),
    form("type <text>", r#"Type "mug""#, |v| Act(Action::Type { text: v.text(), field: None })),
    form("press [the] <key> [key]", "Press Enter", |v| Act(Action::Press { chord: v.chord(), element: None })),
    form("press [the] <key> [key] in|on <element>", r#"Press Control+A in "Notes""#,
        |v| Act(Action::Press { chord: v.chord(), element: Some(v.element()) })),
    form("select|choose <text> from|in <element>", r#"Select "Norway" from "Country""#,
        |v| Act(Action::Select { option: v.text(), dropdown: v.element() })),
    form("select|choose <element>", r#"Choose "Express delivery""#, |v| Act(Action::SetChecked { control: v.element(), checked: true })),
    form("set <element> to <value>", r#"Set "Volume" to "7""#, |v| Act(Action::Set { slider: v.element(), value: v.text() })),
    form("upload|attach <words> to|into|in <element>", r#"Upload "receipt.pdf" to "Attachment""#,
        |v| Act(Action::Upload { file: v.text(), to: v.element() })),
    form("check|tick <element>", r#"Check "Remember me""#, |v| Act(Action::SetChecked { control: v.element(), checked: true })),
    form("uncheck|untick <element>", r#"Uncheck "Remember me""#,
        |v| Act(Action::SetChecked { control: v.element(), checked: false })),

    form("accept [the] browser dialog", "Accept the browser dialog", |_| Act(Action::AnswerDialog { accept: true, text: None })),
    form("accept [the] browser dialog with <text>", r#"Accept the browser dialog with "Lofoten""#,
        |v| Act(Action::AnswerDialog { accept: true, text: Some(v.text()) })),
    form("dismiss [the] browser dialog", "Dismiss the browser dialog", |_| Act(Action::AnswerDialog { accept: false, text: None })),

    form("wait for <element>", r#"Wait for "Order confirmed""#, |v| Expect(Expectation::Present(v.element()))),
    form("wait [for] <duration>", "Wait 2 seconds", |v| Command::Pause(v.duration())),
    form("run <text> <arguments>", r#"Run "Log in" with user "ada" and role "admin""#,
        |v| Command::Run { flow: v.text(), arguments: v.arguments() }),
    form("remember [the] text of <element> as <name>", r#"Remember the text of test id "total" as total"#,
        |v| Command::Remember { source: Memory::TextOf(v.element()), name: v.text() }),
    form("remember [the] value of <element> as <name>", r#"Remember the value of "Email" as email"#,
        |v| Command::Remember { source: Memory::ValueOf(v.element()), name: v.text() }),
    form("remember [the] url as <name>", "Remember the URL as profile", |v| Command::Remember { source: Memory::Url, name: v.text() }),

    form("open [the] email|mail with [the] subject <words>", r#"Open the email with subject "Confirm""#,
        |v| Act(Action::OpenEmail { subject: v.text() })),
    form("remember [the] code from|in [the] email|mail as <name>", "Remember the code from the email as code",
        |v| Command::Remember { source: Memory::EmailCode, name: v.text() }),

    form("send [a] <method> [request] [to] <address>", "Send GET /api/orders",
        |v| Command::Api(Api::Send { method: v.text(), address: v.text(), body: None })),
    form("send [a] <method> [request] [to] <address> with <body>", r#"Send POST /api/orders with `{"sku": 1}`"#,
        |v| Command::Api(Api::Send { method: v.text(), address: v.text(), body: Some(v.text()) })),
    form("set [the] header <words> to <text>", r#"Set the header "Authorization" to "Bearer {{token}}""#,
        |v| Command::Api(Api::SetHeader { name: v.text(), value: v.text() })),
    form("expect [the] [response] status [code] <to> be <status>", "Expect the status to be 201",
        |v| Command::Api(Api::ExpectStatus { negated: v.negated(), status: v.text() })),
    form("expect [the] response <to> contain <words>", r#"Expect the response to contain "Blue mug""#,
        |v| Command::Api(Api::ExpectBody { negated: v.negated(), text: v.text() })),
    form("expect [the] [response] header <words> <to> contain <words>", r#"Expect the header "Content-Type" to contain "json""#,
        |v| Command::Api(Api::ExpectHeader { name: v.text(), negated: v.negated(), text: v.text() })),
    form("expect <path> in [the] response <to> be <literal>", "Expect `$.total` in the response to be 42",
        |v| json(JsonTest::Is(v.literal()), v)),
    form("expect <path> in [the] response <to> contain <literal>", r#"Expect `$.tags` in the response to contain "new""#,
        |v| json(JsonTest::Contains(v.literal()), v)),
    form("expect <path> in [the] response <to> exist", "Expect `$.id` in the response to exist", |v| json(JsonTest::Exists, v)),
    form("expect <path> in [the] response <to> have <number> items|item", "Expect `$.lines` in the response to have 2 items",
        |v| Command::Api(Api::ExpectJson { path: v.text(), negated: v.negated(), test: JsonTest::HasItems(v.text()) })),
    form("remember <path> from|in [the] response as <name>", "Remember `$.id` from the response as id",
        |v| Command::Remember { source: Memory::Json(v.text()), name: v.text() }),
    form("make requests to <route> fail with [status] <status>", r#"Make requests to "/api/pay" fail with 500"#,
        |v| Act(Action::FailRequests { path: v.text(), status: v.text() })),
    form("expect a|an <method> request to <route>", r#"Expect a POST request to "/api/pay""#, |v| request(false, Some(v.text()), v)),
    form("expect no <method> request|requests to <route>", r#"Expect no POST request to "/api/pay""#, |v| request(true, Some(v.text()), v)),
    form("expect a request to <route>", r#"Expect a request to "/api/pay""#, |v| request(false, None, v)),
    form("expect no request|requests to <route>", r#"Expect no request to "/api/pay""#, |v| request(true, None, v)),

    form("expect a download named|called <words>", r#"Expect a download named "report.csv""#, |v| Expect(Expectation::DownloadNamed(v.text()))),
    form("expect [the] download <to> contain <words>", r#"Expect the download to contain "Total""#,
        |v| Expect(Expectation::DownloadContains { negated: v.negated(), text: v.text() })),
    form("expect no console errors|error", "Expect no console errors", |_| Expect(Expectation::NoConsoleErrors)),
    form("expect no console errors|error containing <words>", r#"Expect no console error containing "TypeError""#,
        |v| Expect(Expectation::NoConsoleErrorWith(v.text()))),
    form("expect no failed requests|request", "Expect no failed requests", |_| Expect(Expectation::NoFailedRequest(None))),
    form("expect no failed requests|request to <route>", r#"Expect no failed request to "/api/pay""#,
        |v| Expect(Expectation::NoFailedRequest(Some(v.text())))),
    form("expect no broken images|image", "Expect no broken images", |_| Expect(Expectation::NoBrokenImages)),
    form("expect no sideways|horizontal scrolling", "Expect no sideways scrolling", |_| Expect(Expectation::NoSidewaysScrolling)),
    form("expect [the] page to be styled", "Expect the page to be styled", |_| Expect(Expectation::Styled)),
    form("expect [the] page to match [the] screenshot <words> <masks> <tolerance>",
        r#"Expect the page to match the screenshot "home" ignoring test id "clock" allowing 1%"#,
        |v| Expect(Expectation::Screenshot { name: v.text(), masks: v.masks(), tolerance: v.percentage() })),

    form("expect <element>", r#"Expect "Order confirmed""#, |v| Expect(Expectation::Present(v.element()))),
    form("expect no <element>", r#"Expect no "Error""#, |v| Expect(Expectation::Absent(v.element()))),
    form("expect exactly <words>", r#"Expect exactly "3 items""#, |v| Expect(Expectation::Exactly(v.text()))),
    form("expect <element> <to> be <state>", r#"Expect the "Pay" button to be enabled"#,
        |v| about_element(Property::Is(v.state()), v)),
    form("expect <element> <to> contain <words>", r#"Expect the dialog to contain "Saved""#,
        |v| about_element(Property::Contains(v.text()), v)),
    form("expect <element> <to> say <text>", r#"Expect test id "total" to say "$12""#,
        |v| about_element(Property::Says(v.text()), v)),
    form("expect <element> <to> be <value> more than <words>", r#"Expect test id "total" to be 2.50 more than "{{before}}""#,
        |v| difference(true, v)),
    form("expect <element> <to> be <value> less|fewer than <words>", r#"Expect test id "stock" to be 1 less than "{{before}}""#,
        |v| difference(false, v)),
    form("expect <element> <to> have [the] value <text>", r#"Expect "Email" to have the value "ada@example.com""#,
        |v| about_element(Property::HasValue(v.text()), v)),
    form("expect <element> <to> have [the] attribute <words> set to <text>", r#"Expect the "Help" link to have the attribute "href" set to "/help""#,
        |v| about_element(Property::HasAttribute { name: v.text(), value: Some(v.text()) }, v)),
    form("expect <element> <to> have [the] attribute <words>", r#"Expect "Email" to have the attribute "required""#,
        |v| about_element(Property::HasAttribute { name: v.text(), value: None }, v)),
    form("expect [exactly] <number> [of] <element>", "Expect 3 rows in the table", |v| count(Bound::Exactly, v)),
    form("expect at least <number> [of] <element>", "Expect at least 3 rows", |v| count(Bound::AtLeast, v)),
    form("expect at most <number> [of] <element>", "Expect at most 3 rows", |v| count(Bound::AtMost, v)),
    form("expect <element> before <element>", r#"Expect "Hopper" before "Lovelace""#,
        |v| Expect(Expectation::Order { first: v.element(), second: v.element() })),
    form("expect [the] [page] url <to> contain <words>", r#"Expect the URL to contain "/orders""#, |v| page(PagePart::Url, false, v)),
    form("expect [the] [page] url <to> be <words>", r#"Expect the URL to be "/orders""#, |v| page(PagePart::Url, true, v)),
    form("expect [the] [page] title <to> contain <words>", r#"Expect the title to contain "Orders""#, |v| page(PagePart::Title, false, v)),
    form("expect [the] [page] title <to> be <text>", r#"Expect the title to be "Orders""#, |v| page(PagePart::Title, true, v)),
    form("expect [the] browser dialog to say <words>", r#"Expect the browser dialog to say "Sure?""#,
        |v| Expect(Expectation::Dialog { whole: true, text: v.text() })),
    form("expect [the] browser dialog to contain <words>", r#"Expect the browser dialog to contain "Sure""#,
        |v| Expect(Expectation::Dialog { whole: false, text: v.text() })),
];

fn point(gesture: Gesture, values: &mut Values) -> Command {
    Act(Action::Point(gesture, values.element()))
}

fn json(test: JsonTest, values: &mut Values) -> Command {
    Command::Api(Api::ExpectJson { path: values.text(), negated: values.negated(), test })
}

fn request(negated: bool, method: Option<String>, values: &mut Values) -> Command {
    Expect(Expectation::Request { negated, method, path: values.text() })
}

fn difference(is_more: bool, values: &mut Values) -> Command {
    about_element(Property::Differs { by: values.text(), is_more, than: values.text() }, values)
}

fn about_element(property: Property, values: &mut Values) -> Command {
    Expect(Expectation::Element { element: values.element(), negated: values.negated(), property })
}

fn count(bound: Bound, values: &mut Values) -> Command {
    Expect(Expectation::Count { count: values.text(), bound, elements: values.element() })
}

fn page(part: PagePart, whole: bool, values: &mut Values) -> Command {
    Expect(Expectation::Page { part, negated: values.negated(), whole, text: values.text() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::step::{Step, matcher, tokens};

    #[test]
    fn each_example_is_a_step_of_its_own_form() {
        for form in FORMS {
            let built = matcher::read_as(form, &tokens::split(form.example).unwrap());
            let step = Step::parse(form.example).unwrap();
            assert_eq!(Step::parse(&step.to_string()).unwrap(), step, "{step}");
            assert_eq!(built, Some(step.command), "{}", form.example);
        }
    }
}
