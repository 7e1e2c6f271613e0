//! Finding and starting the browser, or reaching one that runs elsewhere.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use command_fds::{CommandFdExt, FdMapping};
use serde_json::json;

use super::connection::Connection;
use crate::process::{Process, Workplace};
use crate::socket::Line;
use crate::webdriver::Remote;
use crate::{Chromium, Error, SessionOptions, text};

const START_LIMIT: Duration = Duration::from_secs(60);

/// The headless shell comes first because it starts faster and needs less memory.
const PROGRAMS: &[&str] = &[
    "chromium-headless-shell",
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome-stable",
    "google-chrome",
];

const CURE: &str = "install Chromium (on Debian: apt-get install chromium-headless-shell), or set PROOFRUN_CHROMIUM to its path";

const CONFINED_CURE: &str = "install the `chromium-sandbox` package or allow user namespaces, and keep the browser where any user can run it; if the server's container is boundary enough, set PROOFRUN_CONTAINER_IS_BOUNDARY=true";

const FLAGS: &[&str] = &[
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--no-default-browser-check",
    // It talks to the app under test and to nobody else.
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-client-side-phishing-detection",
    "--disable-component-extensions-with-background-pages",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-sync",
    "--metrics-recording-only",
    concat!(
        "--disable-features=AutofillServerCommunication,HttpsUpgrades,LocalNetworkAccessChecks,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,RenderDocument,Translate,",
        // Other scenarios have the other cores, so handing work to another thread only costs.
        "BackgroundResourceFetch,ScriptStreaming,ThreadedBodyLoader,ThreadedPreloadScanner",
    ),
    // UDP would pass by a session's proxy.
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    // Every tab behaves as the one that a person is looking at, with a mouse.
    "--allow-pre-commit-input",
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
    "--disable-back-forward-cache",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-hang-monitor",
    "--disable-ipc-flooding-protection",
    "--disable-popup-blocking",
    "--disable-renderer-backgrounding",
    "--disable-smooth-scrolling",
    // It asks nothing of the machine: no GPU, sound, key ring or large /dev/shm.
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--force-color-profile=srgb",
    "--hide-scrollbars",
    "--mute-audio",
    "--password-store=basic",
    "--use-mock-keychain",
    // A page lives for seconds, so only its hottest code repays being compiled again.
    "--js-flags=--invocation-count-for-maglev=10000 --invocation-count-for-turbofan=30000 --no-concurrent-sparkplug --single-threaded-gc --min-semi-space-size=16",
    "--v8-cache-options=none",
    "--enable-features=NetworkServiceInProcess2",
];

pub(super) struct Browser {
    pub connection: Arc<Connection>,
    /// It has no window that anyone could look at.
    pub is_unseen: bool,
    /// There is none for a remote browser.
    process: Option<Process>,
}

impl Browser {
    pub(super) async fn start(wanted: &Chromium) -> Result<Self, Error> {
        let program = wanted.locate()?;
        let cure = if wanted.is_confined { CONFINED_CURE } else { CURE };
        let failed = |cause: &str| {
            Error::Unavailable(format!(
                "{} could not be started ({cause}); {cure}",
                program.display()
            ))
        };
        let (process, line) =
            spawn(&program, wanted).map_err(|error| failed(&error.to_string()))?;
        let connection = Connection::new(line);
        match tokio::time::timeout(START_LIMIT, attach(&connection)).await {
            Ok(Ok(())) => {
                Ok(Self { connection, is_unseen: !wanted.is_headed, process: Some(process) })
            }
            Ok(Err(_)) => Err(match process.last_words() {
                words
                    if ["sandbox", "zygote"].iter().any(|it| words.contains(it))
                        && !wanted.is_confined =>
                {
                    Error::Unavailable(format!(
                        "{} could not set up its sandbox ({words}); install the `chromium-sandbox` package, or allow user namespaces",
                        program.display()
                    ))
                }
                words => failed(&words),
            }),
            Err(_) => Err(failed(&format!("no answer in {} seconds", START_LIMIT.as_secs()))),
        }
    }

    /// The endpoint is a WebSocket's address, or an HTTP one that names it.
    pub(super) async fn reach(options: &SessionOptions) -> Result<Self, Error> {
        let remote = Remote::of(options)?;
        let mut address = remote.url.to_string();
        if address.starts_with("http") {
            address = text(&remote.get("json/version").await?["webSocketDebuggerUrl"]).to_owned();
        }
        let connection = Connection::new(remote.socket(&address).await?);
        attach(&connection).await?;
        Ok(Self { connection, is_unseen: false, process: None })
    }

    /// It is removed when the browser ends, however it does.
    pub(super) fn folder(&self) -> Option<&Path> {
        self.process.as_ref().map(Process::folder)
    }

    /// Lets it use a file or folder that we have made in its own.
    pub(super) fn hand_over(&self, path: &Path) -> io::Result<()> {
        self.process.as_ref().map_or(Ok(()), |process| process.hand_over(path))
    }
}

async fn attach(connection: &Connection) -> Result<(), Error> {
    let attach = json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{ "type": "page" }] });
    connection.call(None, "Target.setAutoAttach", attach).await.map(drop)
}

pub(super) fn find(named: Option<&Path>, is_headed: bool) -> Result<PathBuf, Error> {
    if is_headed {
        crate::process::require_display()?;
    }
    if is_headed && named.is_none_or(|path| path.to_string_lossy().contains("headless")) {
        let full = PROGRAMS
            .iter()
            .filter(|name| !name.contains("headless"))
            .find_map(|name| which::which(name).ok());
        return full.ok_or_else(|| Error::Unavailable("a window needs the full browser; install it (on Debian: apt-get install chromium), or set PROOFRUN_CHROMIUM to its path".to_owned()));
    }
    match named {
        Some(path) => which::which(path).map_err(|_| {
            Error::Unavailable(format!(
                "PROOFRUN_CHROMIUM names {}, which is no program; {CURE}",
                path.display()
            ))
        }),
        None => PROGRAMS
            .iter()
            .find_map(|name| which::which(name).ok())
            .ok_or_else(|| Error::Unavailable(format!("no browser was found on the PATH; {CURE}"))),
    }
}

fn spawn(program: &Path, wanted: &Chromium) -> io::Result<(Process, Line)> {
    let place = Workplace::new(wanted.is_confined)?;
    let (commands_in, commands_out) = io::pipe()?;
    let (replies_in, replies_out) = io::pipe()?;
    let mut command = place.command(program);
    command.args(FLAGS).arg(format!("--user-data-dir={}", place.folder().display()));
    // The window has room for a page of the usual size below its bars.
    let window: &[&str] = if wanted.is_headed {
        &["--window-size=1290,870"]
    } else {
        &["--headless", "--window-size=1280,720"]
    };
    command.args(window);
    // Chromium refuses to start its sandbox as root.
    if place.is_roots() || !wanted.has_sandbox {
        command.arg("--no-sandbox");
    }
    let pipes = vec![
        FdMapping { parent_fd: commands_in.into(), child_fd: 3 },
        FdMapping { parent_fd: replies_out.into(), child_fd: 4 },
    ];
    command.fd_mappings(pipes).map_err(io::Error::other)?;
    Ok((place.start(command)?, Line::over_pipes(commands_out, replies_in)?))
}
