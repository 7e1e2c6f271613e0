use std::time::Duration;

use proofrun_spec::step::{Action, Command, Expectation, Locator, Step};
use proptest::prelude::*;

fn step(text: &str) -> Step {
    Step::parse(text).unwrap_or_else(|error| panic!("{text}: {error:?}"))
}

fn filled_value(text: &str) -> String {
    let Command::Act(Action::Fill { value, .. }) = step(text).command else {
        panic!("{text} is no Fill")
    };
    value
}

#[test]
fn wording_makes_no_difference() {
    for (plain, other) in [
        (r#"Click "Save""#, "When I click on “Save”."),
        (r#"Click "Save""#, "AND TAP 'Save'"),
        (r#"Click "Save""#, "Click „Save“"),
        (r#"Click "Save""#, "Click “Save\""),
        (r#"Click "Yes, I'm sure""#, "Click 'Yes, I'm sure'"),
        (r#"Click the "Save" button"#, r#"Click the button named "Save""#),
        (r#"Click the second link"#, "Click the 2nd link"),
        (r#"Expect "Done""#, r#"Then I should see "Done""#),
        (r#"Expect "A" not to be checked"#, r#"Verify "A" to not be checked"#),
        ("Expect 2 checkboxes", "Expect two checkboxes"),
        ("Press Control+A", "Press ctrl + a"),
        ("Press Enter", r#"Press the "Return" key"#),
        ("Go to /shop", "Visit `/shop`."),
        ("Go to https://example.com/a.html", "Open <https://example.com/a.html>"),
        (r#"Run "A" with b "1" and c "2""#, r#"Run "A" with b "1", c "2""#),
    ] {
        assert_eq!(step(other), step(plain), "{other}");
    }
}

#[test]
fn quoted_text_stays_as_typed() {
    assert_eq!(
        filled_value(r#"Fill "A" with "*a* _b_ <c> &amp; `d` within 2 seconds.""#),
        "*a* _b_ <c> &amp; `d` within 2 seconds."
    );
    assert_eq!(filled_value(r#"Fill "A" with "say \"hi\" to “them”""#), "say \"hi\" to “them”");
    assert_eq!(filled_value(r#"Fill "A" with "\\host\share\\""#), r"\\host\share\");
    assert_eq!(filled_value(r#"Fill "A" with """#), "");
}

#[test]
fn with_belongs_to_the_step_before_the_element() {
    let Command::Act(Action::Fill { field, value }) =
        step(r#"Fill the field in the row with "Mug" with "2""#).command
    else {
        panic!()
    };
    assert_eq!(
        (field.to_string().as_str(), value.as_str()),
        (r#"the field in the row with "Mug""#, "2")
    );
}

#[test]
fn any_step_may_end_in_a_limit() {
    assert_eq!(step("Reload the page within 1.5 minutes.").limit, Some(Duration::from_secs(90)));
    assert_eq!(step(r#"Expect "A" within 30 seconds"#).limit, Some(Duration::from_secs(30)));
    assert_eq!(step(r#"Expect "A""#).limit, None);
}

#[test]
fn near_misses_are_no_steps() {
    for text in [
        "Click Save",
        r#"Click """#,
        r#"Click "Save" twice"#,
        r#"Expect "A" to contain """#,
        r#"Expect "A" to be"#,
        "Click the 0th link",
        "Go to example.com",
        "Go to file:///etc/hosts",
        "Wait 2 hours",
        "Wait 0 seconds",
        r#"Expect "A" within 99999999999999999999 seconds"#,
        "Remember the URL as secrets.KEY",
    ] {
        assert!(Step::parse(text).is_err(), "{text}");
    }
}

#[test]
fn a_locator_prints_as_it_is_written() {
    for text in [
        r#"the 21st "A \"b\"" menu item with "c" with exactly "d" near the heading in the last test id "e" in `#f`"#,
        r#""No" under "By status""#,
    ] {
        let Command::Expect(Expectation::Present(locator)) =
            step(&format!("Expect {text}")).command
        else {
            panic!()
        };
        assert_eq!(locator.to_string(), text);
    }
}

const WORDS: &str = r#"((Click|Fill|Expect|Run|Press|Go|no|not|to|be|the|in|with|near|within|2|seconds|row|"a"|`b`|\{\{|"|'|“|\\|\.|é) ?){0,12}"#;

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_text_panics(text in prop_oneof![".{0,40}", WORDS]) {
        let _ = Step::parse(&text);
    }

    #[test]
    fn any_name_survives_printing(name in r#"[a“”"'\\ é{}]{0,8}x[a“”"'\\]{0,3}"#) {
        let locator = Locator::named(&name);
        prop_assert_eq!(step(&format!("Expect {locator}")).command, Command::Expect(Expectation::Present(locator)));
    }
}

/// Steps of every form, with awkward texts and elements of every shape in their slots.
fn any_step() -> impl Strategy<Value = String> {
    const FORMS: &[&str] = &[
        "Click E",
        "Double-click E",
        "Right-click E",
        "Hover over E",
        "Scroll to E",
        "Drag E to E",
        "Fill E with T",
        "Fill E with T in E",
        "Clear E",
        "Type T into E",
        "Type T",
        "Press Control+A in E",
        "Select T from E",
        "Set E to T",
        "Upload T to E",
        "Check E",
        "Uncheck E",
        "Accept the browser dialog with T",
        "Run T with a T and b T",
        "Remember the text of E as x",
        "Remember the value of E as x",
        "Open the email with subject T",
        "Expect E",
        "Expect no E",
        "Expect exactly T",
        "Expect E not to be selected",
        "Expect E to contain T",
        "Expect E not to say T",
        "Expect E to have the value T",
        "Expect E to be 2.50 more than T",
        "Expect E not to be T less than T",
        "Expect E to have the attribute T set to T",
        "Expect at most 3 of E",
        "Expect E before E",
        "Expect the URL not to contain T",
        "Expect the title to be T",
        "Expect a download named T",
        "Expect the download not to contain T",
        "Expect the page to match the screenshot 'a' ignoring E allowing 0.5%",
        "Set the header T to T",
        "Expect `$.a` in the response not to be T",
        "Expect the response to contain T",
        "Send PUT /a?b=c with `{\"d\": 1}`",
        "Make requests to '/a' fail with 503",
        "Go to ./a/b",
        "Wait 1.5 seconds",
    ];
    let text = r#""([a “”'é名.,`]|\\"|\{\{v\}\}| in the | with ){0,4}x""#;
    let head =
        format!("({text}|the (2nd |last )?({text} )?(row|menu item)|test id {text}|`a > b`)");
    let element =
        format!("{head}( with (exactly )?{text})?( (near|under) {head})?( in {head}){{0,2}}");
    proptest::sample::select(FORMS).prop_flat_map(move |form| {
        let part = |word| match word {
            "E" => element.clone(),
            "T" => text.to_owned(),
            word => word.chars().map(|c| format!("\\x{{{:x}}}", u32::from(c))).collect(),
        };
        let pattern =
            form.split(' ').map(part).collect::<Vec<_>>().join(" ") + "( within 90 seconds)?";
        proptest::string::string_regex(&pattern).unwrap()
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_printed_step_reads_as_the_same_step(text in any_step()) {
        let parsed = step(&text);
        prop_assert_eq!(step(&parsed.to_string()), parsed);
    }
}
