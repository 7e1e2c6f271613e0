//! The engine, on real pages in a real browser.

mod assurance;
mod canary;
mod cases;
mod evidence;
mod examples;
mod harness;
mod mail;
mod recording;
mod screenshots;
mod sessions;
mod site;
