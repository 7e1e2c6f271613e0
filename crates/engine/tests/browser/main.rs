//! The engine, on real pages in a real browser.

mod cases;
mod examples;
mod harness;
mod site;
