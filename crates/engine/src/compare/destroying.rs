//! Which controls destroy, as far as their words tell.

use std::sync::LazyLock;

use regex::Regex;

use super::scene::page_of;
use crate::sight::shapes::pattern;

/// Each may as well name a part of the app.
const DOUBTFUL: &str = "archive|trash|leave|drop";

static DEED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)\b(delete|remove|destroy|erase|clear|reset|empty|discard|purge|wipe|revoke|deactivate",
        r"|disable|unsubscribe|cancel \w+|close account)\b|^[×✕✖x🗑]",
    ))
});
static DEED_OR_PLACE: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"(?i)\b({DOUBTFUL})\b")));
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    let before = "view|show|open|see|browse|go to|back to|request|book|new|my|annual|sick|team";
    let after = "requests|calendar|types|balances|history|overview|off|zone";
    pattern(&format!(r"(?i)\b(({before})( the| all)? ({DOUBTFUL})|(leave|drop)[ -]({after}))\b"))
});
static BARE_WORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"(?i)^\W*({DOUBTFUL})[\W\d]*$")));

pub(super) fn is_destructive(name: &str) -> bool {
    DEED.is_match(name) || DEED_OR_PLACE.is_match(&PLACE.replace_all(name, ""))
}

/// A menu's "Trash" is a page, where a row's is what becomes of that row.
pub(super) struct Link<'a> {
    pub name: &'a str,
    /// As `Go to` takes it.
    pub address: &'a str,
    pub is_in_menu: bool,
    /// Its address has an id or a record's name.
    pub is_of_record: bool,
    /// The pages that the menu links to.
    pub menu: &'a [String],
}

impl Link<'_> {
    pub(super) fn destroys(&self) -> bool {
        let page = page_of(self.address);
        let is_entry_of_menu = self.is_in_menu
            && !self.is_of_record
            && !self.address.contains('?')
            && page.contains(char::is_alphabetic);
        let is_place = is_entry_of_menu && BARE_WORD.is_match(self.name);
        // What the menu leads to is a folder in other addresses, as in `/leave/12`.
        let folders = self.menu.iter().filter(|_| is_entry_of_menu || !self.is_in_menu);
        let folders = folders.filter(|_| self.name.contains(char::is_alphanumeric));
        let rests = folders.filter_map(|it| self.address.strip_prefix(it.as_str()));
        let rests = rests.filter(|it| it.is_empty() || it.starts_with(['/', '?']));
        let rest = rests.min_by_key(|it| it.len()).unwrap_or(self.address);
        is_destructive(self.name) && !is_place
            || DEED.is_match(&self.address.replace('_', " "))
            || DEED_OR_PLACE.is_match(&rest.replace('_', " "))
    }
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
        for name in ["Request leave", "View the archive", "Leave requests", "Drop-off points"] {
            assert!(!is_destructive(name), "{name}");
        }
    }

    #[test]
    fn a_link_destroys_by_its_words_or_by_what_its_address_does_to_a_record() {
        let menu = ["/#/trash", "/leave", "/notes", "/team/leave", "/archive_all", "/reset"];
        for (name, address, is_in_menu, destroys) in [
            ("Trash 3", "/#/trash", true, false),
            ("Time off", "/leave", true, false),
            ("Ada Moss", "/leave/12", false, false),
            ("Next", "/leave?page=2", false, false),
            ("Leave team", "/team/leave", true, true),
            ("Archive all", "/archive_all", true, true),
            ("Archive", "/notes/3/archive", true, true),
            ("Archive", "/#", true, true),
            ("Start again", "/reset", true, true),
            ("Leave", "/leave", false, true),
            ("Put away", "/notes/3/archive", false, true),
            ("Put away", "/notes?archive=3", false, true),
            ("Put away", "/archive.php?id=3", false, true),
            ("Withdraw", "/drop/12", false, true),
            ("", "/#/trash/3", false, true),
        ] {
            let (menu, is_of_record) = (&menu.map(str::to_owned), address.contains('3'));
            let link = Link { name, address, is_in_menu, is_of_record, menu };
            assert_eq!(link.destroys(), destroys, "{name} {address}");
        }
    }
}
