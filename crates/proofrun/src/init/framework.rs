//! Tells from a project's files what serves it, and on which port.

use std::fs;
use std::path::Path;

use serde_json::Value;

pub(super) struct App {
    pub framework: &'static str,
    pub port: u16,
    /// The command that starts it, where one is known.
    pub start: Option<String>,
}

struct Server {
    name: &'static str,
    /// One of these must exist, and hold `word`.
    files: &'static [&'static str],
    word: &'static str,
    port: u16,
    start: &'static str,
}

const PYTHON: &[&str] = &["pyproject.toml", "requirements.txt", "Pipfile", "app.py", "main.py"];
const GRADLE: &[&str] = &["build.gradle", "build.gradle.kts"];

/// These come before any Node package, which beside them only builds their assets.
#[rustfmt::skip]
const SERVERS: &[Server] = &[
    Server { name: "Laravel", files: &["artisan"], word: "", port: 8000, start: "php artisan serve" },
    Server { name: "Rails", files: &["bin/rails", "config/application.rb", "Gemfile"], word: "rails", port: 3000, start: "bin/rails server" },
    Server { name: "Django", files: &["manage.py"], word: "django", port: 8000, start: "python manage.py runserver" },
    Server { name: "Phoenix", files: &["mix.exs"], word: "phoenix", port: 4000, start: "mix phx.server" },
    Server { name: "Spring Boot", files: &["pom.xml"], word: "springframework.boot", port: 8080, start: "mvn spring-boot:run" },
    Server { name: "Spring Boot", files: GRADLE, word: "springframework.boot", port: 8080, start: "./gradlew bootRun" },
];

/// These often serve only the API of a Node front end, or mark only a language.
#[rustfmt::skip]
const LAST_RESORTS: &[Server] = &[
    Server { name: "Django", files: PYTHON, word: "django", port: 8000, start: "python manage.py runserver" },
    Server { name: "FastAPI", files: PYTHON, word: "fastapi", port: 8000, start: "fastapi dev" },
    Server { name: "Flask", files: PYTHON, word: "flask", port: 5000, start: "flask run" },
    Server { name: "Go", files: &["go.mod"], word: "", port: 8080, start: "go run ." },
    Server { name: "static HTML", files: &["index.html"], word: "", port: 8000, start: "python3 -m http.server 8000" },
    Server { name: "static HTML", files: &["public/index.html"], word: "", port: 8000, start: "python3 -m http.server 8000 -d public" },
];

/// A dependency, its framework and its usual port. Those that are built on Vite come before it.
const PACKAGES: &[(&str, &str, u16)] = &[
    ("next", "Next.js", 3000),
    ("nuxt", "Nuxt", 3000),
    ("@sveltejs/kit", "SvelteKit", 5173),
    ("astro", "Astro", 4321),
    ("@react-router/dev", "React Router", 5173),
    ("@remix-run/dev", "Remix", 3000),
    ("@angular/core", "Angular", 4200),
    ("react-scripts", "Create React App", 3000),
    ("vite", "Vite", 5173),
    ("express", "Express", 3000),
];

const LOCK_FILES: &[(&str, &str)] =
    &[("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];

pub(super) fn recognise(folder: &Path) -> Option<App> {
    server(folder, SERVERS).or_else(|| node(folder)).or_else(|| server(folder, LAST_RESORTS))
}

fn server(folder: &Path, servers: &[Server]) -> Option<App> {
    let server = servers.iter().find(|server| {
        let mut texts = server.files.iter().filter_map(|file| read(&folder.join(file)));
        texts.any(|text| text.to_lowercase().contains(server.word))
    })?;
    Some(App { framework: server.name, port: server.port, start: Some(server.start.to_owned()) })
}

fn node(folder: &Path) -> Option<App> {
    let package: Value = serde_json::from_str(&read(&folder.join("package.json"))?).ok()?;
    let has = |name: &str| {
        ["dependencies", "devDependencies"].iter().any(|list| package[list].get(name).is_some())
    };
    let script = ["dev", "start", "serve"]
        .into_iter()
        .find_map(|name| Some((name, package["scripts"][name].as_str()?)));
    let named_port = script.and_then(|(_, command)| port_in(command));
    let (framework, usual_port) = match PACKAGES.iter().find(|(dependency, ..)| has(dependency)) {
        Some(("@remix-run/dev", name, _)) if has("vite") => (*name, 5173),
        Some((_, name, port)) => (*name, *port),
        None => ("Node.js", named_port?),
    };
    let manager = LOCK_FILES
        .iter()
        .find(|(file, _)| folder.join(file).exists())
        .map_or("npm", |(_, name)| name);
    Some(App {
        framework,
        port: named_port.unwrap_or(usual_port),
        start: script.map(|(name, _)| format!("{manager} run {name}")),
    })
}

/// Reads `--port 4000`, `--port=4000`, `-p 4000`, `PORT=4000` and `${PORT:-4000}`.
fn port_in(command: &str) -> Option<u16> {
    let command = command.replace(":-", " ");
    let words: Vec<&str> = command
        .split(|character| " =\"'{};&".contains(character))
        .filter(|word| !word.is_empty())
        .collect();
    let mut pairs = words.windows(2).filter(|pair| matches!(pair[0], "--port" | "-p" | "PORT"));
    pairs.find_map(|pair| pair[1].parse().ok().filter(|port| *port != 0))
}

fn read(file: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(file).ok()?).trim_start_matches('\u{feff}').to_owned())
}
