//! Drivers on this machine, which we start and stop.

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use super::tap::Tap;
use super::{Commands, Remote, bidi, classic};
use crate::process::{Display, Process, Workplace, locate, require_display};
use crate::{Error, Session, SessionOptions, text};

const START_LIMIT: Duration = Duration::from_secs(60);
/// A Firefox that takes longer to be rid of its last scenario is not used again.
const TIDYING_LIMIT: Duration = Duration::from_secs(10);
/// With no window manager, a window may be larger than this.
const SCREEN: (u32, u32) = (1400, 900);
/// As they come, its bars are wider than a phone.
const NARROW_BARS: &str = "* { min-width: 0; padding: 0; margin: 0; border: none }";
/// The first that can be told where its downloads go.
const OLDEST_FIREFOX: u32 = 149;
const LEAST_TEXT_HEIGHT: &str = r#"return Math.min(...["serif", "sans-serif", "monospace"].map((family) => {
  const probe = document.documentElement.appendChild(document.createElement("span"));
  probe.append("x");
  probe.style.fontFamily = family;
  const { height } = probe.getBoundingClientRect();
  probe.remove();
  return height;
}))"#;

#[derive(Clone, Copy)]
pub(crate) struct Launch {
    pub is_headed: bool,
    pub is_confined: bool,
}

pub(crate) struct LocalDriver {
    pub remote: Remote,
    process: Process,
}

impl LocalDriver {
    /// The program takes `--port`, and listens on loopback.
    pub(crate) async fn start(place: Workplace, mut command: Command) -> Result<Self, Error> {
        let name = Path::new(command.get_program()).display().to_string();
        let failed =
            |cause: String| Error::Unavailable(format!("{name} could not be started ({cause})"));
        let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|it| it.local_addr());
        let address = free.map_err(|error| failed(error.to_string()))?;
        command.arg(format!("--port={}", address.port()));
        let process = place.start(command).map_err(|error| failed(error.to_string()))?;
        let give_up = Instant::now() + START_LIMIT;
        while tokio::net::TcpStream::connect(address).await.is_err() {
            if process.has_ended() || Instant::now() > give_up {
                return Err(failed(process.last_words()));
            }
            sleep(Duration::from_millis(10)).await;
        }
        let url = format!("http://{address}").parse().map_err(|_| failed(address.to_string()))?;
        Ok(Self { remote: Remote::new(url, None, None)?, process })
    }

    async fn new_session(&self, browser: &str, capabilities: Value) -> Result<Commands, Error> {
        let opened = timeout(START_LIMIT, self.remote.new_session(capabilities)).await;
        opened.ok().and_then(Result::ok).ok_or_else(|| {
            Error::Unavailable(format!(
                "{browser} could not be started ({}); see `proofrun doctor`",
                self.process.last_words()
            ))
        })
    }
}

fn workplace(launch: Launch) -> Result<Workplace, Error> {
    if launch.is_headed {
        require_display()?;
    }
    Workplace::new(launch.is_confined).map_err(|error| {
        Error::Unavailable(format!("no folder can be made for the browser ({error})"))
    })
}

/// Only one window of a Firefox has the focus, so each serves one scenario at a time.
#[derive(Default)]
pub(crate) struct Firefoxes {
    all: Mutex<Vec<Arc<bidi::Browser>>>,
}

impl Firefoxes {
    pub(crate) fn locate() -> Result<(PathBuf, PathBuf), Error> {
        Ok((
            locate(&["firefox-esr", "firefox"], "on Debian: apt-get install firefox-esr")?,
            locate(&["geckodriver"], "from conda-forge, or from Mozilla's releases")?,
        ))
    }

    pub(crate) async fn open(
        &self,
        launch: Launch,
        options: &SessionOptions,
    ) -> Result<Box<dyn Session>, Error> {
        let all = || self.all.lock().unwrap_or_else(PoisonError::into_inner);
        let browser = loop {
            let idle = all().iter().find(|it| Arc::strong_count(it) == 1).cloned();
            match idle {
                Some(idle) if matches!(timeout(TIDYING_LIMIT, idle.tidy()).await, Ok(Ok(()))) => {
                    break idle;
                }
                Some(broken) => all().retain(|it| !Arc::ptr_eq(it, &broken)),
                None => {
                    let started = Arc::new(Self::start(launch).await?);
                    all().push(started.clone());
                    break started;
                }
            }
        };
        let folder = browser.folder.clone();
        Ok(Box::new(bidi::Context::open(browser, folder, options).await?))
    }

    async fn start(launch: Launch) -> Result<bidi::Browser, Error> {
        let ((firefox, geckodriver), place) = (Self::locate()?, workplace(launch)?);
        let mut command = place.command_at_home(&geckodriver);
        // Without this, a release ignores the setting that keeps it from calling home.
        command.arg("--websocket-port=0").env("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1");
        let driver = LocalDriver::start(place, command).await?;
        let mut settings = json!({
            "args": if launch.is_headed { &[][..] } else { &["-headless"] },
            "prefs": preferences(),
        });
        // Where `firefox` is a script, geckodriver knows best where the program is.
        if firefox.ends_with("firefox-esr") {
            settings["binary"] = json!(firefox);
        }
        let capabilities = json!({ "webSocketUrl": true, "unhandledPromptBehavior": bidi::prompts_left_open(), "moz:firefoxOptions": settings });
        let commands = driver.new_session("Firefox", capabilities).await?;
        require_recent_firefox(text(&commands.granted["browserVersion"]))?;
        let folder = driver.process.folder().to_owned();
        let mut browser = bidi::Browser::connect(&commands, Box::new(driver)).await?;
        browser.folder = Some(folder);
        Ok(browser)
    }
}

fn require_recent_firefox(version: &str) -> Result<(), Error> {
    match version.split('.').next().and_then(|major| major.parse::<u32>().ok()) {
        Some(..OLDEST_FIREFOX) => Err(Error::Unavailable(format!(
            "Firefox {version} is too old; install {OLDEST_FIREFOX} or later (on Debian: firefox-esr from the security updates)"
        ))),
        _ => Ok(()),
    }
}

fn preferences() -> Value {
    json!({
        // Nothing goes round a session's proxy.
        "network.proxy.allow_hijacking_localhost": true,
        "network.proxy.testing_localhost_is_secure_when_hijacked": true,
        "network.proxy.socks5_remote_dns": true,
        "network.proxy.failover_direct": false,
        "network.proxy.allow_bypass": false,
        "network.http.http3.enable": false,
        "network.webtransport.enabled": false,
        "media.peerconnection.ice.proxy_only": true,
        "network.dns.disablePrefetch": true,
        "network.http.speculative-parallel-limit": 0,
        "network.trr.mode": 5,
        // It talks to the app under test and to nobody else.
        "network.captive-portal-service.enabled": false,
        "network.connectivity-service.enabled": false,
        "dom.push.connection.enabled": false,
        "media.gmp-manager.updateEnabled": false,
        "browser.fixup.alternate.enabled": false,
        "dom.security.https_first": false,
        // Every tab behaves as the one that a person is looking at, with a mouse.
        "browser.sessionhistory.max_total_viewers": 0,
        "general.smoothScroll": false,
        "ui.primaryPointerCapabilities": 6,
        "ui.allPointerCapabilities": 6,
        "ui.useOverlayScrollbars": 1,
        "dom.disable_beforeunload": false,
        "browser.formfill.enable": false,
        "browser.download.alwaysOpenPanel": false,
        "dom.confirm_repost.testing.always_accept": true,
    })
}

pub(crate) fn locate_webkit() -> Result<PathBuf, Error> {
    locate(&["WebKitWebDriver"], "on Debian: apt-get install webkit2gtk-driver fonts-dejavu-core")
}

/// Its driver has one session at a time, and a session cannot be wiped, so each scenario has its own of all.
pub(crate) async fn open_webkit(
    launch: Launch,
    options: &SessionOptions,
) -> Result<Box<dyn Session>, Error> {
    let (program, place) = (locate_webkit()?, workplace(launch)?);
    let (mut command, mut display) = (place.command_at_home(&program), None);
    if !launch.is_headed {
        let started = Display::start(SCREEN, launch.is_confined).await?;
        command.env("DISPLAY", &started.name).env_remove("WAYLAND_DISPLAY");
        display = Some(started);
    }
    command.envs([("NO_AT_BRIDGE", "1"), ("GTK_OVERLAY_SCROLLING", "1")]);
    command.env("DBUS_SESSION_BUS_ADDRESS", "disabled:");
    if launch.is_confined {
        // Its sandbox mounts each of these folders, and fails on one that its user cannot enter.
        command.env_remove("LD_LIBRARY_PATH");
    }
    let styles = place.folder().join(".config/gtk-3.0");
    let written = std::fs::create_dir_all(&styles)
        .and_then(|()| std::fs::write(styles.join("gtk.css"), NARROW_BARS));
    written.map_err(|error| {
        Error::Unavailable(format!("the browser's settings cannot be written ({error})"))
    })?;
    let tap = Tap::start(options, place.folder().to_owned()).await?;
    let driver = LocalDriver::start(place, command).await?;
    let mut arguments = vec![
        "--automation",
        "--enable-page-cache=false",
        "--enable-smooth-scrolling=false",
        "--javascript-can-open-windows-automatically=true",
        "--enable-webrtc=false",
    ];
    arguments.extend(launch.is_confined.then_some("--enable-sandbox"));
    let capabilities = json!({
        "pageLoadStrategy": "none",
        "unhandledPromptBehavior": "ignore",
        // The tap's own certificate is the only one that it sees, and the tap checks the real ones.
        "acceptInsecureCerts": true,
        "proxy": { "proxyType": "manual", "httpProxy": tap.address, "sslProxy": tap.address },
        "webkitgtk:browserOptions": { "args": arguments },
    });
    let commands = driver.new_session("WebKit", capabilities).await?;
    require_fonts(&commands).await?;
    Ok(Box::new(
        classic::Window::open(commands, Some(tap), Box::new((driver, display)), options).await?,
    ))
}

/// With no font for a generic family, WebKit draws its text and says that it has no height. It would count as hidden.
async fn require_fonts(commands: &Commands) -> Result<(), Error> {
    if commands.execute(LEAST_TEXT_HEIGHT, json!([])).await?.as_f64() == Some(0.0) {
        return Err(Error::Unavailable(
            "WebKit has no font for plain text; install one (on Debian: apt-get install fonts-dejavu-core)"
                .to_owned(),
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_firefox_is_refused_by_its_major_version() {
        let refusal = require_recent_firefox("140.16.0").unwrap_err().to_string();
        assert!(refusal.contains("140.16.0 is too old; install 149 or later"), "{refusal}");
        assert!(
            ["149.0", "153.4.0", "1000.0a1"].map(require_recent_firefox).iter().all(Result::is_ok)
        );
    }
}
