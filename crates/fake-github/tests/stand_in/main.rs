//! The stand-in as its clients meet it: over HTTP, with real git and GitHub's schemas.

mod authentication;
mod check_runs;
mod comments;
mod faults;
mod git_data;
mod pages;
mod schemas;
mod support;
mod webhooks;
