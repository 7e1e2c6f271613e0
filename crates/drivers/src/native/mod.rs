//! An app that is no web page. Its device gives a tree of widgets, and takes input at points.

mod desktop;
mod phone;
mod tree;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use proofrun_spec::step::{Chord, Direction, Gesture};
use tokio::time::{Instant, sleep};

pub(crate) use self::desktop::Desktop;
pub use self::desktop::{DESKTOP_HELPER, open_desktop_over, serve_desktop};
pub(crate) use self::phone::Appium;
use self::tree::{Tree, Widget};
use crate::{
    Aim, Destination, Details, Entry, Error, Handle, Lettering, Looks, PageState, Point, Rect,
    Screen, Selection, Selector, Session, Snapshot,
};

/// Nothing tells of an app's requests or timers, so after input it counts as busy for this long.
const REACTION: Duration = Duration::from_millis(1_500);
/// How long a screen that has changed is taken to go on changing.
const STIRRING: Duration = Duration::from_millis(300);
const FRAME: Duration = Duration::from_millis(50);

#[async_trait]
trait Device: Send + Sync {
    fn engine(&self) -> String;
    /// All that shows, with what is in front last. The root's box is the screen.
    async fn read(&self) -> Result<Widget, Error>;
    async fn screenshot(&self, screen: Rect) -> Result<Vec<u8>, Error>;
    async fn point(&self, at: Point, gesture: Gesture) -> Result<(), Error>;
    async fn drag(&self, from: Point, to: Point) -> Result<(), Error>;
    async fn swipe(&self, _from: Point, _to: Point) -> Result<(), Error> {
        Err(Error::Unsupported("swipe"))
    }
    async fn scroll(&self, area: Rect, direction: Direction) -> Result<(), Error>;
    async fn focus(&self, widget: &Widget, selection: Selection) -> Result<bool, Error>;
    async fn press(&self, chords: &[Chord]) -> Result<(), Error>;
    async fn insert_text(&self, text: &str) -> Result<(), Error>;
    async fn go_back(&self) -> Result<(), Error> {
        Err(Error::Unsupported("go back"))
    }
    async fn launch(&self, restarts: bool) -> Result<(), Error>;
    async fn open_deep_link(&self, _link: &str) -> Result<(), Error> {
        Err(Error::Unsupported("open a deep link"))
    }
}

struct App {
    device: Box<dyn Device>,
    memory: Mutex<Memory>,
}

struct Memory {
    tree: Tree,
    /// The number of each widget that has been seen, by its key.
    numbers: HashMap<String, u32>,
    last_input: Instant,
    last_change: Instant,
    /// A password field tells only its length, so this is what was typed into the one with the focus.
    typed: Option<(Handle, String)>,
    /// An opaque screen may show any of this, anywhere.
    all_typed: String,
    /// What went to no field, and so may be drawn where the tree does not tell.
    blindly_typed: String,
    is_in_field: bool,
}

impl App {
    fn on(device: impl Device + 'static) -> Box<Self> {
        let now = Instant::now();
        let memory = Memory {
            tree: Tree::default(),
            numbers: HashMap::new(),
            last_input: now,
            last_change: now,
            typed: None,
            all_typed: String::new(),
            blindly_typed: String::new(),
            is_in_field: false,
        };
        Box::new(Self { device: Box::new(device), memory: Mutex::new(memory) })
    }

    /// With a first look at it, which says whether it is opaque.
    async fn opened(self: Box<Self>) -> Result<Box<dyn Session>, Error> {
        match self.read().await {
            Ok(_) | Err(Error::Stale | Error::NoWindow) => Ok(self),
            Err(error) => Err(error),
        }
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn read(&self) -> Result<Tree, Error> {
        let root = self.device.read().await?;
        let memory = &mut *self.memory();
        let mut tree = Tree::of(root, &mut memory.numbers);
        if let Some((handle, typed)) = &memory.typed
            && let Some(field) =
                tree.widget_mut(*handle).filter(|it| it.node.entry == Some(Entry::Password))
        {
            field
                .node
                .value
                .iter_mut()
                .filter(|it| it.chars().count() == typed.chars().count())
                .for_each(|it| it.clone_from(typed));
        }
        if !tree.looks_like(&memory.tree) {
            memory.last_change = Instant::now();
        }
        memory.is_in_field = tree.has_focused_field();
        memory.tree = tree.clone();
        Ok(tree)
    }

    /// As it was last seen.
    fn widget(&self, element: Handle) -> Result<Widget, Error> {
        self.memory().tree.widget(element).cloned().ok_or(Error::Stale)
    }

    async fn send<T>(&self, input: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let outcome = input.await?;
        self.memory().last_input = Instant::now();
        Ok(outcome)
    }

    fn note_typed(&self, text: &str) {
        let memory = &mut *self.memory();
        memory.typed.iter_mut().for_each(|(_, typed)| typed.push_str(text));
        memory.all_typed.push_str(text);
        if !memory.is_in_field {
            memory.blindly_typed.push_str(text);
        }
    }
}

#[async_trait]
impl Screen for App {
    async fn snapshot(&self, selectors: &[Selector]) -> Result<Snapshot, Error> {
        let is_reacting = || self.memory().last_input.elapsed() < REACTION;
        let (was_reacting, mut tree) = (is_reacting(), self.read().await?);
        let is_reacting = is_reacting();
        // A slow read shows the screen as it was when the read began.
        if was_reacting && !is_reacting {
            tree = self.read().await?;
        }
        let changing = is_reacting || self.memory().last_change.elapsed() < STIRRING;
        let snapshot = tree.snapshot(selectors)?;
        Ok(Snapshot { changing, ..snapshot })
    }

    async fn written_text(&self) -> Result<String, Error> {
        Ok(String::new())
    }

    async fn looks(&self) -> Result<Looks, Error> {
        Err(Error::Unsupported("tell how text is drawn"))
    }

    async fn inspect(&self, element: Handle) -> Result<Details, Error> {
        let Widget { node, attributes, .. } =
            self.read().await?.widget(element).cloned().ok_or(Error::Stale)?;
        Ok(Details {
            value: node.value,
            tick: node.tick,
            read_only: node.read_only,
            focused: node.focused,
            attributes,
            options: Vec::new(),
        })
    }

    async fn origin_of(&self, _: Handle) -> Result<String, Error> {
        Ok(String::new())
    }

    async fn place_of(&self, element: Handle, _scrolls: bool) -> Result<Rect, Error> {
        Ok(self.widget(element)?.node.rect)
    }

    /// Nothing can hide it. A screenshot is taken again until it matches.
    async fn hide_caret(&self) -> Result<(), Error> {
        Ok(())
    }

    async fn conceal(&self, _: Handle, _: bool) -> Result<(), Error> {
        Err(Error::Unsupported("hide an element"))
    }

    async fn lettering(&self, _with_watch: bool) -> Result<Vec<Lettering>, Error> {
        let tree = self.read().await?;
        let memory = self.memory();
        let text = if tree.is_opaque { &memory.all_typed } else { &memory.blindly_typed }.clone();
        let anywhere = Lettering { text, rect: Some(tree.screen), is_value: true };
        Ok(tree
            .lettering()
            .into_iter()
            .chain(Some(anywhere).filter(|it| !it.text.is_empty()))
            .collect())
    }

    async fn is_changing(&self) -> Result<bool, Error> {
        Ok(self.memory().last_input.elapsed() < STIRRING)
    }

    async fn next_frame(&self) -> Result<(), Error> {
        sleep(FRAME).await;
        Ok(())
    }

    async fn catch_up(&self) -> Result<bool, Error> {
        self.next_frame().await.map(|()| true)
    }

    async fn aim(&self, element: Handle) -> Result<Aim, Error> {
        let before = self.widget(element).map(|it| it.node.rect);
        self.next_frame().await?;
        let tree = self.read().await?;
        Ok(match tree.widget(element) {
            None => Aim::Gone,
            Some(widget) if before.ok() != Some(widget.node.rect) => Aim::Moving,
            Some(_) => tree.aim(element),
        })
    }

    async fn point(&self, _: Handle, at: Point, gesture: Gesture) -> Result<bool, Error> {
        self.send(self.device.point(at, gesture)).await.map(|()| true)
    }

    async fn point_at(&self, place: (u32, u32), gesture: Gesture) -> Result<bool, Error> {
        let Some(at) = self.read().await?.screen.point_at(place) else { return Ok(false) };
        self.memory().is_in_field = false;
        self.send(self.device.point(at, gesture)).await.map(|()| true)
    }

    async fn drag(&self, _: Handle, at: Point, to: Handle) -> Result<bool, Error> {
        let goal = self.widget(to)?.node.rect.centre();
        self.send(self.device.drag(at, goal)).await.map(|()| true)
    }

    async fn swipe(&self, element: Option<Handle>, direction: Direction) -> Result<(), Error> {
        let screen = self.read().await?.screen;
        let (from, to) = element
            .map_or(Ok(screen), |it| self.widget(it).map(|it| it.node.rect))?
            .stroke(direction);
        self.send(self.device.swipe(from, to)).await
    }

    /// Only what shows is known, and so it is in view.
    async fn scroll_to(&self, element: Handle) -> Result<(), Error> {
        self.widget(element).map(drop)
    }

    async fn scroll_on(&self, direction: Direction) -> Result<(), Error> {
        let area = self.read().await?.scrolling_area();
        self.send(self.device.scroll(area, direction)).await
    }

    async fn focus(&self, element: Handle, selection: Selection) -> Result<bool, Error> {
        let widget = self.widget(element)?;
        let kept = widget.node.value.clone().filter(|_| !matches!(selection, Selection::All));
        self.memory().typed = Some((element, kept.unwrap_or_default()));
        self.memory().is_in_field = widget.node.entry.is_some();
        self.send(self.device.focus(&widget, selection)).await
    }

    async fn press(&self, chords: &[Chord]) -> Result<bool, Error> {
        let letters =
            chords.iter().filter(|it| it.modifiers.is_empty() && it.key.chars().count() == 1);
        letters.for_each(|chord| self.note_typed(&chord.key));
        self.send(self.device.press(chords)).await.map(|()| true)
    }

    async fn insert_text(&self, text: &str) -> Result<(), Error> {
        self.note_typed(text);
        self.send(self.device.insert_text(text)).await
    }

    async fn set_picker(&self, _: Handle, _: &str) -> Result<(), Error> {
        Err(Error::Unsupported("set a picker"))
    }

    async fn choose_option(&self, _: Handle, _: usize, _: &str) -> Result<(), Error> {
        Err(Error::Unsupported("choose an option that does not show"))
    }
}

#[async_trait]
impl Session for App {
    fn engine(&self) -> String {
        self.device.engine()
    }

    fn page(&self) -> Result<PageState, Error> {
        Ok(PageState { url: String::new(), ..PageState::blank(1) })
    }

    async fn changed(&self) {
        std::future::pending().await
    }

    async fn screenshot(&self) -> Result<Vec<u8>, Error> {
        let screen = self.memory().tree.screen;
        self.device.screenshot(screen).await
    }

    async fn navigate(&self, to: Destination) -> Result<bool, Error> {
        match to {
            Destination::Back => self.send(self.device.go_back()).await.map(|()| true),
            _ => Err(Error::Unsupported("open a page")),
        }
    }

    fn is_opaque(&self) -> bool {
        self.memory().tree.is_opaque
    }

    fn has_cookies(&self) -> bool {
        false
    }

    async fn launch(&self, restarts: bool) -> Result<(), Error> {
        self.send(self.device.launch(restarts)).await
    }

    async fn open_deep_link(&self, link: &str) -> Result<(), Error> {
        self.send(self.device.open_deep_link(link)).await
    }
}
