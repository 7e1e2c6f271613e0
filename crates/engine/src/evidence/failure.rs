//! The page at the moment of a failure: a picture with the step's elements marked, and an outline.

use proofrun_drivers::{Error, Phase, Session};
use proofrun_spec::evidence::Mark;

use super::camera::{self, Camera};
use crate::notes::Sighting;
use crate::secrets::{MASK, Secrets};
use crate::view::View;

/// Nothing can be drawn, or cleaned up, while a dialog is open or a navigation is under way.
pub(super) async fn clear_the_way(session: &dyn Session) -> Result<(), Error> {
    let page = session.page()?;
    if page.dialog.is_some() {
        session.answer_dialog(false, None).await?;
    }
    if matches!(page.phase, Phase::Leaving(_)) {
        session.stop_loading().await?;
    }
    Ok(())
}

pub(super) async fn picture(
    session: &dyn Session,
    camera: &Camera<'_>,
    sightings: &[Sighting],
) -> Result<(Vec<u8>, Vec<Mark>), Error> {
    let (mut frames, mut marks) = (Vec::new(), Vec::new());
    for Sighting { part, element, name } in sightings {
        // The first is scrolled to. One that has left the page since is passed over.
        if let Ok(place) = session.place_of(*element, frames.is_empty()).await {
            frames.push((*part, place));
            marks.push(Mark { part: *part, name: name.clone() });
        }
    }
    let png = match camera.take().await {
        Err(Error::Stale) => return Ok((camera.take().await?, Vec::new())),
        png => png?,
    };
    Ok((camera::mark(png, frames).await?, marks))
}

/// Text is masked before it is split into lines or cut short.
pub(crate) async fn outline(session: &dyn Session, secrets: &Secrets) -> Result<String, Error> {
    let mut snapshot = session.snapshot(&[]).await?;
    let written = snapshot.runs.iter_mut().map(|run| {
        run.displayed = None;
        &mut run.written
    });
    mask_each(written.collect(), secrets);
    let mut values: Vec<&mut String> =
        snapshot.nodes.iter_mut().filter_map(|node| node.value.as_mut()).collect();
    for value in values.iter_mut().filter(|value| secrets.is_in_value(value)) {
        MASK.clone_into(value);
    }
    mask_each(values, secrets);
    let outline = secrets.mask(&View::new(snapshot, Vec::new()).outline());
    // A secret that came in pieces has a mask for each.
    Ok(outline.split(MASK).filter(|between| !between.is_empty()).collect::<Vec<_>>().join(MASK))
}

fn mask_each(texts: Vec<&mut String>, secrets: &Secrets) {
    let masked = secrets.mask_across(&texts.iter().map(|text| text.as_str()).collect::<Vec<_>>());
    texts.into_iter().zip(masked).for_each(|(text, masked)| *text = masked);
}
