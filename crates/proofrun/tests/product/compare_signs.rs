//! Bugs that log nothing, each planted by one edit in an app of one file.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;

use crate::builds::{
    assert_finds, listen, serve, titles_and_cases, titles_between, titles_of_findings,
};

#[tokio::test]
async fn silent_bugs_are_found_and_deliberate_changes_are_not() {
    let edits = [
        ("visits[id].state =", "visits[(id + 1) % visits.length].state ="),
        ("...sent, state", "...sent, room: 'Hall', state"),
        (r"[\w.]+$", r"\w+$"),
        ("${it}px", "${it}"),
        ("fields(visits[id])", "fields({ pet: visits[id].pet })"),
        ("\"Mornings only\"", "''"),
        ("z-index: 1", "z-index: 3"),
        ("draw(\"\");", "draw(''); $('select').onchange = (it) => draw(it.target.value);"),
        ("<h1>Book</h1>", "<h1>New visit</h1>"),
        ("<label>Day ", "<label>Date "),
        ("sent.remind ??", "sent.reminder ??"),
        (
            "function drop(id) {",
            "function drop(id) { if (!$('dialog')) return $('main').insertAdjacentHTML('beforeend', `<dialog><button onclick='drop(${id})'>Go on</button></dialog>`), $('dialog').showModal();",
        ),
        ("\"Fox\"], 3", "\"Fox\"], 2"),
    ];
    let expected = [
        "\"Check in\" changes \"Biscuit\", and not \"Clover\"",
        "\"Hours\" on /about no longer does anything",
        "After \"Dogs\", \"Close\" is behind something that covers the window",
        "After \"Send\", \"Loft\" was entered and does not show",
        "After \"Update\", the page says \"Enter a valid address\"",
        "On /chart, div.bar is drawn with no size",
        "On /settings, the change to \"Remind me\" is not kept",
        "On /visit/0, \"Room\" no longer comes with its value",
    ];
    assert_finds(include_str!("clinic.html"), &edits, &expected).await;
}

#[tokio::test]
async fn a_page_may_open_on_another_tab_and_a_tab_must_still_open_its_own() {
    let page = include_str!("fixtures.html");
    assert_finds(page, &[("show(0);", "show(1);"), ("<details open>", "<details>")], &[]).await;
    let wrong = [("panel.hidden = at !== chosen", "panel.hidden = at !== 0")];
    assert_finds(page, &wrong, &["\"Results\" on / no longer does anything"]).await;
}

#[tokio::test]
async fn what_a_page_a_line_or_a_box_has_lost_is_found() {
    let page = r#"<nav><a href=/>Notes</a> <a href=/basket>Basket</a> <a href=/packing>Packing</a></nav><main></main>
        <script>const [main, plant, item] = [document.querySelector("main"), { notes: "Sow in March" }, { done: false }];
        const lines = [["Carrot", 3, 2.5], ["Tomato", 2, 4.25]].map(([name, count, price]) => [name, count, count * price]);
        const row = ([name, count, sum]) => `<tr><td>${name}<td>${count}<td>$${sum.toFixed(2)}`;
        const pages = {
          "/": () => `<h1>Leek</h1><p>${plant.notes ?? ""}</p><h2>Harvest</h2><p>From August</p>`,
          "/basket": () => `<table>${lines.map(row).join("")}</table><p>Total: $${lines.reduce((all, it) => all + it[2], 0).toFixed(2)}</p>`,
          "/packing": () => `<p>${"packed" in item || item.done ? "Saved" : "To do"}</p>
            <label><input type=checkbox ${item.done ? "checked" : ""} onchange="item.done = checked; draw()"> Tent</label>`,
        };
        const draw = () => (main.innerHTML = pages[location.pathname]());
        draw()</script>"#;
    let edits = [
        ("plant.notes", "plant.text"),
        ("count * price", "price"),
        ("item.done = ", "item.packed = "),
    ];
    let expected = [
        "\"Tent\" does not keep its state",
        "On /, \"Sow in March\" is missing from its place",
        "On /basket, \"Carrot 3 $7.50\" has become \"Carrot 3 $2.50\"",
    ];
    assert_finds(page, &edits, &expected).await;
}

#[tokio::test]
async fn each_field_of_a_form_is_tried_and_a_link_s_choice_must_arrive() {
    let edits = [
        ("email: sent.email", "email: account.email"),
        ("post: sent.post", "post: 'Standard'"),
        ("get(\"room\")", "get('place')"),
    ];
    let expected = [
        "After \"Order\", \"Express\" was entered and does not show",
        "On /account, the change to \"Email\" is not kept",
        "On /book, \"Room\" no longer comes with its value",
    ];
    assert_finds(include_str!("rooms.html"), &edits, &expected).await;
}

#[tokio::test]
async fn a_covered_control_is_found_though_its_one_press_has_changed_the_base() {
    let page = r#"<h1>Ticket</h1><article style="position: relative"></article><style>/**/</style>
        <script>const draw = async () => {
          const isTaken = await (await fetch("/store")).text();
          document.querySelector("article").innerHTML = isTaken ? "Taken" : "<button>Take it</button>";
        };
        onclick = () => fetch("/store", { method: "POST", body: "taken" }).then(draw);
        draw()</script>"#;
    let cover = [("/**/", "article::after { content: ''; position: absolute; inset: 0 }")];
    assert_finds(page, &cover, &["\"Take it\" can no longer be used"]).await;
}

#[tokio::test]
async fn a_sort_that_is_ignored_is_found_beside_a_random_pick() {
    let page = r#"<p>Try <a href="/"></a></p><button onclick="draw(names.toSorted())">Sort</button><ul></ul>
        <script>const names = ["Pear", "Fig", "Plum", "Lime", "Apple"];
        const draw = (all) => {
          document.querySelector("ul").innerHTML = all.map((it) => `<li>${it}`).join("");
          document.links[0].text = names[(localStorage.turn = +(localStorage.turn ?? 0) + 1) % 5];
        };
        fetch("/turn").then((it) => it.text()).then((visits) => ((localStorage.turn = visits), draw(names)))</script>"#;
    let titles = titles_of_findings(page, &[("names.toSorted()", "names")]).await;
    assert_eq!(titles, ["\"Sort\" on / no longer does anything"]);
}

#[tokio::test]
async fn a_login_that_comes_filled_is_sent_as_it_is() {
    let page = r#"<form><label>Email <input type="email" value="demo@example.org"></label>
        <label>Password <input type="password" value="demo"></label><button>Sign in</button></form>
        <script>onsubmit = (event) => {
          event.preventDefault();
          if (event.target[0].value !== "demo@example.org") return;
          document.body.innerHTML = `<h1>Desk</h1><button onclick="this.after('Sixteen letters')">Count</button>`;
        }</script>"#;
    let edits = [("this.after(", "String(")];
    assert_finds(page, &edits, &["\"Count\" on / no longer does anything"]).await;
}

#[tokio::test]
async fn a_column_that_varies_by_itself_hides_no_other() {
    let page = include_str!("jobs.html")
        .replace("<td>$${it.fee}", "<td>${Math.ceil(Math.random() * 9000)} views<td>$${it.fee}");
    let edits = [("job.state = \"Closed\"", "job.status = \"Closed\"")];
    assert_finds(&page, &edits, &["After \"Close\", \"Open\" has not become \"Closed\""]).await;
}

#[tokio::test]
async fn the_page_on_which_a_login_ends_is_explored_though_no_link_leads_there() {
    let page = r#"<main>Welcome</main><script>if (location.pathname === "/desk")
        document.body.innerHTML = `<h1>Desk</h1><button onclick="this.after('Sixteen letters')">Count</button>`</script>"#;
    let (base, head) = (serve(page, &[]).await, serve(page, &[("this.after(", "String(")]).await);
    assert!(titles_between(&base, &head, &[]).await.is_empty());
    let titles = titles_between(&base, &head, &["--login", "Enter"]).await;
    assert_eq!(titles, ["\"Count\" on /desk no longer does anything"]);
}

#[tokio::test]
async fn an_entry_may_go_to_the_last_page_of_a_list_that_is_in_a_new_order() {
    let page = include_str!("letters.html");
    assert_finds(page, &[(".reverse()", "")], &[]).await;
    let lost = [(", ...written]", "]")];
    assert_finds(page, &lost, &["On /, what was entered does not show"]).await;
}

#[tokio::test]
async fn a_list_s_next_page_is_tried_as_a_fresh_app_has_it() {
    let edits = [("page++, ", "")];
    let expected = ["\"Next\" on / no longer does anything"];
    assert_finds(include_str!("letters.html"), &edits, &expected).await;
}

#[tokio::test]
async fn a_draft_may_outlast_a_button_that_no_longer_loads_the_page() {
    let page = r#"<h1>Slugs</h1><p>2000 characters left</p>
        <button onclick="quote(this)">Quote</button><main></main>
        <script>const quote = () => {
          document.querySelector("p").textContent = "1938 characters left";
          document.querySelector("main").innerHTML = `<button onclick="keep()">Bookmark</button>`;
        };
        const keep = () => fetch("/store", { method: "POST" }).then(() => location.reload())</script>"#;
    assert_finds(page, &[("location.reload()", "document.body.append('Kept')")], &[]).await;
}

#[tokio::test]
async fn a_page_that_says_only_that_it_has_failed_is_found_inside_any_layout() {
    let page = r#"<nav><a href=/>Home</a> <a href=/report>Report</a></nav><main></main>
        <aside><p>Pennywise</p><p>Made in Leeds</p><p>Save a tenth</p></aside>
        <script>const report = "<h1>Report</h1><p>Rent</p><p>Food</p><p>Fares</p><p>Books</p>";
        document.querySelector("main").innerHTML = location.pathname === "/" ? "<h1>Home</h1>" : report;
        </script>"#;
    let failing = [(": report;", ": '<h1>Could not load this page</h1><p>Bad shape</p>';")];
    assert_finds(page, &failing, &["On /report, the page says \"Could not load this page\""]).await;
}

#[tokio::test]
async fn a_page_that_works_may_speak_of_failure_in_its_heading() {
    let page = r#"<h1>Payment issues</h1><p>Check your card.</p><p>Check its date.</p><p>Ask your bank.</p><p>Try later.</p>
        <div><p>Fees</p><p>Limits</p><p>Refunds</p><p>Abroad</p><p>Cheques</p></div>"#;
    assert_finds(page, &[("Payment issues", "Failed payments"), ("<div>", "<div hidden>")], &[])
        .await;
}

#[tokio::test]
async fn a_clear_sheet_over_a_link_is_found_and_a_stretched_link_is_not() {
    let page = r#"<nav><a href=/bikes>Bikes</a></nav><style>main { position: relative }</style>
        <main><p>Rent by the day.</p><a href=/bikes>Find a bike</a> <a class=all href=/bikes>See all</a></main>"#;
    let sheet =
        |over| format!("{over}::after {{ content: ''; position: absolute; inset: 0 }}</style>");
    assert_finds(page, &[("</style>", &sheet("p"))], &["\"Find a bike\" can no longer be used"])
        .await;
    assert_finds(page, &[("</style>", &sheet(".all"))], &[]).await;
}

#[tokio::test]
async fn a_choice_on_a_later_step_of_a_form_must_be_kept() {
    let page = r#"<main></main><script>const sent = new URLSearchParams(location.search);
        document.querySelector("main").innerHTML = {
          "/": `<form action=/pickup><label>Name <input name=rider required></label><button>Continue</button></form>`,
          "/pickup": `<form action=/review><input type=hidden name=rider value="${sent.get("rider")}">
            <label>Station <select name=station><option>Harbour<option>Castle</select></label>
            <label>Days <input type=number name=days value=1></label><button>Review</button></form>`,
          "/review": `<dl><dt>Rider<dd>${sent.get("rider")}<dt>Station<dd>${sent.get("station") ?? "Harbour"}</dl>`,
        }[location.pathname]</script>"#;
    let expected = ["After \"Review\", \"Castle\" was entered and does not show"];
    assert_finds(page, &[("name=station", "name=place")], &expected).await;
}

#[tokio::test]
async fn a_case_does_not_name_the_id_of_a_record_that_it_makes() {
    let page = r#"<h1>Repairs</h1><button onclick="report()">Report</button><p></p><script>
        const report = () => (document.querySelector("p").innerHTML = `<button onclick="fix()">Mark fixed</button>`);
        const fix = () => fetch("/store/101", { method: "POST" })</script>"#;
    let (_, cases) = titles_and_cases(page, &[("POST", "PATCH")]).await;
    assert!(cases.contains("Expect no failed requests\n"), "{cases}");
}

#[tokio::test]
async fn a_page_that_fails_behind_a_link_that_keeps_changing_is_found_by_its_address() {
    let shop = async |pick: &'static str, fern: StatusCode| {
        let visits = Arc::new(AtomicUsize::new(0));
        let plant = |status, name: &'static str| {
            let visits = visits.clone();
            get(async move || {
                visits.fetch_add(1, Ordering::Relaxed);
                (status, Html(name))
            })
        };
        let plants = axum::Router::new()
            .route("/aloe", plant(StatusCode::OK, "<h1>Aloe</h1>"))
            .route("/fern", plant(fern, "<h1>Fern</h1>"));
        let home = async move || match visits.load(Ordering::Relaxed) {
            0 => Html(format!("<h1>Shop</h1><a href=/{pick}>Try {pick}</a>")),
            _ => Html("<h1>Shop</h1>".to_owned()),
        };
        listen(plants.route("/", get(home))).await
    };
    let base = shop("aloe", StatusCode::OK).await;
    let head = shop("fern", StatusCode::INTERNAL_SERVER_ERROR).await;
    assert_eq!(titles_between(&base, &head, &[]).await, ["/fern gets status 500"]);
}

#[tokio::test]
async fn a_dead_control_is_found_beside_a_random_tip_and_a_clock() {
    let page = r#"<main></main><footer></footer><script>const main = document.querySelector("main");
        const draw = async (content) => {
          const turn = await (await fetch("/turn")).text();
          main.innerHTML = content;
          document.querySelector("footer").innerHTML =
            `<p>Tip: w${"a".repeat(turn)}rm the pot</p><div>${new Date().toISOString()}</div>`;
        };
        const line = `<h1>Cart</h1><table><tr><td>Sencha<td><button onclick="drop()">Remove</button></table>`;
        const drop = () => draw("<h1>Cart</h1><p>It is empty</p>");
        const add = () => (history.pushState(0, "", "/cart"), draw(line));
        draw(`<h1>Teas</h1><button onclick="add()">Take one</button>`)</script>"#;
    let edit = [(r#"draw("<h1>Cart</h1><p>It is empty</p>")"#, "draw(line)")];
    assert_finds(page, &edit, &["\"Remove\" on /cart no longer does anything"]).await;
}

#[tokio::test]
async fn a_slip_is_found_in_a_long_sentence_and_prose_may_speak_of_one() {
    let page = r#"<h1>Brewing</h1><p></p><script>const cups = 2;
        document.querySelector("p").append(`Use ${cups * 3} g of leaf and ${cups * 250} ml of water.`)</script>"#;
    let expected = ["On /, the page shows \"Use NaN g of leaf and NaN ml of water.\""];
    assert_finds(page, &[("cups = 2", "cups = {}")], &expected).await;
    assert_finds(page, &[("Use ", "Scales say NaN if they are off. Use ")], &[]).await;
}

#[tokio::test]
async fn a_dead_control_s_case_expects_nothing_that_held_before_it() {
    let page = r#"<h1>Board</h1><p>Done cards go last</p><button onclick="finish()">Finish</button><output></output>
        <script>const finish = () => (document.querySelector("output").innerHTML = "<p>Done</p><p>Well played</p>")</script>"#;
    let (_, cases) =
        titles_and_cases(page, &[("Done cards", "Old cards"), ("\"finish()", "\"")]).await;
    assert!(cases.contains("Expect \"Well played\""), "{cases}");
}

#[tokio::test]
async fn a_link_to_its_own_page_need_not_bring_another_tip() {
    let page = r#"<a href=#/ onclick="tip.textContent = tips.pop()">Home</a><p id=tip>Drink water</p><script>const tips = ["Take a walk"]</script>"#;
    assert_finds(page, &[("Take a walk", "Drink water")], &[]).await;
}

#[tokio::test]
async fn a_link_with_a_new_name_is_not_taken_for_its_old_namesake() {
    let page = r#"<main></main><script>document.querySelector("main").innerHTML = {
          "/": "<h1>Hello</h1><a href=/folder>Open the folder</a>",
          "/folder": "<h1>Household</h1><a href=/notes>Notes</a>",
          "/notes": "<nav><a href=/>Home</a> <a href=/folder>Home 3</a></nav><h1>All notes</h1>",
        }[location.pathname]</script>"#;
    let edits = [("<a href=/>Home</a> ", ""), ("</nav>", " <a href=/>Today</a></nav>")];
    assert_finds(page, &edits, &[]).await;
}

#[tokio::test]
async fn a_dead_control_is_found_though_all_that_it_shows_has_a_time() {
    let page = r#"<h1>Depot</h1><button onclick="hours.hidden = false">Opening hours</button>
        <p id=hours hidden>Monday to Saturday, 07:30 to 17:00</p>"#;
    let (titles, case) = titles_and_cases(page, &[("onclick", "onclack")]).await;
    assert_eq!(titles, ["\"Opening hours\" on / no longer does anything"]);
    assert!(case.ends_with("- Expect \"Monday to Saturday,\"\n"), "{case}");
}
