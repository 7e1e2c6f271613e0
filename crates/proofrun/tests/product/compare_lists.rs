//! Lists that are paged, sorted and filtered: what breaks them, and what only changes them.

use crate::builds::{assert_finds, titles_of_findings};

const BILLS: &str = include_str!("bills.html");

#[tokio::test]
async fn a_list_may_begin_in_another_order_and_at_another_length() {
    let cheapest_first = [("?? \"newest\"", "?? 'cheapest'"), ("search), 3]", "search), 4]")];
    assert_finds(BILLS, &cheapest_first, &[]).await;
}

#[tokio::test]
async fn links_that_differ_only_in_their_numbers_are_those_of_other_records() {
    let nameless = BILLS.replace("<td>${name}", "");
    assert_finds(&nameless, &[("const row", "bills.reverse(); const row")], &[]).await;
}

#[tokio::test]
async fn a_row_that_falls_between_two_pages_is_found() {
    let short = [("page * size + size)", "page * size + size - 1)")];
    let expected = ["On /, \"INV-1012\" is lost between two pages of the list"];
    assert_finds(BILLS, &short, &expected).await;
}

#[tokio::test]
async fn a_next_page_that_forgets_the_order_is_found() {
    let titles = titles_of_findings(BILLS, &[("order=${order}&", "")]).await;
    assert!(matches!(&titles[..], [title] if title.starts_with("After \"Next\"")), "{titles:?}");
}

#[tokio::test]
async fn a_column_that_has_become_one_value_is_found_and_new_prices_are_not() {
    let expected = ["On /, \"$30.50\" and its like have all become \"$8.50\""];
    assert_finds(BILLS, &[("$${cost}", "$${bills[0][2]}")], &expected).await;
    assert_finds(BILLS, &[("$${cost}", "$${cost + 1}")], &[]).await;
}

#[tokio::test]
async fn a_list_that_comes_back_as_it_was_at_first_has_lost_nothing() {
    let page = r#"<h1>Books</h1><label>Search <input oninput="draw(this.value)"></label><ul></ul><a href=/all>All</a>
        <script>const books = [["Emma", 1], ["Ulysses", 2], ["Dracula", 3], ["Walden", 0]];
        const draw = (word) => (document.querySelector("ul").innerHTML = books
          .filter(([name]) => name.toLowerCase().includes(word)).slice(0, location.pathname === "/" ? 3 : 4)
          .map(([name, count]) => `<li><b>${name}</b> <i>${count} on the shelf</i>`).join(""));
        draw(""); addEventListener("input", () => fetch("/store", { method: "POST" }))</script>"#;
    assert_finds(page, &[("= books", "= books.toReversed()")], &[]).await;
}

#[tokio::test]
async fn a_deletion_is_tried_on_a_record_that_exploring_has_not_renamed() {
    let titles = titles_of_findings(include_str!("plants.html"), &[("'gone'", "'kept'")]).await;
    assert!(matches!(&titles[..], [title] if title.ends_with("is still listed")), "{titles:?}");
}

#[tokio::test]
async fn a_shorter_list_may_have_no_next_page() {
    let open_only = [("\"Garden\", \"Parcel\", \"Wedding\", ", "")];
    assert_finds(include_str!("letters.html"), &open_only, &[]).await;
}

#[tokio::test]
async fn one_name_may_head_other_entries_where_a_list_is_cut_otherwise() {
    let page = r#"<main></main><script>const all = [["Lena", "Boxing"], ["Omar", "Rowing"], ["Lena", "Pilates"], ["Ines", "Spinning"]];
        const [sport, rows] = [location.pathname.slice(1), all.slice(0, 2)];
        document.querySelector("main").innerHTML = sport ? `<h1>${sport}</h1>` : `<nav><a href=/Pilates>New</a></nav>
          <ul>${rows.map(([name, it]) => `<li><b>${name}</b> <a href=/${it}>${it}</a>`).join("")}</ul>`</script>"#;
    assert_finds(page, &[("all.slice(0, 2)", "all.slice(2)")], &[]).await;
}

#[tokio::test]
async fn a_page_of_other_records_may_have_one_status() {
    let page = r#"<ul></ul><script>const all = [["Lena", "Paid"], ["Omar", "Open"], ["Ines", "Late"], ["Ravi", "Open"], ["Kofi", "Open"]];
        document.querySelector("ul").innerHTML = all.slice(0, 3).map(([name, it]) => `<li><b>${name}</b> <i>${it}</i>`).join("")</script>"#;
    assert_finds(page, &[("all.slice", "all.filter((it) => it[1] === 'Open').slice")], &[]).await;
}

#[tokio::test]
async fn a_last_page_that_is_no_longer_offered_is_found() {
    let page =
        BILLS.replace("</table>", "</table><p>Page ${page + 1} of ${Math.ceil(7 / size)}</p>");
    let expected = ["On /, the list's last page is no longer offered"];
    assert_finds(&page, &[("(page + 1) * size <", "(page + 2) * size <=")], &expected).await;
    assert_finds(&page, &[(">Next<", ">Further on<")], &[]).await;
    let counted = page.replace("<table>", "<p>${bills.length} bills</p><table>");
    assert_finds(&counted, &[(", [8, \"Lace\", 44]", "")], &[]).await;
}

#[tokio::test]
async fn each_box_in_a_form_of_filters_is_sent_alone() {
    let page = r#"<h1>Menu</h1><form><label>Search <input name=q></label>
        <label><input type=checkbox name=green> Vegetarian</label><button>Apply</button></form><ul></ul>
        <script>const query = new URLSearchParams(location.search);
        document.querySelector("ul").innerHTML = [["Diavola", 0], ["Margherita", 1], ["Napoli", 0], ["Funghi", 1]]
          .filter(([name, isGreen]) => name.toLowerCase().includes(query.get("q") ?? "") && (isGreen || !query.has("green")))
          .map(([name]) => `<li>${name}`).join("")</script>"#;
    let expected = ["\"Apply\" on / no longer does anything"];
    assert_finds(page, &[("has(\"green", "has(\"veggie")], &expected).await;
}

#[tokio::test]
async fn a_cancellation_that_takes_later_records_along_is_found() {
    let page = r#"<h1>Lessons</h1><form onsubmit="tell('add', this.title.value); return false">
        <label>Title <input name=title required></label><button>Book</button></form><ul></ul>
        <script>const tell = (deed, name) => fetch(`/store/${deed}`, { method: "POST", body: `${deed}=${name}` }).then(draw);
        async function draw() {
          const all = ["Pottery", "Spanish", "Baking", "Drawing", "Sailing"];
          for (const [deed, name] of (await (await fetch("/store")).text()).split("\n").map((it) => it.split("=")))
            if (deed === "add") all.push(name); else if (all.includes(name)) all.splice(all.indexOf(name), 1);
          document.querySelector("ul").innerHTML = all.map((it) => `<li><b>${it}</b> <button onclick="tell('drop', '${it}')">Cancel</button>`).join("");
        }
        draw()</script>"#;
    let titles = titles_of_findings(page, &[("(name), 1)", "(name))")]).await;
    assert!(matches!(&titles[..], [title] if title.starts_with("After \"Cancel\"")), "{titles:?}");
}

#[tokio::test]
async fn a_new_price_may_move_a_record_in_a_sorted_list() {
    assert_finds(BILLS, &[("\"Linen\", 12", "\"Linen\", 6")], &[]).await;
    assert_finds(BILLS, &[("\"Silk\", 30", "\"Silk\", 3")], &[]).await;
}

#[tokio::test]
async fn rows_that_have_only_a_number_to_go_by_may_be_in_another_order() {
    let page = r#"<h1>Bills</h1><button onclick="draw()">Open</button><table></table>
        <script>const bills = [[11, 8], [12, 30], [13, 12], [14, 5]];
        const draw = () => (document.querySelector("table").innerHTML =
          bills.slice(0, 3).map(([number, cost]) => `<tr><td>INV-10${number}<td>$${cost}.50`).join(""))</script>"#;
    assert_finds(page, &[("bills.slice", "bills.toReversed().slice")], &[]).await;
}

#[tokio::test]
async fn other_records_may_give_a_filter_another_count() {
    let page = r#"<h1>Courses</h1><form><label>Subject <select name=subject><option value="">Any<option>Arts</select></label>
        <button>Search</button></form><p></p><ul></ul>
        <script>const subject = new URLSearchParams(location.search).get("subject");
        const found = [["Pottery", "Arts"], ["Drawing", "Arts"], ["Baking", "Food"], ["Weaving", "Arts"]].filter((it) => !subject || it[1] === subject);
        document.querySelector("p").textContent = `${found.length} courses found`;
        document.querySelector("ul").innerHTML = found.map(([name]) => `<li>${name}`).join("")</script>"#;
    assert_finds(page, &[("\"Drawing\", \"Arts\"", "'Pickling', 'Food'")], &[]).await;
}

#[tokio::test]
async fn a_shorter_last_page_has_lost_no_row_between_pages() {
    let back =
        "</table>${page ? `<a href=\"/?order=${order}&page=${page - 1}\">Previous</a>` : ''}";
    let page = BILLS.replace("</table>", back).replace("search), 3]", "search), 4]");
    assert_finds(&page, &[(", [8, \"Lace\", 44]", "")], &[]).await;
}

#[tokio::test]
async fn a_pager_with_nowhere_to_go_may_be_hidden() {
    let page = "<ul><li>Taxi<li>Lunch<li>Hotel</ul><div><button disabled>Newer</button><button disabled>Older</button></div>";
    assert_finds(page, &[("<div>", "<div hidden>")], &[]).await;
}

#[tokio::test]
async fn a_deletion_that_is_ignored_is_found_on_the_records_own_page() {
    let page = r#"<main></main><script>const main = document.querySelector("main");
        const drop = () => fetch("/store/note", { method: "POST", body: "dropped" }).then(() => location.assign("/"));
        fetch("/store").then((it) => it.text()).then((deeds) => (main.innerHTML =
          location.pathname === "/" ? "<h1>Notes</h1><a href=/note/7>Latest</a>"
          : deeds.includes("dropped") ? "<h1>Not found</h1>"
          : `<h1>Garden plans</h1><p>Beans by the fence</p><button onclick="drop()">Delete</button>`))</script>"#;
    let expected = ["On /note/7, \"Garden plans\" is still there once it has been deleted"];
    assert_finds(page, &[("includes(\"dropped", "includes(\"gone")], &expected).await;
    let binned = "<h1>Garden plans</h1><p>This is in the bin.</p><button>Delete for good</button>";
    assert_finds(page, &[("<h1>Not found</h1>", binned)], &[]).await;
}

#[tokio::test]
async fn records_that_a_sort_ties_may_come_in_any_order() {
    let page = r#"<h1>People</h1><label>Sort <select onchange="draw(this.value)"><option value=0>By name<option value=1>By firm</select></label>
        <table></table><script>const people = [["Ada", "Dune"], ["Bram", "Alder"], ["Cleo", "Dune"], ["Dirk", "Cobalt"]];
        const draw = (key) => (document.querySelector("table").innerHTML = people.toSorted((a, b) => a[key].localeCompare(b[key]))
          .map(([name, firm]) => `<tr><td>${name}<td>${firm}`).join(""));
        draw(0)</script>"#;
    assert_finds(page, &[("people.toSorted", "people.toReversed().toSorted")], &[]).await;
    let expected = ["After \"Sort\", the list is in another order"];
    assert_finds(page, &[("(b[key])", "(b[key]) * (key > 0 ? -1 : 1)")], &expected).await;
}

#[tokio::test]
async fn a_records_page_that_lists_what_is_anothers_is_found() {
    let page = r#"<main></main><script>const firms = ["Alder Logistics", "Dune Foods"], id = Number(location.pathname.split("/")[2]);
        const jobs = [["Driver", 0], ["Planner", 0], ["Baker", 1], ["Taster", 1]].filter(([, firm]) => firm === id);
        document.querySelector("main").innerHTML = firms[id]
          ? `<h1>${firms[id]}</h1><table>${jobs.map(([job, firm]) => `<tr><td>${job}<td>${firms[firm]}`).join("")}</table>`
          : `<h1>Firms</h1><ul>${firms.map((it, at) => `<li><a href=/firm/${at}>${it}</a>`).join("")}</ul>`</script>"#;
    let expected = ["On /firm/1, the list of \"Dune Foods\" has an entry of \"Alder Logistics\""];
    assert_finds(page, &[("firm === id", "firm === 0")], &expected).await;
    assert_finds(page, &[("<td>${firms[firm]}", ""), ("Taster", "Packer")], &[]).await;
}

#[tokio::test]
async fn a_pager_is_pressed_without_the_filter_that_stands_near_it() {
    let page = r#"<h1>Bills</h1><label>State <select onchange="onward.disabled = true"><option value="">All<option>Paid</select></label>
        <ul></ul><p><button id=onward onclick="draw(3)">Next</button></p><script>const bills = ["Wool", "Silk", "Linen", "Lace", "Felt"];
        const draw = (from) => (document.querySelector("ul").innerHTML = bills.slice(from, from + 3).map((it) => `<li>${it}`).join(""));
        draw(0)</script>"#;
    assert_finds(page, &[("draw(3)", "draw(0)")], &["\"Next\" on / no longer does anything"]).await;
}

#[tokio::test]
async fn a_status_is_named_exactly_and_without_the_dates_beside_it() {
    let page = r#"<h1>Bill</h1><div><p><b>open</b></p><p>Sent on 2026-11-22</p></div><button onclick="pay()">Mark as paid</button>
        <script>const pay = () => (document.querySelector("b").textContent = "paid")</script>"#;
    let edit = [(" onclick=\"pay()\"", "")];
    let (titles, cases) = crate::builds::titles_and_cases(page, &edit).await;
    assert_eq!(titles, ["\"Mark as paid\" on / no longer does anything"]);
    assert!(cases.contains("Expect exactly \"paid\"") && !cases.contains("2026"), "{cases}");
}

#[tokio::test]
async fn a_list_that_a_press_brings_into_view_may_have_a_new_order() {
    let page = r#"<a href=/stock>Stock</a><main></main><script>const items = ["Laptop", "Monitor", "Dock"];
        const show = () => (document.querySelector("main").innerHTML = `<ul>${items.map((it) => `<li>${it}`).join("")}</ul>`);
        if (location.pathname === "/stock") show();
        else document.querySelector("main").innerHTML = `<h1>Hand over</h1><button onclick="show()">Start</button>`</script>"#;
    assert_finds(page, &[("items.map", "items.toSorted().map")], &[]).await;
}

#[tokio::test]
async fn a_filter_that_is_ignored_is_one_finding_with_its_button() {
    let page = r#"<h1>Classes</h1><form onsubmit="load(); return false"><label>Title <input type=search name=q></label>
        <label>Subject <select name=subject onchange="load()"><option value="">All<option>Crafts</select></label><button>Search</button></form><ul></ul>
        <script>const classes = [["Pottery", "Crafts"], ["Spanish", "Words"], ["Baking", "Food"]];
        const load = async () => {
          const asked = new URLSearchParams(new FormData(document.forms[0]));
          await fetch(`/store?${asked}`);
          const found = classes.filter(([title, subject]) =>
            title.toLowerCase().includes(asked.get("q")) && subject.includes(asked.get("subject") ?? ""));
          document.querySelector("ul").innerHTML = found.map(([title]) => `<li>${title}`).join("");
        };
        load()</script>"#;
    let titles = titles_of_findings(page, &[("get(\"subject\")", "get('kind')")]).await;
    assert!(matches!(&titles[..], [it] if it.ends_with("no longer does anything")), "{titles:?}");
}

#[tokio::test]
async fn clearing_the_wrong_half_of_a_list_is_found_beside_what_other_walks_have_added() {
    let page = r#"<h1>Shopping</h1><form onsubmit="tell(this.item.value); return false"><label>Item <input name=item required></label><button>Add</button></form>
        <ul></ul><div><button onclick="tell('clear')">Clear bought items</button></div>
        <script>const draw = async () => {
          let items = ["Lemons", "Yoghurt", "Rice"].map((name) => ({ name, bought: name === "Rice" }));
          for (const name of (await (await fetch("/store")).text()).split("\n").filter(Boolean))
            items = name === "clear" ? items.filter((it) => !it.bought) : [...items, { name, bought: true }];
          document.querySelector("ul").innerHTML = items.map((it) => `<li><b>${it.name}</b> ${it.bought ? "<button disabled>Put back</button>" : ""}`).join("");
        };
        const tell = (body) => fetch(body === "clear" ? "/store/clear" : "/store", { method: "POST", body }).then(draw);
        draw()</script>"#;
    let titles = titles_of_findings(page, &[("!it.bought", "it.bought")]).await;
    assert!(
        matches!(&titles[..], [it] if it.starts_with("After \"Clear bought items\"")),
        "{titles:?}"
    );
}

#[tokio::test]
async fn an_option_that_has_got_a_capital_is_still_chosen() {
    let page = r#"<h1>Pitches</h1><label>Type <select onchange="draw(value)"><option value="">Any<option>tent</select></label><ul></ul>
        <script>const pitches = [["Orchard", "tent"], ["Meadow", "cabin"], ["Hollow", "cabin"]];
        const draw = (kind) => (document.querySelector("ul").innerHTML =
          pitches.filter((it) => it[1].includes(kind)).map(([name]) => `<li>${name}`).join(""));
        draw("")</script>"#;
    let titles = titles_of_findings(page, &[("<option>tent", "<option>Tent")]).await;
    assert!(matches!(&titles[..], [it] if it.starts_with("After \"Type\"")), "{titles:?}");
}

#[tokio::test]
async fn a_record_s_control_is_not_pressed_by_its_place_where_the_lists_are_in_other_orders() {
    let page = r#"<h1>Claims</h1><main></main><p></p>
        <script>let claims = [["Taxi", 12], ["Hotel", 95], ["Lunch", 31], ["Train", 58], ["Visa", 7]];
        const gap = "margin-left: 500px";
        const item = ([name, cost]) => `<div><button onclick="approve('${name}')">Approve</button>
          <b style="${gap}">${name}</b> <i>$${cost}</i></div>`;
        const draw = () => {
          document.querySelector("main").innerHTML = claims.map(item).join("");
          document.querySelector("p").textContent = `Total: $${claims.reduce((all, it) => all + it[1], 0)}`;
        };
        const approve = (name) => ((claims = claims.filter((it) => it[0] !== name)), draw());
        draw()</script>"#;
    assert_finds(page, &[("claims.map", "claims.toReversed().map")], &[]).await;
}

#[tokio::test]
async fn a_deletion_is_tried_on_a_named_row_though_an_earlier_row_has_no_name() {
    let page = r#"<h1>Records</h1><table></table>
        <script>const titles = ["Abbey", "1999", "Blue", "Closer", "Dummy", "Exile"];
        const row = (title, at) => `<tr><td>${title}<td><button data-action=drop onclick="drop(${at})">Delete</button>`;
        const draw = () => (document.querySelector("table").innerHTML = titles.map(row).join(""));
        const drop = (at) => (titles.splice(at, 1), draw());
        draw()</script>"#;
    let expected = ["After \"Delete\", \"Dummy\" is still listed"];
    assert_finds(page, &[("splice(at,", "splice(0,")], &expected).await;
}

#[tokio::test]
async fn other_records_may_leave_a_search_or_a_category_empty() {
    let page = r#"<form><label>Search <input name=q></label><button>Search</button></form><nav><a href=/?q=Guest>Guests</a></nav><main></main>
        <script>const people = [["Amara", "Member"], ["Bruno", "Member"], ["Ruth", "Guest"]], sought = new URLSearchParams(location.search).get("q") ?? "";
        const rows = people.filter((it) => `${it}`.toLowerCase().includes(sought.toLowerCase())).map(([name, kind]) => `<tr><td>${name}<td>${kind}${sought && `<td>Row ${name.length}<td>Stalls`}`);
        document.querySelector("main").innerHTML = rows.length ? `<table>${rows.join("")}</table>` : "<p>No people match</p>"</script>"#;
    assert_finds(page, &[(r#""Ruth", "Guest""#, r#""Ines", "Member""#)], &[]).await;
}

#[tokio::test]
async fn a_longer_page_may_name_the_same_people_in_another_order_on_the_next() {
    let page = r#"<main></main><script>const [size, turn] = [3, +location.search.slice(6)];
        const owners = ["Amara", "Bruno", "Chen", "Amara", "Bruno", "Chen", "Amara", "Bruno", "Chen"];
        const shown = turn ? [...owners].reverse() : owners;
        const rows = shown.map((it, id) => `<tr><td>#${1001 + id}<td>${it}`).slice(turn * size, turn * size + size);
        document.querySelector("main").innerHTML = `<table>${rows.join("")}</table>${turn ? "" : "<a href=/?page=1>Next</a>"}
          <ul>${turn ? "" : owners.slice(0, 3).map((it) => `<li>${it}`).join("")}</ul>`</script>"#;
    assert_finds(page, &[("[3,", "[4,")], &[]).await;
}

#[tokio::test]
async fn a_removal_is_tried_on_a_row_that_has_others_after_it() {
    let page = r#"<h1>Films</h1><ul></ul><script>const films = ["Night Ferry", "Exit West", "Low Tide"];
        const draw = async () => {
          const gone = (await (await fetch("/store")).text()).split("\n").filter(Boolean), left = [...films];
          gone.forEach((it) => left.includes(it) && left.splice(left.indexOf(it), 1));
          document.querySelector("ul").innerHTML = left.map((it) => `<li><b>${it}</b> <button onclick="drop('${it}')">Remove</button>`).join("");
        };
        const drop = (body) => fetch("/store", { method: "POST", body }).then(draw);
        draw()</script>"#;
    let rest = [("left.indexOf(it), 1", "left.indexOf(it), left.indexOf(it) ? 9 : 1")];
    assert_finds(page, &rest, &["After \"Remove\", \"Low Tide\" is missing"]).await;
}

const INVOICES: &str = r#"<main></main><script>const query = new URLSearchParams(location.search), size = 4;
    const [status, page] = [query.get("status") ?? "", Number(query.get("page") ?? 1)], late = [1, 4, 13];
    const bills = Array.from({ length: 14 }, (_, id) => [`INV-10${id + 10}`, late.includes(id) ? "overdue" : "paid"]).filter((it) => it[1].includes(status));
    const rows = bills.slice(size * (page - 1), size * page).map(([id, state]) => `<tr><td>${id}<td><i>${state}</i><td>$${id.slice(-2)}.50`);
    const last = Math.ceil(bills.length / size), next = page < last ? `<a href="/?status=${status}&page=${page + 1}">Next</a>` : "";
    document.querySelector("main").innerHTML = `<a href="/?status=paid">Settled</a><table>${rows.join("")}</table><p>Page ${page} of ${last}</p>${next}`</script>"#;

#[tokio::test]
async fn rows_that_have_only_ids_for_names_may_get_another_page_size() {
    assert_finds(INVOICES, &[("size = 4", "size = 5")], &[]).await;
}

#[tokio::test]
async fn a_next_page_with_more_amounts_in_it_states_no_new_charge() {
    let page = INVOICES.replace("[1, 4, 13]", "[0, 1, 2, 3, 12, 13]").replace("=paid", "=overdue");
    let titles = titles_of_findings(&page, &[("status=${status}&", "")]).await;
    assert_eq!(titles.len(), 1, "{titles:?}");
}

#[tokio::test]
async fn the_pages_of_two_named_records_are_of_one_kind() {
    let page = r#"<main></main><script>const name = location.pathname.split("/")[2];
        document.querySelector("main").innerHTML = name ? `<h1>${name}</h1><p>A project</p><button onclick="this.after('Starred')">Star</button>`
          : "<ul><li><a href=/projects/web>Website</a><li><a href=/projects/app>Phone app</a></ul>"</script>"#;
    let (url, folder) = (crate::builds::serve(page, &[]).await, crate::folder_with(&[]));
    let arguments = ["compare", "--base-url", &url, "--url", &url, "--interact"];
    let (_, text, results) = crate::outcome(folder.path(), &arguments).await;
    assert_eq!(results["explored"]["actions"], 1, "{text}");
}

#[tokio::test]
async fn a_record_that_has_moved_into_a_line_of_a_card_is_not_missing() {
    let page = r#"<nav><a href=/team>Team</a></nav><main></main><script>const main = document.querySelector("main");
        const row = (task, who) => `<table><tr><td>${task}<td>To do<td>${who}</table>`;
        main.innerHTML = location.pathname === "/team" ? "<ul><li>Ada Okafor<li>Dev Raman</ul>"
          : `<h1>Tasks</h1>${row("Plan", "Nobody")}<form><label>Title <input name=task required></label><button>Create</button></form>`;
        onsubmit = ({ target }) => (main.insertAdjacentHTML("beforeend", row(target.task.value, "Ada Okafor")), false)</script>"#;
    let cards = [(
        "<table><tr><td>${task}<td>To do<td>${who}</table>",
        "<ul><li><b>${task}</b><p>To do · ${who}</p></ul>",
    )];
    assert_finds(page, &cards, &[]).await;
}

#[tokio::test]
async fn a_namesake_in_a_list_of_other_records_is_not_taken_for_the_record() {
    let page = r#"<main></main><script>const jobs = [["Kona Rove", "Flat tyre"], ["Trek Domane", "Bent wheel"], ["Giant Escape", "Worn chain"], ["Kona Rove", "Loose saddle"]];
        const id = location.pathname.split("/")[2], ids = [0, 1, 2, 3];
        document.querySelector("main").innerHTML = id ? `<h1>${jobs[id][1]}</h1>`
          : `<ul>${ids.slice(0, 2).map((it) => `<li><a href=/jobs/${it}>${jobs[it][0]}</a>`).join("")}</ul>`</script>"#;
    assert_finds(page, &[("ids.slice", "ids.toReversed().slice")], &[]).await;
}

#[tokio::test]
async fn a_case_for_a_link_names_no_id_that_each_build_makes_up() {
    let page = r#"<main></main><script>const id = location.pathname.split("/")[2];
        document.querySelector("main").innerHTML = id ? `<h1>Invoice T-${location.port}${id}</h1>`
          : `<h1>Kona Rove</h1><a href=/invoices/1>Invoice</a>`</script>"#;
    assert_finds(page, &[("/invoices/1", "/invoices/2")], &[]).await;
}
