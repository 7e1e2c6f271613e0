//! Checks calls against an OpenAPI document.
