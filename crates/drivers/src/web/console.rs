//! What a page has said on its console.

use proofrun_spec::evidence::Severity;

use crate::ConsoleMessage;

/// Past this many, a message that is kept already must not crowd out a new one.
const MOST_WITH_REPEATS: usize = 100;
const MOST_ERRORS: usize = 1_000;

#[derive(Default)]
pub(crate) struct Console {
    errors: Vec<String>,
}

impl Console {
    pub(crate) fn note(&mut self, message: &ConsoleMessage) {
        if message.level == Severity::Error && self.errors.len() < MOST_ERRORS {
            let first_line = message.text.lines().next().unwrap_or_default();
            let error = proofrun_spec::shorten(first_line, 500);
            if self.errors.len() < MOST_WITH_REPEATS || !self.errors.contains(&error) {
                self.errors.push(error);
            }
        }
    }

    pub(crate) fn errors(&self) -> Vec<String> {
        self.errors.clone()
    }
}

/// Fills in `%s` and its kin, as the console does where the first argument is a string.
pub(crate) fn formatted(mut arguments: impl Iterator<Item = String>, is_template: bool) -> String {
    let template = arguments.next().unwrap_or_default();
    let mut parts = template.split('%');
    let mut said = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_slot = is_template && part.starts_with(['s', 'd', 'i', 'f', 'o', 'O', 'c']);
        match is_slot.then(|| arguments.next()).flatten() {
            Some(_style) if part.starts_with('c') => said += &part[1..],
            Some(argument) => said.extend([&argument, &part[1..]]),
            None => said.extend(["%", part]),
        }
    }
    arguments.fold(said, |said, argument| said + " " + &argument)
}
