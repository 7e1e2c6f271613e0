//! One cause gives one finding, however many symptoms it has.

use std::time::Duration;

use axum::http::StatusCode;
use axum::response::{Html, Redirect};
use axum::routing::{get, post};

use crate::builds::{assert_finds, listen, titles_between, titles_of_findings};

#[tokio::test]
async fn a_part_that_is_dead_on_several_pages_is_one_finding() {
    let page = r#"<nav><a href=/>Home</a> <a href=/north>North</a> <a href=/south>South</a></nav><main></main>
        <script>const help = () => document.querySelector("main").append(`Ask at the desk`);
        const part = `<h1>Branch</h1><button onclick="help()">Help</button>`;
        document.querySelector("main").innerHTML = location.pathname === "/" ? "<h1>Library</h1>" : part;
        </script>"#;
    let titles = titles_of_findings(page, &[(r#" onclick="help()""#, "")]).await;
    assert!(matches!(&titles[..], [title] if title.starts_with("\"Help\" on /")), "{titles:?}");
}

#[tokio::test]
async fn a_form_that_leads_to_a_failing_page_is_one_finding_with_that_page() {
    let app = async |status: StatusCode| {
        let home = r#"<a href="/members/1">Ada</a><form method="post" action="/join"><button>Join</button></form>"#;
        let routes = axum::Router::new()
            .route("/", get(async move || Html(home)))
            .route("/join", post(async || Redirect::to("/members/2")))
            .route("/members/{id}", get(async move || (status, Html("<h1>A member</h1>"))));
        listen(routes).await
    };
    let (base, head) = (app(StatusCode::OK).await, app(StatusCode::INTERNAL_SERVER_ERROR).await);
    assert_eq!(titles_between(&base, &head, &[]).await, ["/members/1 gets status 500"]);
}

#[tokio::test]
async fn a_setting_that_is_lost_is_one_finding_with_the_list_that_it_shapes() {
    let edits = [("checked ? 'long'", "checked ? 'lung'")];
    let expected = ["On /settings, the change to \"Long pages\" is not kept"];
    assert_finds(include_str!("inbox.html"), &edits, &expected).await;
}

#[tokio::test]
async fn a_fault_of_like_pages_is_told_of_the_first_however_slow_that_is() {
    let app = async |status: StatusCode| {
        let home = Html("<ul><li><a href=/boats/1>Dinghy</a><li><a href=/boats/2>Yawl</a></ul>");
        let boat = async move || (status, Html("<h1>A boat</h1>"));
        let slow_boat = async move || {
            tokio::time::sleep(Duration::from_millis(1_200)).await;
            boat().await
        };
        let boats =
            axum::Router::new().route("/boats/1", get(slow_boat)).route("/boats/2", get(boat));
        listen(boats.route("/", get(async move || home))).await
    };
    let (base, head) = (app(StatusCode::OK).await, app(StatusCode::INTERNAL_SERVER_ERROR).await);
    assert_eq!(titles_between(&base, &head, &[]).await, ["/boats/1 gets status 500"]);
}

#[tokio::test]
async fn records_that_fail_at_addresses_with_their_names_are_one_finding() {
    let app = async |status: StatusCode| {
        let links =
            ["sencha", "earl-grey", "rooibos"].map(|it| format!("<li><a href=/teas/{it}>{it}</a>"));
        let home = Html(format!("<ul>{}</ul>", links.concat()));
        let tea = get(async move || (status, Html("<h1>A tea</h1>")));
        listen(axum::Router::new().route("/", get(async move || home)).route("/teas/{name}", tea))
            .await
    };
    let (base, head) = (app(StatusCode::OK).await, app(StatusCode::INTERNAL_SERVER_ERROR).await);
    assert_eq!(titles_between(&base, &head, &[]).await, ["/teas/sencha gets status 500"]);
}

#[tokio::test]
async fn raw_tags_on_several_pages_are_one_finding() {
    let page = r#"<nav><a href=/loans>Loans</a> <a href=/members>Members</a></nav><main></main><script>
        const cell = { "/loans": "<b>Moonstone</b>", "/members": "<i>Amara</i>" }[location.pathname] ?? "Library";
        document.querySelector("main").innerHTML = cell</script>"#;
    let titles = titles_of_findings(page, &[("innerHTML", "textContent")]).await;
    assert!(matches!(&titles[..], [it] if it.contains("the page shows \"<")), "{titles:?}");
}

#[tokio::test]
async fn a_layer_that_takes_the_clicks_of_several_controls_is_one_finding() {
    let page = r#"<h1>Board</h1><style>/**/</style><section style="position: relative">
        <p><button onclick="this.after('Moved')">Move</button></p><div><button onclick="this.after('Copied')">Copy</button></div></section>"#;
    let layer = [("/**/", "section::after { content: ''; position: absolute; inset: 0 }")];
    let titles = titles_of_findings(page, &layer).await;
    assert!(matches!(&titles[..], [it] if it.ends_with("can no longer be used")), "{titles:?}");
}

#[tokio::test]
async fn all_that_a_page_forgets_on_loading_is_one_finding() {
    let page = r#"<h1>Trip</h1><h2>Sights</h2><ul></ul><form name=sights><label>Sight <input required></label><button>Add sight</button></form>
        <h2>Bags</h2><ol></ol><form name=bags><input type=hidden value=Satchel><button>Add a bag</button></form>
        <script>const trip = JSON.parse(localStorage.trip ?? `{ "sights": ["Tower"], "bags": ["Trunk", "Rucksack"] }`);
        const draw = () => [["ul", trip.sights], ["ol", trip.bags]].forEach(([tag, all]) =>
          (document.querySelector(tag).innerHTML = all.map((it) => `<li>${it}`).join("")));
        onsubmit = ({ target }) => {
          trip[target.name] = [...new Set([...trip[target.name], target[0].value])];
          localStorage.trip = JSON.stringify(trip);
          return draw(), false;
        };
        draw()</script>"#;
    let edit = [("localStorage.trip =", "localStorage.tour =")];
    let titles = titles_of_findings(page, &edit).await;
    assert!(matches!(&titles[..], [it] if it.starts_with("On /, ")), "{titles:?}");
}

#[tokio::test]
async fn a_head_that_keeps_nothing_on_any_page_is_one_finding() {
    let page = include_str!("lists.html");
    let titles = titles_of_findings(page, &[("localStorage[key] =", "localStorage.other =")]).await;
    assert!(
        matches!(&titles[..], [it] if it.ends_with("is not kept") || it.ends_with("does not show")),
        "{titles:?}"
    );
    let two_slips = [("localStorage[key] =", "localStorage[key === '/songs' ? key : 'other'] =")];
    assert_eq!(titles_of_findings(page, &two_slips).await.len(), 2);
}

#[tokio::test]
async fn a_panel_that_hides_its_content_is_one_finding_with_the_control_that_fills_it() {
    let page = r#"<h1>Film</h1><button onclick="draw(['Vertigo', 'Rebecca'])">Similar films</button><ul></ul><style>/**/</style>
        <script>const draw = (all) => (document.querySelector("ul").innerHTML = all.map((it) => `<li>${it}</li>`).join(" "));
        draw(["Olu liked it", "Mina slept"])</script>"#;
    let titles = titles_of_findings(page, &[("/**/", "ul { display: none }")]).await;
    assert_eq!(titles, ["On /, a list has lost its entries"]);
}

#[tokio::test]
async fn two_edits_that_a_server_loses_are_two_findings() {
    let page = r#"<nav><a href=/profile>Profile</a> <a href=/shop>Shop</a></nav><main></main><script>const part = location.pathname;
        const draw = async () => {
          const lines = (await (await fetch("/store")).text()).split("\n");
          const name = lines.findLast((it) => it.startsWith(part))?.replace(part, "") ?? "Ada";
          document.querySelector("main").innerHTML = `<form><label>Name <input value="${name}"></label><button>Save ${part.slice(1)}</button></form>`;
        };
        onsubmit = ({ target }) => (fetch(`/store${part}`, { method: "POST", body: part + target[0].value }).then(() => target.after("Saved.")), false);
        if (part !== "/") draw()</script>"#;
    assert_eq!(titles_of_findings(page, &[("body: part +", "body:")]).await.len(), 2);
}

#[tokio::test]
async fn several_controls_that_lose_the_same_by_one_request_are_one_finding() {
    let page = r#"<nav><a href=/>Board</a> <a href=/backlog>Backlog</a></nav><main></main><script>
        const [teams, page] = [{ "/": ["Ada Okafor", "Dev Raman"], "/backlog": ["Chloe Tan", "Ben Moss"] }, location.pathname];
        const move = () => fetch("/store/1", { method: "POST", body: page }).then(draw);
        const draw = async () => {
          const moves = (await (await fetch("/store")).text()).split("\n").filter((it) => it === page).length;
          const people = teams[page].slice(0);
          document.querySelector("main").innerHTML = `<ul>${people.map((it) => `<li>${it}`).join("")}</ul><p>${moves ? "Moved." : ""}</p>
            <button onclick="move()">${page === "/" ? "Move back" : "Send on"}</button>`;
        };
        draw()</script>"#;
    let titles = titles_of_findings(page, &[("slice(0)", "slice(moves ? 1 : 0)")]).await;
    assert!(matches!(&titles[..], [it] if it.ends_with("is missing")), "{titles:?}");
}

#[tokio::test]
async fn a_rule_that_refuses_both_adding_and_editing_is_one_finding() {
    let app = async |status: StatusCode| {
        let home = r#"<h1>Suppliers</h1><script>const send = (button, path) =>
            fetch(path, { method: "POST" }).then((it) => it.ok && button.after("Saved."))</script>
            <p><button onclick="send(this, '/suppliers')">Create</button></p>
            <div><button onclick="send(this, '/suppliers/1/edit')">Update</button></div>"#;
        let save = post(async move || status);
        let routes =
            axum::Router::new().route("/suppliers", save.clone()).route("/suppliers/1/edit", save);
        listen(routes.route("/", get(async move || Html(home)))).await
    };
    let (base, head) = (app(StatusCode::OK).await, app(StatusCode::UNPROCESSABLE_ENTITY).await);
    let titles = titles_between(&base, &head, &[]).await;
    assert!(matches!(&titles[..], [it] if it.ends_with("gets status 422")), "{titles:?}");
}

#[tokio::test]
async fn the_same_wrong_amount_on_two_pages_is_one_finding() {
    let page = r#"<nav><a href=/job>Job</a> <a href=/invoice>Invoice</a></nav><main></main><script>const sum = 34 + 12;
        if (location.pathname !== "/") document.querySelector("main").innerHTML =
          `<ul><li><b>Chain</b> <i>$34.00</i><li><b>Cable</b> <i>$12.00</i></ul><p>Subtotal $${sum}.00</p>`</script>"#;
    let titles = titles_of_findings(page, &[("34 + 12", "34")]).await;
    assert!(matches!(&titles[..], [it] if it.ends_with("\"Subtotal $34.00\"")), "{titles:?}");
}
