//! The pages of records whose address has a name in place of a number, such as `/recipes/pancakes`.

use std::collections::{HashMap, HashSet};

use super::scene::page_of;
use crate::sight::shapes;

/// One link into a folder may as well be to a page of its own.
const LEAST_RECORDS: usize = 2;

#[derive(Clone, Default)]
pub(super) struct Slugs {
    pages: HashSet<String>,
    /// What the first page in each folder is made of.
    builds: HashMap<String, HashSet<String>>,
    /// Their pages have turned out to differ, as those behind a list of settings do.
    mixed_folders: HashSet<String>,
}

impl Slugs {
    /// From the links in a list's entries, each with its place.
    pub(super) fn learn(&mut self, links: &[(String, String)]) {
        let mut folders: HashMap<(&str, &str), HashSet<&str>> = HashMap::new();
        for (place, address) in links {
            let page = page_of(address).trim_end_matches('/');
            if let Some(folder) = folder_of(page) {
                folders.entry((place, folder)).or_default().insert(page);
            }
        }
        let lists = folders.into_values().filter(|pages| pages.len() >= LEAST_RECORDS);
        self.pages.extend(lists.flatten().map(str::to_owned));
    }

    /// `parts` are the places of a page's content and the names of its fields and buttons.
    pub(super) fn note_build(&mut self, page: &str, parts: HashSet<String>) {
        let is_listed = self.pages.contains(page.trim_end_matches('/'));
        let Some(folder) = folder_of(page).filter(|_| is_listed) else { return };
        let first = self.builds.entry(folder.to_owned()).or_insert_with(|| parts.clone());
        if first.symmetric_difference(&parts).count() > first.intersection(&parts).count() {
            self.mixed_folders.insert(folder.to_owned());
        }
    }

    /// The address with a star for each id and for each record's name.
    pub(super) fn shape(&self, address: &str) -> String {
        let ends = address.match_indices(['/', '?']).map(|(at, _)| at).chain([address.len()]);
        let record = ends.rev().find(|&end| self.pages.contains(&address[..end]));
        let parts = record.and_then(|end| Some((folder_of(&address[..end])?, &address[end..])));
        match parts.filter(|(folder, _)| !self.mixed_folders.contains(*folder)) {
            Some((folder, rest)) => shapes::path_shape(&format!("{folder}/*{rest}")),
            None => shapes::path_shape(address),
        }
    }
}

/// `None` at the top of the app, where each page is of its own kind.
fn folder_of(page: &str) -> Option<&str> {
    let (folder, _) = page.trim_end_matches('/').rsplit_once('/')?;
    folder.contains(char::is_alphanumeric).then_some(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_list_links_to_is_a_record() {
        let mut slugs = Slugs::default();
        for folder in ["/recipes", "", "/#"] {
            let link = |name| ("a<li".to_owned(), format!("{folder}/{name}"));
            slugs.learn(&["soup", "pie", "tart?from=list"].map(link));
        }
        let shapes = [
            "/recipes/pie",
            "/recipes/tart/edit",
            "/recipes/new",
            "/recipes/pies",
            "/pie",
            "/#/pie",
        ];
        assert_eq!(
            shapes.map(|it| slugs.shape(it)),
            ["/recipes/*", "/recipes/*/edit", "/recipes/new", "/recipes/pies", "/pie", "/#/pie"]
        );
    }

    #[test]
    fn pages_that_are_built_differently_are_of_their_own_kinds() {
        let mut slugs = Slugs::default();
        slugs.learn(
            &["you", "card", "mail"].map(|it| ("a<li".to_owned(), format!("/settings/{it}"))),
        );
        let mut shape_after = |page, parts: [&str; 4]| {
            slugs.note_build(page, parts.map(str::to_owned).into());
            slugs.shape(page)
        };
        assert_eq!(shape_after("/settings/you", ["h1", "Name", "Town", "Save"]), "/settings/*");
        assert_eq!(shape_after("/settings/mail", ["h1", "Name", "Email", "Save"]), "/settings/*");
        assert_eq!(
            shape_after("/settings/card", ["h1", "Number", "Code", "Save"]),
            "/settings/card"
        );
    }
}
