use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{World, column, send};

fn decoded(file: &Value) -> String {
    let content = file["content"].as_str().unwrap().replace('\n', "");
    String::from_utf8(STANDARD.decode(content).unwrap()).unwrap()
}

#[tokio::test]
async fn a_pull_request_follows_its_branch_but_not_its_base() {
    let world = World::new().await;
    let opened = world.get("/pulls/1").await.json;
    assert_eq!(opened["head"]["sha"], world.head);
    assert_eq!(opened["head"]["ref"], "fix/cart");
    assert_eq!(opened["additions"], 1);

    let change = [("README.md", None)];
    let main = world.repo.commit("main", "Move", &change).await.unwrap();
    let head = world.repo.commit("fix/cart", "Go", &change).await.unwrap();
    let moved = world.get("/pulls/1").await.json;
    assert_eq!(moved["head"]["sha"], head);
    assert_eq!(moved["commits"], 2);
    assert_eq!(moved["base"]["sha"], opened["base"]["sha"]);
    let reference = world.get("/git/ref/heads/main").await.json;
    assert_eq!(reference["object"]["sha"], main);
    assert_eq!(world.get("/contents/README.md").await.status, 404);
}

#[tokio::test]
async fn a_ref_leads_to_a_commit_a_tree_and_a_blob() {
    let world = World::new().await;
    let text = "größer ".repeat(20);
    let change = [("a \"b\".md", Some(text.as_str()))];
    let sha = world.repo.commit("fix/cart", "Add", &change).await.unwrap();
    for name in ["fix/cart", "fix%2Fcart"] {
        let reference = world.get(&format!("/git/ref/heads/{name}")).await.json;
        assert_eq!(reference["object"]["sha"], sha);
    }

    let commit = world.get(&format!("/git/commits/{sha}")).await.json;
    assert_eq!(commit["message"], "Add");
    assert_eq!(column(&commit["parents"], "sha"), json!([world.head]));
    let tree = commit["tree"]["sha"].as_str().unwrap();
    let tree = &world.get(&format!("/git/trees/{tree}")).await.json["tree"];
    assert_eq!(column(tree, "path"), json!(["README.md", "a \"b\".md", "src"]));
    assert_eq!(column(tree, "size"), json!([7, text.len(), null]));

    let path = format!("/git/blobs/{}", tree[1]["sha"].as_str().unwrap());
    let blob = world.get(&path).await.json;
    assert_eq!(blob["content"].as_str().unwrap().find('\n'), Some(60));
    assert_eq!(decoded(&blob), text);
    let raw = world.in_repo(Method::GET, &path);
    let raw = raw.header("Accept", "application/vnd.github.raw+json");
    assert_eq!(send(raw).await.text, text);
}

#[tokio::test]
async fn a_recursive_tree_shows_modes_and_can_be_truncated() {
    let world = World::new().await;
    let link = world.repo.commit_symlink("main", "src/link", "cart.js");
    let path = format!("/git/trees/{}", link.await.unwrap());
    let whole = world.get(&format!("{path}?recursive=1")).await.json;
    let modes = json!(["100644", "040000", "100644", "120000"]);
    assert_eq!(column(&whole["tree"], "mode"), modes);
    assert_eq!(whole["truncated"], false);

    world.github.truncate_trees_at(1);
    let cut = world.get(&format!("{path}?recursive=0")).await.json;
    assert_eq!(column(&cut["tree"], "path"), json!(["README.md"]));
    assert_eq!(cut["truncated"], true);
    assert_eq!(world.get(&path).await.json["truncated"], false);
}

#[tokio::test]
async fn contents_come_from_the_named_ref() {
    let world = World::new().await;
    let on_main = world.get("/contents/src/cart.js").await.json;
    assert_eq!(decoded(&on_main), "one\ntwo\n");
    for name in ["fix/cart", &world.head] {
        let path = format!("/contents/src/cart.js?ref={name}");
        assert_eq!(decoded(&world.get(&path).await.json), "one\nthree\n");
    }
    let root = world.get("/contents").await.json;
    assert_eq!(column(&root, "type"), json!(["file", "dir"]));
    let folder = world.get("/contents/src").await.json;
    assert_eq!(column(&folder, "name"), json!(["cart.js"]));
}

#[tokio::test]
async fn contents_follow_inner_links_and_leave_large_files_out() {
    let world = World::new().await;
    for (path, target) in [("src/in", "../README.md"), ("out", "../README.md")] {
        let link = world.repo.commit_symlink("main", path, target);
        link.await.unwrap();
    }
    let inner = world.get("/contents/src/in").await.json;
    assert_eq!(decoded(&inner), "# Shop\n");
    let outer = world.get("/contents/out").await.json;
    assert_eq!(outer["type"], "symlink");
    assert_eq!(outer["target"], "../README.md");

    let large = "x".repeat((1 << 20) + 1);
    let change = [("large", Some(large.as_str()))];
    world.repo.commit("main", "Grow", &change).await.unwrap();
    assert_eq!(world.get("/contents/large").await.json["encoding"], "none");
    let raw = world.in_repo(Method::GET, "/contents/large");
    let raw = raw.header("Accept", "application/vnd.github.raw");
    assert_eq!(send(raw).await.text.len(), large.len());
}

#[tokio::test]
async fn what_does_not_exist_is_an_ordinary_404() {
    let world = World::new().await;
    world.repo.open_issue("ada", "No pull", "Of no concern.").await.unwrap();
    for path in [
        "/pulls/0",
        "/pulls/2",
        "/pulls/3",
        "/git/ref/heads/fix",
        "/git/ref/heads/fix/cart~1",
        "/git/ref/refs/heads/main",
        "/git/trees/--help",
        "/contents/missing.md",
        "/contents/README.md?ref=missing",
        &format!("/git/commits/{}", "0".repeat(40)),
        &format!("/git/blobs/{}", world.head),
    ] {
        assert_eq!(world.get(path).await.status, 404, "{path}");
    }
}

#[tokio::test]
async fn a_mistake_in_the_setup_is_an_error() {
    let world = World::new().await;
    let (github, repo) = (&world.github, &world.repo);
    let open = async |branch| repo.open_pull_request("ada", branch, "A", "").await.err();
    let outside = [("../up", Some(""))];
    for (error, words) in [
        (github.create_repository("shop", &[]).await.err(), "owner/name"),
        (github.create_repository("acme/shop", &[]).await.err(), "exists"),
        (repo.commit("a b", "A", &[]).await.err(), "branch name"),
        (repo.commit("main", "A", &outside).await.err(), "valid path"),
        (open("missing").await, "commit to it first"),
        (open("main").await, "no commits between"),
        (open("fix/cart").await, "exists already"),
        (world.pull.edit_comment(1, "A").await.err(), "no comment 1"),
    ] {
        let error = error.expect(words).to_string();
        assert!(error.contains(words), "{error}");
    }
}
