//! Runs cases on a driver and gives their verdicts.
//!
//! Which element a step means, what it waits for and whether it has passed are decided here, the
//! same way on every platform.

mod amount;
mod api;
mod assistance;
mod attempt;
mod audit;
mod compare;
mod custody;
mod equipment;
mod evidence;
mod files;
mod hands;
mod http;
mod mail;
mod notes;
mod pictures;
mod player;
mod protection;
mod prove;
mod recording;
mod run;
mod schedule;
mod secrets;
mod settling;
mod sight;
mod stage;
mod tour;
mod variables;
mod view;

pub use assistance::{Assistant, Attempted, FreeStep, may_be_a_guess};
pub use compare::{Build, Exploration, compare, recheck};
pub use equipment::Equipment;
pub use files::Files;
pub use hands::{Hands, Look};
pub use recording::Recording;
pub use schedule::{Observer, Runner};
pub use secrets::Secrets;
pub use tour::{Rig, Tour};
