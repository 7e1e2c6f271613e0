//! Bugs that show only some steps on, on another page, or before their record is gone.

use crate::builds::{assert_finds, serve, titles_and_cases};
use crate::{folder_with, outcome};

#[tokio::test]
async fn a_covered_button_s_case_does_not_name_the_id_of_what_it_makes() {
    let page = r#"<h1>Order</h1><style>/**/</style><p style="position: relative"><button onclick="order()">Order</button></p>
        <script>const order = () => history.pushState(0, "", `/orders/${Math.random()}`)</script>"#;
    let layer = [("/**/", "p::after { content: ''; position: absolute; inset: 0 }")];
    let (_, cases) = titles_and_cases(page, &layer).await;
    assert!(cases.contains("Expect the URL to contain \"/orders/\"\n"), "{cases}");
}

#[tokio::test]
async fn a_question_s_look_is_confirmed_before_its_record_is_deleted() {
    let page = r#"<h1>Members</h1><style>/**/</style><main></main><dialog><button onclick="drop()">Yes, go on</button></dialog>
        <script>const [main, dialog] = document.querySelectorAll("main, dialog");
        const draw = async () => (main.innerHTML = (await (await fetch("/store")).text())
          ? "<p>There are no members</p>" : `<p>Amara</p><button onclick="dialog.showModal()">Delete</button>`);
        const drop = () => (dialog.close(), fetch("/store", { method: "POST", body: "gone" }).then(draw));
        draw()</script>"#;
    let red = [("/**/", "dialog button { color: red; background: red }")];
    let expected = ["After \"Delete\", \"Yes, go on\" has all but the colour of its background"];
    assert_finds(page, &red, &expected).await;
}

#[tokio::test]
async fn a_record_s_entries_are_removed_before_the_record_is() {
    let page = r#"<main></main><script>const main = document.querySelector("main");
        const comments = ["Keep it short", "Six words at most"].map((it) => `<li>${it} <button onclick="drop(this)">Remove</button>`);
        const draw = async () => (main.innerHTML = (await (await fetch("/store")).text()) ? "<h1>All done</h1>"
          : location.pathname === "/" ? `<a href=/tasks/1>Headline</a> <button onclick="wipe()">Delete all</button>
            <p><button onclick="wipe()">Reset</button></p><div><button onclick="wipe()">Clear</button></div>`
          : `<h1>Headline</h1><ul>${comments.join("")}</ul>`);
        const wipe = () => fetch("/store", { method: "POST", body: "gone" }).then(draw);
        const drop = (button) => button.parentNode.remove();
        draw()</script>"#;
    let (titles, _) = titles_and_cases(page, &[("const drop", "const discard")]).await;
    assert!(
        matches!(&titles[..], [it] if it.starts_with("After \"Remove\", a script")),
        "{titles:?}"
    );
}

const SHOP: &str = r#"<nav><a href=/>Shop</a> <a href=/basket>Basket</a></nav><main></main>
    <script>const [prices, main] = [{ Rye: 3.5, Scone: 2.25, Tart: 4.75 }, document.querySelector("main")];
    const lines = JSON.parse(localStorage.lines ?? "[]"), chosen = location.pathname.split("/")[2];
    const keep = () => ((localStorage.lines = JSON.stringify(lines)), location.assign("/basket"));
    const add = (name) => (lines.includes(name) || lines.push(name), keep());
    const drop = (place) => (lines.splice(place, 1), keep());
    const adder = (name) => `<button onclick="add('${name}')">Add to basket</button>`;
    const card = (name, id) => `<li><b>${name}</b> ${adder(name)}`;
    const line = (name, place) => `<li><b>${name}</b> <button onclick="drop(${place})">Remove</button>`;
    const total = lines.reduce((sum, it) => sum + prices[it], 0), names = Object.keys(prices);
    main.innerHTML = chosen ? `<h1>${names[chosen]}</h1>${adder(names[chosen])}`
      : location.pathname === "/" ? `<ul>${names.map(card).join("")}</ul>`
      : `<ul>${lines.map(line).join("")}</ul><p>Total: $${total.toFixed(2)}</p>`</script>"#;

#[tokio::test]
async fn either_of_two_things_in_a_basket_is_removed_by_its_own_button() {
    for wrong in ["0", "-1"] {
        let edit = format!("splice({wrong}, 1)");
        let (titles, _) = titles_and_cases(SHOP, &[("splice(place, 1)", &edit)]).await;
        assert!(matches!(&titles[..], [it] if it.starts_with("After \"Remove\"")), "{titles:?}");
    }
    assert_finds(SHOP, &[("lines.push(name)", "lines.unshift(name)")], &[]).await;
}

#[tokio::test]
async fn a_second_thing_is_added_from_its_own_page_too() {
    let page = SHOP.replace("<b>${name}</b> ${adder(name)}", "<a href=/goods/${id}>${name}</a>");
    let (titles, _) = titles_and_cases(&page, &[("sum + prices[it]", "prices[it]")]).await;
    assert_eq!(titles, ["After \"Add to basket\", \"Total: $5.75\" has become \"Total: $2.25\""]);
}

#[tokio::test]
async fn a_change_is_followed_to_a_page_that_sums_it_up() {
    let page = r#"<nav><a href=/>Desk</a> <a href=/tasks>Tasks</a></nav><main></main>
        <script>const save = (form) => fetch("/store/tasks", { method: "POST", body: `${form.what.value},${form.hours.value}` }).then(draw);
        const draw = async () => {
          const tasks = `Paint,8\nSand,4\n${await (await fetch("/store")).text()}`.trim().split("\n").map((it) => it.split(","));
          const hours = tasks.reduce((sum, it, place) => sum + +it[1], 0);
          document.querySelector("main").innerHTML = location.pathname === "/" ? `<p>${hours} hours left</p>`
            : `<ul>${tasks.map((it) => `<li>${it[0]}`).join("")}</ul><form onsubmit="save(this); return false">
              <label>Task <input name=what required></label><label>Hours <input name=hours type=number required></label><button>Save</button></form>`;
        };
        draw()</script>"#;
    let joined = [("+it[1]", "(place < 2 ? +it[1] : it[1])")];
    assert_finds(page, &joined, &["On /, \"14 hours left\" has become \"122 hours left\""]).await;
}

#[tokio::test]
async fn a_new_record_must_end_when_it_did_by_either_clock() {
    let page = r#"<form onsubmit="save(this); return false"><label>Title <input name=what></label>
        <label>Start <input name=start type=time></label><label>Minutes <input name=minutes type=number value=20></label><button>Save</button></form>
        <script>const clock = (time) => `${Math.floor(time / 60)}:${String(time % 60).padStart(2, "0")}`;
        const save = ({ what, start, minutes }) => {
          const from = start.valueAsNumber / 60000;
          document.body.innerHTML = `<h1>${what.value}</h1><p>${clock(from)}–${clock(from + +minutes.value)}</p>`;
        }</script>"#;
    let expected = ["After \"Save\", \"14:30–14:51\" has become \"14:30–1450:21\""];
    assert_finds(page, &[("+minutes", "minutes")], &expected).await;
    assert_finds(page, &[("(time / 60)", "(time / 60) % 12")], &[]).await;
}

#[tokio::test]
async fn a_tax_must_follow_the_rate_that_it_states() {
    let page = r#"<h1>Invoice</h1><main></main><script>const [net, discount, rate] = [430, 43, 20];
        const tax = ((net - discount) * rate) / 100, total = net - discount + tax;
        const lines = [["Amount due", total], ["Design", net], ["Discount", discount], [`VAT (${rate}%)`, tax], ["Total", total]];
        document.querySelector("main").innerHTML = `<dl>${lines.map(([term, it]) => `<dt>${term}<dd>£${it.toFixed(2)}`).join("")}</dl>`</script>"#;
    let expected = ["On /, \"VAT (20%) £77.40\" has become \"VAT (20%) £86.00\""];
    assert_finds(page, &[("(net - discount) *", "net *")], &expected).await;
    for meant in [("20]", "21]"), ("[430", "[450")] {
        assert_finds(page, &[meant], &[]).await;
    }
}

#[tokio::test]
async fn a_coupon_must_last_until_the_order() {
    let page = r#"<main></main><script>const kept = localStorage, price = kept.code ? 18 : 20;
        const go = (name, path) => ((kept[name] = price), location.assign(path));
        document.querySelector("main").innerHTML = {
          "/": `<h1>Basket</h1><p>Total: $${price}.00</p><a href=/checkout>Checkout</a><form onsubmit="go('code', '/'); return false">
            <label>Promo code <input placeholder=TEN></label><button>Apply</button></form>`,
          "/checkout": `<h1>Your order</h1><button onclick="go('paid', '/thanks')">Place order</button>`,
          "/thanks": `<h1>Thanks</h1><p>Paid: $${kept.paid}.00</p>`,
        }[location.pathname]</script>"#;
    let expected = ["After \"Place order\", \"Paid: $18.00\" has become \"Paid: $20.00\""];
    assert_finds(page, &[("kept[name] = price", "kept[name] = 20")], &expected).await;
}

#[tokio::test]
async fn a_button_for_the_ticked_rows_gets_two() {
    let page = r#"<h1>Inbox</h1><table></table><button onclick="drop()">Archive selected</button>
        <script>const row = (it) => `<tr><td><input type=checkbox aria-label="Select ${it}"><td>${it}`;
        document.querySelector("table").innerHTML = ["Rent", "Payslip", "Tickets", "Minutes"].map(row).join("");
        const drop = () => [...document.querySelectorAll("tr:has(:checked)")].forEach((it) => it.remove())</script>"#;
    let expected = ["After \"Archive selected\", \"Tickets\" is still listed"];
    assert_finds(page, &[(".forEach(", ".slice(-1).forEach(")], &expected).await;
}

#[tokio::test]
async fn a_question_gets_its_no_and_then_its_yes() {
    let page = r#"<h1>Stay</h1><main></main><dialog><form onsubmit="drop(); return false"><button>Yes, cancel it</button>
        <button type=button onclick="dialog.close()">Keep it</button></form></dialog><script>const [main, dialog] = document.querySelectorAll("main, dialog");
        const draw = async () => (main.innerHTML = (await (await fetch("/store")).text())
          ? "<p>Cancelled</p>" : `<p>Booked</p><button onclick="dialog.showModal()">Cancel stay</button>`);
        const drop = () => (dialog.close(), fetch("/store/1004", { method: "POST", body: "gone" }).then(draw));
        draw()</script>"#;
    assert_finds(page, &[("type=button", "")], &["\"Keep it\" sends a change to the server"]).await;
    let (titles, case) = titles_and_cases(page, &[(".then(draw)", ".then(drew)")]).await;
    assert!(titles.len() == 1 && case.contains("Yes, cancel") && !case.contains("Keep"), "{case}");
}

#[tokio::test]
async fn with_other_sample_data_a_record_may_have_other_choices_and_figures() {
    let page = r#"<main></main><script>const pupils = [["Ada Moss", "Art", 2], ["Ben Oak", "Law", 3], ["Cy Reed", "Art", 4]];
        const [, , id, part] = location.pathname.split("/"), [name, subject, mark] = pupils[id] ?? [];
        const options = ["Art", "Law"].map((it) => `<option ${it === subject ? "selected" : ""}>${it}`);
        const ask = (button) => fetch("/store", { method: "POST" }).then(() => (button.outerHTML = `<a href=/pupils/${id}/marks>Marks</a>`));
        document.querySelector("main").innerHTML = !id ? `<ul>${pupils.map(([it], id) => `<li><a href=/pupils/${id}>${it}</a>`).join("")}</ul>`
          : part === "edit" ? `<h1>Edit</h1><label>Name <input value="${name}"></label><label>Subject <select>${options}</select></label>`
          : part ? `<h1>Marks</h1><p>Average: ${mark}.50</p>`
          : `<h1>${name}</h1><a href=/pupils/${id}/edit>Edit</a> <button onclick="ask(this)">Release</button>`</script>"#;
    let newcomer = ("Cy Reed", "Zoe Pine");
    assert_finds(page, &[newcomer, (r#""Art", 2"#, r#""Law", 2"#)], &[]).await;
    assert_finds(page, &[newcomer, ("\", 2]", "\", 1]"), ("\", 3]", "\", 5]")], &[]).await;
}

#[tokio::test]
async fn a_control_that_a_script_has_appended_must_work_as_the_others_do() {
    let page = r#"<h1>Chores</h1><ul><li><b>Sweep the yard</b> <button>Done</button><li><b>Feed the cat</b> <button>Done</button></ul>
        <form><label>Chore <input name=chore></label><button>Add</button></form><script>const list = document.querySelector("ul");
        const bind = () => list.querySelectorAll("button").forEach((it) => (it.onclick = () => it.replaceWith("Finished")));
        onsubmit = ({ target }) => (list.insertAdjacentHTML("beforeend", `<li><b>${target.chore.value}</b> <button>Done</button>`), bind(), false);
        bind()</script>"#;
    assert_finds(page, &[("bind(), ", "")], &["\"Done\" on / no longer does anything"]).await;
}

#[tokio::test]
async fn an_edit_of_what_the_walk_has_entered_must_show() {
    let page = r#"<h1>Reviews</h1><ul></ul><form><label>Comment <textarea name=words required></textarea></label><button>Post</button></form>
        <script>const [list, form] = document.querySelectorAll("ul, form");
        const draw = (words) => (list.innerHTML = `<li><p>${words}</p><button onclick="edit('${words}')">Edit</button>`);
        const edit = (old) => (list.innerHTML = `<form onsubmit="send(this.text.value).then(() => draw(this.text.value)); return false">
          <label>New comment <textarea name=text>${old}</textarea></label><button>Save</button></form>`);
        const send = (body) => fetch("/store", { method: "POST", body });
        form.onsubmit = () => (send(form.words.value).then(() => (draw(form.words.value), form.reset())), false)</script>"#;
    let lost = [("draw(this.text.value)", "draw('${old}')")];
    assert_finds(page, &lost, &["After \"Save\", the edit does not show"]).await;
    let held = [("draw(this.text.value)", "(draw('${old}'), list.append('Awaits review'))")];
    assert_finds(page, &held, &[]).await;
}

#[tokio::test]
async fn each_text_of_a_form_must_show_though_two_are_alike() {
    let page = r#"<nav><a href=/bills/1>Last bill</a></nav><main></main><script>const main = document.querySelector("main");
        const draw = (work, note) => (main.innerHTML = `<h1>Bill</h1><table><tr><td>${work}</table>${note ? `<p>Note: ${note}</p>` : ""}`);
        onsubmit = ({ target }) => (history.pushState(0, "", "/bills/2"), draw(target.work.value, target.note.value), false);
        if (location.pathname === "/bills/1") draw("Mowing", "Thank you");
        else main.innerHTML = "<form><label>Work <textarea name=work required></textarea></label><label>Note <textarea name=note required></textarea></label><button>Create</button></form>"
        </script>"#;
    let (titles, _) = titles_and_cases(page, &[("target.note.value", "''")]).await;
    assert!(matches!(&titles[..], [it] if it.contains("\"Note: Some words")), "{titles:?}");
}

#[tokio::test]
async fn a_menu_s_trash_is_a_page_like_any_other() {
    let page = r#"<nav><a href=/>Notes</a> <a href=/trash>Trash</a></nav><main></main><script>const note = { title: "Old list" };
        document.querySelector("main").innerHTML = `<h1>${location.pathname === "/" ? "Notes" : note.title}</h1>`</script>"#;
    let (base, head) = (serve(page, &[]).await, serve(page, &[("note.title", "note.name")]).await);
    let folder = folder_with(&[]);
    let (_, text, results) =
        outcome(folder.path(), &["compare", "--base-url", &base, "--url", &head]).await;
    assert_eq!(
        results["findings"][0]["title"], "On /trash, the page shows \"undefined\"",
        "{text}"
    );
}

#[tokio::test]
async fn a_page_that_fails_for_one_late_record_is_seen_before_anything_is_pressed() {
    let page = r#"<main></main><script>const id = location.pathname.split("/")[2];
        const names = ["Ash", "Birch", "Cedar", "Elm", "Fir", "Oak"], heights = [30, 20, 35, 25, 40, 28];
        const fell = () => fetch("/store", { method: "POST", body: "felled" }).then(draw);
        const draw = async () => (document.querySelector("main").innerHTML = (await (await fetch("/store")).text()) ? "<h1>No trees are left</h1>"
          : id ? `<h1>${names[id]}</h1><p>${heights[id]} metres</p>`
          : `<ul>${names.map((it, id) => `<li><a href=/trees/${id}>${it}</a>`).join("")}</ul><button onclick="fell()">Fell them</button>`);
        draw()</script>"#;
    assert_finds(page, &[(", 28]", "]")], &["On /trees/5, the page shows \"undefined metres\""])
        .await;
}

#[tokio::test]
async fn a_message_with_its_own_reference_does_not_explain_a_record_that_is_missing() {
    let page = r#"<h1>Yoga</h1><p></p><ul><li>Ada Moss<li>Cy Reed</ul><button onclick="book()">Book Ben</button>
        <ol><li><b>Ben Carter</b> <i>member</i></ol><script>const book = async () => {
          await fetch("/store", { method: "POST" });
          document.querySelector("p").textContent = `Booked Ben Carter, reference BK-${location.port}`;
          document.querySelector("ol").remove();
          document.querySelector("ul").innerHTML += "<li>Ben Carter";
        }</script>"#;
    let expected = ["After \"Book Ben\", \"Ben Carter\" is missing"];
    assert_finds(page, &[("<li>Ben Carter", "")], &expected).await;
}

#[tokio::test]
async fn a_deleted_record_must_lose_its_page_though_exploring_has_added_to_it() {
    let page = r#"<main></main><script>const tell = (deed) => fetch(`/store/${deed}`, { method: "POST", body: deed });
        const draw = async () => {
          const deeds = await (await fetch("/store")).text();
          const isGone = deeds.includes("drop"), lines = deeds.includes("line") ? "<li>Pallet wrap" : "";
          document.querySelector("main").innerHTML = location.pathname === "/" ? "<h1>Orders</h1><a href=/orders/6>The latest</a>"
            : isGone ? await fetch("/gone").then(() => "<p>That record does not exist.</p>")
            : `<h1>Order PO-1006</h1><ul>${lines}</ul><p><button onclick="tell('line').then(draw)">Wrap it</button></p>
              <button onclick="tell('drop').then(() => location.assign('/'))">Delete</button>`;
        };
        draw()</script>"#;
    let expected = ["On /orders/6, \"Order PO-1006\" is still there once it has been deleted"];
    assert_finds(page, &[("tell('drop')", "tell('keep')")], &expected).await;
}
