//! A session that is used again for a new visitor.

use proofrun_drivers::{Destination, Driver, Phase, Session, SessionOptions};

use crate::harness::Harness;
use crate::site::Site;

const COUNTERS: &str = r#"<script>
  const next = (count) => Number(count ?? 0) + 1;
  const cookie = next(document.cookie.split("=")[1]);
  document.cookie = `visits=${cookie}`;
  document.title = [cookie, ...[localStorage, sessionStorage].map((it) => (it.visits = next(it.visits)))];
  if (localStorage.isReturning) document.title += " and more";
  if (cookie > 1) localStorage.isReturning = true;
  console.error("A warning");
</script>"#;

async fn counts_on_a_visit(session: &dyn Session, url: &str) -> String {
    let before = session.page().unwrap().document;
    session.navigate(Destination::Address(url.parse().unwrap())).await.unwrap();
    let loading = async {
        while !session.page().is_ok_and(|it| it.document != before && it.phase == Phase::Loaded) {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(60), loading).await.unwrap();
    session.snapshot(&[]).await.unwrap().title
}

#[tokio::test]
async fn a_session_that_starts_over_keeps_only_its_login() {
    let (site, harness) = (Site::serve(&[("/", COUNTERS)]).await, Harness::new());
    let (session, url) = (
        harness.open(&SessionOptions::default()).await.unwrap(),
        format!("{}/#/home", site.url.trim_end_matches('/')),
    );
    assert_eq!(counts_on_a_visit(&*session, &url).await, "1,1,1");
    let login = session.save_state().await.unwrap();
    assert_eq!(counts_on_a_visit(&*session, &url).await, "2,2,2");

    session.start_over(Some(&login)).await.unwrap();
    assert_eq!(counts_on_a_visit(&*session, &url).await, "2,2,2");
    session.start_over(None).await.unwrap();
    assert!(session.console_errors().is_empty());
    assert_eq!(counts_on_a_visit(&*session, &url).await, "1,1,1");
    assert_eq!(site.visits("/"), ["/"; 4]);
}
