//! `web`, in each engine, here and at an endpoint.

use std::process::Stdio;

use tokio::process::{Child, Command};

use super::{assert_conforms, serve, verdicts};
use crate::conversation::{Conversation, assert_says};
use crate::{eventually, folder_with, outcome};

async fn assert_web_conforms(web: &str, options: &[&str], engine: &str) {
    let url = serve(include_str!("page.html")).await;
    assert_conforms(
        &format!("url: '{url}', platforms: {{ web: {{ {web} }} }}"),
        options,
        "web",
        engine,
    )
    .await;
}

/// A server that listens on the `PORT` in its command.
struct Endpoint {
    url: String,
    process: Child,
    _home: tempfile::TempDir,
}

impl Endpoint {
    async fn start(command: &str) -> Self {
        let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let home = tempfile::tempdir().unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", &command.replace("PORT", &address.port().to_string())]).process_group(0);
        shell
            .env("HOME", home.path())
            .env("TMPDIR", home.path())
            .env("MOZ_REMOTE_SETTINGS_DEVTOOLS", "1");
        let process = shell.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("the endpoint", async || tokio::net::TcpStream::connect(address).await.ok())
            .await;
        Self { url: format!("http://{address}"), process, _home: home }
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        let group =
            rustix::process::Pid::from_raw(self.process.id().unwrap().cast_signed()).unwrap();
        rustix::process::kill_process_group(group, rustix::process::Signal::TERM).unwrap();
    }
}

#[tokio::test]
async fn each_local_engine_conforms() {
    for browser in ["chromium", "firefox", "webkit"] {
        assert_web_conforms("", &["--browser", browser], browser).await;
    }
}

#[tokio::test]
async fn webkit_with_no_default_font_is_errored_since_its_text_would_count_as_absent() {
    let fonts = "<fontconfig><dir>/usr/share/fonts/truetype/liberation</dir></fontconfig>";
    let folder = folder_with(&[("fonts.conf", fonts), ("qa/a.md", "# A\n- Expect no 'Sorry'")]);
    let url = serve("<button style='font-family: Liberation Sans'>Back</button><p>Sorry").await;
    let mut run = crate::proofrun(folder.path());
    run.env("FONTCONFIG_FILE", folder.path().join("fonts.conf"));
    let output = run.args(["run", "--url", &url, "--browser", "webkit"]).output().await.unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(3), "{text}");
    assert_says!(text, "no font for plain text", "fonts-dejavu-core");
}

#[tokio::test]
async fn a_device_profile_conforms_and_has_a_phone_s_size_touch_and_name() {
    assert_web_conforms("device: iPhone 15", &[], "chromium").await;
    let page = "<p id=said></p><p id=card ontouchstart='start = event.touches[0].clientX'
        ontouchend='said.append(event.changedTouches[0].clientX < start ? ` left` : ` right`)'>Milk</p>
        <script>said.append(innerWidth, ' ', /Android/.test(navigator.userAgent) && navigator.userAgentData.mobile, ' ', matchMedia('(pointer: coarse)').matches)</script>";
    let case = "## Phone\n- Swipe left on 'Milk'\n- Expect '412 true true left'\n## Must error: has no mouse\n- Hover over 'Milk'";
    let scenarios =
        verdicts(&format!("url: '{}'", serve(page).await), case, &["--device", "Pixel 8"]).await;
    assert_eq!(
        (&scenarios[0]["platform"], &scenarios[0]["device"]),
        (&"web".into(), &"Pixel 8".into())
    );
}

/// Each of these drivers refuses a second session, so each scenario's was closed.
#[tokio::test]
async fn remote_browsers_conform() {
    let chromium =
        std::env::var("PROOFRUN_CHROMIUM").unwrap_or("chromium-headless-shell".to_owned());
    let devtools = Endpoint::start(&format!(
        "{chromium} --no-sandbox --remote-debugging-port=PORT --user-data-dir=$HOME"
    ))
    .await;
    assert_web_conforms("", &["--devtools", &devtools.url], "chromium").await;
    drop(devtools);

    let one = ["--workers", "1"];
    let webkit = Endpoint::start("xvfb-run --auto-servernum WebKitWebDriver --port=PORT").await;
    assert_web_conforms(&format!("webdriver: '{}'", webkit.url), &one, "webkit").await;
    let gecko = Endpoint::start("geckodriver --port PORT --websocket-port 0").await;
    let capabilities = "{ webSocketUrl: true, 'moz:firefoxOptions': { args: [-headless], binary: /usr/bin/firefox-esr } }";
    assert_web_conforms(
        &format!("webdriver: '{}', capabilities: {capabilities}", gecko.url),
        &one,
        "firefox",
    )
    .await;
}

#[tokio::test]
async fn an_endpoint_that_is_down_is_errored_and_what_it_cannot_see_is_refused() {
    let (down, _socket) = crate::app::dead_address();
    let case = "## Must error: cannot be reached\n- Expect 'A'\n## Must error: does not show its console\n- Expect no console errors";
    verdicts(&format!("url: '{down}'"), case, &["--webdriver", &down]).await;
}

#[tokio::test]
async fn a_login_cookies_and_headers_are_carried_in_each_engine() {
    let echo = async |headers: axum::http::HeaderMap| {
        let said = |name| headers.get(name).map_or("none", |it| it.to_str().unwrap());
        let script = "<script>document.body.append(' kept ' + localStorage.word)</script>";
        let page = format!(
            "<body>{} by {}<button onclick='localStorage.word = `mug`'>Keep</button>{script}",
            said("cookie"),
            said("x-pass")
        );
        (
            [
                ("set-cookie", "visit=1; HttpOnly"),
                ("content-security-policy", "script-src 'unsafe-inline'"),
            ],
            axum::response::Html(page),
        )
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = format!(
        "environments: {{ local: {{ url: 'http://{}', headers: {{ x-pass: door }} }} }}",
        listener.local_addr().unwrap()
    );
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(echo)).into_future());
    let case = "---\nlogin: Enter\n---\n# A\n- Send GET /\n- Expect the response to contain 'visit=1'\n- Go to /\n- Expect 'visit=1 by door'\n- Expect 'kept mug'";
    let flow = "# Enter\n- Expect 'none by door'\n- Click 'Keep'";
    let folder =
        folder_with(&[("proofrun.yml", &config), ("qa/a.md", case), ("qa/flows/enter.md", flow)]);
    for browser in ["firefox", "webkit"] {
        let (exit, text, _) =
            outcome(folder.path(), &["run", "--env", "local", "--browser", browser]).await;
        assert_eq!(exit, 0, "{text}");
        assert_says!(text, &format!("on web ({browser})"));
    }
}

/// The other server is on loopback too, at a port that is not allowed.
#[tokio::test]
async fn on_a_server_the_address_rule_binds_each_engine() {
    let outside = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let forbidden = outside.local_addr().unwrap();
    let page = format!(
        "<script>fetch('http://{forbidden}/', {{ mode: 'no-cors' }}).catch(() => document.body.append('Refused'))</script><body>"
    );
    let url = serve(&page).await;
    let mut talk =
        Conversation::start_with(&[("PROOFRUN_ALLOW_TARGETS", &url["http://".len()..])]).await;
    talk.push(
        "change",
        "qa/reach.md",
        Some(&format!("# Reach\n- Expect 'Refused'\n- Go to http://{forbidden}/")),
    )
    .await;
    for browser in ["firefox", "webkit"] {
        let config = format!(
            "environments: {{ staging: {{ url: '{url}', platforms: {{ web: {{ browser: {browser} }} }} }} }}"
        );
        talk.push("main", "proofrun.yml", Some(&config)).await;
        let body = talk.ask("@proofrun test Reach on staging").await.body;
        assert_says!(
            body.replace('\\', ""),
            &format!("| web ({browser}) |"),
            "Could not reach",
            "PROOFRUN_ALLOW_TARGETS"
        );
    }
    outside.set_nonblocking(true).unwrap();
    assert_eq!(outside.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    talk.end().await;
}

#[tokio::test]
async fn an_endpoint_is_given_no_secret_that_is_not_bound_to_it() {
    let endpoint = super::phone::Appium::start().await;
    let mut talk = Conversation::start_with(&[("PROOFRUN_ALLOW_TARGETS", "127.0.0.1")]).await;
    let secret = serde_json::json!({ "value": "Wk9-shared", "origins": [talk.app.url] });
    talk.admin("PUT /secrets/KEY", secret).await;
    talk.configure(&format!("    platforms: {{ web: {{ webdriver: '{}' }} }}", endpoint.url)).await;
    talk.push("change", "qa/pin.md", Some("# Pin\n- Type '{{secrets.KEY}}'\n- Expect 'A'")).await;
    assert_says!(talk.ask("@proofrun test Pin on staging").await.body, "would see it");
    assert_eq!(endpoint.record.lock().unwrap().opened, 0);
    talk.end().await;
}

#[tokio::test]
async fn a_place_on_a_canvas_is_clicked_in_each_engine() {
    let page = "<body style='margin: 0'><canvas onclick='said.append(`Hit ${event.offsetX} ${event.offsetY}.`)'></canvas><p id=said>";
    let environment = format!("url: '{}'", serve(page).await);
    for options in [
        ["--browser", "chromium"],
        ["--browser", "firefox"],
        ["--browser", "webkit"],
        ["--device", "Pixel 8"],
    ] {
        verdicts(&environment, "## Draws\n- Click at 120, 40\n- Expect 'Hit 120 40.'", &options)
            .await;
    }
}

#[tokio::test]
async fn a_right_click_is_no_click_and_a_websocket_opens_in_each_engine() {
    let sockets = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let page = format!(
        "<button style='position: fixed; inset: 0 auto auto 0; padding: 40px' onclick='this.append(` clicked`)'
        oncontextmenu='this.append(` menu`); return false'>Row</button><p id=said style='margin-top: 200px'></p>
        <script>new WebSocket('ws://{}/').onopen = () => said.append('Live')</script>",
        sockets.local_addr().unwrap()
    );
    tokio::spawn(async move {
        let mut open = Vec::new();
        while let Ok((socket, _)) = sockets.accept().await {
            open.push(tokio_tungstenite::accept_async(socket).await);
        }
    });
    let case = "## Both\n- Expect 'Live'\n- Right-click 'Row'\n- Right-click at 20, 20\n- Expect 'Row menu menu'\n- Expect no 'clicked'";
    let environment = format!("url: '{}'", serve(&page).await);
    for browser in ["chromium", "firefox", "webkit"] {
        verdicts(&environment, case, &["--browser", browser]).await;
    }
}
