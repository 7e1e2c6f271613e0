//! Reading order, where a style has made it differ from the order of the markup.

use super::View;

impl View {
    /// Whether `a` is drawn before `b`, if they are in two like items of one row or one column.
    pub(crate) fn drawn_order(&self, a: usize, b: usize) -> Option<bool> {
        let branch = |own: usize, other: usize| {
            self.lineage(own).take_while(|&outer| !self.subtree(outer).contains(&other)).last()
        };
        let (first, second) = (self.node(branch(a, b)?), self.node(branch(b, a)?));
        let (a, b) = (first.rect, second.rect);
        let share_a_column = a.left < b.right && b.left < a.right;
        let share_a_row = a.top < b.bottom && b.top < a.bottom;
        match (share_a_column, share_a_row) {
            _ if first.tag != second.tag || first.role != second.role => None,
            (true, false) => Some(a.top < b.top),
            (false, true) => Some((a.left < b.left) != self.node(first.parent?).right_to_left),
            _ => None,
        }
    }
}
