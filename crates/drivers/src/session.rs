//! What a driver offers for one scenario.

use async_trait::async_trait;
use proofrun_spec::step::{Chord, Direction, Gesture};
use url::Url;

use crate::{
    Aim, Cookie, Destination, Details, Download, Error, Exchange, Handle, Journal, Lettering,
    Looks, PageState, Point, Rect, Request, RequestTest, SavedState, Selection, Selector, Snapshot,
};

/// Reading what shows, and using it.
///
/// No call has a time limit of its own: a page that hangs, hangs its calls.
#[async_trait]
pub trait Screen: Send + Sync {
    async fn snapshot(&self, selectors: &[Selector]) -> Result<Snapshot, Error>;
    /// The start of all text in the main frame, seen or not.
    async fn written_text(&self) -> Result<String, Error>;
    async fn looks(&self) -> Result<Looks, Error>;
    async fn inspect(&self, element: Handle) -> Result<Details, Error>;
    /// The origin of the document that holds an element.
    async fn origin_of(&self, element: Handle) -> Result<String, Error>;
    /// Where an element is in the window, after as little scrolling as shows it if that is asked for.
    async fn place_of(&self, element: Handle, scrolls: bool) -> Result<Rect, Error>;
    /// A blinking caret would make two screenshots of one page differ.
    async fn hide_caret(&self) -> Result<(), Error>;
    /// Makes an element transparent, or undoes that.
    async fn conceal(&self, element: Handle, is_concealed: bool) -> Result<(), Error>;
    /// All text that may be drawn, however faintly, in reading order. After a call `with_watch`, the
    /// next one also has the text that came and went in between, as if it had filled its frame.
    async fn lettering(&self, with_watch: bool) -> Result<Vec<Lettering>, Error>;
    /// What [`Snapshot::changing`] says, of the main frame alone and without the rest.
    async fn is_changing(&self) -> Result<bool, Error>;
    /// Resolves once the page has had the chance to draw what it was last told.
    async fn next_frame(&self) -> Result<(), Error>;
    /// The same, but at once where the page has nothing under way that a frame could bring.
    /// Gives false only where [`Self::is_changing`] would.
    async fn catch_up(&self) -> Result<bool, Error>;

    /// Finds a point at which the element can be hit, scrolling towards it if there is none.
    async fn aim(&self, element: Handle) -> Result<Aim, Error>;
    /// False if the element was no longer there, in which case the page got no press.
    async fn point(&self, element: Handle, at: Point, gesture: Gesture) -> Result<bool, Error>;
    /// At a place in a screenshot, whatever is there. False if that is outside the window.
    async fn point_at(&self, place: (u32, u32), gesture: Gesture) -> Result<bool, Error>;
    /// False if `from` was no longer there, in which case the page got no press.
    async fn drag(&self, from: Handle, at: Point, to: Handle) -> Result<bool, Error>;
    /// Across an element, or else across the window.
    async fn swipe(&self, element: Option<Handle>, direction: Direction) -> Result<(), Error>;
    async fn scroll_to(&self, element: Handle) -> Result<(), Error>;
    /// Brings most of a window's worth of what lies that way into view.
    async fn scroll_on(&self, direction: Direction) -> Result<(), Error>;
    /// False if the element does not take the keyboard.
    async fn focus(&self, element: Handle, selection: Selection) -> Result<bool, Error>;
    /// False if the page left, or opened a dialog, before the last key.
    async fn press(&self, chords: &[Chord]) -> Result<bool, Error>;
    /// Replaces the selection in one go, as pasting does.
    async fn insert_text(&self, text: &str) -> Result<(), Error>;
    /// Sets a field whose [`Entry`](crate::Entry) is `Picker` or `Scale`.
    async fn set_picker(&self, field: Handle, value: &str) -> Result<(), Error>;
    /// Adds the option at this index of [`Details::options`] to the choice, if it still has this label.
    async fn choose_option(&self, dropdown: Handle, index: usize, label: &str)
    -> Result<(), Error>;
}

/// One scenario's browser or app. Calls go to its current tab.
///
/// A driver leaves out only what [`lacks`](crate::lacks) says that it cannot do, and no step asks for that.
#[async_trait]
pub trait Session: Screen {
    /// What really runs, in lower case, such as `firefox`.
    fn engine(&self) -> String;
    fn page(&self) -> Result<PageState, Error>;
    /// Resolves when [`page`](Self::page) or [`requests`](Self::requests) may have changed.
    async fn changed(&self);
    /// A PNG of the window, with one pixel for each unit of a [`Rect`].
    async fn screenshot(&self) -> Result<Vec<u8>, Error>;
    /// Starts a navigation. False if the history has no such entry.
    async fn navigate(&self, to: Destination) -> Result<bool, Error>;

    /// Whether it shows things that no snapshot has, as a program with no accessibility tree does.
    fn is_opaque(&self) -> bool {
        false
    }
    /// The latest requests of all its tabs, oldest first.
    fn requests(&self) -> Vec<Request> {
        Vec::new()
    }
    fn downloads(&self) -> Vec<Download> {
        Vec::new()
    }
    /// Uncaught exceptions, and what was passed to `console.error`.
    fn console_errors(&self) -> Vec<String> {
        Vec::new()
    }
    fn take_exchanges(&self) -> Vec<Exchange> {
        Vec::new()
    }
    fn take_journal(&self) -> Journal {
        Journal::default()
    }
    /// Resolves once the journal has all the bodies that it will get.
    async fn complete_journal(&self) {}
    /// Gives up a navigation that is under way, which may hold back every other call.
    async fn stop_loading(&self) -> Result<(), Error> {
        Ok(())
    }

    fn tab_count(&self) -> usize {
        1
    }
    /// Makes the oldest tab that has never been current the current one. False if there is none.
    async fn switch_to_new_tab(&self) -> Result<bool, Error> {
        Err(Error::Unsupported("switch tabs"))
    }
    /// False if it is the only tab.
    async fn close_tab(&self) -> Result<bool, Error> {
        Err(Error::Unsupported("close tabs"))
    }
    /// Shows a document that runs no script, in a new tab that becomes the current one.
    async fn show(&self, _html: &str) -> Result<(), Error> {
        Err(Error::Unsupported("show an email"))
    }
    async fn resize(&self, _width: u32, _height: u32) -> Result<(), Error> {
        Err(Error::Unsupported("resize its window"))
    }
    /// From now on, answers with `status` each request of a page's for which `applies` holds.
    async fn fail_requests(&self, _applies: RequestTest, _status: u16) -> Result<(), Error> {
        Err(Error::Unsupported("make requests fail"))
    }
    async fn answer_dialog(&self, _accept: bool, _text: Option<&str>) -> Result<(), Error> {
        Err(Error::Unsupported("answer a browser dialog"))
    }
    /// Gives a file to a file input, or to the chooser that the page has just opened. False if it has opened none.
    async fn upload(
        &self,
        _input: Option<Handle>,
        _name: &str,
        _content: &[u8],
    ) -> Result<bool, Error> {
        Err(Error::Unsupported("upload a file"))
    }

    /// Whether API steps share their cookies with it.
    fn has_cookies(&self) -> bool {
        true
    }
    /// The value of the `Cookie` header that a page would send there.
    async fn cookies_for(&self, _url: &Url) -> Result<String, Error> {
        Err(Error::Unsupported("keep cookies"))
    }
    async fn set_cookie(&self, _cookie: &Cookie) -> Result<(), Error> {
        Err(Error::Unsupported("keep cookies"))
    }
    async fn save_state(&self) -> Result<SavedState, Error> {
        Err(Error::Unsupported("hand a login on"))
    }

    /// Leaves its page, and forgets its requests, its errors, and all that it has stored but for `signed_in`.
    async fn start_over(&self, _signed_in: Option<&SavedState>) -> Result<(), Error> {
        Err(Error::Unsupported("start over"))
    }
    /// Brings the app to the front, starting it if it has ended or if `restarts`. Its stored data stays.
    async fn launch(&self, _restarts: bool) -> Result<(), Error> {
        Err(Error::Unsupported("launch an app"))
    }
    async fn open_deep_link(&self, _link: &str) -> Result<(), Error> {
        Err(Error::Unsupported("open a deep link"))
    }
}
