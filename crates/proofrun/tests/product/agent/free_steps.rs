//! Free-form steps, their lock file, and healing.

use super::*;
use crate::app::App;
use crate::command_line::Project;
use crate::conversation::assert_says;

fn done() -> Answer {
    Answer::Call("done", json!({}))
}

fn judge(holds: bool) -> Answer {
    Answer::Call("judge", json!({ "holds": holds, "reason": "It has that look." }))
}

fn replace(step: &str) -> Answer {
    Answer::Call("replace", json!({ "step": step }))
}

/// The shop, with one case, and the words that run it with a model.
async fn shop_with(case: &str) -> (Project, Scripted, String) {
    let model = Scripted::start().await;
    let line = format!("run --model openai:scripted --model-url {}", model.url);
    (Project::with(&[&SHOP[..], &[("qa/a.md", case)]].concat()), model, line)
}

#[tokio::test]
async fn a_model_carries_a_step_out_once_and_later_runs_replay_it_with_none() {
    let (project, model, run) =
        shop_with("# Bulk\n- Go to /\n- Price ten mugs\n- Expect the discount to be given somehow")
            .await;
    let outcome = project.sh("run").await;
    assert_eq!(outcome.status, 2);
    assert_says!(outcome.errors, "qa/a.md:3", "Price ten mugs");

    model.will([
        step(&["Fill \"Count\" with \"10\"", "Click \"Cost\" within 100 ms"]),
        step(&["Click \"Price\""]),
        done(),
        step(&["Fill \"Count\" with \"1\""]),
        step(&["Expect test id \"total\" to say \"$95\" within 1 second"]),
        done(),
    ]);
    let outcome = project.sh(&run).await;
    assert_eq!(outcome.status, 0, "{outcome:?}");
    assert_says!(outcome.out, "Wrote qa/a.lock");
    assert_says!(model.told(), "Only expectations may be used here.");
    insta::assert_snapshot!(
        "lock_file",
        std::fs::read_to_string(project.path("qa/a.lock")).unwrap()
    );

    model.will([]);
    assert_eq!(
        (
            project.sh("run").await.status,
            project.sh(&run).await.status,
            project.sh("check").await.status
        ),
        (0, 0, 0)
    );
    std::fs::write(project.path("price.js"), price_with_bug()).unwrap();
    let outcome = project.sh(&format!("{run} --heal")).await;
    assert_eq!((outcome.status, model.asked().len()), (1, 0));
    assert_says!(outcome.out, "qa/a.lock:", "$100");
}

#[tokio::test]
async fn one_rows_values_are_not_locked_for_a_whole_table() {
    let case =
        "# Rows\n- Ask for {{count}} mugs\n- Expect \"Mugs\"\n\n| count |\n|---|\n| 2 |\n| 3 |";
    let (project, model, run) = shop_with(case).await;
    for (values, is_locked) in [(["2", "3"], false), (["2", "2"], false), (["{{count}}"; 2], true)]
    {
        model.will(
            values
                .into_iter()
                .flat_map(|it| [step(&[&format!("Fill \"Count\" with \"{it}\"")]), done()]),
        );
        let outcome = project.sh(&format!("{run} --workers 1")).await;
        assert_eq!(
            (outcome.status, project.path("qa/a.lock").exists()),
            (0, is_locked),
            "{outcome:?}"
        );
    }
}

#[tokio::test]
async fn a_verdict_is_never_stored_and_doing_nothing_is_no_pass() {
    let (project, model, run) = shop_with("# Look\n- Go to /\n- The page should look calm").await;
    for (script, status, said) in [
        (vec![judge(true)], 0, "Model-judged at qa/a.md:3"),
        (vec![judge(false)], 1, "does not hold: It has that look."),
        (vec![done()], 3, "took no step"),
        (
            vec![step(&["Expect \"Mugs\"", "Expect \"Storm\" within 100 ms"]), done()],
            3,
            "a step that failed",
        ),
        (vec![Answer::Text("It passes.".to_owned()); 3], 3, "nothing usable"),
    ] {
        model.will(script);
        let outcome = project.sh(&run).await;
        assert_says!(outcome.out, said);
        assert_eq!((outcome.status, project.path("qa/a.lock").exists()), (status, false));
    }
}

#[tokio::test]
async fn healing_changes_how_an_action_finds_its_element_and_nothing_else() {
    let case = "# Heal\n- Go to /\n- Fill \"Amount\" with \"10\" within 500 ms\n- Click \"Price\"\n- Expect \"$95\" within 1 second";
    let (project, model, run) = shop_with(case).await;
    assert_eq!((project.sh(&run).await.status, model.asked().len()), (1, 0));
    let heal = format!("{run} --heal --json out.json");
    for offer in ["Fill \"Count\" with \"11\"", "Expect \"Mugs\"", "Go to /?count=10"] {
        model.will([replace(offer)]);
        assert_says!(project.sh(&heal).await.out, "Could not find");
    }

    model.will([replace("Fill \"Count\" with \"10\"")]);
    let outcome = project.sh(&heal).await;
    assert_says!(
        outcome.out,
        "Healed at qa/a.md:3",
        "- Fill \"Amount\"",
        "+ Fill \"Count\" with \"10\" within"
    );
    assert_eq!(
        (
            outcome.status,
            &project.json("out.json")["runs"][0]["scenarios"][0]["assistance"][0]["kind"]
        ),
        (0, &json!("healed"))
    );
    assert_eq!(std::fs::read_to_string(project.path("qa/a.md")).unwrap(), case);

    std::fs::write(project.path("price.js"), price_with_bug()).unwrap();
    model.will([replace("Fill \"Count\" with \"10\""), replace("Expect \"$100\"")]);
    assert_eq!((project.sh(&heal).await.status, model.asked().len()), (1, 1));
}

#[tokio::test]
async fn a_judged_or_healed_pass_makes_the_check_green_only_where_the_repository_opts_in() {
    let config = "environments: { staging: { url: APP } }\nheal: true\n";
    let (mut talk, model) = team_with(config, &[]).await;
    let ask = async |talk: &mut Conversation, case: &str, answer| {
        model.will([answer]);
        talk.push("change", "qa/a.md", Some(case)).await;
        talk.ask("@proofrun test Helped on staging").await.body
    };
    let (judged, healed) = (
        "# Helped\n- Go to /\n- It should feel friendly",
        "# Helped\n- Click \"Hello\" within 500 ms\n- Expect \"Welcome\"",
    );
    assert_says!(ask(&mut talk, judged, judge(true)).await, "Model-judged", "check.allow");
    assert_eq!(talk.conclusion(), "action_required");
    assert_says!(talk.gate().title.unwrap(), "with a model's help");
    talk.push("change", "proofrun.yml", Some("check: { allow_model_help: true }")).await;
    assert_says!(ask(&mut talk, healed, replace("Click \"Welcome\"")).await, "Healed at");
    assert_eq!(talk.conclusion(), "action_required");

    let lock = "## Helped\n- It should feel friendly\n  - Expect \"Welcome\"\n";
    talk.push("change", "qa/a.lock", Some(lock)).await;
    ask(&mut talk, judged, judge(false)).await;
    assert_eq!((talk.conclusion().as_str(), model.asked().len()), ("success", 0));

    talk.push("change", "qa/a.lock", None).await;
    add_shop(&talk, &format!("{config}check: {{ allow_model_help: true }}")).await;
    ask(&mut talk, judged, judge(true)).await;
    assert_eq!(talk.conclusion(), "success");
    talk.end().await;
}

#[tokio::test]
async fn a_lock_file_as_people_save_it_works_and_one_that_expects_nothing_is_a_mistake() {
    let app = App::start().await;
    for (lock, status) in [
        ("\u{feff}## Calm  \r\n\r\n- It should be calm \r\n\t- Expect \"Welcome\"\r\n", 0),
        ("## Calm\n- It should be calm\n  - Reload the page\n", 2),
        ("## Calm\n- It should be calmer\n  - Expect \"Welcome\"\n", 2),
        ("## Calm\n<<<<<<< HEAD\n- It should be calm\n  - Expect \"Welcome\"\n", 2),
    ] {
        let project =
            Project::with(&[("qa/a.md", "# Calm\n- It should be calm"), ("qa/a.lock", lock)]);
        let outcome = project.sh(&format!("run --url {}", app.url)).await;
        assert_eq!(outcome.status, status, "{outcome:?}");
    }
}
