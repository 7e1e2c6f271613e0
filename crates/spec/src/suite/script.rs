//! A scenario as the engine runs it: `Before each`, its own steps and `After each` in one list,
//! with flows inlined and variables known to be defined.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::{Catalogue, unknown};
use crate::case::{Case, Scenario, WrittenStep};
use crate::config::Environment;
use crate::diagnostic::Diagnostic;
use crate::paths;
use crate::results::{Platform, StepPlace};
use crate::step::{Action, Command, Step};
use crate::template::{Variable, variables};
use crate::wording::{nearest, shorten};
use crate::yaml::Located;

/// The most steps in a scenario, with its flows inlined.
const MAX_STEPS: usize = 2_000;
const MAX_FLOW_DEPTH: usize = 20;

#[derive(Clone, Debug)]
pub struct Script {
    pub name: String,
    /// The variables of this row of the data table.
    pub row: Vec<(String, String)>,
    pub instructions: Arc<[Instruction]>,
}

impl Script {
    pub fn needs_browser(&self) -> bool {
        self.instructions.iter().any(|instruction| instruction.step.needs_browser())
    }

    /// Every text in it that may hold a variable.
    pub(super) fn texts(&self) -> impl Iterator<Item = String> {
        let cells = self.row.iter().map(|(_, cell)| cell.clone());
        cells.chain(self.instructions.iter().flat_map(|instruction| instruction.step.texts()))
    }
}

#[derive(Clone, Debug)]
pub struct Instruction {
    pub step: Arc<Step>,
    pub place: StepPlace,
    /// How many flows deep it is. A flow's steps follow its `Run`, one deeper.
    pub depth: usize,
    pub section: Section,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    BeforeEach,
    Scenario,
    AfterEach,
}

pub(super) struct Compiled {
    pub login: Option<Script>,
    pub scenarios: Vec<Script>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Compiled {
    pub(super) fn scripts(&self) -> impl Iterator<Item = &Script> {
        self.login.iter().chain(&self.scenarios)
    }

    pub(super) fn needs_browser(&self) -> bool {
        self.scripts().any(Script::needs_browser)
    }
}

/// A variable counts as defined when any of `environments` has it, or when they are not known.
pub(super) fn compile(
    case: &Case,
    flows: &Catalogue,
    environments: Option<&[&Environment]>,
) -> Compiled {
    let mut inliner = Inliner::new(flows, case);
    inliner.known = environments.map(|all| {
        all.iter().flat_map(|environment| environment.variables.keys().cloned()).collect()
    });

    let login = case.settings.login.as_ref().and_then(|name| {
        let flow = inliner.flow(case, name)?;
        inliner.add(flow, &flow.scenarios.first()?.steps, Section::Scenario);
        Some(Script {
            name: flow.name.value.clone(),
            row: Vec::new(),
            instructions: inliner.finish(case, &name.span),
        })
    });

    let known_at_start = inliner.known.clone();
    let mut scenarios = Vec::new();
    for scenario in &case.scenarios {
        inliner.known.clone_from(&known_at_start);
        if let Some(table) = &scenario.table {
            for row in &table.rows {
                inliner.check_variables(case, &row.value, |_| row.span.clone());
            }
            inliner.learn(table.columns.iter().cloned());
        }
        inliner.add(case, &case.before_each, Section::BeforeEach);
        inliner.add(case, &scenario.steps, Section::Scenario);
        inliner.add(case, &case.after_each, Section::AfterEach);
        let instructions = inliner.finish(case, &scenario.name.span);
        let expects = instructions.iter().any(|instruction| instruction.step.is_expectation());
        if !expects
            && case.settings.assurance.is_none()
            && !inliner.diagnostics.iter().any(Diagnostic::is_error)
        {
            let warning =
                case.file.error(scenario.name.span.clone(), "this scenario expects nothing");
            inliner.diagnostics.push(
                warning.help(r#"end it with a step like: Expect "Order confirmed""#).into_warning(),
            );
        }
        scenarios.extend(one_for_each_row(scenario, instructions));
    }
    let api = case.settings.platforms.iter().find(|platform| platform.value == Platform::Api);
    if let Some(api) = api.filter(|_| login.iter().chain(&scenarios).any(Script::needs_browser)) {
        let help =
            "a case on `api` has only API steps; leave `platforms` out to mix the two".to_owned();
        inliner.report(
            case,
            api.span.clone(),
            "this case has steps that need a browser".to_owned(),
            help,
        );
    }
    Compiled { login, scenarios, diagnostics: inliner.diagnostics }
}

/// The mistakes that a flow has whoever runs it. Its variables are its caller's business.
pub(super) fn check_flow(flow: &Case, flows: &Catalogue) -> Vec<Diagnostic> {
    let mut inliner = Inliner::new(flows, flow);
    inliner.running.push(flow);
    for scenario in &flow.scenarios {
        inliner.add(flow, &scenario.steps, Section::Scenario);
    }
    inliner.diagnostics
}

fn one_for_each_row(scenario: &Scenario, instructions: Arc<[Instruction]>) -> Vec<Script> {
    let heading = &scenario.name.value;
    let Some(table) = &scenario.table else {
        return vec![Script { name: heading.clone(), row: Vec::new(), instructions }];
    };
    let mut labels = HashSet::new();
    let script = |(index, row): (usize, &Located<Vec<String>>)| {
        let mut label = shorten(&row.value.join(", "), 60);
        if label.is_empty() || !labels.insert(label.clone()) {
            label = format!("{label} #{}", index + 1).trim_start().to_owned();
        }
        let row = table.columns.iter().cloned().zip(row.value.iter().cloned()).collect();
        Script { name: format!("{heading} [{label}]"), row, instructions: instructions.clone() }
    };
    table.rows.iter().enumerate().map(script).collect()
}

struct Inliner<'a> {
    flows: &'a Catalogue,
    /// The variables that are set so far, or `None` where they are not checked.
    known: Option<BTreeSet<String>>,
    /// The arguments of the flows that are running.
    arguments: Vec<String>,
    running: Vec<&'a Case>,
    instructions: Vec<Instruction>,
    /// List items met for this script, whether or not they are steps.
    items: usize,
    /// Keeps a mistake in a much-used flow from being collected at each use.
    reported: HashSet<(&'a str, Range<usize>)>,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Inliner<'a> {
    fn new(flows: &'a Catalogue, start: &Case) -> Self {
        Self {
            flows,
            known: None,
            arguments: Vec::new(),
            running: Vec::new(),
            instructions: Vec::new(),
            items: 0,
            reported: HashSet::new(),
            diagnostics: start.mistakes.clone(),
        }
    }

    fn add(&mut self, case: &'a Case, steps: &[WrittenStep], section: Section) {
        for written in steps {
            self.items += 1;
            if self.items > MAX_STEPS {
                return;
            }
            for (step, place) in &written.plain {
                self.items += 1;
                self.check_variables(case, &step.texts(), |_| written.passage.span());
                if let Command::Remember { name, .. } = &step.command {
                    self.learn([name.clone()]);
                }
                self.instructions.push(Instruction {
                    step: step.clone(),
                    place: place.clone(),
                    depth: self.running.len(),
                    section,
                });
            }
            let Some(step) = &written.step else { continue };
            self.check_variables(case, &step.texts(), |name| {
                written.span_of(&format!("{{{{{name}}}}}"))
            });
            let place = StepPlace {
                file: case.file.path().to_owned(),
                line: case.file.line_of(written.passage.span().start),
                text: written.passage.text.clone(),
            };
            self.instructions.push(Instruction {
                step: step.clone(),
                place,
                depth: self.running.len(),
                section,
            });
            match &step.command {
                Command::Remember { name, .. } => self.learn([name.clone()]),
                Command::Act(Action::Upload { file, .. })
                    if paths::beside(case.file.path(), file).is_none() =>
                {
                    let help =
                        "put it beside the case, and name it by its path from there".to_owned();
                    self.report(
                        case,
                        written.span_of(file),
                        "this file is outside the project".to_owned(),
                        help,
                    );
                }
                Command::Run { flow, arguments } => {
                    let name = Located { value: flow.clone(), span: written.span_of(flow) };
                    let outer = self.arguments.len();
                    self.arguments.extend(arguments.iter().map(|(name, _)| name.clone()));
                    self.run(case, &name, section);
                    self.arguments.truncate(outer);
                }
                _ => {}
            }
        }
    }

    fn run(&mut self, caller: &'a Case, name: &Located<String>, section: Section) {
        let Some(flow) = self.flow(caller, name) else { return };
        if let Some(start) = self.running.iter().position(|running| std::ptr::eq(*running, flow)) {
            let circle: Vec<&str> = self.running[start..]
                .iter()
                .chain([&flow])
                .map(|flow| flow.name.value.as_str())
                .collect();
            let message = format!("the flow \"{}\" runs itself", flow.name.value);
            self.report(
                caller,
                name.span.clone(),
                message,
                format!("break the circle: {}", circle.join(" → ")),
            );
        } else if self.running.len() == MAX_FLOW_DEPTH {
            let message = format!("flows are nested more than {MAX_FLOW_DEPTH} deep here");
            self.report(
                caller,
                name.span.clone(),
                message,
                "run some of them one after another".to_owned(),
            );
        } else if let Some(body) = flow.scenarios.first() {
            self.running.push(flow);
            self.add(flow, &body.steps, section);
            self.running.pop();
        }
    }

    /// Finds a flow, and takes on its mistakes.
    fn flow(&mut self, caller: &'a Case, name: &Located<String>) -> Option<&'a Case> {
        let found = self.flows.find(&name.value);
        match found {
            Some(flow) if self.reported.insert((flow.file.path(), 0..0)) => {
                self.diagnostics.extend(flow.mistakes.clone())
            }
            None if self.reported.insert((caller.file.path(), name.span.clone())) => {
                let mistake = unknown(&caller.file, name, "flow", self.flows.names());
                let none_yet =
                    "a flow is a file in the `flows` folder of the tests, named by its heading";
                self.diagnostics.push(if self.flows.all.is_empty() {
                    mistake.help(none_yet)
                } else {
                    mistake
                });
            }
            _ => {}
        }
        found
    }

    fn learn(&mut self, names: impl IntoIterator<Item = String>) {
        if let Some(known) = &mut self.known {
            known.extend(names);
        }
    }

    fn check_variables(
        &mut self,
        case: &'a Case,
        texts: &[String],
        span_of: impl Fn(&str) -> Range<usize>,
    ) {
        for variable in texts.iter().flat_map(|text| variables(text)) {
            let (Variable::Named(name), Some(known)) = (variable, &self.known) else { continue };
            if known.contains(name) || self.arguments.iter().any(|argument| argument == name) {
                continue;
            }
            let choices =
                known.iter().chain(&self.arguments).map(String::as_str).chain(["unique", "inbox"]);
            let help = match (nearest(name, choices).first(), name.split_once('.'), self.running.last()) {
                (_, Some((_, secret)), _) => format!("a secret is written {{{{secrets.{secret}}}}}"),
                (Some(&passed), _, _) if self.arguments.iter().any(|argument| argument == passed) => {
    format!("the step that runs this flow passes \"{passed}\"; spell the two alike")
}
(Some(meant), _, _) => format!("did you mean {{{{{meant}}}}}?"),
                (_, _, Some(flow)) => format!("pass it to the flow: Run \"{}\" with {name} \"…\"", flow.name.value),
                _ => r"set it in a data table, with Remember, or in the `variables` of the environment that the run is on; for the braces themselves, write \{{".to_owned(),
            };
            self.report(case, span_of(name), format!("the variable \"{name}\" is not set"), help);
        }
    }

    fn finish(&mut self, case: &'a Case, heading: &Range<usize>) -> Arc<[Instruction]> {
        if std::mem::take(&mut self.items) > MAX_STEPS {
            let message =
                format!("this has more than {MAX_STEPS} steps, counting those of its flows");
            self.report(
                case,
                heading.clone(),
                message,
                "split it into shorter scenarios".to_owned(),
            );
            self.instructions.clear();
        }
        std::mem::take(&mut self.instructions).into()
    }

    fn report(&mut self, case: &'a Case, span: Range<usize>, message: String, help: String) {
        if self.reported.insert((case.file.path(), span.clone())) {
            self.diagnostics.push(case.file.error(span, message).help(help));
        }
    }
}
