//! A scenario as a GIF, which plays anywhere and needs no other program to make.
//!
//! Its frames come from the camera and not from the browser's own stream, since only the camera
//! knows where the secrets were.

use std::convert::Infallible;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use gif::{Encoder, Frame, Repeat};
use image::{GenericImage, ImageReader, Rgba, RgbaImage};
use tokio::time::{Instant, sleep, timeout};

use super::{Camera, PICTURE_LIMIT};
use crate::pictures::decode;

const INTERVAL: Duration = Duration::from_millis(250);
const MOST_FRAMES: usize = 60;
/// Steps take milliseconds and waits take seconds, and a person could follow neither as it was.
const SHORTEST_FRAME: Duration = Duration::from_millis(400);
const LONGEST_FRAME: Duration = Duration::from_millis(1_500);
const MARGIN: Rgba<u8> = Rgba([128, 128, 128, 255]);

#[derive(Default)]
pub(crate) struct Film {
    /// PNGs, each unlike the one before.
    frames: Mutex<Vec<(Instant, Vec<u8>)>>,
}

impl Film {
    /// Takes what happens in the middle of a step. It ends by being dropped.
    pub(crate) async fn roll(&self, camera: &Camera<'_>) -> Infallible {
        loop {
            sleep(INTERVAL).await;
            if let Ok(Ok(png)) = timeout(PICTURE_LIMIT, camera.take()).await {
                self.add(&png);
            }
        }
    }

    pub(super) fn add(&self, png: &[u8]) {
        let mut frames = self.frames.lock().unwrap_or_else(PoisonError::into_inner);
        if frames.last().is_some_and(|(_, last)| last == png) {
            return;
        }
        if frames.len() == MOST_FRAMES {
            let gap_left = |index: &usize| frames[index + 1].0 - frames[index - 1].0;
            let least_missed = (1..MOST_FRAMES - 1).min_by_key(gap_left).unwrap_or_default();
            frames.remove(least_missed);
        }
        frames.push((Instant::now(), png.to_vec()));
    }

    pub(super) async fn develop(&self) -> Option<Vec<u8>> {
        let frames =
            std::mem::take(&mut *self.frames.lock().unwrap_or_else(PoisonError::into_inner));
        tokio::task::spawn_blocking(move || encode(&frames)).await.ok()?
    }
}

fn encode(frames: &[(Instant, Vec<u8>)]) -> Option<Vec<u8>> {
    let size_of = |png| {
        ImageReader::with_format(std::io::Cursor::new(png), image::ImageFormat::Png)
            .into_dimensions()
            .ok()
    };
    let sizes = frames.iter().filter_map(|(_, png)| size_of(png));
    let (width, height) = sizes.reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)))?;
    let mut encoder =
        Encoder::new(Vec::new(), width.try_into().ok()?, height.try_into().ok()?, &[]).ok()?;
    encoder.set_repeat(Repeat::Infinite).ok()?;
    let mut shown = RgbaImage::new(width, height);
    for (index, (at, png)) in frames.iter().enumerate() {
        let mut picture = decode(png).ok()?;
        if picture.dimensions() != (width, height) {
            let smaller =
                std::mem::replace(&mut picture, RgbaImage::from_pixel(width, height, MARGIN));
            picture.copy_from(&smaller, 0, 0).ok()?;
        }
        // Only the rows that have changed are drawn anew.
        let row = width as usize * 4;
        let differs = |(old, new): (&[u8], &[u8])| old != new;
        let rows = || shown.as_raw().chunks(row).zip(picture.as_raw().chunks(row));
        let (top, last) =
            (rows().position(differs).unwrap_or(0), rows().rposition(differs).unwrap_or(0));
        let mut pixels = picture.as_raw()[top * row..(last + 1) * row].to_vec();
        let mut frame =
            Frame::from_rgba_speed(width as u16, (last + 1 - top) as u16, &mut pixels, 20);
        let time = frames.get(index + 1).map_or(2 * LONGEST_FRAME, |(next, _)| {
            (*next - *at).clamp(SHORTEST_FRAME, LONGEST_FRAME)
        });
        (frame.top, frame.delay) = (top as u16, (time.as_millis() / 10) as u16);
        encoder.write_frame(&frame).ok()?;
        shown = picture;
    }
    encoder.into_inner().ok()
}
