//! Makes a page and its frames one surface, for reading and for pointing.

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};

use super::session::Context;
use super::world::World;
use crate::{Aim, Error, Gap, Handle, Node, Rect, Role, Selector, Snapshot, TextRun};

/// A page can frame itself without end.
const MAX_FRAME_DEPTH: usize = 8;

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct FrameSnapshot {
    invalid_selector: Option<String>,
    url: String,
    title: String,
    changing: bool,
    nodes: Vec<Node>,
    runs: Vec<TextRun>,
}

impl Context {
    pub(super) fn read_frame<'a>(
        &'a self,
        world: World,
        selectors: &'a [Selector],
        depth: usize,
    ) -> BoxFuture<'a, Result<Snapshot, Error>> {
        async move {
            let FrameSnapshot { invalid_selector, url, title, changing, mut nodes, runs } =
                self.run(&world, "snapshot", json!([selectors])).await?;
            if let Some(selector) = invalid_selector {
                return Err(Error::InvalidSelector(selector));
            }
            nodes.iter_mut().for_each(|node| node.handle.document = world.document);
            let mut snapshot = Snapshot { url, title, changing, nodes, runs };
            // From the last to the first, so that splicing leaves the earlier indexes as they are.
            for index in (0..snapshot.nodes.len()).rev() {
                let Node { role: Role::Frame, handle, .. } = snapshot.nodes[index] else {
                    continue;
                };
                if depth == MAX_FRAME_DEPTH {
                    break;
                }
                let Some(inner) = self.world_inside(&world, handle).await? else { continue };
                let placement: Option<Placement> =
                    self.run_on(handle, "framePlacement", Value::Null).await?;
                let content = self.read_frame(inner, selectors, depth + 1).await?;
                splice(&mut snapshot, index, content, placement.ok_or(Error::Stale)?);
            }
            Ok(snapshot)
        }
        .boxed()
    }

    /// Aims inside the element's own frame, and then through each frame around it.
    pub(super) async fn aim_through_frames(&self, element: Handle) -> Result<Aim, Error> {
        let mut aim = self.run_on(element, "aim", Value::Null).await?;
        let mut owner = self.world_of(element)?.owner;
        while let (Aim::Ready(point), Some(frame)) = (&aim, owner) {
            aim = self.run_on(frame, "aimThrough", json!(point)).await?;
            if matches!(aim, Aim::Covered(_) | Aim::OutOfReach) {
                self.run_on::<bool>(element, "reveal", Value::Null).await?;
            }
            owner = self.world_of(frame)?.owner;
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
    outer.nodes.splice(frame + 1..frame + 1, inner.nodes);
    outer.runs.splice(runs.start..runs.start, inner.runs);
}
