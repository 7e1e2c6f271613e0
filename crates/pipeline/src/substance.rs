//! Which files of a change are worth a review.

use proofrun_spec::review::FileChange;

const LOCK_FILES: [&str; 9] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "bun.lockb",
    "go.sum",
    "packages.lock.json",
    "gradle.lockfile",
    "package.resolved",
    ".terraform.lock.hcl",
];
const GENERATED_ENDINGS: [&str; 10] = [
    ".min.js",
    ".min.css",
    ".js.map",
    ".css.map",
    ".pb.go",
    "_pb2.py",
    "_pb2_grpc.py",
    ".g.dart",
    ".designer.cs",
    ".snap",
];
const GENERATED_PARTS: [&str; 6] =
    ["/dist/", "/node_modules/", "/generated/", "/__generated__/", ".generated.", ".gen."];
const GENERATED_MARKS: [&str; 3] = ["@generated", "do not edit", "auto-generated"];
/// In these, how far a line is indented says what it belongs to.
const INDENTED: [&str; 10] =
    [".py", ".yml", ".yaml", ".pug", ".haml", ".slim", ".sass", ".coffee", ".md", "makefile"];

/// Leaves out lock files, generated files, and those that have only been formatted.
pub fn substance_of(mut changes: Vec<FileChange>) -> Vec<FileChange> {
    changes.retain(|change| {
        let path = format!("/{}", change.path.to_lowercase());
        let name = path.rsplit('/').next().unwrap_or_default();
        let is_lock = name.ends_with(".lock") || LOCK_FILES.contains(&name);
        let is_generated = GENERATED_ENDINGS.iter().any(|it| name.ends_with(it))
            || GENERATED_PARTS.iter().any(|it| path.contains(it));
        let is_idle = |patch: &String| {
            is_marked_generated(patch) || change.status == "modified" && is_formatting(patch, name)
        };
        !(is_lock || is_generated || change.patch.as_ref().is_some_and(is_idle))
    });
    changes
}

/// By a comment in the first lines of the file.
fn is_marked_generated(patch: &str) -> bool {
    let mut lines = patch.lines();
    let is_from_top =
        lines.next().is_some_and(|header| header.contains(" +1,") || header.contains(" +1 "));
    let comments =
        lines.take(4).filter_map(|line| line.strip_prefix([' ', '+'])).map(str::to_lowercase);
    let is_mark = |line: String| {
        line.trim_start().starts_with(['/', '#', '*', '<', '-'])
            && GENERATED_MARKS.iter().any(|mark| line.contains(mark))
    };
    is_from_top && comments.into_iter().any(is_mark)
}

fn is_formatting(patch: &str, name: &str) -> bool {
    let heeds_indent = INDENTED.iter().any(|ending| name.ends_with(ending));
    let hunks: Vec<&str> = patch.split("\n@@").collect();
    hunks.iter().all(|hunk| {
        let side = |sign: char| {
            hunk.lines()
                .skip(1)
                .filter_map(|line| line.strip_prefix([' ', sign]))
                .collect::<Vec<_>>()
        };
        tokens(&side('-'), heeds_indent) == tokens(&side('+'), heeds_indent)
    })
}

/// Words, strings and signs, without what a formatter adds or changes: spaces, quotes, and a comma or semicolon at an end.
fn tokens(lines: &[&str], heeds_indent: bool) -> Vec<String> {
    let (mut all, mut depth, mut indents) = (Vec::<String>::new(), 0_usize, Vec::new());
    for line in lines.iter().filter(|line| !line.trim().is_empty()) {
        if heeds_indent && depth == 0 {
            let indent = line.len() - line.trim_start().len();
            indents.retain(|outer| *outer < indent);
            indents.push(indent);
            all.push(format!("\n{}", indents.len()));
        }
        let mut rest = line.trim().trim_end_matches(';');
        while let Some(first) = rest.chars().next() {
            let is_word = |it: char| it.is_alphanumeric() || it == '_';
            let length = match first {
                '"' | '\'' | '`' => rest[1..].find(first).map_or(1, |end| end + 2),
                _ if is_word(first) => rest.find(|it| !is_word(it)).unwrap_or(rest.len()),
                _ => first.len_utf8(),
            };
            match first {
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' => {
                    depth = depth.saturating_sub(1);
                    // In Python, `(a,)` is not `(a)`.
                    all.pop_if(|last| {
                        last == "," && (!heeds_indent || rest.len() == line.trim().len())
                    });
                }
                _ => {}
            }
            all.push(if first == '\'' {
                rest[..length].replace('\'', "\"")
            } else {
                rest[..length].to_owned()
            });
            rest = rest[length..].trim_start();
        }
        // What follows a comment's line is no part of the comment.
        all.extend(line.contains("//").then(|| "\n".to_owned()));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matters(path: &str, lines: &str) -> bool {
        let patch = Some(format!("@@ -1,2 +1,2 @@\n{lines}"));
        !substance_of(vec![FileChange {
            path: path.to_owned(),
            status: "modified".to_owned(),
            patch,
        }])
        .is_empty()
    }

    #[test]
    fn lock_files_generated_files_and_formatting_do_not_matter() {
        for (path, lines) in [
            ("web/package-lock.json", "-1\n+2"),
            ("Cargo.lock", "-1\n+2"),
            ("web/dist/app.js", "-1\n+2"),
            ("api.go", " // Code generated by protoc. DO NOT EDIT.\n-1\n+2"),
            ("a.js", "-add(a,b,'c d')\n+add(\n+  a,\n+  b,\n+  \"c d\",\n+);"),
            ("a.py", "-if a:\n-  b(c,d)\n+if a:\n+    b(\n+        c,\n+        d,\n+    )\n+"),
            ("a.css", "-p{color:red}\r\n+p {\n+  color: red;\n+}"),
        ] {
            assert!(!matters(path, lines), "{path}: {lines}");
        }
    }

    #[test]
    fn the_least_change_of_meaning_matters() {
        for (path, lines) in [
            ("a.js", "-a < b\n+a <= b"),
            ("a.js", "-say('a b')\n+say('a  b')"),
            ("a.js", "-let a\n+leta"),
            ("a.js", "-// note\n-pay()\n+// note pay()"),
            ("a.js", "-a()\n-b()\n+b()\n+a()"),
            ("a.py", " if a:\n     b()\n-    c()\n+c()"),
            ("a.py", "-a = (b,)\n+a = (b)"),
            ("a.js", " warn('Do not edit this field')\n-1\n+2"),
            ("src/distance.js", "-1\n+2"),
            ("lock.js", "-1\n+2"),
        ] {
            assert!(matters(path, lines), "{path}: {lines}");
        }
    }
}
