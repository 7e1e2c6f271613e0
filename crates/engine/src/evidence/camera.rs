//! Pictures of the window, with whatever shows a secret covered.

use std::sync::Arc;

use image::{Rgba, RgbaImage};
use proofrun_drivers::{Error, Rect, Session};
use proofrun_spec::evidence::Part;
use tokio::sync::{Mutex, MutexGuard};

use crate::pictures::{decode, encode, fill};
use crate::secrets::Secrets;

const TRIES: usize = 3;
/// Letters reach a little past their boxes.
const OVERHANG: f64 = 2.0;
const COVER: Rgba<u8> = Rgba([70, 76, 86, 255]);
const HALO: Rgba<u8> = Rgba([255, 255, 255, 255]);

pub(crate) struct Camera<'a> {
    session: Arc<dyn Session>,
    secrets: &'a Secrets,
    /// The film and the steps share it, and a page keeps one watch at a time.
    turn: Mutex<()>,
}

impl<'a> Camera<'a> {
    pub(crate) fn new(session: Arc<dyn Session>, secrets: &'a Secrets) -> Self {
        Self { session, secrets, turn: Mutex::new(()) }
    }

    /// No picture is taken while this is held.
    pub(crate) async fn pause(&self) -> MutexGuard<'_, ()> {
        self.turn.lock().await
    }

    /// The text is read before and after, since the page does not stand still for the picture.
    pub(crate) async fn take(&self) -> Result<Vec<u8>, Error> {
        let _turn = self.turn.lock().await;
        if self.secrets.is_empty() {
            return self.session.screenshot().await;
        }
        let mut tries = 0;
        loop {
            let document = self.session.page()?.document;
            let before = self.secret_places(true).await?;
            let png = self.session.screenshot().await?;
            let after = self.secret_places(false).await?;
            tries += 1;
            if self.session.page()?.document != document {
                return Err(Error::Stale);
            } else if before == after {
                return cover(png, after).await;
            } else if tries == TRIES {
                // It is on the move, so all that it may have passed over is covered.
                return cover(
                    png,
                    before.into_iter().chain(after).reduce(Rect::unite).into_iter().collect(),
                )
                .await;
            }
        }
    }

    async fn secret_places(&self, with_watch: bool) -> Result<Vec<Rect>, Error> {
        let pieces = self.session.lettering(with_watch).await?;
        let masked = self
            .secrets
            .mask_across(&pieces.iter().map(|piece| piece.text.as_str()).collect::<Vec<_>>());
        let telling = pieces.iter().zip(masked).filter(|(piece, masked)| {
            piece.text != *masked || piece.is_value && self.secrets.is_in_value(&piece.text)
        });
        Ok(telling.filter_map(|(piece, _)| piece.rect).collect())
    }
}

async fn cover(png: Vec<u8>, places: Vec<Rect>) -> Result<Vec<u8>, Error> {
    if places.is_empty() {
        return Ok(png);
    }
    paint(png, move |picture| {
        places.iter().for_each(|place| fill(picture, grown(*place, OVERHANG), COVER))
    })
    .await
}

/// Draws a frame around each, in the colours that the page's legend has.
pub(super) async fn mark(png: Vec<u8>, marks: Vec<(Part, Rect)>) -> Result<Vec<u8>, Error> {
    if marks.is_empty() {
        return Ok(png);
    }
    paint(png, move |picture| {
        let (width, height) = (f64::from(picture.width()), f64::from(picture.height()));
        for (part, place) in marks.into_iter().rev() {
            let colour = Rgba(match part {
                Part::Element => [230, 20, 60, 255],
                Part::Obstacle => [255, 150, 0, 255],
                Part::Place => [20, 110, 240, 255],
            });
            // One that fills the window would otherwise have its frame outside the picture.
            let Rect { left, top, right, bottom } = grown(place, 6.0);
            let outer = Rect {
                left: left.max(0.0),
                top: top.max(0.0),
                right: right.min(width),
                bottom: bottom.min(height),
            };
            frame(picture, outer, 5.0, HALO);
            frame(picture, grown(outer, -1.0), 3.0, colour);
        }
    })
    .await
}

async fn paint(
    png: Vec<u8>,
    draw: impl FnOnce(&mut RgbaImage) + Send + 'static,
) -> Result<Vec<u8>, Error> {
    let painted = tokio::task::spawn_blocking(move || {
        let mut picture = decode(&png).ok()?;
        draw(&mut picture);
        encode(&picture)
    });
    painted
        .await
        .ok()
        .flatten()
        .ok_or_else(|| Error::Protocol("its picture cannot be read".to_owned()))
}

fn frame(picture: &mut RgbaImage, outer: Rect, width: f64, colour: Rgba<u8>) {
    let inner = grown(outer, -width);
    for side in [
        Rect { bottom: inner.top, ..outer },
        Rect { top: inner.bottom, ..outer },
        Rect { right: inner.left, ..outer },
        Rect { left: inner.right, ..outer },
    ] {
        fill(picture, side, colour);
    }
}

fn grown(Rect { left, top, right, bottom }: Rect, by: f64) -> Rect {
    Rect { left: left - by, top: top - by, right: right + by, bottom: bottom + by }
}
