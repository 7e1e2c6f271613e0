//! Finds a project on disk, and reads its cases.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use proofrun_engine::Files;
use proofrun_spec::paths::MAX_ASSET_BYTES;
use proofrun_spec::{
    CONFIG_FILE, Config, MAX_FILE_BYTES, MAX_FILES, SourceFile, Suite, is_case_file,
};
use walkdir::WalkDir;

use crate::exit::Problem;

pub(crate) struct Project {
    pub root: PathBuf,
    pub suite: Suite,
    /// The paths that were asked for, from the root.
    pub paths: Vec<String>,
}

impl Project {
    pub(crate) fn root_of_working_folder() -> Result<PathBuf, Problem> {
        Ok(locate(None, absolute(Path::new("."))?)?.0)
    }

    /// With a model, a step in no known form is no mistake.
    pub(crate) fn for_model(mut self, has_model: bool) -> Self {
        if has_model {
            self.suite.allow_free_steps();
        }
        self
    }

    /// The project around the first of `paths`, or around the working folder.
    pub(crate) fn load(paths: &[PathBuf]) -> Result<Self, Problem> {
        let paths = paths.iter().map(|path| absolute(path)).collect::<Result<Vec<_>, _>>()?;
        let (root, config) = locate(paths.first().cloned(), absolute(Path::new("."))?)?;

        let tests = root.join(config.tests_folder());
        // A path outside the tests folder adds its cases. One above it means those that are there.
        let extra =
            paths.iter().filter(|path| !path.starts_with(&tests) && !tests.starts_with(path));
        let mut files = BTreeMap::new();
        for folder in Some(&tests).filter(|tests| tests.exists()).into_iter().chain(extra) {
            collect(&root, folder, &mut files)?;
        }
        let paths = paths.iter().map(|path| from_root(&root, path)).collect();
        let locks = files
            .iter()
            .map(|(name, path)| (proofrun_spec::paths::lock_of(name), path.with_extension("lock")));
        files.extend(locks.filter(|(_, path)| path.exists()).collect::<Vec<_>>());
        let sources = files.into_iter().map(|(name, path)| read(name, &path)).collect();
        let mut suite = Suite::new(config, sources);
        suite.check_assets(|path| {
            Assets(&root).locate(path).map_or_else(Some, |found| {
                found.is_none().then(|| format!("there is no file {path}"))
            })
        });
        Ok(Self { suite, root, paths })
    }
}

/// The files that cases name, under the project's root.
pub(crate) struct Assets<'a>(pub &'a Path);

impl Assets<'_> {
    fn locate(&self, path: &str) -> Result<Option<PathBuf>, String> {
        let Some(file) = self.0.join(path).canonicalize().ok().filter(|file| file.is_file()) else {
            return Ok(None);
        };
        if !self.0.canonicalize().is_ok_and(|root| file.starts_with(root)) {
            return Err(format!("{path} is a link to a file outside the project"));
        }
        if file.metadata().is_ok_and(|about| about.len() > MAX_ASSET_BYTES) {
            return Err(format!("{path} is larger than 20 MiB"));
        }
        Ok(Some(file))
    }
}

#[async_trait::async_trait]
impl Files for Assets<'_> {
    async fn read(&self, path: &str) -> Result<Option<Vec<u8>>, String> {
        let file = self.locate(path).map_err(|cause| format!("{cause}."))?;
        file.map(std::fs::read)
            .transpose()
            .map_err(|error| format!("{path} cannot be read: {error}."))
    }

    async fn write(&self, path: &str, content: &[u8]) -> Result<(), String> {
        let file = self
            .locate(path)
            .map_err(|cause| format!("{cause}."))?
            .unwrap_or_else(|| self.0.join(path));
        let written = file
            .parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(&file, content));
        written.map_err(|error| format!("{path} cannot be written: {error}."))
    }
}

/// Links are left as they are, so that a linked folder of cases stays under the tests folder.
fn absolute(path: &Path) -> Result<PathBuf, Problem> {
    let found = path.metadata().and_then(|_| std::path::absolute(path));
    let mut plain = PathBuf::new();
    for part in found
        .map_err(|error| Problem::BadInput(format!("cannot read {}: {error}", path.display())))?
        .components()
    {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    Ok(plain)
}

/// The root holds `proofrun.yml`, or else `qa`. Cases with neither are a project of their own.
fn locate(asked: Option<PathBuf>, working: PathBuf) -> Result<(PathBuf, Config), Problem> {
    let start = asked.as_ref().unwrap_or(&working);
    let depth = start
        .ancestors()
        .position(|folder| folder.join(".git").exists())
        .map_or(usize::MAX, |repository| repository + 1);
    let folders = || start.ancestors().take(depth);
    if let Some(root) = folders().find(|folder| folder.join(CONFIG_FILE).exists()) {
        return Ok((
            root.to_owned(),
            Config::parse(read(CONFIG_FILE.to_owned(), &root.join(CONFIG_FILE))),
        ));
    }
    if let Some(misnamed) =
        folders().map(|folder| folder.join("proofrun.yaml")).find(|file| file.exists())
    {
        return Err(Problem::BadInput(format!(
            "{} is not read; rename it to {CONFIG_FILE}",
            misnamed.display()
        )));
    }
    let default = Config::default();
    let has_tests = |folder: &&Path| {
        let tests = folder.join(default.tests_folder());
        tests.is_dir() && (folder == start || *folder == working || start.starts_with(&tests))
    };
    Ok(match (folders().find(has_tests), &asked) {
        (Some(root), _) => (root.to_owned(), default),
        (None, None) => (working, default),
        (None, Some(path)) => {
            let root = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(path);
            (root.to_owned(), Config::parse(SourceFile::new(CONFIG_FILE, b"tests: .")))
        }
    })
}

fn collect(
    root: &Path,
    folder: &Path,
    files: &mut BTreeMap<String, PathBuf>,
) -> Result<(), Problem> {
    for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(|entry| {
        entry.depth() == 0 || !proofrun_spec::is_passed_over(&entry.file_name().to_string_lossy())
    }) {
        let path = match &entry {
            Ok(entry) if entry.file_type().is_file() => entry.path(),
            Ok(_) => continue,
            // A link that leads nowhere matters only if it should have been a case.
            Err(error) => match error.path().filter(|path| path.is_symlink() && !path.exists()) {
                Some(path) => path,
                None => return Err(Problem::BadInput(format!("cannot read the tests: {error}"))),
            },
        };
        let name = from_root(root, path);
        if is_case_file(&path.file_name().unwrap_or_default().to_string_lossy()) {
            files.insert(name, path.to_owned());
        }
        if files.len() > MAX_FILES {
            let folder = folder.display();
            return Err(Problem::BadInput(format!(
                "{folder} has more than {MAX_FILES} Markdown files; point `tests` at a folder of cases only"
            )));
        }
    }
    Ok(())
}

fn from_root(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().into_owned()
}

fn read(name: String, path: &Path) -> SourceFile {
    let mut bytes = Vec::new();
    // One byte past the limit is enough to be refused by.
    match File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
    {
        Ok(_) => SourceFile::new(name, &bytes),
        Err(error) => SourceFile::unreadable(
            name,
            &format!("this file cannot be read: {error}"),
            "make it readable, or remove it",
        ),
    }
}
