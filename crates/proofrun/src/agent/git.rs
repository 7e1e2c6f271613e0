//! What git knows of the working folder. Paths are from the project's root.

use std::path::Path;
use std::process::Command;

use proofrun_spec::review::FileChange;
use tempfile::TempDir;

const USUAL_BASES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
const MOST_FILES: usize = 3_000;
const LARGEST_PATCH: usize = 500_000;

fn git(root: &Path, words: &[&str]) -> Result<Vec<u8>, String> {
    let output = Command::new("git")
        .arg("--literal-pathspecs")
        .args(words)
        .current_dir(root)
        .output()
        .map_err(|error| format!("git cannot be run: {error}"))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(format!(
            "git {} failed: {}",
            words[0],
            String::from_utf8_lossy(&output.stderr).trim()
        )),
    }
}

fn text(root: &Path, words: &[&str]) -> Result<String, String> {
    git(root, words).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

fn listed(root: &Path, words: &[&str]) -> Result<Vec<String>, String> {
    Ok(text(root, words)?.split_terminator('\0').map(str::to_owned).collect())
}

/// Whatever git ignores, such as `.env`, is left out.
pub(super) fn files(root: &Path) -> Result<Vec<String>, String> {
    listed(root, &["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
}

pub(super) fn merge_base(root: &Path, base: Option<&str>) -> Result<String, String> {
    text(root, &["rev-parse", "HEAD"])
        .map_err(|_| "this is no git repository with a commit, so there is no change to read")?;
    let of = |name: &str| {
        text(root, &["merge-base", "--end-of-options", name, "HEAD"]).map(|id| id.trim().to_owned())
    };
    match base {
        Some(name) => of(name),
        None => USUAL_BASES
            .into_iter()
            .find_map(|name| of(name).ok())
            .ok_or("there is no branch main or master; name the base with --base".to_owned()),
    }
}

/// The messages of the commits since `base`.
pub(super) fn messages(root: &Path, base: &str) -> Result<String, String> {
    text(root, &["log", "--reverse", "--format=%B", &format!("{base}..HEAD")])
}

/// From `base` to the files as they are now, committed or not.
pub(super) fn changes(root: &Path, base: &str) -> Result<Vec<FileChange>, String> {
    let diff = [
        "diff",
        "--no-color",
        "--no-ext-diff",
        "--no-textconv",
        "--no-renames",
        "--relative",
        base,
    ];
    let fit = |patch: String| Some(patch).filter(|it| it.len() <= LARGEST_PATCH);
    let mut changes = Vec::new();
    for [letter, path] in
        listed(root, &[&diff[..], &["--name-status", "-z"]].concat())?.as_chunks().0
    {
        let status = match letter.as_str() {
            "A" => "added",
            "D" => "removed",
            _ => "modified",
        };
        let whole = if changes.len() < MOST_FILES {
            text(root, &[&diff[..], &["--", path]].concat())?
        } else {
            String::new()
        };
        let patch = whole.find("\n@@").and_then(|at| fit(whole[at + 1..].to_owned()));
        changes.push(FileChange { path: path.clone(), status: status.to_owned(), patch });
    }
    for path in listed(root, &["ls-files", "-z", "--others", "--exclude-standard"])? {
        let file = Some(root.join(&path)).filter(|it| {
            it.symlink_metadata()
                .is_ok_and(|about| about.is_file() && about.len() <= LARGEST_PATCH as u64)
        });
        let added = |text: String| {
            format!(
                "@@ -0,0 +1,{} @@\n{}",
                text.lines().count(),
                text.lines().map(|line| format!("+{line}\n")).collect::<String>()
            )
        };
        changes.push(FileChange {
            patch: file.and_then(|it| std::fs::read_to_string(it).ok()).map(added),
            path,
            status: "added".to_owned(),
        });
    }
    Ok(changes)
}

/// The project's files as of a commit, in a folder of their own.
pub(super) fn checkout(root: &Path, commit: &str) -> Result<TempDir, String> {
    let archive = git(root, &["archive", "--format=tar", commit])?;
    let unpacked = tempfile::Builder::new()
        .prefix("proofrun-base-")
        .tempdir()
        .and_then(|folder| tar::Archive::new(&archive[..]).unpack(folder.path()).map(|()| folder));
    unpacked.map_err(|error| format!("The base could not be checked out: {error}"))
}
