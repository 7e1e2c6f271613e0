//! Mail, through a real Mailpit. The cases send it themselves, by Mailpit's own API.

use std::time::Duration;

use proofrun_spec::results::Status;
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};

use crate::harness::Harness;
use crate::site::Site;

const SEND: &str = r#"# Send
- Send POST {{mail}}/api/v1/send with `{"From": {"Email": "shop@example.com"}, "To": [{"Email": "{{to}}"}], "Subject": "{{subject}}", "{{part}}": "{{body}}"}`
- Expect the status to be 200"#;

async fn mailpit(folder: &std::path::Path) -> (Harness, Child) {
    let address = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
    let program = std::env::var_os("PROOFRUN_TEST_MAILPIT").unwrap_or("mailpit".into());
    let server = Command::new(program)
        .args(["--quiet", "--disable-version-check", "--smtp-disable-rdns", "--smtp=127.0.0.1:0"])
        .arg(format!("--listen={address}"))
        .arg("--database")
        .arg(folder.join("mail.db"))
        .kill_on_drop(true)
        .spawn()
        .expect("Mailpit, which scripts/test installs");
    let listening = async {
        while TcpStream::connect(address).await.is_err() {
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(90), listening).await.unwrap();
    let config = format!(
        "environments: {{ local: {{ url: 'http://app.invalid', mailpit: 'http://{address}', variables: {{ mail: 'http://{address}' }} }} }}"
    );
    (Harness { config, ..Harness::new() }, server)
}

#[tokio::test]
async fn an_attempt_reads_its_own_mail_and_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let (harness, _server) = mailpit(folder.path()).await;
    let site = Site::serve(&[("/", "Check your mail"), ("/confirm", "Confirmed")]).await;
    let url = &site.url;
    let case = format!(
        r#"
## Markup
- Go to /
- Run "Send" with to "{{{{inbox}}}}" and subject "Confirm your address" and part "HTML" and body "<script>document.write('Ran')</script><a href='{url}/confirm'>Yes, it is me</a>"
- Open the email with subject "Confirm"
- Expect no "Ran"
- Click "Yes, it is me"
- Expect "Confirmed"
## Plain text
- Go to /
- Run "Send" with to "{{{{inbox}}}}" and subject "Log in" and part "Text" and body "Your code is 482913. <b>Help</b>: {url}/confirm"
- Open the email with subject "Log in"
- Expect "<b>Help</b>"
- Expect 1 link
- Remember the code from the email as code
- Go back
- Expect "Check your mail"
- Go to /code/{{{{code}}}}
## Another's
- Run "Send" with to "other@example.com" and subject "Confirm" and part "Text" and body "Hello"
- Run "Send" with to "{{{{inbox}}}}" and subject "Welcome" and part "Text" and body "Hello"
- Open the email with subject "Confirm" within 300 ms"#
    );
    let run = harness.run(url, &case, &[SEND]).await;
    let [markup, plain, others] = &run.scenarios[..] else { panic!() };
    assert_eq!((&markup.error, &plain.error), (&None, &None));
    assert_eq!(site.visits("/code/"), ["/code/482913"]);
    assert_eq!(others.status, Status::Failed);
    assert!(others.error.as_ref().unwrap().ends_with("It has received \"Welcome\"."));
}

#[tokio::test]
async fn with_no_mail_server_nothing_was_tested() {
    let site = Site::serve(&[]).await;
    let run = Harness::new().run(&site.url, "- Open the email with subject 'Confirm'", &[]).await;
    assert_eq!(run.status, Status::Errored);
    assert!(run.scenarios[0].error.as_ref().unwrap().contains("`mailpit:"));
}
