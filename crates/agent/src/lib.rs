//! Everything that asks a model. What it answers is data, and is checked before anything rests on it.

mod choosing;
mod model;

pub use choosing::choose;
pub use model::{Model, Usage};
