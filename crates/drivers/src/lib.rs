//! The primitives that the engine needs from a platform, and Chromium behind them.
//!
//! A driver says what is on the screen and acts on what it is told to. It never decides which
//! element a step means, or whether a step has passed.

mod activity;
mod chromium;
mod credentials;
mod journal;
mod snapshot;
mod user;

use async_trait::async_trait;
use proofrun_spec::step::{Chord, Gesture};
use url::Url;

pub use activity::{
    Cookie, Dialog, Download, DownloadState, Exchange, LoadFault, PageState, Phase, Request,
    RequestKind, Stream,
};
pub use chromium::Chromium;
pub use credentials::{Tokens, credentials};
pub use journal::{Body, Call, ConsoleMessage, Journal, Letter, Transcript};
pub use snapshot::{
    Details, Entry, Figures, Gap, Handle, Lettering, Looks, Node, Rect, Role, SelectOption,
    Selector, Snapshot, TextRun, Tick, Unreadable,
};

pub use user::{Deed, Touch, UserEvent};

/// Something that scenarios can run on.
#[async_trait]
pub trait Driver: Send + Sync {
    /// A session that shares nothing with any other.
    async fn open(&self, options: &SessionOptions) -> Result<Box<dyn Session>, Error>;
}

#[derive(Clone, Debug, Default)]
pub struct SessionOptions {
    /// A proxy through which every connection must go, even to this machine.
    pub proxy: Option<String>,
    pub signed_in: Option<SavedState>,
    /// Keeps the calls that pages make, for [`Session::take_exchanges`].
    pub keeps_exchanges: bool,
    /// Adds headers and bodies to the journal.
    pub keeps_transcripts: bool,
    pub escort: Option<std::sync::Arc<dyn Escort>>,
    /// Where to tell what a person does, if the session is being recorded.
    pub user_events: Option<tokio::sync::mpsc::UnboundedSender<UserEvent>>,
}

/// Has a say in each request before it leaves, and again at each redirect.
pub trait Escort: std::fmt::Debug + Send + Sync {
    /// `content` is its headers and its body.
    fn lets_go(&self, url: &Url, content: &str) -> bool;
    /// Headers to add, with their names in lower case.
    fn headers_for(&self, url: &Url) -> Vec<(String, String)>;
}

/// A request that has yet to leave.
pub struct Outgoing<'a> {
    pub method: &'a str,
    pub url: &'a Url,
    pub kind: RequestKind,
}

pub type RequestTest = Box<dyn for<'a> Fn(&Outgoing<'a>) -> bool + Send + Sync>;

/// Cookies and storage, in a form that only the driver that saved them reads.
#[derive(Clone, Debug)]
pub struct SavedState(serde_json::Value);

/// One scenario's browser. Calls go to its current tab.
///
/// No call has a time limit of its own: a page that hangs, hangs its calls.
#[async_trait]
pub trait Session: Send + Sync {
    fn page(&self) -> Result<PageState, Error>;
    /// The latest requests of all its tabs, oldest first.
    fn requests(&self) -> Vec<Request>;
    fn downloads(&self) -> Vec<Download>;
    /// Uncaught exceptions, and what was passed to `console.error`.
    fn console_errors(&self) -> Vec<String>;
    fn take_exchanges(&self) -> Vec<Exchange>;
    fn take_journal(&self) -> Journal;
    /// Resolves once the journal has all the bodies that it will get.
    async fn complete_journal(&self);
    /// Resolves when [`page`](Self::page) or [`requests`](Self::requests) may have changed.
    async fn changed(&self);

    async fn snapshot(&self, selectors: &[Selector]) -> Result<Snapshot, Error>;
    /// The start of all text in the main frame, seen or not.
    async fn written_text(&self) -> Result<String, Error>;
    async fn looks(&self) -> Result<Looks, Error>;
    async fn inspect(&self, element: Handle) -> Result<Details, Error>;
    /// The origin of the document that holds an element.
    async fn origin_of(&self, element: Handle) -> Result<String, Error>;
    /// Where an element is in the window, after as little scrolling as shows it if that is asked for.
    async fn place_of(&self, element: Handle, scrolls: bool) -> Result<Rect, Error>;
    /// A PNG of the window.
    async fn screenshot(&self) -> Result<Vec<u8>, Error>;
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
    async fn catch_up(&self) -> Result<(), Error>;

    /// Starts a navigation. False if the history has no such entry.
    async fn navigate(&self, to: Destination) -> Result<bool, Error>;
    /// Gives up a navigation that is under way, which holds back every other call.
    async fn stop_loading(&self) -> Result<(), Error>;
    fn tab_count(&self) -> usize;
    /// Makes the oldest tab that has never been current the current one. False if there is none.
    async fn switch_to_new_tab(&self) -> Result<bool, Error>;
    /// False if it is the only tab.
    async fn close_tab(&self) -> Result<bool, Error>;
    /// Shows a document that runs no script, in a new tab that becomes the current one.
    async fn show(&self, html: &str) -> Result<(), Error>;
    async fn resize(&self, width: u32, height: u32) -> Result<(), Error>;
    /// From now on, answers with `status` each request of a page's for which `applies` holds.
    async fn fail_requests(&self, applies: RequestTest, status: u16) -> Result<(), Error>;
    /// The value of the `Cookie` header that a page would send there.
    async fn cookies_for(&self, url: &Url) -> Result<String, Error>;
    async fn set_cookie(&self, cookie: &Cookie) -> Result<(), Error>;
    async fn answer_dialog(&self, accept: bool, text: Option<&str>) -> Result<(), Error>;

    /// Finds a point at which the element can be hit, scrolling towards it if there is none.
    async fn aim(&self, element: Handle) -> Result<Aim, Error>;
    /// False if the element was no longer there, in which case the page got no press.
    async fn point(&self, element: Handle, at: Point, gesture: Gesture) -> Result<bool, Error>;
    /// False if `from` was no longer there, in which case the page got no press.
    async fn drag(&self, from: Handle, at: Point, to: Handle) -> Result<bool, Error>;
    /// Gives a file to a file input, or to the chooser that the page has just opened. False if it has opened none.
    async fn upload(
        &self,
        input: Option<Handle>,
        name: &str,
        content: &[u8],
    ) -> Result<bool, Error>;
    async fn scroll_to(&self, element: Handle) -> Result<(), Error>;
    /// False if the element does not take the keyboard.
    async fn focus(&self, element: Handle, selection: Selection) -> Result<bool, Error>;
    /// False if the page left, or opened a dialog, before the last key.
    async fn press(&self, chords: &[Chord]) -> Result<bool, Error>;
    /// Replaces the selection in one go, as pasting does.
    async fn insert_text(&self, text: &str) -> Result<(), Error>;
    /// Sets a field whose [`Entry`] is `Picker` or `Scale`.
    async fn set_picker(&self, field: Handle, value: &str) -> Result<(), Error>;
    /// Adds the option at this index of [`Details::options`] to the choice, if it still has this label.
    async fn choose_option(&self, dropdown: Handle, index: usize, label: &str)
    -> Result<(), Error>;

    async fn save_state(&self) -> Result<SavedState, Error>;
}

#[derive(Clone, Debug)]
pub enum Destination {
    Address(Url),
    Reload,
    Back,
    Forward,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Point {
    x: f64,
    y: f64,
}

#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Aim {
    Ready(Point),
    Covered {
        #[serde(deserialize_with = "snapshot::handle_of_number")]
        obstacle: Handle,
        description: String,
    },
    Moving,
    /// The page was scrolled, and may show other things in the same elements now.
    Scrolled,
    /// It lets the pointer through, or no scrolling brings it into the window.
    OutOfReach,
    Gone,
}

#[derive(Clone, Copy, Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Selection {
    Keep,
    End,
    All,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The element, its document or its tab went away during the call. Looking again is safe.
    #[error("the page changed while it was being read")]
    Stale,
    #[error("a browser dialog is open")]
    DialogOpen,
    #[error("every tab has been closed")]
    NoTab,
    #[error("`{0}` is not a valid CSS selector")]
    InvalidSelector(String),
    #[error("the page crashed its tab; it may have run out of memory")]
    TabCrashed,
    #[error(
        "the browser stopped in mid-run; if this repeats, give it more memory or use fewer workers"
    )]
    BrowserGone,
    /// The browser cannot be had. The text names the cure.
    #[error("{0}")]
    Unavailable(String),
    #[error("the browser refused a command: {0}")]
    Protocol(String),
}
