//! Fields that other controls set or reveal, and forms that stay on their page once they are sent.

use crate::builds::{assert_finds, titles_of_findings};

#[tokio::test]
async fn a_control_must_still_set_the_field_that_it_did() {
    let page = r#"<h1>Reply</h1><form onsubmit="return false"><label>Template <select onchange="words.value = texts[this.value]">
        <option value=0>None<option value=1>Greeting</select></label><label>Words <textarea id=words></textarea></label>
        <label>Copies <input id=copies type=number value=1></label><button type=button aria-label=More onclick="copies.value++">+</button>
        <button>Send</button></form><script>const texts = ["", "Hello there"]</script>"#;
    assert_finds(page, &[("words.value = ", "")], &["\"Template\" no longer sets \"Words\""]).await;
    assert_finds(page, &[("value++", "value")], &["\"More\" no longer sets \"Copies\""]).await;
    assert_finds(page, &[("Hello there", "Good morning")], &[]).await;
}

#[tokio::test]
async fn a_choice_must_still_reveal_its_field() {
    let page = r#"<h1>Delivery</h1><label><input type=checkbox onchange="price.append('Postage is extra'); street.hidden = false"> By post</label>
        <p id=price></p><label id=street hidden>Postal address <input></label>"#;
    let expected = ["After \"By post\", \"Postal address\" is in the page and cannot be seen"];
    assert_finds(page, &[("hidden = false", "hidden = true")], &expected).await;
}

#[tokio::test]
async fn a_box_that_was_ticked_must_mark_the_new_entry() {
    let page = r#"<h1>Ticket</h1><ul></ul><form onsubmit="add(this.words.value, this.internal.checked); return false">
        <label>Message <input name=words></label><label><input type=checkbox name=internal> Keep as a private note</label><button>Send</button></form>
        <script>const add = (words, isPrivate) => (document.querySelector("ul").innerHTML += `<li><p>${words}</p>${isPrivate ? "<p><i>Private note</i></p>" : ""}`);
        add("It is broken", false), add("Ask the makers", true)</script>"#;
    let expected = ["After \"Send\", \"Private note\" was entered and does not show"];
    assert_finds(page, &[("this.internal.checked", "false")], &expected).await;
    assert_finds(page, &[("<i>Private note", "<i>Staff only")], &[]).await;
}

const PROFILE: &str = r#"<h1>Profile</h1><form><label>Town <input name=town></label><label>Rooms <input name=rooms type=number></label>
    <button>Save</button></form><p></p><script>const [form, note] = document.querySelectorAll("form, p");
    const read = async () => (await (await fetch("/store")).text()).split("\n").at(-2) ?? "Leeds,2";
    const draw = async () => ([form.town.value, form.rooms.value] = (await read()).split(","));
    const save = () => fetch("/store", { method: "POST", body: [form.town.value, form.rooms.value] }).then(draw).then(() => (note.textContent = "Saved."));
    onsubmit = () => (save(), false);
    draw()</script>"#;

#[tokio::test]
async fn a_form_that_stays_must_be_taken_a_second_time() {
    let guard = [("(save(), false)", "((window.sending ??= save()), false)")];
    assert_finds(PROFILE, &guard, &["On /, the change to \"Rooms\" is not kept"]).await;
}

#[tokio::test]
async fn a_saved_form_must_not_go_back_to_what_it_held() {
    let cache = [("(await read())", "(await (window.cached ??= read()))")];
    assert_finds(PROFILE, &cache, &["After \"Save\", the change to \"Town\" is not kept"]).await;
}

#[tokio::test]
async fn a_form_is_filled_whose_lines_have_fields_of_one_name() {
    let line = "<p><input name=food aria-label=Ingredient></p>";
    let page = format!(
        r#"<h1>Recipe</h1><form onsubmit="this.after(this.food[1].value.trim() && 'Saved'); return false">{line}{line}<button>Save</button></form>"#
    );
    let edit = [("trim() &&", "trim() && lost &&")];
    let expected = ["After \"Save\", a script fails: ReferenceError: lost is not defined"];
    assert_finds(&page, &edit, &expected).await;
}

#[tokio::test]
async fn a_row_s_form_must_open_with_its_choice_though_other_rows_have_its_name() {
    let page = r#"<table></table><dialog><label>Payee <input id=payee></label><label>Category <select id=kind><option>Food <option>Fuel </select></label></dialog>
        <script>const edit = () => ((payee.value = "Garage"), (kind.value = "Fuel"), document.querySelector("dialog").showModal());
        const row = (it) => `<tr><td>Garage<td>${it}<td><button onclick="edit()">Edit</button>`;
        document.querySelector("table").innerHTML = ["Diesel", "Petrol"].map(row).join("")</script>"#;
    let expected = ["After \"Edit\", \"Category\" no longer comes with its value"];
    assert_finds(page, &[("kind.value = ", "")], &expected).await;
}

#[tokio::test]
async fn what_was_saved_shows_on_coming_back_by_the_app_s_own_links() {
    let page = r#"<nav><a href=#/>Home</a> <a href=#/profile>Profile</a></nav><main></main><script>
        const main = document.querySelector("main"), read = async () => (await (await fetch("/store")).text()).split("\n").at(-2) ?? "Leeds";
        const draw = async () => (main.innerHTML = location.hash !== '#/profile' ? "<h1>Home</h1>"
          : `<h1>Profile</h1><form><label>Town <input name=town value="${await read()}"></label><button>Save</button></form>`);
        onsubmit = ({ target }) => (fetch("/store", { method: "POST", body: target.town.value }).then(() => main.append("Saved.")), false);
        (onhashchange = draw)()</script>"#;
    let cache = [("await read()", "await (window.cached ??= read())")];
    assert_finds(page, &cache, &["On /#/profile, what was entered is not kept"]).await;
}

#[tokio::test]
async fn an_edit_leaves_the_rest_of_its_record_alone() {
    let page = r#"<main></main><script>const main = document.querySelector("main");
        const draw = async () => {
          const edit = (await (await fetch("/store")).text()).split("\n").at(-2), [name, urgency] = edit ? [edit, "High"] : ["Mend the roof", "High"];
          main.innerHTML = `<table><tr><td>${name}<td>${urgency}<tr><td>Paint the door<td>Low<tr><td>Oil the gate<td>Low</table>
            <h2>Rename</h2><form><label>Name <input name=task value="${name}"></label><button>Save</button></form>`;
        };
        onsubmit = ({ target }) => (fetch("/store", { method: "POST", body: target.task.value }).then(draw), false);
        draw()</script>"#;
    let reset = [(r#"[edit, "High"]"#, r#"[edit, "Low"]"#)];
    assert_finds(page, &reset, &["After \"Save\", \"High\" has become \"Low\""]).await;
    assert_finds(page, &[(r#"[edit, "High"]"#, r#"[edit, "Renamed"]"#)], &[]).await;
    let rule = ("</h2>", "</h2><p>A task that is renamed drops to level 1.</p>");
    assert_finds(page, &[reset[0], rule], &[]).await;
}

#[tokio::test]
async fn each_thing_that_was_entered_must_show_where_it_did() {
    let page = r#"<h1>Order</h1><form><label>Town <input name=town required></label><label>Postcode <input name=code required></label>
        <label>Gift tag <input name=tag required></label><button>Review</button></form><script>
        const draw = ({ town, code, tag }) => `<address>${town} ${code}</address><p>Gift tag: ${tag}</p>`;
        onsubmit = ({ target }) => ((target.outerHTML = draw(Object.fromEntries(new FormData(target)))), false)</script>"#;
    for (edit, lost) in [((" ${code}", ""), "10115"), (("${tag}", "not set"), "Gift tag")] {
        let expected = format!("After \"Review\", \"{lost}\" was entered and does not show");
        assert_finds(page, &[edit], &[&expected]).await;
    }
    assert_finds(page, &[("${town} ${code}", "${town}<br>${code}"), ("${tag}", "•••")], &[]).await;
}

#[tokio::test]
async fn a_choice_whose_label_ends_in_a_date_is_named_by_its_start() {
    let page = r#"<h1>Delivery</h1><label><input type=radio name=way checked>Standard, by 2031-01-07</label>
        <label><input type=radio name=way onchange="quote()">Express, by 2031-01-03</label>
        <script>const quote = () => document.body.append("A courier will bring it")</script>"#;
    let expected =
        ["After \"Express, by 2031-01-03\", a script fails: ReferenceError: quote is not defined"];
    assert_finds(page, &[("const quote", "const price")], &expected).await;
}

#[tokio::test]
async fn a_step_of_radios_alone_is_sent_with_another_of_them() {
    let page = r#"<h1>Delivery</h1><form><label><input type=radio name=way value=post checked>By post, $2.95</label>
        <label><input type=radio name=way value=courier>By courier, $6.95</label><button>Review</button></form><script>
        const prices = { post: 2.95, courier: 6.95 }, draw = (way) => `<p>Total: $${(10 + prices[way]).toFixed(2)}</p>`;
        onsubmit = ({ target }) => ((target.outerHTML = draw(target.way.value)), false)</script>"#;
    let expected = ["After \"Review\", \"Total: $16.95\" has become \"Total: $12.95\""];
    assert_finds(page, &[("target.way.value", "'post'")], &expected).await;
    assert_finds(page, &[("courier, $6.95", "courier, $7.95"), (": 6.95", ": 7.95")], &[]).await;
}

#[tokio::test]
async fn a_backdrop_over_a_dialog_and_over_its_fields_is_one_finding() {
    let page = r#"<h1>Desk</h1><button onclick="sheet.hidden = false">Settings</button><div id=sheet hidden>
        <div style="position: fixed; inset: 0; background: #0008; z-index: 1"></div>
        <form style="position: fixed; top: 30%; left: 30%; background: white; z-index: 2" onsubmit="return false">
        <label>Currency <select name=currency><option>USD<option>EUR</select></label><button>Keep</button></form></div>"#;
    let titles = titles_of_findings(page, &[("z-index: 1", "z-index: 3")]).await;
    assert_eq!(titles.len(), 1, "{titles:?}");
}

#[tokio::test]
async fn a_new_column_may_hold_the_word_of_a_choice_that_was_not_made() {
    let page = r#"<nav><a href=/>Products</a> <a href=/suppliers>Suppliers</a></nav><main></main><script>
        const row = (it) => `<tr><td>${it.name}<td>${it.category}`;
        const products = [{ name: "Gloves", category: "Tools", supplier: "Acme Works" }];
        const draw = () => (document.querySelector("main").innerHTML = location.pathname === "/suppliers"
          ? "<ul><li>Acme Works<li>Guardian Safety</ul>"
          : `<table>${products.map(row).join("")}</table><form><label>Name <input name=title required></label>
            <label>Category <select name=kind><option>Safety<option>Packaging</select></label><button>Add</button></form>`);
        onsubmit = ({ target }) => (products.push({ name: target.title.value, category: target.kind.value, supplier: "Guardian Safety" }), draw(), false);
        draw()</script>"#;
    assert_finds(page, &[("it.category", "it.supplier")], &[]).await;
}
