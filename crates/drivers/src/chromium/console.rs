//! Console messages, exceptions and the browser's own complaints, as text.

use proofrun_spec::evidence::Severity;
use proofrun_spec::shorten;
use serde_json::Value;
use tokio::time::Instant;

use super::network::text;
use crate::ConsoleMessage;

const LONGEST_MESSAGE: usize = 2_000;

pub(super) fn message(method: &str, params: &Value) -> Option<ConsoleMessage> {
    let (level, said, place) = match method {
        "Runtime.exceptionThrown" => {
            let thrown = &params["exceptionDetails"];
            let value = thrown.get("exception").map(shown).unwrap_or_default();
            ("error", format!("{} {value}", text(&thrown["text"])), thrown)
        }
        "Runtime.consoleAPICalled" if params["type"] != "endGroup" => (
            text(&params["type"]),
            formatted(params["args"].as_array()?),
            &params["stackTrace"]["callFrames"][0],
        ),
        // A failed load is among the requests already.
        "Log.entryAdded" if params["entry"]["level"] != "verbose" => {
            let entry = &params["entry"];
            if text(&entry["text"]).starts_with("Failed to load resource") {
                return None;
            }
            (text(&entry["level"]), text(&entry["text"]).to_owned(), entry)
        }
        _ => return None,
    };
    let url = Some(text(&place["url"])).filter(|url| url.starts_with("http"));
    let line = place["lineNumber"].as_u64().map(|line| format!(":{}", line + 1));
    Some(ConsoleMessage {
        at: Instant::now(),
        level: match level {
            "error" | "assert" => Severity::Error,
            "warning" => Severity::Warning,
            _ => Severity::Log,
        },
        text: shorten(&said, LONGEST_MESSAGE),
        source: url.map(|url| shorten(url, 300) + &line.unwrap_or_default()),
    })
}

/// Fills in `%s` and its kin, as the console does.
fn formatted(arguments: &[Value]) -> String {
    let mut rest = arguments.iter();
    let Some(first) = rest.next() else { return String::new() };
    let template = shown(first);
    let mut parts = template.split('%');
    let mut said = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_slot =
            first["type"] == "string" && part.starts_with(['s', 'd', 'i', 'f', 'o', 'O', 'c']);
        match is_slot.then(|| rest.next()).flatten() {
            Some(_style) if part.starts_with('c') => said += &part[1..],
            Some(argument) => said.extend([&shown(argument), &part[1..]]),
            None => said.extend(["%", part]),
        }
    }
    rest.fold(said, |said, argument| said + " " + &shown(argument))
}

fn shown(object: &Value) -> String {
    let preview = &object["preview"];
    let is_array = object["subtype"] == "array";
    if let Some(properties) =
        preview["properties"].as_array().filter(|_| is_array || object["subtype"].is_null())
    {
        let entry = |property: &Value| {
            let quote = if property["type"] == "string" { "\"" } else { "" };
            let value = format!("{quote}{}{quote}", text(&property["value"]));
            if is_array { value } else { format!("{}: {value}", text(&property["name"])) }
        };
        let more = (preview["overflow"] == true).then(|| "…".to_owned());
        let inside = properties.iter().map(entry).chain(more).collect::<Vec<_>>().join(", ");
        return if is_array { format!("[{inside}]") } else { format!("{{{inside}}}") };
    }
    match object.get("description").or(object.get("value")).unwrap_or(&object["type"]) {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
