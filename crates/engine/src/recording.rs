//! Turns what a person does in the browser into steps.

use proofrun_drivers::{Deed, Entry, Handle, Touch, UserEvent};
use proofrun_spec::step::{Action, Chord, Command, Expectation, Gesture, Locator, Naming, Step};
use url::Url;

use crate::view::{Purpose, View};

pub struct Recording {
    target: Url,
    steps: Vec<Step>,
    /// The field that the last step filled. More typing in it belongs to that step.
    filling: Option<Handle>,
    /// What was typed into password fields, each of which is a secret of its own.
    passwords: Vec<String>,
}

impl Recording {
    pub fn new(target: Url) -> Self {
        Self { target, steps: Vec::new(), filling: None, passwords: Vec::new() }
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The names of the secrets that the steps use.
    pub fn secrets(&self) -> Vec<String> {
        (0..self.passwords.len()).map(secret_name).collect()
    }

    pub fn hear(&mut self, event: UserEvent) {
        let filling = self.filling.take();
        let action = match event {
            UserEvent::Touched(touch) => return self.touch(*touch, filling),
            UserEvent::DoubleClicked => return self.join_clicks(),
            UserEvent::Pressed(key) => Action::Press { chord: Chord::plain(&key), element: None },
            UserEvent::Went(url) => Action::GoTo(literal(
                url.strip_prefix(&self.target.origin().ascii_serialization())
                    .filter(|path| path.starts_with('/'))
                    .unwrap_or(&url),
            )),
            UserEvent::Reloaded => Action::Reload,
            UserEvent::WentBack => Action::GoBack,
            UserEvent::OpenedTab => Action::SwitchToNewTab,
            UserEvent::Answered { accept, text } => Action::AnswerDialog {
                accept,
                text: Some(literal(&text)).filter(|text| accept && !text.is_empty()),
            },
        };
        self.add(Command::Act(action));
    }

    fn touch(
        &mut self,
        Touch { deed, element: handle, test_id, text, snapshot }: Touch,
        filling: Option<Handle>,
    ) {
        let view = View::new(snapshot, Vec::new());
        let Some(element) = view.index_of(handle) else { return };
        let purpose = match deed {
            Deed::Click => Purpose::Click,
            Deed::RightClick => Purpose::Reach,
            Deed::Fill => Purpose::Edit,
            Deed::Check | Deed::Uncheck => Purpose::Tick,
            Deed::Select => Purpose::Choose,
            Deed::Set => Purpose::Adjust,
            Deed::Upload => Purpose::Attach,
            Deed::Expect => Purpose::Present,
        };
        let by_test_id =
            test_id.map(|id| Locator { naming: Some(Naming::TestId(id)), ..Locator::default() });
        let mut locator = view.locator_for(element, purpose, by_test_id);
        locator.texts_mut().into_iter().for_each(|text| *text = literal(text));

        let is_continued = filling == Some(handle);
        if is_continued
            && let Some(Step {
                command:
                    Command::Act(Action::Fill { field, .. } | Action::Set { slider: field, .. }),
                ..
            }) = self.steps.pop()
        {
            locator = field;
        }
        let mut value = literal(&text);
        if view.node(element).entry == Some(Entry::Password) {
            value = self.secret_for(text, is_continued);
        }
        self.filling = matches!(deed, Deed::Fill | Deed::Set).then_some(handle);
        self.add(Command::Act(match deed {
            Deed::Expect => return self.add(Command::Expect(Expectation::Present(locator))),
            Deed::Click => Action::Point(Gesture::Click, locator),
            Deed::RightClick => Action::Point(Gesture::RightClick, locator),
            Deed::Fill => Action::Fill { field: locator, value },
            Deed::Set => Action::Set { slider: locator, value },
            Deed::Check | Deed::Uncheck => {
                Action::SetChecked { control: locator, checked: deed == Deed::Check }
            }
            Deed::Select => Action::Select { option: value, dropdown: locator },
            Deed::Upload => Action::Upload { file: value, to: locator },
        }));
    }

    /// The same password twice, as in a confirmation, is one secret.
    fn secret_for(&mut self, password: String, is_continued: bool) -> String {
        let is_used = |index: usize| {
            self.steps.iter().any(|step| {
                step.texts().contains(&format!("{{{{secrets.{}}}}}", secret_name(index)))
            })
        };
        if is_continued && self.passwords.len().checked_sub(1).is_some_and(|last| !is_used(last)) {
            self.passwords.pop();
        }
        let index =
            self.passwords.iter().position(|known| *known == password).unwrap_or_else(|| {
                self.passwords.push(password);
                self.passwords.len() - 1
            });
        format!("{{{{secrets.{}}}}}", secret_name(index))
    }

    fn join_clicks(&mut self) {
        if let [
            ..,
            Step { command: Command::Act(Action::Point(first @ Gesture::Click, _)), .. },
            Step { command: Command::Act(Action::Point(Gesture::Click, _)), .. },
        ] = &mut self.steps[..]
        {
            *first = Gesture::DoubleClick;
            self.steps.pop();
        }
    }

    fn add(&mut self, command: Command) {
        self.steps.push(Step { command, limit: None });
    }
}

fn secret_name(index: usize) -> String {
    if index == 0 { "PASSWORD".to_owned() } else { format!("PASSWORD_{}", index + 1) }
}

/// A step is one line, and a page's braces are no variable.
pub(crate) fn literal(text: &str) -> String {
    text.replace(char::is_control, " ").replace("{{", "\\{{")
}
