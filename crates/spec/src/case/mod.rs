//! One Markdown file as a case or a flow.

mod front_matter;
pub(crate) mod lock;
mod outline;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

pub use front_matter::Assurance;
use front_matter::FrontMatter;
use lock::{FreeStep, Lock};
use outline::{Block, Passage, TableRow};

use crate::diagnostic::Diagnostic;
use crate::results::StepPlace;
use crate::source::SourceFile;
use crate::step::Step;
use crate::wording::{counted, name_key};
use crate::yaml::{Located, Reader};

/// The most scenarios in a case, counting each row of a data table.
const MAX_SCENARIOS: usize = 2_000;

#[derive(Debug)]
pub(crate) struct Case {
    pub file: Arc<SourceFile>,
    pub name: Located<String>,
    pub settings: FrontMatter,
    pub before_each: Vec<WrittenStep>,
    pub after_each: Vec<WrittenStep>,
    pub scenarios: Vec<Scenario>,
    pub mistakes: Vec<Diagnostic>,
    pub lock: Option<SourceFile>,
    /// In the order of the file.
    pub free_steps: Vec<FreeStep>,
    /// Those of `mistakes` that are none where there is a model.
    unlocked: Vec<Diagnostic>,
}

#[derive(Debug)]
pub(crate) struct Scenario {
    pub name: Located<String>,
    pub steps: Vec<WrittenStep>,
    pub table: Option<Table>,
}

#[derive(Debug)]
pub(crate) struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Located<Vec<String>>>,
    span: Range<usize>,
}

/// A list item. One that is no step is kept, so that its scenario is not also called empty.
#[derive(Debug)]
pub(crate) struct WrittenStep {
    pub step: Option<Arc<Step>>,
    pub passage: Passage,
    /// What stands for it, if it is free-form and locked.
    pub plain: Vec<(Arc<Step>, StepPlace)>,
}

/// What is gathered of the free-form steps while a file is read.
#[derive(Default)]
struct Free {
    lock: Lock,
    steps: Vec<FreeStep>,
    unlocked: Vec<Diagnostic>,
}

impl WrittenStep {
    /// Where `part` stands in the file, or else the whole step.
    pub(crate) fn span_of(&self, part: &str) -> Range<usize> {
        match self.passage.text.find(part) {
            Some(start) => self.passage.in_file(start..start + part.len()),
            None => self.passage.span(),
        }
    }
}

impl Case {
    pub(crate) fn parse(file: SourceFile, lock: Option<SourceFile>) -> Self {
        Self::read(file, lock, Self::arrange_scenarios)
    }

    /// A flow is a case with one nameless scenario.
    pub(crate) fn parse_flow(file: SourceFile, lock: Option<SourceFile>) -> Self {
        Self::read(file, lock, Self::arrange_flow)
    }

    /// Makes steps of the list items that are in no known form and not locked.
    pub(crate) fn allow_free_steps(&mut self) {
        self.mistakes.retain(|mistake| !self.unlocked.contains(mistake));
        let own = self.scenarios.iter_mut().flat_map(|scenario| &mut scenario.steps);
        for written in own
            .chain(&mut self.before_each)
            .chain(&mut self.after_each)
            .filter(|it| it.step.is_none() && it.plain.is_empty())
        {
            written.step = Step::free(&written.passage.text).map(Arc::new);
        }
    }

    fn read(
        file: SourceFile,
        lock: Option<SourceFile>,
        arrange: fn(&mut Self, Vec<Scenario>),
    ) -> Self {
        let mut mistakes = Vec::from_iter(file.why_unreadable().cloned());
        let mut free = Free { lock: Lock::parse(lock, &mut mistakes), ..Free::default() };
        let reader = &mut Reader { file: &file, mistakes: &mut mistakes };
        let (settings, body) = front_matter::read(reader);
        let sections = read_sections(reader, body, &mut free);
        let mut case = Self {
            name: sections[0].name.clone(),
            file: Arc::new(file),
            settings,
            before_each: Vec::new(),
            after_each: Vec::new(),
            scenarios: Vec::new(),
            mistakes,
            lock: free.lock.file,
            free_steps: free.steps,
            unlocked: free.unlocked,
        };
        if case.file.why_unreadable().is_none() {
            arrange(&mut case, sections);
        }
        case
    }

    fn mistake(
        &mut self,
        span: &Range<usize>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.mistakes.push(self.file.error(span.clone(), message).help(help));
    }

    fn arrange_scenarios(&mut self, sections: Vec<Scenario>) {
        const ADD_STEPS: &str = "write each step as a list item, like `- Go to /`";
        let mut names = HashSet::new();
        for (index, section) in sections.into_iter().enumerate() {
            let heading = name_key(&section.name.value).replace([' ', '-', ':'], "");
            let hook = ["scenario", "test"]
                .iter()
                .find_map(|noun| heading.strip_suffix(noun))
                .unwrap_or(&heading);
            let (before, after) = (
                index > 0 && matches!(hook, "beforeeach" | "background"),
                index > 0 && hook == "aftereach",
            );
            if before || after || (index == 0 && section.steps.is_empty()) {
                if let Some(table) = &section.table {
                    self.mistake(
                        &table.span,
                        "this table is in no scenario",
                        "move it under the scenario that it should repeat",
                    );
                }
                if before { &mut self.before_each } else { &mut self.after_each }
                    .extend(section.steps);
                continue;
            }
            if section.steps.is_empty() {
                self.mistake(&section.name.span, "this scenario has no steps", ADD_STEPS);
            }
            if !names.insert(name_key(&section.name.value)) {
                self.mistake(
                    &section.name.span,
                    "two scenarios in this case have this name",
                    "rename one of them",
                );
            }
            self.scenarios.push(section);
        }
        let title = self.name.span.clone();
        let count: usize = self
            .scenarios
            .iter()
            .map(|scenario| scenario.table.as_ref().map_or(1, |table| table.rows.len()))
            .sum();
        if self.scenarios.is_empty() {
            self.mistake(
                &title,
                "this case has no scenario",
                format!("{ADD_STEPS}; a file of notes must be named README.md"),
            );
        } else if count > MAX_SCENARIOS {
            self.mistake(
                &title,
                format!("this case has {count} scenarios and table rows"),
                format!("split it into cases of at most {MAX_SCENARIOS}"),
            );
            self.scenarios.clear();
        }
    }

    fn arrange_flow(&mut self, sections: Vec<Scenario>) {
        let mut steps = Vec::new();
        for (index, section) in sections.into_iter().enumerate() {
            if index > 0 {
                self.mistake(
                    &section.name.span,
                    "a flow has no scenarios",
                    "remove this heading, or give these steps a file of their own",
                );
            }
            if let Some(table) = &section.table {
                self.mistake(
                    &table.span,
                    "a flow has no data table",
                    "put the table in the scenario that runs the flow",
                );
            }
            steps.extend(section.steps);
        }
        if steps.is_empty() {
            self.mistake(
                &self.name.span.clone(),
                "this flow has no steps",
                "write each step as a list item, like `- Go to /`",
            );
        }
        self.scenarios.push(Scenario { name: self.name.clone(), steps, table: None });
    }
}

/// What stands under each `##` heading. The first section is what stands above them all, and
/// has the name of the case.
fn read_sections(reader: &mut Reader<'_>, body: usize, free: &mut Free) -> Vec<Scenario> {
    let file = reader.file;
    let file_name = file.path().rsplit('/').next().unwrap_or_default();
    let stem = file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem);
    let section = |value: &str, span| Scenario {
        name: Located { value: value.to_owned(), span },
        steps: Vec::new(),
        table: None,
    };
    let mut sections = vec![section(stem, 0..0)];
    let mut titled = false;
    for block in outline::read(file.text(), body) {
        let current = sections.len() - 1;
        match block {
            Block::Heading { level: 1 | 2, text } if text.text.is_empty() => {
                reader.mistake(&text.span(), "this heading is empty", "give it a name");
            }
            Block::Heading { level: 1, text } if titled => {
                reader.mistake(
                    &text.span(),
                    "a file has one `#` heading",
                    "write `##` for a scenario, or start another file",
                );
            }
            Block::Heading { level: 1, text } => {
                sections[0].name = Located { span: text.span(), value: text.text };
                titled = true;
            }
            Block::Heading { level: 2, text } => sections.push(section(&text.text, text.span())),
            Block::Note(note) if Step::parse(&note.text).is_ok() => {
                let message = "this reads like a step, and is a note that will not run";
                let help = "start it with `- ` to run it, or with `> ` to keep it as a note";
                reader.mistakes.push(file.error(note.span(), message).help(help).into_warning());
            }
            Block::Heading { .. } | Block::Note(_) => {}
            Block::StrayRow(span) => {
                let help = "a table has a header, a line of `|---|`, and then its rows with no line between them";
                reader.mistake(&span, "this row belongs to no table", help);
            }
            Block::Item(passage) => {
                let step = read_step(reader, passage, &sections[current].name.value, free);
                sections[current].steps.push(step);
            }
            Block::Table(rows) if sections[current].table.is_some() => {
                reader.mistake(
                    &rows[0].span,
                    "a scenario has one data table",
                    "join the tables, or split the scenario",
                );
            }
            Block::Table(rows) => sections[current].table = read_table(reader, rows),
            Block::Unclosed { opener, closer } => {
                reader.mistake(
                    &opener,
                    "this is never closed, and hides every step after it",
                    format!("close it with {closer}"),
                );
            }
        }
    }
    sections
}

fn read_step(
    reader: &mut Reader<'_>,
    passage: Passage,
    heading: &str,
    free: &mut Free,
) -> WrittenStep {
    let error = match Step::parse(&passage.text) {
        Ok(step) => return WrittenStep { step: Some(Arc::new(step)), passage, plain: Vec::new() },
        Err(error) => error,
    };
    let is_unlocked = free.lock.file.is_some() && Step::free(&passage.text).is_some();
    let hint = if is_unlocked {
        ". If it is free-form: the lock file has no entry for these words under this heading, so run it with a model"
    } else {
        ""
    };
    let mistake = reader
        .file
        .error(passage.in_file(error.span), error.message)
        .help(format!("{}{hint}", error.help));
    let mut plain = Vec::new();
    if let Some(step) = Step::free(&passage.text) {
        let text = passage.text.split_whitespace().collect::<Vec<_>>().join(" ");
        plain = free.lock.take(heading, &text, &step, reader.mistakes);
        let line = reader.file.line_of(passage.span().start);
        free.steps.push(FreeStep { heading: heading.to_owned(), text, line, plain: plain.clone() });
        free.unlocked.push(mistake.clone());
    }
    reader.mistakes.extend(plain.is_empty().then_some(mistake));
    WrittenStep { step: None, passage, plain }
}

fn read_table(reader: &mut Reader<'_>, rows: Vec<TableRow>) -> Option<Table> {
    let mut rows = rows.into_iter();
    let TableRow { cells: columns, span } = rows.next()?;
    let mut names = HashSet::new();
    if columns.iter().any(|name| !crate::template::is_free(name) || !names.insert(name)) {
        reader.mistake(
            &span,
            "each column needs a name of its own",
            "a column is a variable, and `unique` and `inbox` are taken",
        );
    }
    let rows: Vec<_> = rows.map(|row| Located { value: row.cells, span: row.span }).collect();
    if rows.is_empty() {
        reader.mistake(
            &span,
            "this table has no rows, so its scenario would never run",
            "add a row, or remove the table",
        );
    }
    for row in rows.iter().filter(|row| row.value.len() != columns.len()) {
        let message = format!(
            "this row has {}, and the table has {}",
            counted(row.value.len(), "cell"),
            counted(columns.len(), "column")
        );
        reader.mistake(&row.span, message, r"write a bar inside a cell as \|");
    }
    Some(Table { columns, rows, span })
}
