//! Whether the page has had its answers to the last action.
//!
//! The browser does not say why a request was made, so polling is told apart by its pattern.
//! A request that may be polling is still waited for briefly, so that a wrong guess costs a little
//! time and not a verdict.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

use proofrun_drivers::{Request, RequestKind, Stream};
use tokio::time::Instant;

/// How long after an answer the page gets to act on it, or to ask the next question.
pub(crate) const REACTION: Duration = Duration::from_millis(50);
/// How soon after an answer a request must start to count as led to by it.
const FOLLOW_UP: Duration = Duration::from_millis(250);
/// How long polling, pictures, timers and animations can hold up a verdict.
const PATIENCE: Duration = Duration::from_secs(2);
/// How long after an answer the page shows what it means to, and not something on the way there.
const DRAWING: Duration = Duration::from_millis(400);
/// The most retries, or calls to one path in a row, that are not yet polling.
const LONGEST_CHAIN: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Unrest {
    /// A request that the last action led to, and that has no answer yet.
    pub awaited: Option<Request>,
    /// An answer has only just come.
    pub is_reacting: bool,
    /// Something that may or may not be the action's doing is under way.
    pub is_busy: bool,
    /// The latest call is of a kind that a timer follows with another.
    pub may_be_repeated: bool,
    /// The page keeps asking, or being told, how the work that the action set off is going.
    pub is_tracking: bool,
    /// Every answer has come, and has had time to be drawn.
    pub is_answered: bool,
    /// Whether what is under way, timers and animations are still worth waiting for.
    pub has_patience: bool,
}

/// `actions` are the times at which input was being sent, oldest first.
pub(crate) fn unrest(requests: &[Request], actions: &[Range<Instant>], now: Instant) -> Unrest {
    let Some(action) = actions.last() else { return Unrest::default() };
    let mut unrest = Unrest::default();
    let mut last_news = action.end;
    let mut answers: Vec<Instant> = Vec::new();
    let (mut has_written, mut has_left) = (false, false);
    let mut paths: HashMap<(&str, &str), PathHistory<'_>> = HashMap::new();
    for request in requests.iter().filter(|request| request.kind != RequestKind::Beacon) {
        let history = paths
            .entry((&request.method, request.url.split('?').next().unwrap_or_default()))
            .or_default();
        let cause =
            actions[..actions.partition_point(|action| action.start <= request.started)].last();
        let by_input = cause.is_some_and(|action| request.started < action.end + REACTION);
        if request.started < action.start {
            // A debounced call comes a while after its input, and comes once.
            let is_debounced = cause.is_some_and(|action| request.started < action.end + PATIENCE)
                && history.last_cause != cause;
            history.last_cause = cause;
            history.is_older = true;
            history.unprompted += usize::from(!by_input && !is_debounced);
            history.long_poll = Some(request)
                .filter(|request| request.finished.is_none_or(|finished| finished >= action.start));
            continue;
        }
        let follows = |answer: Instant| (answer..answer + FOLLOW_UP).contains(&request.started);
        let continues_long_poll =
            history.long_poll.and_then(|previous| previous.finished).is_some_and(follows);
        if continues_long_poll {
            history.long_poll = Some(request);
        }
        let is_repeat =
            history.since_action.iter().any(|earlier| !earlier.failed && is_same(earlier, request));
        let follows_an_answer = answers.iter().copied().any(follows);
        let is_led_to = history.unprompted < 2 || follows_an_answer;
        has_left |= request.kind == RequestKind::Document;
        if let Some(previous) =
            history.latest.replace(request).filter(|_| is_repeat && !history.is_older && !has_left)
        {
            unrest.is_tracking |=
                request.kind == RequestKind::Data && is_next_due(previous, request, now);
        }
        let is_fresh = !is_repeat && history.since_action.len() < LONGEST_CHAIN && is_led_to;
        if history.since_action.len() < LONGEST_CHAIN {
            history.since_action.push(request);
        }

        unrest.is_busy |= request.finished.is_none_or(|finished| now < finished + REACTION);
        if request.kind == RequestKind::Asset
            || continues_long_poll
            || is_named_a_poll(request)
            || !(by_input || is_fresh)
        {
            continue;
        }
        unrest.is_tracking |= !has_left
            && match request.stream {
                Some(Stream::Silent) => true,
                Some(Stream::Flowing(latest)) => now < latest + PATIENCE,
                None => false,
            };
        match request.finished.or(request.answered.filter(|_| request.kind != RequestKind::Script))
        {
            Some(answer) => {
                answers.push(answer);
                if request.kind == RequestKind::Data {
                    let is_timed_check = has_written && !by_input && !follows_an_answer;
                    unrest.may_be_repeated = request.invites_another || is_timed_check;
                    has_written |= &*request.method != "GET";
                }
                last_news = last_news.max(answer);
                unrest.is_reacting |= now < answer + REACTION;
            }
            None => drop(unrest.awaited.get_or_insert_with(|| request.clone())),
        }
    }
    unrest.has_patience = now < last_news + PATIENCE;
    unrest.is_answered = unrest.awaited.is_none() && now >= last_news + DRAWING;
    unrest
}

/// Whether a poll is open, or its next round may still come. The pauses may double each time.
fn is_next_due(previous: &Request, latest: &Request, now: Instant) -> bool {
    let pause = latest.started.duration_since(previous.finished.unwrap_or(previous.started));
    latest.finished.is_none_or(|finished| now < finished + 2 * pause + FOLLOW_UP)
}

/// Whether a script is on its way, or has only just come and may not have run.
pub(crate) fn is_fetching_scripts(requests: &[Request], now: Instant) -> bool {
    let mut scripts = requests.iter().filter(|request| request.kind == RequestKind::Script);
    scripts.any(|script| script.finished.is_none_or(|finished| now < finished + REACTION))
}

/// The earlier requests with one method and path.
#[derive(Default)]
struct PathHistory<'a> {
    /// The action that came before the latest of them.
    last_cause: Option<&'a Range<Instant>>,
    /// How many were made, before the last action, that no action accounts for.
    unprompted: usize,
    /// One that was open when the action began, or the latest to take its place.
    long_poll: Option<&'a Request>,
    /// Some were made before the last action.
    is_older: bool,
    since_action: Vec<&'a Request>,
    latest: Option<&'a Request>,
}

/// A long poll's first round looks like any slow request, but the libraries say what it is.
fn is_named_a_poll(request: &Request) -> bool {
    const WORDS: [&str; 6] = ["cometd", "longpoll", "longpolling", "polling", "signalr", "sockjs"];
    let url = request.url.to_lowercase();
    let path = url.split('?').next().unwrap_or_default();
    let after_host = url.splitn(4, '/').nth(3).unwrap_or_default();
    let mut words = after_host.split(|character: char| !character.is_alphanumeric());
    words.any(|word| WORDS.contains(&word)) || (&*request.method == "GET" && path.ends_with("poll"))
}

/// The same question, apart from the time stamps and random numbers that defeat caches.
fn is_same(a: &Request, b: &Request) -> bool {
    let without_stamps = |text: &str| -> String {
        let characters: Vec<char> = text.chars().collect();
        let groups = characters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
        groups.filter(|group| !(group[0].is_ascii_digit() && group.len() >= 10)).flatten().collect()
    };
    without_stamps(&a.url) == without_stamps(&b.url)
        && without_stamps(&a.body) == without_stamps(&b.body)
}
