//! Reading and using a page, the same way in every browser.

use async_trait::async_trait;
use proofrun_spec::step::{Chord, Direction, Gesture};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Input, Web};
use crate::{
    Aim, Details, Error, Handle, Lettering, Looks, Point, Rect, Screen, Selection, Selector,
    Snapshot,
};

fn page(web: &(impl Web + 'static)) -> &(dyn Web + 'static) {
    web
}

impl dyn Web {
    /// Calls a page function whose answer is pointless once the page has left.
    async fn ask_page<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T, Error> {
        let asked = self.run_in_main(name, json!([]));
        Ok(self.after_input(self.page()?.document, asked).await?.unwrap_or_default())
    }

    /// Calls a page function that changes a control and says whether it was still there.
    async fn change(&self, control: Handle, name: &str, value: Value) -> Result<(), Error> {
        self.frame_around(control.document)?;
        let changed = self.after_input(self.page()?.document, async {
            let changed: bool = self.run_on(control, name, value).await?;
            self.let_page_react().await.map(|()| changed)
        });
        if changed.await? == Some(false) { Err(Error::Stale) } else { Ok(()) }
    }
}

#[async_trait]
impl<W: Web + 'static> Screen for W {
    async fn snapshot(&self, selectors: &[Selector]) -> Result<Snapshot, Error> {
        page(self).read_frame(self.main_document().await?, selectors, false, 0).await
    }

    async fn written_text(&self) -> Result<String, Error> {
        page(self).run_in_main("writtenText", json!([])).await
    }

    async fn looks(&self) -> Result<Looks, Error> {
        page(self).read_looks(self.main_document().await?, 0).await
    }

    async fn inspect(&self, element: Handle) -> Result<Details, Error> {
        page(self)
            .run_on::<Option<Details>>(element, "inspect", Value::Null)
            .await?
            .ok_or(Error::Stale)
    }

    async fn origin_of(&self, element: Handle) -> Result<String, Error> {
        self.origin(element.document).await
    }

    async fn place_of(&self, element: Handle, scrolls: bool) -> Result<Rect, Error> {
        if scrolls {
            page(self).run_on::<bool>(element, "recentre", Value::Null).await?;
            page(self).centre_of(element).await?;
        }
        page(self).box_in_window(element).await
    }

    async fn hide_caret(&self) -> Result<(), Error> {
        page(self).run_in_main("hideCaret", json!([])).await
    }

    async fn conceal(&self, element: Handle, is_concealed: bool) -> Result<(), Error> {
        page(self).run_on(element, "conceal", json!(is_concealed)).await
    }

    async fn lettering(&self, with_watch: bool) -> Result<Vec<Lettering>, Error> {
        page(self).read_lettering(self.main_document().await?, with_watch, 0).await
    }

    async fn is_changing(&self) -> Result<bool, Error> {
        page(self).ask_page("isAboutToChange").await
    }

    async fn next_frame(&self) -> Result<(), Error> {
        page(self).ask_page("nextFrame").await
    }

    async fn catch_up(&self) -> Result<bool, Error> {
        page(self).ask_page("catchUp").await
    }

    async fn aim(&self, element: Handle) -> Result<Aim, Error> {
        page(self).aim_through_frames(element).await
    }

    async fn point(&self, element: Handle, at: Point, gesture: Gesture) -> Result<bool, Error> {
        page(self).use_pointer(element, at, gesture).await
    }

    async fn point_at(&self, place: (u32, u32), gesture: Gesture) -> Result<bool, Error> {
        page(self).use_pointer_at(place, gesture).await
    }

    async fn drag(&self, from: Handle, at: Point, to: Handle) -> Result<bool, Error> {
        page(self).drag_onto(from, at, to).await
    }

    async fn swipe(&self, element: Option<Handle>, direction: Direction) -> Result<(), Error> {
        page(self).swipe_across(element, direction).await
    }

    async fn scroll_to(&self, element: Handle) -> Result<(), Error> {
        page(self).run_on::<bool>(element, "reveal", Value::Null).await?;
        self.next_frame().await
    }

    async fn scroll_on(&self, direction: Direction) -> Result<(), Error> {
        page(self).run_in_main::<bool>("scrollOn", json!([direction.signs().1])).await?;
        self.next_frame().await
    }

    async fn focus(&self, element: Handle, selection: Selection) -> Result<bool, Error> {
        let focus = || page(self).run_on(element, "focusOn", json!(selection));
        let is_field_in_frame =
            !matches!(selection, Selection::Keep) && self.frame_around(element.document)?.is_some();
        match focus().await? {
            // WebKit lets a frame of another origin take the focus only by a click.
            false if is_field_in_frame => match self.aim(element).await? {
                Aim::Ready(at) => {
                    Ok(self.point(element, at, Gesture::Click).await? && focus().await?)
                }
                _ => Ok(false),
            },
            has_focus => Ok(has_focus),
        }
    }

    async fn press(&self, chords: &[Chord]) -> Result<bool, Error> {
        let document = self.page()?.document;
        for (index, chord) in chords.iter().enumerate() {
            page(self).ready_page()?;
            // One key at a time, so that the page can move the focus or the caret in between.
            if page(self).after_input(document, self.send(&[Input::Key(chord)])).await?.is_none() {
                return Ok(index + 1 == chords.len());
            }
        }
        page(self).let_page_react_in(document).await.map(|()| true)
    }

    async fn insert_text(&self, text: &str) -> Result<(), Error> {
        let inserted = async {
            self.paste(text).await?;
            page(self).let_page_react().await
        };
        page(self).after_input(page(self).ready_page()?, inserted).await.map(drop)
    }

    async fn set_picker(&self, field: Handle, value: &str) -> Result<(), Error> {
        page(self).change(field, "setPicker", value.into()).await
    }

    async fn choose_option(
        &self,
        dropdown: Handle,
        index: usize,
        label: &str,
    ) -> Result<(), Error> {
        page(self).change(dropdown, "chooseOption", json!({ "index": index, "label": label })).await
    }
}
