//! Lists in pages, tied together by the `Link` header.

use std::num::NonZeroUsize;

use serde_json::Value;
use url::form_urlencoded::Serializer;

use super::reply::{Outcome, Reply};
use super::request::Request;
use crate::payloads::api_root;
use crate::state::State;

const DEFAULT_SIZE: usize = 30;
const LARGEST_SIZE: usize = 100;

pub(super) struct Page<T> {
    pub(super) items: Vec<T>,
    links: Vec<String>,
}

impl Page<Value> {
    /// A page as an object, with the length of the whole list.
    pub(super) fn counted(
        state: &State,
        request: &Request,
        field: &str,
        all: Vec<Value>,
    ) -> Outcome {
        let (total, page) = (all.len(), Self::of(state, request, all)?);
        Ok(page.reply(serde_json::json!({ "total_count": total, field: page.items })))
    }
}

impl<T> Page<T> {
    /// The page of `all` that the request asks for.
    pub(super) fn of(state: &State, request: &Request, all: Vec<T>) -> Outcome<Self> {
        let positive = |name, default| -> Outcome<usize> {
            let value = request.query_value(name)?;
            Ok(value.map_or(default, NonZeroUsize::get))
        };
        let size = positive("per_page", DEFAULT_SIZE)?.min(LARGEST_SIZE);
        let number = positive("page", 1)?;
        let last = all.len().div_ceil(size);

        let link = |relation: &str, number: usize| {
            let query = Serializer::new(String::new())
                .extend_pairs(request.query.iter().filter(|(name, _)| *name != "page"))
                .append_pair("page", &number.to_string())
                .finish();
            let root = api_root(state);
            format!("<{root}{}?{query}>; rel=\"{relation}\"", request.path)
        };
        // In GitHub's order, where `next` is not always the first.
        let mut links = Vec::new();
        if number > 1 {
            links.push(link("prev", number - 1));
        }
        if number < last {
            links.extend([link("next", number + 1), link("last", last)]);
        }
        if number > 1 {
            links.push(link("first", 1));
        }

        let skipped = (number - 1).saturating_mul(size);
        let items = all.into_iter().skip(skipped).take(size).collect();
        Ok(Self { items, links })
    }

    pub(super) fn reply(&self, body: Value) -> Reply {
        if self.links.is_empty() {
            return Reply::ok(body);
        }
        Reply::ok(body).with_header("link", self.links.join(", "))
    }
}
