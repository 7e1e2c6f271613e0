//! Finding and starting the browser, and making sure that it never outlives us.

use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use command_fds::{CommandFdExt, FdMapping};
use serde_json::json;
use tokio::net::unix::pipe;

use super::connection::Connection;
use crate::{Chromium, Error};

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

const NOBODY: u32 = 65_534;
const CONFINED_CURE: &str = "install the `chromium-sandbox` package or allow user namespaces, and keep the browser where any user can run it; if the server's container is boundary enough, set PROOFRUN_CONTAINER_IS_BOUNDARY=true";
/// The starts of the names of all the variables that a confined browser gets.
const HARMLESS_VARIABLES: [&str; 7] =
    ["PATH", "HOME", "LANG", "LC_", "TZ", "FONTCONFIG_", "LD_LIBRARY_PATH"];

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
    "--disable-features=AutofillServerCommunication,HttpsUpgrades,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,RenderDocument,Translate",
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
    "--js-flags=--invocation-count-for-maglev=10000 --invocation-count-for-turbofan=30000",
    "--enable-features=NetworkServiceInProcess2",
];

/// Waits for its input to close, which the kernel does however we die. Then it ends the browser's
/// process group, even a hung one, and removes the profile once nothing writes to it.
const JANITOR: &str = r#"trap "" HUP INT TERM; read -r _; kill -s KILL -- "-$1"; rm -rf -- "$2" || { sleep 1; rm -rf -- "$2"; }"#;

pub(super) struct Browser {
    pub connection: Arc<Connection>,
    /// A folder that is removed when the browser ends, however it does.
    pub profile: PathBuf,
    /// The user that it runs as, where that is not ours.
    user: Option<u32>,
    _processes: Processes,
}

struct Processes {
    browser: Child,
    janitor: Child,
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
        let mut log = tempfile::tempfile().map_err(|error| failed(&error.to_string()))?;
        let browser = spawn(&program, wanted, &log).map_err(|error| failed(&error.to_string()))?;
        let attach = json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{ "type": "page" }] });
        match tokio::time::timeout(
            START_LIMIT,
            browser.connection.call(None, "Target.setAutoAttach", attach),
        )
        .await
        {
            Ok(Ok(_)) => Ok(browser),
            Ok(Err(_)) => Err(match last_words(&mut log) {
                words if words.contains("sandbox") && !wanted.is_confined => {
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

    /// Lets it use a file or folder that we have made in its profile.
    pub(super) fn hand_over(&self, path: &Path) -> io::Result<()> {
        self.user.map_or(Ok(()), |user| std::os::unix::fs::lchown(path, Some(user), Some(user)))
    }
}

pub(super) fn find(named: Option<&Path>, is_headed: bool) -> Result<PathBuf, Error> {
    let has_display = ["DISPLAY", "WAYLAND_DISPLAY"]
        .iter()
        .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
    if is_headed && cfg!(target_os = "linux") && !has_display {
        return Err(Error::Unavailable(
            "a window needs a display, and DISPLAY is not set; use a desktop, or xvfb-run"
                .to_owned(),
        ));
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

fn spawn(program: &Path, wanted: &Chromium, log: &std::fs::File) -> io::Result<Browser> {
    // Chromium refuses to start its sandbox as root.
    let is_root = rustix::process::geteuid().is_root();
    let user = (is_root && wanted.is_confined).then_some(NOBODY);
    // Another user may have no way into our own temporary folder.
    let parent = user.map_or_else(std::env::temp_dir, |_| "/tmp".into());
    let profile = tempfile::Builder::new()
        .prefix("proofrun-browser-")
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .tempdir_in(parent)?;
    let (commands_in, commands_out) = io::pipe()?;
    let (replies_in, replies_out) = io::pipe()?;
    let mut command = Command::new(program);
    command
        .args(FLAGS)
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .env("TMPDIR", profile.path());
    // The window has room for a page of the usual size below its bars.
    command.arg(if wanted.is_headed { "--window-size=1290,870" } else { "--headless" });
    if let Some(user) = user {
        std::os::unix::fs::chown(profile.path(), Some(user), Some(user))?;
        command.uid(user).gid(user).env("HOME", profile.path()).current_dir(profile.path());
    } else if is_root {
        command.arg("--no-sandbox");
    }
    // Pages are not trusted, so their process holds none of our secrets.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        let is_harmless =
            text == "TMPDIR" || HARMLESS_VARIABLES.iter().any(|it| text.starts_with(it));
        if wanted.is_confined && !is_harmless
            || ["PROOFRUN_", "AWS_"].iter().any(|prefix| text.starts_with(prefix))
            || ["_API_KEY", "_TOKEN"].iter().any(|end| text.ends_with(end))
        {
            command.env_remove(name);
        }
    }
    let pipes = vec![
        FdMapping { parent_fd: commands_in.into(), child_fd: 3 },
        FdMapping { parent_fd: replies_out.into(), child_fd: 4 },
    ];
    command.fd_mappings(pipes).map_err(io::Error::other)?;
    let browser = command
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(log.try_clone()?)
        .spawn()?;
    let janitor = Command::new("/bin/sh")
        .args(["-c", JANITOR, "proofrun-janitor", &browser.id().to_string()])
        .arg(profile.path())
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let processes = Processes { browser, janitor };
    let connection = Connection::new(
        pipe::Sender::from_owned_fd(commands_out.into())?,
        pipe::Receiver::from_owned_fd(replies_in.into())?,
    );
    Ok(Browser { connection, profile: profile.keep(), user, _processes: processes })
}

/// The line of its log that best says why it stopped.
fn last_words(log: &mut std::fs::File) -> String {
    let mut bytes = Vec::new();
    let _ = log.seek(SeekFrom::Start(0)).and_then(|_| log.take(64 * 1024).read_to_end(&mut bytes));
    let text = String::from_utf8_lossy(&bytes);
    let line = text
        .lines()
        .find(|line| line.contains("FATAL") || line.contains("usable sandbox"))
        .or(text.trim().lines().last());
    proofrun_spec::shorten(line.unwrap_or("it stopped at once"), 300)
}

impl Drop for Processes {
    fn drop(&mut self) {
        // Waiting closes the janitor's input. The browser is reaped after it, so that its process
        // group cannot have become another's by the time that it is killed.
        let _ = self.janitor.wait();
        let _ = self.browser.kill();
        let _ = self.browser.wait();
    }
}
