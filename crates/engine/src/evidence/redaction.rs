//! Masks evidence for secrets, and for the credentials that the app itself handed out.

use proofrun_drivers::{Body, Call, Letter, credentials};
use proofrun_spec::evidence::Trace;
use proofrun_spec::results::ScenarioResult;

use crate::secrets::{Finder, MASK, Secrets, blank_out};

/// A token is known only once a header has carried it, so what was written earlier is gone over again.
pub(super) fn remove_tokens(result: &mut ScenarioResult, trace: &mut Trace, tokens: &Finder) {
    let mask = |text: &mut String| *text = tokens.mask(text);
    result.error.iter_mut().chain(&mut result.page_url).chain(&mut trace.outline).for_each(mask);
    trace.marks.iter_mut().for_each(|mark| mask(&mut mark.name));
    for step in &mut trace.steps {
        step.elements.iter_mut().for_each(mask);
        step.waits.iter_mut().for_each(|wait| mask(&mut wait.cause));
        for said in &mut step.console {
            said.source.iter_mut().chain([&mut said.text]).for_each(mask);
        }
    }
}

/// A session's token also stands in the body that brought it, so it is masked wherever it is.
pub(super) fn redact(calls: &mut [Call], secrets: &Secrets, tokens: &Finder) {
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

/// The names of cookies, and a scheme such as `Bearer`, stay to be read.
fn mask_header(name: &str, value: &str) -> String {
    let parts = credentials(name, value).into_iter().filter(|part| !part.is_empty());
    let start_of = |part: &str| part.as_ptr().addr() - value.as_ptr().addr();
    blank_out(value, parts.map(|part| start_of(part)..start_of(part) + part.len()))
}
