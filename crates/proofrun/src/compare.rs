//! `proofrun compare`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow};
use async_trait::async_trait;
use proofrun_engine::{Build, Exploration, Observer};
use proofrun_report::json::Document;
use proofrun_report::terminal::{self, printable};
use proofrun_spec::findings::Finding;
use proofrun_spec::{RunPlan, Side, Situation, TargetChoice, counted};
use serde_json::{Value, json};

use crate::exit::{Exit, Problem};
use crate::folder::{self, Folder};
use crate::output::say;
use crate::project::Project;
use crate::run::engine::Bench;
use crate::run::{Selection, explain, other_folder, stop_app};
use crate::settings::given;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The address of the app as it was before the change [default: the `base` of proofrun.yml]
    #[arg(long, value_name = "URL", env = "PROOFRUN_BASE_URL")]
    base_url: Option<String>,
    /// The address of the app with the change
    #[arg(long)]
    url: Option<String>,
    /// An environment in proofrun.yml. With --url, it lends only its variables
    #[arg(long, value_name = "NAME")]
    env: Option<String>,
    /// Also press controls and fill forms, which changes the data of both apps
    #[arg(long)]
    interact: bool,
    /// How long to explore; confirming the last findings may take a little more [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    budget: Option<Duration>,
    /// A flow to start from
    #[arg(long, value_name = "FLOW")]
    login: Option<String>,
    /// Where the page and the findings' cases go [default: .proofrun/last-run]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    json: crate::reports::Json,
    #[command(flatten)]
    browser: crate::browser::Arguments,
    #[command(flatten)]
    web: crate::browser::Web,
}

pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.parse().ok().filter(|it: &f64| *it > 0.0 && *it <= 3_600.0);
    number.map(Duration::from_secs_f64).ok_or("give a number of seconds, above 0 and up to 3600")
}

struct Archive<'a>(&'a Folder);

#[async_trait]
impl Observer for Archive<'_> {
    async fn keep(&self, name: &str, content: Vec<u8>) -> bool {
        self.0.write_evidence(name, &content).is_ok()
    }
}

pub(crate) async fn compare(arguments: &Arguments) -> Result<Exit, Problem> {
    arguments.json.around("findings", arguments.compare()).await
}

impl Arguments {
    async fn compare(&self) -> Result<(Exit, Value), Problem> {
        let cancel = crate::signals::on_interrupt().context("cannot listen for Ctrl-C")?;
        let project = Project::load(&[])?;
        let (base, head) = self.plans(&project)?;
        let folder = Folder::prepare(self.out.as_deref(), &project.root).map_err(other_folder)?;
        // A run leaves these alone, since it may be running one of them.
        let _ = std::fs::remove_dir_all(folder.path.join(folder::FINDINGS));
        let mut selection = Selection {
            project,
            plans: vec![head],
            notes: Vec::new(),
            is_rerun: false,
            share: None,
        };
        let app = selection.start_app(&cancel).await?;
        let (Selection { project, plans, .. }, secrets) =
            (&selection, crate::secrets::for_engine());
        let budget = self.budget.unwrap_or(project.suite.config().compare_budget());
        let (base_label, head_label) = (&base.target.label, &plans[0].target.label);
        say(&printable(&secrets.mask(&format!(
            "Comparing {head_label} with {base_label}, for up to {} s",
            budget.as_secs_f32()
        ))));

        let (bench, archive) = (
            Bench::new((&self.browser, &self.web), &project.root, &secrets, &cancel),
            Archive(&folder),
        );
        let runner = &bench.runner(&archive);
        let exploration = Exploration { interacts: self.interact, budget };
        let compared = proofrun_engine::compare(
            Build { runner, plan: &base },
            Build { runner, plan: &plans[0] },
            exploration,
        )
        .await;
        let trouble = stop_app(app, &secrets).await;
        let mut comparison = match (compared, trouble) {
            (Err(cause), trouble) => {
                return Err(anyhow!(
                    "{cause}{}",
                    trouble.map(|it| format!("\n\n{it}")).unwrap_or_default()
                )
                .into());
            }
            (Ok(comparison), Some(trouble)) if comparison.findings.is_empty() => {
                return Err(anyhow!(trouble).into());
            }
            (Ok(comparison), trouble) => {
                trouble.iter().flat_map(|it| it.lines()).for_each(|line| say(&printable(line)));
                comparison
            }
        };
        let mut findings = Vec::new();
        for (number, finding) in (1..).zip(&mut comparison.findings) {
            let case = save(finding, number, &folder)?;
            say(&format!("\n{}", terminal::scenario(&finding.title, &finding.result)));
            findings.push(json!({ "title": finding.title, "label": "observed", "case": case, "error": finding.result.error }));
        }
        let explored = comparison.coverage.clone();
        let mut run = comparison.into_run(&plans[0].target);
        (run.target, run.url) = (secrets.mask(&run.target), secrets.mask(&run.url));
        let page = folder
            .write_results(&Document::of_runs(&[run], None), "explored on the command line")?;
        let summary = printable(&proofrun_report::exploring::summary(&explored));
        say(&format!(
            "\n{summary}\n{}\nPage: {}",
            counted(findings.len(), "finding"),
            page.display()
        ));
        let exit = if findings.is_empty() { Exit::Passed } else { Exit::Failed };
        Ok((exit, json!({ "findings": findings, "explored": explored })))
    }

    /// The base's, and the head's.
    fn plans(&self, project: &Project) -> Result<(RunPlan, RunPlan), Problem> {
        let (suite, refused) = (&project.suite, |refusal| explain(refusal, project));
        let asked = match (self.url.clone(), self.env.clone()) {
            (Some(url), environment) => Some(TargetChoice::Url { url, environment }),
            (None, environment) => environment.map(TargetChoice::Environment),
        };
        let aim =
            suite.exploring_aim(asked.as_ref(), &Situation::default()).map_err(|refusal| {
                match refusal {
                    proofrun_spec::Refusal::NoTarget { .. } => Problem::BadInput(
                        "there is no app to compare; pass --url http://localhost:3000".to_owned(),
                    ),
                    other => refused(other),
                }
            })?;
        if self.interact && suite.touches_production(&aim) {
            return Err(Problem::BadInput(
                "that is production, where --interact would change real data; name another target"
                    .to_owned(),
            ));
        }
        let head = suite.exploring_plan(&aim, self.login.as_deref()).map_err(refused)?;
        let target = suite.base_target(given(&self.base_url), &head.target).map_err(refused)?.ok_or_else(|| {
            Problem::BadInput("there is no base to compare with; pass --base-url, or set `base` in proofrun.yml to an environment that is not at production's address".to_owned())
        })?;
        if target.url == head.target.url {
            eprintln!("warning: the base is the head itself, so nothing can be found");
        }
        Ok((RunPlan { target, side: Some(Side::Base), ..head.clone() }, head))
    }
}

/// Gives the case's path from the working folder.
fn save(finding: &mut Finding, number: usize, folder: &Folder) -> anyhow::Result<String> {
    let title = finding.title.to_lowercase();
    let words = title
        .split(|it: char| !it.is_ascii_alphanumeric())
        .filter(|word| (1..=20).contains(&word.len()));
    let name = format!("{number}-{}.md", words.take(6).collect::<Vec<_>>().join("-"));
    let file = folder.path.join(folder::FINDINGS).join(name);
    folder::write(&file, finding.case.as_bytes())?;
    let path = from_working_folder(&file).display().to_string();
    let places = finding
        .result
        .steps
        .iter_mut()
        .map(|step| &mut step.place)
        .chain(&mut finding.result.failed_step);
    places.filter(|place| place.file.is_empty()).for_each(|place| place.file.clone_from(&path));
    Ok(path)
}

fn from_working_folder(file: &Path) -> &Path {
    std::env::current_dir().ok().and_then(|here| file.strip_prefix(here).ok()).unwrap_or(file)
}
