use proofrun_github::{Error, Sha, TreeFile};
use serde_json::{Value, json};

use crate::server::*;

const COMMIT: char = 'c';
const TESTS_FOLDER: char = 'd';

fn top_of(tree: char) -> String {
    format!("GET /repos/acme/shop/git/trees/{}", sha(tree))
}

fn all_of(tree: char) -> String {
    format!("{}?recursive=1", top_of(tree))
}

fn whole(entries: &[Value]) -> [Answer; 1] {
    [ok(json!({ "tree": entries, "truncated": false }))]
}

fn truncated(entries: &[Value]) -> [Answer; 1] {
    [ok(json!({ "tree": entries, "truncated": true }))]
}

fn file(path: &str) -> Value {
    json!({ "path": path, "mode": "100644", "type": "blob", "sha": sha('b'), "size": 12 })
}

fn folder(path: &str) -> Value {
    json!({ "path": path, "mode": "040000", "type": "tree", "sha": sha(TESTS_FOLDER) })
}

fn found(path: &str) -> TreeFile {
    TreeFile { path: path.to_owned(), blob: sha('b'), size: 12, is_link: false }
}

async fn files_under(server: &Server, folder: &str) -> Result<Vec<TreeFile>, Error> {
    server.repository().files_under(&sha(COMMIT), folder).await
}

#[test]
fn a_sha_is_whole_and_hexadecimal() {
    let parsed: Sha = "ABCDEF0123".repeat(4).parse().unwrap();
    assert_eq!((parsed.short(), parsed.to_string()), ("abcdef0", "abcdef0123".repeat(4)));
    assert!("a".repeat(64).parse::<Sha>().is_ok());

    for text in
        [String::new(), "abcdef0".to_owned(), "g".repeat(40), "é".repeat(20), "a".repeat(41)]
    {
        assert!(text.parse::<Sha>().is_err());
        assert!(serde_json::from_value::<Sha>(json!(text)).is_err());
    }
}

#[tokio::test]
async fn reads_the_head_of_a_branch_with_slashes() {
    let server = Server::start().await;
    server.on(
        "GET /repos/acme/shop/git/ref/heads/fix/%2312",
        [ok(json!({ "object": { "sha": sha('a') } }))],
    );
    assert_eq!(server.repository().branch_head("fix/#12").await, Ok(sha('a')));
}

#[tokio::test]
async fn lists_a_folder_from_one_call() {
    let server = Server::start().await;
    let link = json!({ "path": "tests/a/b", "mode": "120000", "type": "blob", "sha": sha('b'), "size": 12 });
    let submodule =
        json!({ "path": "tests/lib", "mode": "160000", "type": "commit", "sha": sha('e') });
    server.on(
        &all_of(COMMIT),
        whole(&[folder("tests"), file("tests/a.md"), link, submodule, file("tests-old/a.md")]),
    );

    let expected = vec![
        found("tests/a.md"),
        TreeFile { is_link: true, ..found("tests/a/b") },
        TreeFile { is_link: true, blob: sha('e'), size: 0, ..found("tests/lib") },
    ];
    for spelling in ["tests", "./tests/"] {
        assert_eq!(files_under(&server, spelling).await, Ok(expected.clone()));
    }
    assert_eq!(files_under(&server, "").await.unwrap().len(), 4);
    assert_eq!(files_under(&server, "missing").await, Ok(vec![]));
}

#[tokio::test]
async fn a_missing_commit_is_not_an_empty_folder() {
    let server = Server::start().await;
    server.on(&all_of(COMMIT), [refusal(404, "Not Found")]);
    assert_eq!(files_under(&server, "tests").await, Err(Error::NotFound));
}

#[tokio::test]
async fn never_gives_a_short_list() {
    let server = Server::start().await;
    let is_too_large = |outcome| matches!(outcome, Err(Error::TooLarge { .. }));
    server.on(&all_of(COMMIT), truncated(&[file("tests/a.md")]));
    server.on(&top_of(COMMIT), whole(&[folder("tests")]));
    server.on(&all_of(TESTS_FOLDER), whole(&[file("a.md"), file("more/b.md")]));

    assert_eq!(
        files_under(&server, "tests").await,
        Ok(vec![found("tests/a.md"), found("tests/more/b.md")])
    );
    assert_eq!(files_under(&server, "missing").await, Ok(vec![]));
    assert!(is_too_large(files_under(&server, "").await));

    server.on(&all_of(TESTS_FOLDER), truncated(&[file("a.md")]));
    assert!(is_too_large(files_under(&server, "tests").await));
    server.on(&top_of(COMMIT), truncated(&[]));
    assert!(is_too_large(files_under(&server, "tests").await));
}

#[tokio::test]
async fn finds_one_file_folder_by_folder() {
    let server = Server::start().await;
    server.on(&top_of(COMMIT), whole(&[file("proofrun.yml"), folder("tests")]));
    server.on(&top_of(TESTS_FOLDER), whole(&[file("a.md")]));
    let repository = server.repository();

    for path in ["proofrun.yml", "tests/a.md"] {
        assert_eq!(repository.file(&sha(COMMIT), path).await, Ok(Some(found(path))));
    }
    for path in ["", "tests", "a.md", "tests/b.md", "proofrun.yml/a.md", "../proofrun.yml"] {
        assert_eq!(repository.file(&sha(COMMIT), path).await, Ok(None), "{path}");
    }
}

#[tokio::test]
async fn decodes_a_blob() {
    let server = Server::start().await;
    let blob = |content, encoding| ok(json!({ "content": content, "encoding": encoding }));
    server.on(
        &format!("GET /repos/acme/shop/git/blobs/{}", sha('b')),
        [blob("aGVs\nbG//\n", "base64"), blob("", "none")],
    );
    let repository = server.repository();

    assert_eq!(repository.blob(&sha('b')).await, Ok(b"hello\xff".to_vec()));
    assert!(matches!(repository.blob(&sha('b')).await, Err(Error::Malformed { .. })));
}
