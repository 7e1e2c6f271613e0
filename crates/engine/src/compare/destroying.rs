//! Which controls destroy, as far as their words tell.

use std::sync::LazyLock;

use regex::Regex;

use super::scene::page_of;
use crate::sight::shapes::pattern;

const DEEDS: &str = "delete|remove|destroy|erase|clear|reset|empty|discard|purge|wipe|revoke|deactivate|disable|unsubscribe";
/// Each may as well name a part of the app.
const DEEDS_OR_PLACES: &str = "archive|trash|leave|drop";

static DEED: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"(?i)\b({DEEDS}|cancel \w+|close account)\b|^[×✕✖x🗑]")));
static DEED_OR_PLACE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"(?i)\b({DEEDS_OR_PLACES})\b")));
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    let before = "view|show|open|see|browse|go to|back to|request|book|new|my|annual|sick|team";
    pattern(&format!(r"(?i)\b({before})( the| all)? ({DEEDS_OR_PLACES})\b"))
});

pub(super) fn is_destructive(name: &str) -> bool {
    DEED.is_match(name) || DEED_OR_PLACE.is_match(&PLACE.replace_all(name, ""))
}

/// `address` is as `Go to` takes it. A menu's "Trash" is a page, where a row's is what becomes of that row.
pub(super) fn is_destructive_link(name: &str, address: &str, is_in_menu: bool) -> bool {
    let address = address.replace('_', " ");
    let page = page_of(&address).trim_start_matches(['.', '/', '#', '!']);
    let past_first_part = page.split_once('/').map_or("", |(_, rest)| rest);
    let query = address.split_once('?').map_or("", |(_, query)| query);
    let names_record = page.contains(char::is_numeric) || !query.is_empty();
    if is_in_menu && !names_record && !page.is_empty() {
        return DEED.is_match(name) || DEED.is_match(&address);
    }
    // In `/leave/12` the word is a folder, and the link's own words say what happens there.
    let path = if name.contains(char::is_alphanumeric) { past_first_part } else { page };
    is_destructive(name)
        || DEED.is_match(&address)
        || [path, query].iter().any(|it| DEED_OR_PLACE.is_match(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_that_names_a_place_destroys_nothing() {
        for name in ["Archive", "Move to trash", "Leave team", "Yes, archive it", "Empty the trash"]
        {
            assert!(is_destructive(name), "{name}");
        }
        for name in ["Request leave", "View the archive", "Annual leave", "Leaves"] {
            assert!(!is_destructive(name), "{name}");
        }
    }

    #[test]
    fn a_link_destroys_by_its_words_or_by_what_its_address_does_to_a_record() {
        for (name, address, is_in_menu, destroys) in [
            ("Trash 3", "/#/trash", true, false),
            ("Leave requests", "/staff/leave", true, false),
            ("Ada Moss", "/leave/12", false, false),
            ("Next", "/archive?page=2", false, false),
            ("Archive", "/notes/3/archive", true, true),
            ("Empty trash", "/trash/all", true, true),
            ("Start again", "/reset_all", true, true),
            ("Archive", "/archive", false, true),
            ("Archive", "/#", true, true),
            ("Put away", "/notes/3/archive", false, true),
            ("Put away", "/notes?archive=3", false, true),
            ("", "/trash/3", false, true),
            ("Mug", "/delete/3", false, true),
        ] {
            assert_eq!(
                is_destructive_link(name, address, is_in_menu),
                destroys,
                "{name} {address}"
            );
        }
    }
}
