//! Makes a page and its frames one surface, for reading and for pointing.

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Web;
use crate::{
    Aim, Error, Gap, Handle, Lettering, Looks, Node, Point, Rect, Role, Selector, Snapshot, TextRun,
};

/// A page can frame itself without end.
const MAX_FRAME_DEPTH: usize = 8;

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct FrameSnapshot {
    invalid_selector: Option<String>,
    url: String,
    title: String,
    changing: bool,
    biding: bool,
    nodes: Vec<Node>,
    runs: Vec<TextRun>,
}

impl FrameSnapshot {
    pub(crate) fn into_snapshot(self, document: u64) -> Result<Snapshot, Error> {
        let Self { invalid_selector, url, title, changing, biding, mut nodes, runs } = self;
        nodes.iter_mut().for_each(|node| node.handle.document = document);
        invalid_selector
            .map_or(Ok(Snapshot { url, title, changing, biding, nodes, runs }), |selector| {
                Err(Error::InvalidSelector(selector))
            })
    }
}

impl dyn Web {
    pub(super) fn read_frame<'a>(
        &'a self,
        document: u64,
        selectors: &'a [Selector],
        is_cropped: bool,
        depth: usize,
    ) -> BoxFuture<'a, Result<Snapshot, Error>> {
        async move {
            let read: FrameSnapshot =
                self.run(document, "snapshot", json!([selectors, is_cropped])).await?;
            let mut snapshot = read.into_snapshot(document)?;
            // From the last to the first, so that splicing leaves the earlier indexes as they are.
            for index in (0..snapshot.nodes.len()).rev() {
                let Node { role: Role::Frame, handle, crops_content, .. } = snapshot.nodes[index]
                else {
                    continue;
                };
                if depth == MAX_FRAME_DEPTH {
                    break;
                }
                let Some(inner) = self.document_inside(handle).await? else { continue };
                let placement = self.placement(handle).await?;
                let content = self.read_frame(inner, selectors, crops_content, depth + 1).await?;
                splice(&mut snapshot, index, content, placement);
            }
            Ok(snapshot)
        }
        .boxed()
    }

    pub(super) fn read_lettering(
        &self,
        document: u64,
        with_watch: bool,
        depth: usize,
    ) -> BoxFuture<'_, Result<Vec<Lettering>, Error>> {
        #[derive(Deserialize)]
        struct Read {
            pieces: Vec<Lettering>,
            frames: Vec<u32>,
        }
        async move {
            let Read { mut pieces, frames } =
                self.run(document, "lettering", json!([with_watch])).await?;
            for number in frames.into_iter().filter(|_| depth < MAX_FRAME_DEPTH) {
                let frame = Handle { document, number };
                let Some(inner) = self.document_inside(frame).await? else { continue };
                let placement = self.placement(frame).await?;
                let inside = self.read_lettering(inner, with_watch, depth + 1).await?;
                let placed = |piece: Lettering| Lettering {
                    rect: piece.rect.map(|rect| placement.of(rect)),
                    ..piece
                };
                pieces.extend(inside.into_iter().map(placed));
            }
            Ok(pieces)
        }
        .boxed()
    }

    pub(super) fn read_looks(
        &self,
        document: u64,
        depth: usize,
    ) -> BoxFuture<'_, Result<Looks, Error>> {
        #[derive(Deserialize)]
        struct Read {
            #[serde(flatten)]
            looks: Looks,
            blocked: Vec<u32>,
            frames: Vec<u32>,
        }
        async move {
            let Read { mut looks, blocked, frames } =
                self.run(document, "looks", json!([])).await?;
            looks.blocked_links =
                blocked.into_iter().map(|number| Handle { document, number }).collect();
            looks.unreadable.iter_mut().for_each(|it| it.handle.document = document);
            for number in frames.into_iter().filter(|_| depth < MAX_FRAME_DEPTH) {
                let frame = Handle { document, number };
                let Some(inner) = self.document_inside(frame).await? else { continue };
                looks.unreadable.extend(self.read_looks(inner, depth + 1).await?.unreadable);
            }
            Ok(looks)
        }
        .boxed()
    }

    /// The middle of an element, in the tab's own window, once it has been scrolled to.
    pub(super) async fn centre_of(&self, element: Handle) -> Result<Point, Error> {
        let centre: Option<Point> = self.run_on(element, "centreOf", Value::Null).await?;
        let Point { x, y } = centre.ok_or(Error::Stale)?;
        let spot =
            self.out_of_frames(element, Rect { left: x, top: y, right: x, bottom: y }).await?;
        Ok(Point { x: spot.left, y: spot.top })
    }

    pub(super) async fn box_in_window(&self, element: Handle) -> Result<Rect, Error> {
        let rect: Option<Rect> = self.run_on(element, "boxOf", Value::Null).await?;
        self.out_of_frames(element, rect.ok_or(Error::Stale)?).await
    }

    /// From the pixels of the element's frame to those of the tab's window.
    async fn out_of_frames(&self, element: Handle, mut rect: Rect) -> Result<Rect, Error> {
        let mut owner = self.frame_around(element.document)?;
        while let Some(frame) = owner {
            rect = self.placement(frame).await?.of(rect);
            owner = self.frame_around(frame.document)?;
        }
        Ok(rect)
    }

    async fn placement(&self, frame: Handle) -> Result<Placement, Error> {
        let placement: Option<Placement> =
            self.run_on(frame, "framePlacement", Value::Null).await?;
        placement.ok_or(Error::Stale)
    }

    /// The innermost document at a point of the window, and the point in it.
    pub(crate) async fn document_at(&self, mut at: Point) -> Result<(u64, Point), Error> {
        let mut document = self.main_document().await?;
        for _ in 0..MAX_FRAME_DEPTH {
            let frame: Option<(u32, Point)> = self.run(document, "frameAt", json!([at])).await?;
            let Some((number, inside)) = frame else { break };
            let Some(inner) = self.document_inside(Handle { document, number }).await? else {
                break;
            };
            (document, at) = (inner, inside);
        }
        Ok((document, at))
    }

    /// Aims inside the element's own frame, and then through each frame around it.
    pub(super) async fn aim_through_frames(&self, element: Handle) -> Result<Aim, Error> {
        let mut aim = self.run_on(element, "aim", Value::Null).await?;
        let mut document = element.document;
        let mut owner = self.frame_around(element.document)?;
        while let (Aim::Ready(point), Some(frame)) = (&aim, owner) {
            aim = self.run_on(frame, "aimThrough", json!(point)).await?;
            document = frame.document;
            if matches!(aim, Aim::Covered { .. } | Aim::OutOfReach) {
                // WebKit does not let a frame scroll a page of another origin.
                self.run_on::<bool>(frame, "reveal", Value::Null).await?;
                self.run_on::<bool>(element, "reveal", Value::Null).await?;
            }
            owner = self.frame_around(frame.document)?;
        }
        if let Aim::Covered { obstacle, .. } = &mut aim {
            obstacle.document = document;
        }
        Ok(aim)
    }
}

/// Where a frame's content starts in its parent, and its scale along each axis.
#[derive(Clone, Copy, Deserialize)]
struct Placement(f64, f64, f64, f64);

impl Placement {
    fn of(self, rect: Rect) -> Rect {
        let Self(left, top, across, down) = self;
        Rect {
            left: left + rect.left * across,
            top: top + rect.top * down,
            right: left + rect.right * across,
            bottom: top + rect.bottom * down,
        }
    }
}

fn splice(outer: &mut Snapshot, frame: usize, mut inner: Snapshot, placement: Placement) {
    let (added_nodes, added_runs) = (inner.nodes.len(), inner.runs.len());
    let Node { behind_modal, focused, runs, .. } = outer.nodes[frame].clone();
    for node in &mut inner.nodes {
        node.parent = Some(node.parent.map_or(frame, |parent| parent + frame + 1));
        node.runs = node.runs.start + runs.start..node.runs.end + runs.start;
        node.rect = placement.of(node.rect);
        node.behind_modal |= behind_modal;
        node.focused &= focused;
    }
    inner.runs.iter_mut().for_each(|run| run.rect = placement.of(run.rect));
    for run in inner.runs.first_mut().into_iter().chain(outer.runs.get_mut(runs.start)) {
        run.gap = Gap::Space;
    }
    for node in &mut outer.nodes[frame + 1..] {
        node.parent =
            node.parent.map(|parent| if parent > frame { parent + added_nodes } else { parent });
        node.runs = node.runs.start + added_runs..node.runs.end + added_runs;
    }
    let mut around = Some(frame);
    while let Some(index) = around {
        outer.nodes[index].runs.end += added_runs;
        around = outer.nodes[index].parent;
    }
    outer.changing |= inner.changing;
    outer.biding |= inner.biding;
    outer.nodes.splice(frame + 1..frame + 1, inner.nodes);
    outer.runs.splice(runs.start..runs.start, inner.runs);
}
