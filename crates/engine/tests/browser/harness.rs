//! Runs the text of a case against an address.

use std::sync::Mutex;

use async_trait::async_trait;
use proofrun_drivers::Chromium;
use proofrun_engine::{Observer, Runner, Secrets};
use proofrun_spec::results::RunResult;
use proofrun_spec::{Choice, Config, Refusal, Selector, SourceFile, Suite, TargetChoice};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub(crate) const PASSWORD: &str = "s3cret pass/word";

pub(crate) struct Harness {
    browser: Chromium,
    workers: Semaphore,
    pub pictures: Mutex<Vec<Vec<u8>>>,
    pub cancel: CancellationToken,
}

impl Harness {
    pub(crate) fn new() -> Self {
        let browser = Chromium::new(std::env::var_os("PROOFRUN_CHROMIUM").map(Into::into));
        Self {
            browser,
            workers: Semaphore::new(2),
            pictures: Mutex::default(),
            cancel: CancellationToken::new(),
        }
    }

    pub(crate) async fn run(&self, url: &str, case: &str, flows: &[&str]) -> RunResult {
        let flows = flows.iter().enumerate().map(|(number, flow)| {
            SourceFile::new(format!("qa/flows/{number}.md"), flow.as_bytes())
        });
        let suite = Suite::new(
            Config::default(),
            flows.chain([SourceFile::new("qa/case.md", case.as_bytes())]).collect(),
        );
        let target = TargetChoice::Url { url: url.to_owned(), environment: None };
        let plans =
            match suite.choose(&Choice { selectors: vec![Selector::All], targets: vec![target] }) {
                Err(Refusal::Mistakes(mistakes)) => panic!("{}", mistakes[0]),
                plans => plans.unwrap(),
            };
        let secrets = Secrets::new([("PASSWORD".to_owned(), PASSWORD.into())], |name| {
            format!("Supply {name}.")
        });
        let runner = Runner {
            driver: &self.browser,
            secrets: &secrets,
            observer: self,
            proxy: None,
            workers: &self.workers,
            cancel: self.cancel.clone(),
        };
        runner.run(&plans[0]).await
    }
}

#[async_trait]
impl Observer for Harness {
    async fn keep_picture(&self, png: Vec<u8>) -> Option<String> {
        self.pictures.lock().unwrap().push(png);
        Some("picture.png".to_owned())
    }
}
