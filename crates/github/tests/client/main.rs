//! The client against scripted servers on loopback, and webhooks from their bytes.

mod authentication;
mod endpoints;
mod files;
mod server;
mod transport;
mod webhook;
