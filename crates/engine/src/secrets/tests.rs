use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};
use proptest::prelude::*;

use super::{MASK, Secrets};

const CANARY: &str = "Zq7 \"<x&y>/'é😀+%41\\kw9?Tt";

fn secrets(secret: &str) -> Secrets {
    Secrets::new([("A".to_owned(), secret.into())], |_| String::new())
}

fn in_url(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}

fn in_form(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

fn in_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].replace('/', "\\/")
}

fn in_ascii_json(text: &str) -> String {
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04X}"),
    };
    text.encode_utf16().map(unit).collect()
}

fn in_html(text: &str) -> String {
    html_escape::encode_safe(text).replace('é', "&eacute;").replace('😀', "&#128512;")
}

const ESCAPES: [fn(&str) -> String; 6] =
    [str::to_owned, in_url, in_form, in_json, in_ascii_json, in_html];

#[test]
fn any_escape_inside_any_other() {
    for (outer, inner) in ESCAPES.iter().flat_map(|outer| ESCAPES.map(|inner| (outer, inner))) {
        let text = format!("[{}]", outer(&inner(CANARY)));
        assert_eq!(secrets(CANARY).mask(&text), format!("[{MASK}]"), "{text}");
    }
}

#[test]
fn base64_at_any_alignment_and_hexadecimal() {
    for before in ["", "a", "ab", "ada:"] {
        for alphabet in [BASE64_STANDARD, BASE64_URL_SAFE] {
            let encoded = alphabet.encode(format!("{before}{CANARY}!"));
            for text in [in_url(&encoded).replace("%3D", "="), encoded] {
                let masked = secrets(CANARY).mask(&text);
                let left = masked.replace(MASK, "").replace('=', "");
                assert!(left.len() <= before.len() * 2 + 4, "{text} became {masked}");
            }
        }
    }
    assert_eq!(secrets(CANARY).mask(&hex::encode(CANARY)), MASK);
}

#[test]
fn in_old_encodings_and_as_the_name_of_a_download() {
    for (secret, text) in [
        ("Lm4é Tp8/Yc", "Lm4%E9+Tp8%2FYc"),
        ("Lm4€😀Tp8", "Lm4%u20AC%uD83D%uDE00Tp8"),
        ("Zq7/w9:Rv?x2", "Zq7_w9_Rv_x2"),
    ] {
        assert_eq!(secrets(secret).mask(text), MASK);
    }
}

#[test]
fn cut_short_anywhere() {
    for escape in ESCAPES {
        let whole = escape(CANARY);
        for length in 8..whole.chars().count() {
            let masked = secrets(CANARY).mask(&proofrun_spec::shorten(&whole, length));
            // What is left of a character whose escapes were cut apart says nothing.
            assert!(
                masked.starts_with(MASK) && masked.chars().count() <= 17,
                "{whole} at {length}: {masked}"
            );
        }
    }
    assert_eq!(secrets("x7Kp2mQ9").mask("typed x7Kp"), "typed ••••");
    let secrets = secrets("tok_4f9a8b7c6d5e4f3a2b1c");
    for (text, masked) in [
        ("It starts tok_4... and", "It starts ••••... and"),
        ("It ends …2b1c", "It ends …••••"),
        ("Sliced: tok_4f9a8.", "Sliced: ••••."),
        ("Marked: tok_<mark>4f9a</mark>8b7c", "Marked: ••••"),
        ("Middle: 8b7c6d5e4f3a", "Middle: ••••"),
        ("Shouted: TOK_4F9A8B7C6D5E4F3A2B1C", "Shouted: ••••"),
        ("Wrapped: tok_4f9a8b\n  7c6d5e4f3a2b1c", "Wrapped: ••••"),
    ] {
        assert_eq!(secrets.mask(text), masked);
    }
}

#[test]
fn ordinary_words_that_a_secret_starts_with_are_left() {
    let text = "The \"Password\" field: a password is needed at https://app.example/";
    for secret in ["password123", "https://hooks.example/T01"] {
        assert_eq!(secrets(secret).mask(text), text);
    }
}

#[test]
fn a_secret_that_runs_over_pieces() {
    let masked = secrets("hunter2").mask_across(&["Key: hun", "", "te", "r2.", "Bye"]);
    assert_eq!(masked, ["Key: ••••", "", "••••", "••••.", "Bye"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(4),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn no_text_hides_a_secret_or_brings_a_panic(
        secret in "[a-z]{2}[ -~é😀]{2,30}[a-z]",
        around in "[%&#;\\\\ux0-9a-f…é +]{0,12}",
        escape in 0..ESCAPES.len(),
    ) {
        let escaped = ESCAPES[escape](&secret);
        let masked = secrets(&secret).mask(&format!("{around}|{escaped}|{around}"));
        prop_assert!(masked.contains(MASK) && !masked.contains(&escaped), "{masked}");
    }
}
