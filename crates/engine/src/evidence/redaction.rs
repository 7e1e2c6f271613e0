//! Masks a journal's calls: for secrets, and for the credentials that the app itself handed out.

use std::collections::BTreeSet;

use proofrun_drivers::{Body, Call, Letter};

use crate::secrets::{Finder, MASK, Secrets, blank_out};

/// A shorter value, such as a cookie's language, would be found in innocent places.
const SHORTEST_TOKEN: usize = 16;

/// A session's token also stands in the body that brought it, so it is masked wherever it is.
pub(super) fn redact(calls: &mut [Call], secrets: &Secrets) {
    let transcripts = calls.iter().filter_map(|call| call.transcript.as_deref());
    let headers = transcripts.flat_map(|transcript| {
        transcript.request.headers.iter().chain(&transcript.response.headers)
    });
    let tokens: BTreeSet<&str> = headers
        .flat_map(|(name, value)| credentials(name, value))
        .filter(|token| token.len() >= SHORTEST_TOKEN && !token.starts_with(['/', '%']))
        .collect();
    let tokens = Finder::of_tokens(tokens.into_iter());
    let mask = |text: &mut String| *text = tokens.mask(&secrets.mask(text));
    for call in calls {
        call.url = without_credentials(&call.url);
        [&mut call.url, &mut call.method].into_iter().chain(&mut call.error).for_each(mask);
        let letters = call
            .transcript
            .iter_mut()
            .flat_map(|transcript| [&mut transcript.request, &mut transcript.response]);
        for Letter { headers, body } in letters {
            for (name, value) in headers {
                *value = mask_header(name, value);
                mask(name);
                mask(value);
            }
            if let Body::Whole(text) | Body::Cut(text) = body {
                mask(text);
            }
        }
    }
}

/// Leaves of a call only where it went.
pub(super) fn withhold(call: &mut Call) {
    let origin = url::Url::parse(&call.url).map(|url| url.origin().ascii_serialization());
    call.url = format!("{}/{MASK}", origin.unwrap_or_default());
    if let Some(transcript) = &mut call.transcript {
        transcript.request.headers.retain(|(name, _)| name != ":path");
        for letter in [&mut transcript.request, &mut transcript.response] {
            letter.body = Body::LeftOut("A secret was being typed.");
        }
    }
}

fn without_credentials(address: &str) -> String {
    let Some((scheme, rest)) = address.split_once("://") else { return address.to_owned() };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

/// The parts of a header's value that would let someone else in.
fn credentials<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    const TELLING: [&str; 9] =
        ["auth", "bypass", "csrf", "key", "password", "secret", "session", "token", "xsrf"];
    let of_pair = |pair: &'a str| pair.split_once('=').map_or(pair, |(_, value)| value).trim();
    match name.to_lowercase().as_str() {
        "cookie" => value.split(';').map(of_pair).collect(),
        "set-cookie" => value.split(';').take(1).map(of_pair).collect(),
        "authorization" | "proxy-authorization" => {
            vec![value.split_once(' ').map_or(value, |(_scheme, rest)| rest)]
        }
        ":authority" | "www-authenticate" => Vec::new(),
        name if TELLING.iter().any(|word| name.contains(word)) => vec![value],
        _ => Vec::new(),
    }
}

/// The names of cookies, and a scheme such as `Bearer`, stay to be read.
fn mask_header(name: &str, value: &str) -> String {
    let parts = credentials(name, value).into_iter().filter(|part| !part.is_empty());
    let start_of = |part: &str| part.as_ptr().addr() - value.as_ptr().addr();
    blank_out(value, parts.map(|part| start_of(part)..start_of(part) + part.len()))
}
