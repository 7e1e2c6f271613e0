//! `proofrun init`.

use std::fs;

use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;
use serde_json::json;

use crate::command_line::Project;

fn package(dependencies: &str, dev: &str) -> (&'static str, String) {
    let dependencies: serde_json::Map<_, _> =
        dependencies.split(' ').map(|name| (name.to_owned(), json!("1"))).collect();
    (
        "package.json",
        json!({ "devDependencies": dependencies, "scripts": { "dev": dev } }).to_string(),
    )
}

async fn assert_checks_cleanly(project: &Project) {
    let checked = project.sh("check").await;
    assert_eq!((checked.status, checked.errors.as_str()), (0, ""));
}

#[tokio::test]
async fn it_knows_the_common_frameworks_and_their_ports() {
    let file = |name: &'static str, text: &str| (name, text.to_owned());
    for (files, words, port) in [
        (vec![package("next", "next dev")], "Next.js", 3000),
        (
            vec![package("next", "next dev -p 4001"), file("pnpm-lock.yaml", "")],
            "pnpm run dev",
            4001,
        ),
        (vec![package("nuxt vite", "nuxt dev")], "Nuxt", 3000),
        (vec![package("vite", "vite"), file("index.html", "")], "Vite", 5173),
        (vec![package("vite", "tsc -p . && vite --port=4002")], "Vite", 4002),
        (vec![package("vite @sveltejs/kit", "vite dev")], "SvelteKit", 5173),
        (vec![package("astro", "astro dev")], "Astro", 4321),
        (vec![package("@remix-run/dev", "remix dev")], "Remix", 3000),
        (vec![package("@remix-run/dev vite", "remix vite:dev")], "Remix", 5173),
        (vec![package("@react-router/dev vite", "react-router dev")], "React Router", 5173),
        (vec![package("@angular/core express", "ng serve")], "Angular", 4200),
        (vec![package("react-scripts", "PORT=4003 react-scripts start")], "Create React App", 4003),
        (vec![package("express", "PORT=${PORT:-4004} node .")], "Express", 4004),
        (vec![file("manage.py", "import django")], "Django", 8000),
        (vec![file("requirements.txt", "Flask==3")], "Flask", 5000),
        (vec![file("pyproject.toml", "dependencies = ['fastapi']")], "FastAPI", 8000),
        (vec![file("Gemfile", "gem 'rails'"), package("vite", "vite")], "Rails", 3000),
        (vec![file("artisan", ""), package("vite", "vite")], "Laravel", 8000),
        (vec![file("mix.exs", "{:phoenix, \"1\"}")], "Phoenix", 4000),
        (vec![file("pom.xml", "org.springframework.boot")], "Spring Boot", 8080),
        (vec![file("build.gradle.kts", "org.springframework.boot")], "gradlew", 8080),
        (vec![file("go.mod", "")], "go run", 8080),
        (vec![file("index.html", "")], "static HTML", 8000),
        (vec![file("package.json", "{ not json")], "No framework", 3000),
    ] {
        let project = Project::with(
            &files.iter().map(|(name, text)| (*name, text.as_str())).collect::<Vec<_>>(),
        );
        let outcome = project.sh("init").await;
        assert!(
            outcome.status == 0
                && outcome.out.contains(words)
                && outcome.out.contains("proofrun run"),
            "{words}: {outcome:?}"
        );
        let settings = fs::read_to_string(project.path("proofrun.yml")).unwrap();
        assert!(settings.contains(&format!("\"http://localhost:{port}\"")), "{words}: {settings}");
        assert_checks_cleanly(&project).await;
    }
}

#[tokio::test]
async fn the_first_case_passes_on_working_apps_and_fails_on_broken_ones() {
    let router = axum::Router::new()
        .route("/page/", get(Html("<!doctype html><h1>Hello</h1>")))
        .route("/fixed/", get(Html("<!doctype html><body style='margin:0'><main style='position:fixed;inset:0'>Hello</main>")))
        .route("/api/", get(axum::Json(json!({ "ok": true }))))
        .route("/blank/", get(Html("<!doctype html><div id=root></div>")))
        .route("/crash/", get((StatusCode::INTERNAL_SERVER_ERROR, "Internal Server Error")));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap();
    tokio::spawn(axum::serve(listener, router).into_future());
    let try_app = async |(path, status): (&str, i32)| {
        let project = Project::with(&[]);
        assert_eq!(project.sh(&format!("init --url http://{host}/{path}/")).await.status, 0);
        let outcome = project.sh("run").await;
        assert_eq!(outcome.status, status, "{path}: {outcome:?}");
    };
    let working = async {
        for path in ["page", "fixed", "api"] {
            try_app((path, 0)).await;
        }
    };
    tokio::join!(working, try_app(("blank", 1)), try_app(("crash", 1)));
}

#[tokio::test]
async fn it_adds_only_what_is_missing() {
    let own_case = "# Mine: \"all\", [mine]\n- Expect 'A'";
    let project = Project::with(&[("qa/home.md", own_case)]);
    assert_eq!(project.sh("init").await.status, 0);
    assert_eq!(fs::read_to_string(project.path("qa/home.md")).unwrap(), own_case);
    assert_checks_cleanly(&project).await;

    let project = Project::with(&[("proofrun.yml", "tests: e2e"), ("inner/index.html", "")]);
    for _ in 0..2 {
        let outcome = project.sh("init --url http://localhost:1").await;
        assert!(outcome.status == 0 && outcome.out.contains("--url was not used"), "{outcome:?}");
    }
    assert_eq!(fs::read_to_string(project.path("proofrun.yml")).unwrap(), "tests: e2e");
    assert!(project.path("e2e/home.md").exists());
    assert_eq!(project.sh("cd=inner init").await.status, 0);
    assert!(project.path("inner/qa/home.md").exists());
}

#[tokio::test]
async fn bad_input_writes_nothing() {
    for (files, line, words) in [
        (&[][..], "init --url localhost:3000", "must start with"),
        (&[], "init --url http://ada:hunter2@localhost", "holds a password"),
        (&[("proofrun.yaml", "")], "init", "rename it"),
    ] {
        let project = Project::with(files);
        let outcome = project.sh(line).await;
        assert!(outcome.status == 2 && outcome.errors.contains(words), "{outcome:?}");
        assert_eq!(fs::read_dir(project.path("")).unwrap().count(), files.len());
    }
}
