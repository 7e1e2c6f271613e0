//! A secret that a page echoes in every way is in no byte and no picture.

use base64::prelude::{BASE64_STANDARD, Engine};
use proofrun_spec::evidence::Level;
use proofrun_spec::results::Status;

use crate::harness::Harness;
use crate::site::Site;

const CANARY: &str = "cnRy7<q&z>/9 kw+Tt\"x41Pm";

/// Whatever shows the secret, and nothing else, is red. So a picture with no red shows none of it.
const ECHO: &str = r#"<style>
  body { font: bold 20px monospace } .loud, .loud *, ::placeholder { color: #f00 }
  #drawn::after { content: attr(title); color: #f00 }
</style>
<label>Key <input id=key class=loud oninput="console.log(event.data); fetch('/typed?key=' + encodeURIComponent(event.data))"></label>
<button onclick="echo(key.value)">Echo</button><p>Plain words</p><div id=out></div>
<script>
  const add = (tag, fields, to = out) => to.appendChild(Object.assign(document.createElement(tag), { className: 'loud' }, fields));
  function echo(secret) {
    const forms = [secret, btoa('qa:' + secret).slice(4), encodeURIComponent(secret), JSON.stringify(secret), secret.slice(0, 6) + '…'];
    for (const textContent of forms) add('div', { textContent: textContent.replace(/^"|"$|=+$/g, '') });
    const split = add('div');
    for (const textContent of secret) add('span', { textContent }, split);
    add('input', { value: secret.slice(0, 3) });
    add('input', { placeholder: secret });
    add('textarea', { value: secret });
    add('option', { textContent: secret }, add('select'));
    add('div', { id: 'drawn', title: secret, textContent: '.' });
    add('div').attachShadow({ mode: 'open' }).textContent = secret;
    add('iframe', { height: 50, src: `//localhost:${location.port}/frame#${encodeURIComponent(secret)}` });
    add('div', { textContent: secret }).animate({ translate: ['0', '600px'] }, { duration: 3000, iterations: Infinity });
    document.title = secret;
    history.replaceState(null, '', '?key=' + encodeURIComponent(secret));
    console.error('Refused', { secret }, ...forms);
    fetch('/set-cookie').then(() => fetch('/echo?key=' + encodeURIComponent(secret), {
      method: 'POST',
      headers: { authorization: 'Bearer handed-out-by-the-app', 'x-note': btoa(secret) },
      body: JSON.stringify({ forms, html: out.firstChild.innerHTML, token: 'handed-out-by-the-app' }),
    })).then((answer) => answer.text()).then(() => { document.body.append('Echoed'); throw new Error(secret) });
  }
</script>"#;

const FRAME: &str = "<body style='color: #f00; font: bold 20px monospace'><script>document.body.append(decodeURIComponent(location.hash.slice(1)))</script>";

const CASE: &str = "\
- Type '{{secrets.PASSWORD}}' into 'Key'
- Click 'Echo'
- Expect 'Echoed'
- Send POST /api?key={{secrets.PASSWORD}} with `{\"key\": \"{{secrets.PASSWORD}}\"}`
- Wait 1 second
- Expect the title to be 'Not {{secrets.PASSWORD}}' within 200 ms";

fn is_red(pixel: &[u8]) -> bool {
    pixel[0] > 200 && pixel[1] < 90 && pixel[2] < 90
}

fn red_pixels(name: &str, content: &[u8]) -> usize {
    if name.ends_with(".png") {
        return image::load_from_memory(content)
            .unwrap()
            .into_rgba8()
            .chunks(4)
            .filter(|pixel| is_red(pixel))
            .count();
    }
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let frames = options.read_info(content).unwrap().into_iter();
    frames.map(|frame| frame.unwrap().buffer.chunks(4).filter(|pixel| is_red(pixel)).count()).sum()
}

#[tokio::test]
async fn it_is_in_no_byte_and_no_picture() {
    let site = Site::serve(&[("/", ECHO), ("/frame", FRAME)]).await;
    let harness = Harness { evidence: Level::Full, password: CANARY, ..Harness::new() };
    let run = harness.run(&site.url, CASE, &[]).await;
    assert_eq!(run.scenarios[0].failed_step.as_ref().unwrap().line, 6, "{run:?}");
    let trace = harness.trace(&run.scenarios[0]);
    assert!(trace.outline.unwrap().contains("Plain words") && trace.film.is_some());
    assert!(trace.steps[0].console.iter().all(|said| said.text == "••••"));
    let har = String::from_utf8(harness.file(&trace.har)).unwrap();
    assert!(har.contains("session=••••") && har.contains("Bearer ••••"), "{har}");

    let base64 = |skipped: usize| BASE64_STANDARD.encode(&CANARY[skipped..skipped + 6]);
    let traces =
        ["cnRy", "x41Pm", "key=c", "session=s1", "handed-out", &base64(0), &base64(1), &base64(2)];
    let mut files = harness.kept.into_inner().unwrap();
    files.insert("results.json".to_owned(), serde_json::to_vec(&run).unwrap());
    for (name, content) in files {
        if name.ends_with(".png") || name.ends_with(".gif") {
            assert_eq!(red_pixels(&name, &content), 0, "{name}");
        } else {
            let text = String::from_utf8(content).unwrap();
            assert!(traces.iter().all(|trace| !text.contains(trace)), "{name}: {text}");
        }
    }
}

#[tokio::test]
async fn the_same_page_shows_what_is_no_secret() {
    let site = Site::serve(&[("/", ECHO), ("/frame", FRAME)]).await;
    let harness = Harness::new();
    let case = "- Fill 'Key' with 'open knowledge'\n- Click 'Echo'\n- Expect 'Never' within 200 ms";
    let result = harness.run(&site.url, case, &[]).await.scenarios.remove(0);
    assert!(red_pixels(".png", &harness.file(&result.screenshot)) > 5_000);
}

#[tokio::test]
async fn a_baseline_covers_it_and_a_page_that_starts_to_show_it_differs() {
    let page = "<input aria-label=Key style='color: #f00; font: bold 20px monospace'>";
    let site = Site::serve(&[("/", page)]).await;
    let (filling, matching) = (
        "- Fill 'Key' with '{{secrets.PASSWORD}}'\n",
        "- Expect the page to match the screenshot 'form' within 3 seconds",
    );
    let mut harness = Harness { updates_screenshots: true, password: CANARY, ..Harness::new() };
    let written =
        harness.run(&site.url, &format!("{filling}{matching}"), &[]).await.scenarios.remove(0);
    assert_eq!(
        red_pixels(".png", &harness.files.lock().unwrap()[&written.updated_screenshots[0]]),
        0
    );

    harness.run(&site.url, &format!("- Click 'Key'\n{matching}"), &[]).await;
    harness.updates_screenshots = false;
    assert_eq!(
        harness.run(&site.url, &format!("{filling}{matching}"), &[]).await.status,
        Status::Failed
    );
}

#[tokio::test]
async fn the_bubble_that_quotes_it_is_covered_wherever_it_is_drawn() {
    let is_icon = |pixel: &&[u8]| pixel[0] > 220 && (70..120).contains(&pixel[1]) && pixel[2] < 30;
    let harness = Harness { password: "cnRy7qz9kwTtx41Pm", ..Harness::new() };
    for edge in ["top", "bottom"] {
        let page = format!(
            "<form style='position: fixed; {edge}: 0'><input type=email aria-label=Email></form>"
        );
        let site = Site::serve(&[("/", &page)]).await;
        for (value, shows) in [("open", true), ("{{secrets.PASSWORD}}", false)] {
            let case = format!(
                "- Fill 'Email' with '{value}'\n- Press Enter\n- Expect 'Sent' within 1 second"
            );
            let result = harness.run(&site.url, &case, &[]).await.scenarios.remove(0);
            let picture = image::load_from_memory(&harness.file(&result.screenshot)).unwrap();
            assert_eq!(
                picture.into_rgba8().chunks(4).any(|pixel| is_icon(&pixel)),
                shows,
                "{edge} {value}"
            );
        }
    }
}

#[tokio::test]
async fn a_token_that_a_header_carried_is_in_no_text_of_standard_evidence() {
    let page = "<button onclick='send()'>Send</button><script>
      const [token, cookie] = ['bearer0123456789xyz', 'cookie0123456789xyz'];
      async function send() {
        document.cookie = 'sid=' + cookie;
        await fetch('/api?t=' + token, { headers: { authorization: 'Bearer ' + token } });
        history.replaceState(null, '', `?t=${token}&c=${cookie}`);
        console.error(token, cookie);
        document.body.append(`Refused ${token} ${cookie}`);
      }</script>";
    let site = Site::serve(&[("/", page)]).await;
    for case in [
        "- Click 'Send'\n- Expect 'Refused'\n- Expect the URL to contain 'home' within 300 ms",
        "- Send GET /set-cookie\n- Set the header 'X-Token' to 'own{{unique}}0123456789xyz'\n- Send POST /echo with `own{{unique}}0123456789xyz`\n- Expect the status to be 404",
    ] {
        let harness = Harness::new();
        let result = harness.run(&site.url, case, &[]).await.scenarios.remove(0);
        let trace = harness.trace(&result);
        let said: Vec<_> =
            trace.steps.iter().map(|step| (&step.waits, &step.console, &step.requests)).collect();
        let written = format!("{:?}", (&result.error, &result.page_url, &trace.outline, said));
        assert!(
            result.error.unwrap().contains("••••") && !written.contains("6789xyz"),
            "{written}"
        );
    }
}
