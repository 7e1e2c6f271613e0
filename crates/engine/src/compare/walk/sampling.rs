//! Which rows of a list have their controls tried.

use std::collections::HashMap;

use crate::compare::frontier::Tier;
use crate::compare::moves::{Move, Way};

/// The controls of one class.
struct Column {
    /// Among the list's other controls.
    turn: usize,
    rows: usize,
    passed: usize,
    /// Removing the last row would not show whether those after it go too.
    destroys: bool,
}

impl Column {
    /// Each control has a row of its own, since "Approve" may leave nothing to reject, and an edit nothing to name.
    fn chosen_row(&self) -> usize {
        match self.rows {
            ..=2 => (self.rows / 2 + self.turn) % self.rows,
            rows => 1 + (rows / 2 - 1 + self.turn) % (rows - 1 - usize::from(self.destroys)),
        }
    }
}

/// Of a control that each row has, one from about the middle and then the first, which an index that is off may still hit.
/// Of two rows, both. A lone row counts as a first, so that a longer list on another page still gets its turn.
pub(super) fn sample_of_rows(offers: Vec<(Move, bool)>) -> Vec<(Move, bool)> {
    let mut columns: HashMap<String, Column> = HashMap::new();
    let is_of_row = |it: &Move| it.record.is_some() && it.way != Way::Link;
    for (it, _) in offers.iter().filter(|(it, _)| is_of_row(it)) {
        let destroys = it.tier == Tier::Destroy;
        let turn = columns.len().max(usize::from(destroys));
        columns
            .entry(it.class.clone())
            .or_insert(Column { turn, rows: 0, passed: 0, destroys })
            .rows += 1;
    }
    let adding: Vec<Move> =
        offers.iter().map(|(it, _)| it).filter(|it| is_of_row(it) && it.adds()).cloned().collect();
    let (mut sample, mut firsts) = (Vec::<(Move, bool)>::new(), Vec::new());
    for (it, is_new) in offers {
        let Some(column) = columns.get_mut(&it.class) else {
            // Of a form's lines, which have no names, the last is removed.
            if it.tier == Tier::Destroy {
                sample.retain(|(earlier, _)| earlier.class != it.class);
            }
            sample.push((it, is_new));
            continue;
        };
        // A row with no name would take the turn of those that a case can name.
        if !is_of_row(&it) {
            continue;
        }
        if column.passed == column.chosen_row() && (column.rows > 1 || it.way == Way::SubmitEmpty) {
            let other =
                adding.iter().find(|other| other.class == it.class && other.record != it.record);
            sample.push((Move { for_other_row: other.cloned().map(Box::new), ..it }, is_new));
        } else if (column.passed == 0 || column.rows == 2) && it.way != Way::SubmitEmpty {
            firsts.push((Move { class: format!("{} first", it.class), ..it }, is_new));
        }
        column.passed += 1;
    }
    sample.extend(firsts);
    sample
}
