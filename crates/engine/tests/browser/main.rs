//! The engine, on real pages in a real browser.

mod assurance;
mod cases;
mod examples;
mod harness;
mod mail;
mod recording;
mod screenshots;
mod site;
