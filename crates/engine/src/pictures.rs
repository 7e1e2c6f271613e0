//! Comparing the page with a screenshot that was kept of it.

use std::io::Cursor;

use image::{ImageFormat, Rgba, RgbaImage};
use proofrun_drivers::Rect;

/// Masks are painted into the baseline, so that whoever reviews it sees what is not compared.
const MASK: Rgba<u8> = Rgba([255, 0, 254, 255]);
const MARK: Rgba<u8> = Rgba([230, 0, 0, 255]);
/// Rounding moves a channel by less than this, and an eye notices more.
const CHANNEL_TOLERANCE: u8 = 12;

/// One step's attempts to make the page match, or to take the picture that it should match.
pub(crate) struct Comparison {
    /// With none, the aim is a picture that stays the same twice running.
    baseline: Option<RgbaImage>,
    /// The percentage of pixels that may differ.
    tolerance: f64,
    latest: Option<RgbaImage>,
}

impl Comparison {
    pub(crate) fn new(baseline: Option<&[u8]>, tolerance: f64) -> Result<Self, image::ImageError> {
        Ok(Self { baseline: baseline.map(decode).transpose()?, tolerance, latest: None })
    }

    /// The error says how the picture falls short.
    pub(crate) fn judge(&mut self, png: &[u8], masks: &[Rect]) -> Result<(), String> {
        let mut picture = decode(png)
            .map_err(|error| format!("The browser's picture cannot be read: {error}."))?;
        masks.iter().for_each(|mask| fill(&mut picture, *mask, MASK));
        let previous = self.latest.replace(picture.clone());
        let Some(baseline) = &self.baseline else {
            let is_still = previous.is_some_and(|previous| previous.as_raw() == picture.as_raw());
            return if is_still {
                Ok(())
            } else {
                Err("The page keeps changing, so no screenshot of it could be matched. Add `ignoring` and what changes.".to_owned())
            };
        };
        if baseline.dimensions() != picture.dimensions() {
            let size = |image: &RgbaImage| format!("{}x{}", image.width(), image.height());
            return Err(format!(
                "The window is {}, and the screenshot is {}.",
                size(&picture),
                size(baseline)
            ));
        }
        if baseline.as_raw() == picture.as_raw() {
            return Ok(());
        }
        let differing = baseline
            .pixels()
            .zip(picture.pixels())
            .filter(|(kept, seen)| differs(kept, seen))
            .count();
        let share = 100.0 * differing as f64 / f64::from(picture.width() * picture.height());
        if share <= self.tolerance {
            return Ok(());
        }
        Err(format!(
            "{differing} pixels ({share:.2}%) differ from the screenshot. If the change is meant, run with --update-screenshots."
        ))
    }

    /// The latest picture, with its masks.
    pub(crate) fn latest(&self) -> Option<Vec<u8>> {
        encode(self.latest.as_ref()?)
    }

    /// The page, faded, with each pixel that differs in red.
    pub(crate) fn difference(&self) -> Option<Vec<u8>> {
        let (baseline, mut picture) = (self.baseline.as_ref()?, self.latest.clone()?);
        for (x, y, pixel) in picture.enumerate_pixels_mut() {
            let is_same =
                baseline.get_pixel_checked(x, y).is_some_and(|kept| !differs(kept, pixel));
            let faded = 200 + pixel[1] / 5;
            *pixel = if is_same { Rgba([faded, faded, faded, 255]) } else { MARK };
        }
        encode(&picture)
    }
}

fn differs(kept: &Rgba<u8>, seen: &Rgba<u8>) -> bool {
    kept.0 != seen.0
        && *kept != MASK
        && *seen != MASK
        && (0..3).any(|channel| kept[channel].abs_diff(seen[channel]) > CHANNEL_TOLERANCE)
}

pub(crate) fn decode(png: &[u8]) -> Result<RgbaImage, image::ImageError> {
    Ok(image::load_from_memory_with_format(png, ImageFormat::Png)?.into_rgba8())
}

pub(crate) fn encode(picture: &RgbaImage) -> Option<Vec<u8>> {
    let mut png = Cursor::new(Vec::new());
    picture.write_to(&mut png, ImageFormat::Png).ok()?;
    Some(png.into_inner())
}

pub(crate) fn fill(picture: &mut RgbaImage, place: Rect, colour: Rgba<u8>) {
    let right = (place.right.ceil() as u32).min(picture.width());
    for y in place.top as u32..(place.bottom.ceil() as u32).min(picture.height()) {
        (place.left as u32..right).for_each(|x| picture.put_pixel(x, y, colour));
    }
}
