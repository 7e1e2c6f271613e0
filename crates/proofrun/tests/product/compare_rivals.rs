//! Walks that write to the same two builds, and see what the others have stored.

use std::time::Duration;

use axum::extract::Path;
use axum::response::{Html, Redirect};
use axum::routing::get;

use crate::builds::{
    assert_finds, listen, serve, serve_lagging, titles_and_cases, titles_of_cases_that_hold,
};
use crate::{folder_with, outcome};

#[tokio::test]
async fn what_only_the_base_has_stored_is_no_finding_on_another_page() {
    let edits = [("<button>Book", "<label>Town <input required></label><button>Book")];
    assert_finds(include_str!("bookings.html"), &edits, &[]).await;
}

#[tokio::test]
async fn a_page_that_breaks_on_what_another_walk_has_stored_has_that_walk_s_steps_in_its_case() {
    let page = r#"<nav><a href=/>Shop</a> <a href=/note>Note</a> <a href=/cart>Cart</a></nav><main></main>
        <script>const main = document.querySelector("main");
        const send = async (text) => { await fetch("/store", { method: "POST", body: text }); main.append(text) };
        const pages = {
          "/": "<button onclick='this.after(`Added`)'>Add a mug</button>",
          "/note": "<form onsubmit='send(this.text.value); return false'><label>Text <input name=text></label><button>Send</button></form>",
          "/cart": "<h1>Your cart</h1>",
        };
        main.innerHTML = pages[location.pathname];
        if (location.pathname === "/cart") fetch("/store").then((it) => it.text()).then((notes) => notes.trim());
        </script>"#;
    let edits = [("notes.trim()", "notes && notes.at(-99).trim()")];
    let (titles, case) = titles_and_cases(page, &edits).await;
    assert!(
        matches!(&titles[..], [it] if it.starts_with("On /cart, a script fails")),
        "{titles:?}"
    );
    crate::conversation::assert_says!(case, "Click the \"Send\" button", "Go to /cart");
}

#[tokio::test]
async fn a_shared_basket_s_buttons_are_judged_by_a_total_that_should_move() {
    let page = r#"<table><tr><td>Teapot<td><button onclick="tell('more')">More</button> <i></i></table><p></p>
        <script>const draw = async () => {
          const count = (await (await fetch("/store")).text()).split("more").length;
          document.querySelector("i").textContent = count;
          document.querySelector("p").textContent = `Total: $${count * 20}`;
        };
        const tell = (body) => fetch("/store", { method: "POST", body }).then(draw);
        draw()</script>"#;
    let edits = [("onclick=\"tell('more')", "onclick=\"tell('less')")];
    let (base, head) = (serve(page, &[]).await, serve(page, &edits).await);
    let folder = folder_with(&[]);
    let arguments = ["compare", "--base-url", &base, "--url", &head, "--interact"];
    let (_, text, _) = outcome(folder.path(), &arguments).await;
    assert!(text.contains("Expect \"Total\" not to say"), "{text}");
}

/// Each page has a form that adds to one total. A page waits up to `lag` for another change before it is drawn.
async fn serve_tally(lag: Duration) -> String {
    let (added, total) = tokio::sync::watch::channel(0);
    let show = async move |Path(name): Path<String>| {
        let mut total = total.clone();
        if *total.borrow_and_update() > 0 {
            let _ = tokio::time::timeout(lag, total.changed()).await;
        }
        let links =
            ["tea", "jam", "oil", "rice", "salt"].map(|it| format!("<a href=/{it}>{it}</a>"));
        let form = format!("<button onclick='add(this)'>Add {name}</button>");
        Html(format!(
            "<nav>{}</nav><h1>{name}</h1>{form}<p>Total: ${}.50</p>
            <script>const add = (it) => fetch('', {{ method: 'POST' }}).then(() => it.after('Added'))</script>",
            links.join(" "),
            *total.borrow()
        ))
    };
    let add = async move || added.send_modify(|total| *total += 7);
    let routes = axum::Router::new().route("/{name}", get(show).post(add));
    listen(routes.route("/", get(async || Redirect::to("/tea")))).await
}

#[tokio::test]
async fn a_page_that_another_walk_s_write_has_overtaken_on_one_build_is_no_symptom() {
    let base = serve_tally(Duration::ZERO).await;
    let head = serve_tally(Duration::from_millis(600)).await;
    let folder = folder_with(&[]);
    let arguments = ["compare", "--base-url", &base, "--url", &head, "--interact"];
    let (_, text, results) = outcome(folder.path(), &arguments).await;
    assert_eq!(results["findings"], serde_json::json!([]), "{text}");
    assert_eq!(results["explored"]["unconfirmed"], 0, "{text}");
    assert!(results["explored"]["actions"].as_u64() >= Some(5), "{text}");
}

#[tokio::test]
async fn a_record_that_stays_is_found_after_another_walk_has_changed_it() {
    let edits = [("name, `drop ${name}`", "name, `keep ${name}`")];
    let expected = ["\"Remove\" on /stock no longer does anything"];
    assert_finds(include_str!("ledger.html"), &edits, &expected).await;
}

#[tokio::test]
async fn a_status_that_stays_is_found_beside_an_amount_that_another_walk_has_moved() {
    let edits = [(r#""pay", "pay""#, r#""pay", "payment""#)];
    let expected = ["After \"Pay\", \"Open\" has not become \"Settled\""];
    assert_finds(include_str!("ledger.html"), &edits, &expected).await;
}

#[tokio::test]
async fn what_one_walk_has_stored_is_not_put_down_to_another_s_steps() {
    let page = include_str!("dues.html");
    let lost = [("'settle', thank", "'lost', thank")];
    let (base, head) = (serve(page, &[]).await, serve(page, &lost).await);
    let folder = folder_with(&[]);
    let arguments = ["compare", "--base-url", &base, "--url", &head, "--interact"];
    let (_, text, results) = outcome(folder.path(), &arguments).await;
    let case = results["findings"][0]["case"].as_str().expect(&text);
    let case = std::fs::read_to_string(folder.path().join(case)).unwrap();
    crate::conversation::assert_says!(case, "Settle", "Book a visit", "Total due: $15.50");
}

#[tokio::test]
async fn a_write_that_another_walk_repeats_on_its_way_may_overtake_a_page_too() {
    let page = include_str!("plants.html");
    let base = serve(page, &[]).await;
    let head = serve_lagging(page, &[], Duration::from_millis(600)).await;
    let folder = folder_with(&[]);
    let arguments = ["compare", "--base-url", &base, "--url", &head, "--interact"];
    let (_, text, results) = outcome(folder.path(), &arguments).await;
    assert_eq!(results["findings"], serde_json::json!([]), "{text}");
    assert_eq!(results["explored"]["unconfirmed"], 0, "{text}");
}

#[tokio::test]
async fn a_shared_amount_s_case_says_how_far_one_change_moves_it() {
    let titles =
        titles_of_cases_that_hold(include_str!("savings.html"), &[("save: 5", "save: -5")]).await;
    assert_eq!(titles, ["After \"Put some by\", \"Rainy day\" on / no longer changes by 5"]);
}

#[tokio::test]
async fn a_shared_amount_is_moved_by_a_record_whose_state_exploring_has_left_alone() {
    let titles =
        titles_of_cases_that_hold(include_str!("sprint.html"), &[("worth = 2", "worth = -2")])
            .await;
    assert_eq!(titles, ["After \"Log time\", \"Waiting\" on / no longer changes by 2"]);
}

#[tokio::test]
async fn the_case_for_an_order_s_total_fills_the_shared_basket_as_other_walks_have() {
    let edits = [("totals.push(basket)", "totals.push(basket * 2)")];
    let titles = titles_of_cases_that_hold(include_str!("pantry.html"), &edits).await;
    assert!(matches!(&titles[..], [it] if it.starts_with("On /orders, \"Order 2 $")), "{titles:?}");
}

#[tokio::test]
async fn with_other_sample_data_a_change_may_leave_a_count_as_it_was() {
    let page = r#"<nav><a href=/>Desk</a> <a href=/course>Course</a></nav><main></main><script>const pupils = ["Ada Moss", "Ben Oak", "Cy Reed"];
        const draw = async () => {
          const count = pupils.length + (await (await fetch("/store")).text()).length;
          document.querySelector("main").innerHTML = location.pathname === "/"
            ? `<p>${pupils.length} pupils this term</p><p>${Math.max(0, count - 3)} left waiting</p>`
            : `<ul>${pupils.map((it) => `<li>${it}`).join("")}</ul><form><label>Name <input required></label><button>Enrol</button></form>`;
        };
        onsubmit = ({ target }) => (fetch("/store", { method: "POST" }).then(() => target.replaceWith("Noted.")), false);
        draw()</script>"#;
    assert_finds(page, &[(", \"Cy Reed\"", "")], &[]).await;
}

#[tokio::test]
async fn the_case_for_a_record_s_figure_makes_the_change_that_was_about_that_record() {
    let titles = titles_of_cases_that_hold(include_str!("stockroom.html"), &[("69", "59")]).await;
    assert_eq!(titles, ["On /, \"59\" has not become \"69\""]);
}
