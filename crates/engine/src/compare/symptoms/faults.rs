//! What the browser itself says has gone wrong.

use std::collections::HashSet;
use std::sync::LazyLock;

use proofrun_drivers::{Request, RequestKind};
use proofrun_spec::step::{Expectation, PagePart};
use regex::Regex;
use url::Url;

use super::super::controls::{Controls, Use};
use super::super::moves::Way;
use super::super::scene::Scene;
use super::super::twin::{Both, Outcome};
use super::{Symptom, Trial};
use crate::sight::shapes::{self, pattern};

/// What is merely logged as an error, such as a framework's warning, breaks nothing by that.
static EXCEPTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^Uncaught|\b(Type|Reference|Syntax|Range)Error\b"));
/// Where a message starts to say what differs from one time or build to the next.
static DETAIL: LazyLock<Regex> = LazyLock::new(|| pattern(r"https?:|[0-9]|qa[a-z][a-z0-9]{9}"));

/// What follows the kind of record in the address to which its forms are sent.
static FORM_PATH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(/\*)?(/(new|add|create|edit|update))?/?$"));

static RUN_OUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)\b(sold out|out of stock|(un|not |no longer )available|fully booked|full|closed|coming soon",
        r"|discontinued|(none|no \w+|0( \w+)?) left)\b",
    ))
});

/// Each by what it has in common with the same fault another time.
pub(in super::super) fn faults_of(outcome: &Outcome) -> Vec<String> {
    let errors = outcome.errors.iter().map(|error| gist(error).to_owned());
    errors.chain(failed_requests(outcome).map(|(request, url)| call_key(request, &url))).collect()
}

/// Whether the head's server or its script has failed where the base's has not.
pub(in super::super) fn has_crashed(outcomes: &Both<Outcome>) -> bool {
    let crashes = outcomes.each(|it| {
        it.errors.iter().filter(|error| EXCEPTION.is_match(error)).count()
            + it.requests.iter().filter(|request| request.status >= Some(500)).count()
    });
    crashes.head > crashes.base
}

fn gist(error: &str) -> &str {
    let error = error.trim_start_matches("Uncaught").trim_start_matches(" (in promise)").trim();
    let end = DETAIL.find(error).map_or(error.len(), |detail| detail.start());
    shapes::first_words(if end == 0 { error } else { &error[..end] }, 80).trim()
}

fn call_key(request: &Request, url: &Url) -> String {
    format!("{} {}", request.method, shapes::path_shape(url.path()))
}

fn failed_requests(outcome: &Outcome) -> impl Iterator<Item = (&Request, Url)> {
    let failed = outcome.requests.iter().filter(|it| it.failed && it.kind != RequestKind::Beacon);
    let parsed = failed.filter_map(|request| Some((request, Url::parse(&request.url).ok()?)));
    parsed.filter(|(it, url)| {
        (url.origin() == outcome.app.origin() || shapes::is_call(it.kind, url, &outcome.app))
            && !shapes::is_report(url)
    })
}

fn picture_cause(scene: &Scene) -> Option<String> {
    let image = scene.view().all().find(|&it| scene.view().node(it).broken)?;
    Some(format!("a picture in {}", scene.view().tag_path(image)))
}

impl Trial<'_> {
    pub(super) fn faults(&self) -> Vec<Symptom> {
        let mut all = self.failed_requests();
        all.extend(self.exception());
        all.extend(self.obstacle());
        if all.is_empty() {
            all.extend(self.broken_image());
        }
        all
    }

    fn exception(&self) -> Option<Symptom> {
        let thrown = self.outcomes.each(|it| {
            it.errors.iter().filter(|error| EXCEPTION.is_match(error)).collect::<Vec<_>>()
        });
        // A minifier gives an old error new words.
        let news = thrown.head.iter().filter(|_| thrown.head.len() > thrown.base.len());
        let error = news
            .map(|error| gist(error))
            .find(|it| !it.is_empty() && !self.atlas.old_faults.contains(*it))?;
        Some(Symptom {
            title: format!("{}, a script fails: {error}", self.subject()),
            expectations: vec![Expectation::NoConsoleErrorWith(error.to_owned())],
            causes: vec![error.to_owned()],
            is_certain: true,
            ..Symptom::default()
        })
    }

    fn failed_requests(&self) -> Vec<Symptom> {
        let (base, head) = (&self.outcomes.base, &self.outcomes.head);
        let count =
            |outcome, kind| failed_requests(outcome).filter(|(it, _)| it.kind == kind).count();
        let is_news = |(request, url): &(&Request, Url)| {
            !self.atlas.old_faults.contains(&call_key(request, url))
                && count(head, request.kind) > count(base, request.kind)
                && self.is_unmeant(request)
        };
        let symptom = |(request, url): (&Request, Url)| {
            let answer = request
                .status
                .filter(|it| *it >= 400)
                .map_or("no answer".to_owned(), |it| format!("status {it}"));
            let is_asset = request.kind == RequestKind::Asset;
            let is_refusal = matches!(request.status, Some(400 | 422));
            let shape = shapes::path_shape(url.path());
            let folder =
                shape.trim_end_matches('/').rsplit_once('/').map_or("", |(folder, _)| folder);
            let is_one_of_many = !folder.is_empty()
                && (request.kind == RequestKind::Document
                    && &*request.method == "GET"
                    && url.path().contains('-')
                    || is_asset && !url.path().ends_with(".css"));
            let title = match request.kind {
                RequestKind::Document if self.made.navigates() => {
                    format!("{} gets {answer}", url.path())
                }
                _ => format!("{}, {} {} gets {answer}", self.subject(), request.method, url.path()),
            };
            // A form that was taken may lead on to a page that fails by itself.
            let led_to = head
                .scene
                .as_ref()
                .filter(|it| request.kind == RequestKind::Document && it.page_shape() != shape);
            let mut paths = [Some(url.path().to_owned()), None];
            // A record that the walk has made has another id on a fresh build.
            if !self.was_clean && shape.contains('*') {
                paths.reverse();
            }
            Symptom {
                title,
                expectations: paths.map(Expectation::NoFailedRequest).to_vec(),
                causes: [if is_one_of_many {
                    format!("{answer} in {folder}")
                } else {
                    call_key(request, &url)
                }]
                .into_iter()
                .chain([format!("{} {}", request.method, self.atlas.slugs.shape(url.path()))])
                .chain(led_to.map(|it| format!("GET {}", self.atlas.slugs.shape(it.page()))))
                // Adding and editing mostly share their rules.
                .chain(
                    is_refusal.then(|| format!("{answer} from {}", FORM_PATH.replace(&shape, ""))),
                )
                .chain(url.path().ends_with(".css").then(|| "styles".to_owned()))
                .chain(
                    head.scene
                        .as_ref()
                        .filter(|_| {
                            is_asset
                                && !url.path().ends_with(".js")
                                && !url.path().ends_with(".css")
                        })
                        .and_then(picture_cause),
                )
                .chain(
                    base.scene
                        .as_ref()
                        .filter(|_| url.path().ends_with(".js"))
                        .map(|it| format!("no script on {}", it.page_shape())),
                )
                .collect(),
                is_certain: true,
                is_local: is_asset,
                address: self.made.addresses.head.clone().filter(|_| {
                    self.is_clean
                        && !self.made.addresses.agree()
                        && request.kind == RequestKind::Document
                }),
                ..Symptom::default()
            }
        };
        failed_requests(head).filter(is_news).map(symptom).collect()
    }

    /// A refusal may be the head's new way to say no, and a call that is new may be allowed to find nothing.
    fn is_unmeant(&self, request: &Request) -> bool {
        let base = &self.outcomes.base;
        let sent = |kind| base.requests.iter().filter(|it| it.kind == kind && !it.failed).count();
        let got = self
            .outcomes
            .head
            .requests
            .iter()
            .filter(|it| it.kind == request.kind && !it.failed)
            .count();
        match (request.status, request.kind) {
            (Some(429), _) => false,
            (Some(400 | 401 | 409 | 422), _) if shapes::is_write(&request.method) => {
                let has_moved =
                    |scene: &Scene| self.before.is_some_and(|it| it.base.page() != scene.page());
                let was_accepted =
                    base.scene.as_ref().is_some_and(|it| it.shows_own_word() || has_moved(it))
                        || request.kind == RequestKind::Data;
                self.made.is_like
                    && self.made.way != Way::SubmitEmpty
                    && !base.writes().is_empty()
                    && was_accepted
            }
            (Some(400..500), RequestKind::Data) => got < sent(RequestKind::Data),
            _ => true,
        }
    }

    fn obstacle(&self) -> Option<Symptom> {
        let (step, stop) = self.outcomes.head.obstacle.as_ref()?;
        let (cause, base) = (stop.clone().into_cause(), self.outcomes.base.scene.as_ref()?);
        let has_no_page = self.outcomes.head.scene.is_none() && self.outcomes.head.dialog.is_none();
        let is_shut = ["covered", "disabled", "read-only", "pointer", "behind", "undid it"]
            .iter()
            .any(|it| cause.contains(it));
        // Something new with a button of its own, such as a banner, can be put away.
        let is_passable = self.before.is_some_and(|before| {
            cause.contains("cover")
                && Controls::of(before).added.iter().any(|(_, usage)| *usage == Use::Press)
        });
        let title = match has_no_page {
            true => format!("{}, no page comes", self.subject()),
            false if cause.contains("disabled") && self.has_run_out() => return None,
            false if is_shut && self.made.is_like && !is_passable && *step != usize::MAX => {
                format!("{} can no longer be used", self.made.name)
            }
            false => return None,
        };
        let mut page = base.sight.url()?.path().to_owned();
        // A record that the walk has made has another id on a fresh build.
        if !self.made.navigates() || !self.was_clean {
            page.truncate(shapes::path_shape(&page).find('*').unwrap_or(page.len()));
        }
        let stays = Expectation::Page {
            part: PagePart::Url,
            negated: false,
            whole: false,
            text: page.clone(),
        };
        let is_covered = ["covered by", "takes no clicks", "behind a backdrop"]
            .iter()
            .any(|it| cause.contains(it));
        let obstacle = is_covered.then(|| super::COVERED.to_owned());
        // An app mostly sends all its forms with one function.
        let is_stuck =
            cause.contains("disabled") && self.made.way == Way::Submit && !self.was_clean;
        let obstacle = obstacle.or(is_stuck.then(|| "a form's button stays disabled".to_owned()));
        Some(Symptom {
            title,
            expectations: vec![stays, Expectation::NoFailedRequest(Some(page))],
            causes: [self.made.family.clone()].into_iter().chain(obstacle).collect(),
            is_certain: true,
            obstacle: Some((*step, cause)),
            may_be_of_rivals: has_no_page || self.rivals.have_parted,
            ..Symptom::default()
        })
    }

    /// The head says that this record has run out. A slip would say so of most.
    fn has_run_out(&self) -> bool {
        let Some(Both { base, head }) = self.before else { return false };
        let mut notices = head.sight.pieces_beyond(&base.sight);
        notices.retain(|it| RUN_OUT.is_match(&it.text) && !head.is_in_frame(it.holder));
        if let Some(record) = &self.made.record {
            let records: HashSet<_> = notices.iter().filter_map(|it| head.record_of(it)).collect();
            return records.contains(&**record) && 2 * records.len() < head.records().len();
        }
        let shape = self.atlas.slugs.shape(base.page());
        let alike = self.atlas.addresses().filter(|(it, _)| self.atlas.slugs.shape(it) == shape);
        let says_so = |all: &HashSet<(String, String)>| {
            notices.iter().any(|it| all.contains(&(it.place.clone(), it.text.clone())))
        };
        let (run_out, others): (Vec<_>, Vec<_>) =
            alike.partition(|(_, page)| says_so(&page.pieces.head) && !says_so(&page.pieces.base));
        (1..others.len()).contains(&run_out.len())
    }

    fn broken_image(&self) -> Option<Symptom> {
        let (base, head) = (self.outcomes.base.scene.as_ref()?, self.outcomes.head.scene.as_ref()?);
        let broken = |scene: &Scene| scene.view().all().find(|&it| scene.view().node(it).broken);
        let cause = picture_cause(head).filter(|_| broken(base).is_none())?;
        // A picture that has failed once is not asked for again, and one from another site may fail by chance.
        let is_told = self.before.is_some_and(|it| broken(&it.head).is_some())
            || self
                .outcomes
                .head
                .requests
                .iter()
                .any(|it| it.failed && it.kind == RequestKind::Asset);
        (!is_told).then(|| Symptom {
            title: format!("{}, a picture is broken", self.subject()),
            expectations: vec![Expectation::NoBrokenImages],
            // Pictures that come and cannot be drawn are mostly sent by one piece of code.
            causes: vec![cause, "a picture that cannot be drawn".to_owned()],
            is_certain: true,
            is_local: true,
            ..Symptom::default()
        })
    }
}
