//! Forms and controls that the head changes on purpose.

use crate::builds::{assert_finds, titles_of_findings};

#[tokio::test]
async fn an_order_may_get_a_page_for_review() {
    let page = r#"<nav><a href=/>Basket</a> <a href=/checkout>Checkout</a></nav><main></main>
        <script>const main = document.querySelector("main");
        const tell = (body) => fetch("/store/checkout", { method: "POST", body });
        const place = () => tell("placed").then(() => location.assign("/thanks"));
        const review = () => tell("seen").then(() => (main.innerHTML = `<button onclick="place()">Finish</button>`));
        fetch("/store").then((it) => it.text()).then((deeds) => (main.innerHTML = {
          "/": deeds.includes("placed") ? "<p>All sent.</p>" : "<ul><li>Cheddar<li>Butter</ul>",
          "/checkout": `<form onsubmit="place(); return false"><label>Name <input required></label><button>Order</button></form>`,
          "/thanks": `<h1>Thanks</h1><a href=/>Basket (0)</a>`,
        }[location.pathname]))</script>"#;
    assert_finds(page, &[("place(); return", "review(); return")], &[]).await;
}

#[tokio::test]
async fn a_renamed_control_may_do_something_else_but_not_nothing() {
    let page = r#"<h1>Notes</h1><ul></ul><script>const notes = { Shopping: "", Holiday: "", Garden: "" };
        const drop = (name) => { delete notes[name]; draw() };
        const draw = () => (document.querySelector("ul").innerHTML = Object.entries(notes)
          .map(([name, state]) => `<li><b>${name}</b> <i>${state}</i> <button onclick="drop('${name}')">Delete</button>`).join(""));
        draw()</script>"#;
    let (renamed, kept) =
        ((">Delete<", ">Archive<"), ("delete notes[name]", "notes[name] = 'Old'"));
    assert_finds(page, &[renamed, kept], &[]).await;
    let dead = ["\"Delete\" on / no longer does anything"];
    assert_finds(page, &[renamed, ("delete notes[name]", "")], &dead).await;
}

#[tokio::test]
async fn a_form_may_come_with_other_defaults() {
    let page = r#"<h1>Refund</h1><form onsubmit="this.outerHTML = `<p>Total: $${this.speed.value}</p>`">
        <label>Amount <input type=number required></label>
        <label>Reason <select required><option>Damaged<option>Late</select></label>
        <label><input type=radio name=speed value=2.50 checked> Slow</label>
        <label><input type=radio name=speed value=9.50> Fast</label><button>Refund</button></form>"#;
    assert_finds(page, &[("<option>Damaged", "<option value=''>Pick one<option>Damaged")], &[])
        .await;
    assert_finds(page, &[(" checked", ""), ("9.50", "9.50 checked")], &[]).await;
    assert_finds(page, &[("type=number", "type=number value=40")], &[]).await;
}

#[tokio::test]
async fn a_tab_may_reveal_what_only_the_base_has_stored() {
    let page = r#"<nav><a href=/>Bills</a> <a href=/client>Client</a></nav><main></main>
        <script>const main = document.querySelector("main");
        const send = () => fetch("/store", { method: "POST", body: "Posted" }).then(() => main.append("Done"));
        const rows = async () => `<ul><li>Overdue<li>Settled<li>${(await (await fetch("/store")).text()) || "Drafted"}</ul>`;
        const open_ = async () => (document.querySelector("div").innerHTML = await rows());
        if (location.pathname === "/") main.innerHTML = `<button onclick="send()">Send</button>`;
        else if (location.pathname === "/client") main.innerHTML = `<a href=/states>States</a>
          <button onclick="this.outerHTML = '<button role=tab onclick=open_()>Bills</button>'">More</button><div></div>`;
        else main.innerHTML = "<ul><li>Overdue<li>Settled<li>Posted<li>Drafted</ul>"</script>"#;
    let asks = [("onclick=\"send()", "onclick=\"this.after('Are you sure?')")];
    assert_finds(page, &asks, &[]).await;
}

#[tokio::test]
async fn a_switch_may_have_a_new_default() {
    let page = r#"<h1>Mail</h1><label><input type=checkbox> Weekly digest</label>
        <script>addEventListener("change", () => fetch("/store", { method: "POST" }))</script>"#;
    assert_finds(page, &[("type=checkbox", "type=checkbox checked")], &[]).await;
}

#[tokio::test]
async fn what_is_removed_may_stay_in_a_bin() {
    let page = r#"<h1>Shopping</h1><ul></ul><ol></ol><script>let [items, gone] = [["Bread", "Butter", "Honey"], []];
        const drop = (name) => { items = items.filter((it) => it !== name); draw() };
        const rows = (all, deed) => all.map((it) => `<li><b>${it}</b> <button onclick="drop('${it}')">${deed}</button>`).join("");
        const draw = () => [["ul", items, "Remove"], ["ol", gone, "Put back"]]
          .forEach(([list, all, deed]) => (document.querySelector(list).innerHTML = rows(all, deed)));
        draw()</script>"#;
    assert_finds(page, &[("name); draw()", "name); gone = [name]; draw()")], &[]).await;
}

#[tokio::test]
async fn a_price_may_be_new_and_be_written_another_way() {
    let page = r#"<h1>Shop</h1><ul></ul><table></table><script>const books = { Emma: 16.99, Walden: 8.25, Ulysses: 21.75 };
        const money = (amount) => `$${amount}`;
        const add = (name) => (document.querySelector("table").innerHTML = `<tr><td>Total<td>${money(books[name])}`);
        document.querySelector("ul").innerHTML = Object.keys(books)
          .map((name) => `<li><b>${name}</b> <i>${money(books[name])}</i> <button onclick="add('${name}')">Choose</button>`).join("")</script>"#;
    assert_finds(page, &[("8.25", "7.25"), ("$${amount}", "${amount} USD")], &[]).await;
}

#[tokio::test]
async fn answers_may_be_folded_away_beside_words_of_trouble() {
    let page = r#"<h1>Help</h1><main></main><script>const topics = [["Shipping?", "It is free."], ["Returns?", "Within a month."]];
        document.querySelector("main").innerHTML = topics.map(([asked, told]) => `<h2>${asked}</h2><p>${told}</p>`).join("")</script>"#;
    let folded = [
        (
            "<h2>${asked}</h2><p>${told}</p>",
            "<details><summary>${asked}</summary><p>${told}</p></details>",
        ),
        ("</main>", "</main><p>Something went wrong? Write to us.</p>"),
    ];
    assert_finds(page, &folded, &[]).await;
}

#[tokio::test]
async fn a_change_may_leave_out_a_record_and_say_so() {
    let page = r#"<h1>Basket</h1><button onclick="again()">Order again</button><p></p><ul></ul><ol><li>Pears<li>Plums</ol>
        <script>const [order, soldOut] = [["Apples", "Butter", "Honey"], []];
        const again = () => fetch("/store", { method: "POST" }).then(() => {
          document.querySelector("ul").innerHTML = order.filter((it) => !soldOut.includes(it)).map((it) => `<li>${it}`).join("");
          document.querySelector("p").textContent = soldOut.map((it) => `We have left out ${it}.`);
        })</script>"#;
    let sold_out = ("], []]", "], ['Butter']]");
    assert_finds(page, &[sold_out], &[]).await;
    let silent = [sold_out, ("We have left out ${it}.", "")];
    assert_finds(page, &silent, &["After \"Order again\", \"Butter\" is missing"]).await;
}

#[tokio::test]
async fn a_total_may_rise_by_a_fee_that_the_page_states() {
    let page = r#"<h1>Jazz night</h1><button onclick="buy()">Choose a seat</button><output></output>
        <script>const fee = 1.5;
        const buy = () => (document.querySelector("output").innerHTML =
          `<p>Ticket £18.00</p><dl><dt>Booking fee<dd>£${fee.toFixed(2)}<dt>Total<dd>£${(18 + fee).toFixed(2)}</dl>`)</script>"#;
    assert_finds(page, &[("1.5", "1.75"), ("Booking fee", "Booking fee (£1.75 a ticket)")], &[])
        .await;
}

#[tokio::test]
async fn one_product_may_sell_out_but_not_all() {
    let page = r#"<h1>Shop</h1><ul></ul><output></output><script>const stock = { Emma: 4, Walden: 2, Ulysses: 7 };
        const add = (name) => document.querySelector("output").append(`You have chosen ${name}.`);
        const row = ([name, left]) => `<li><b>${name}</b> <i>${left > 0 ? "Ready" : "Sold out"}</i>
          <button ${left > 0 ? "" : "disabled"} onclick="add('${name}')">Choose</button>`;
        document.querySelector("ul").innerHTML = Object.entries(stock).map(row).join("")</script>"#;
    assert_finds(page, &[("Walden: 2", "Walden: 0")], &[]).await;
    let expected = ["\"Choose\" can no longer be used"];
    assert_finds(page, &[("([name, left])", "([name, _, left])")], &expected).await;
}

#[tokio::test]
async fn a_form_that_is_still_sent_may_do_without_its_message() {
    let page = r#"<h1>Settings</h1><form onsubmit="save(); return false"><label>Town <input value=Leeds></label><button>Save</button></form><p></p>
        <script>const save = () => fetch("/store", { method: "POST" }).then(() => document.querySelector("p").append("Settings saved."))</script>"#;
    assert_finds(page, &[("\"Settings saved.\"", "")], &[]).await;
    assert_finds(page, &[("save(); return", "return")], &["\"Save\" on / no longer does anything"])
        .await;
}

#[tokio::test]
async fn an_amount_by_a_new_rate_may_round_a_small_edit_away() {
    let page = r#"<main></main><script>const save = (cost) => fetch("/store", { method: "POST", body: cost }).then(() => location.assign("/"));
        fetch("/store").then((it) => it.text()).then((saved) => {
          const cost = saved.split("\n").at(-2) || 2000;
          document.querySelector("main").innerHTML = location.pathname === "/"
            ? `<h1>Laptop</h1><p>Worth <span style="display: block">$${Math.round(cost * 0.75)}</span></p><a href=/edit>Edit</a>`
            : `<form onsubmit="save(this.cost.value); return false"><label>Cost <input name=cost type=number value=2000></label><button>Save</button></form>`;
        })</script>"#;
    assert_finds(page, &[("0.75", "0.4")], &[]).await;
}

#[tokio::test]
async fn the_pick_of_the_day_may_be_another_record_and_a_moved_page_is_still_explored() {
    let page = r#"<main></main><script>const [pick, [, folder, dish]] = ["Soup", location.pathname.split("/")];
        const notes = { Soup: "Serve it hot.", Salad: "", Tart: "Let it cool." };
        const link = (name) => `<a href=/dishes/${name}>${name}</a>`;
        document.querySelector("main").innerHTML = {
          "": `<p>Try <a href=/dishes/${pick}?picked>${pick} today</a></p><ul>${Object.keys(notes).map((it) => `<li>${link(it)}`).join("")}</ul><a href=/shop/cart>Cart</a>`,
          dishes: `<h1>${dish}</h1><p>${notes[dish]}</p><a href=/dishes/${dish}?whole>In full</a>`,
          shop: `<h1>Yours</h1><button onclick="this.after('Nine portions')">Count</button>`,
        }[folder]</script>"#;
    let edits =
        [("[\"Soup\"", "[\"Salad\""), ("cart>Cart", "basket>Basket"), ("this.after(", "String(")];
    assert_finds(page, &edits, &["\"Count\" on /shop/cart no longer does anything"]).await;
}

#[tokio::test]
async fn a_charge_may_have_a_new_price_but_not_that_of_another_choice_or_rate() {
    let page = r#"<h1>Jazz night</h1><form onsubmit="buy(+this.post.value); return false">
        <label>Post <select name=post><option value=0>Slow<option value=1>Quick (£6.50)</select></label><button>Buy</button></form><output></output>
        <script>const [fee, postage] = [1.5, [2.5, 6.5]];
        const buy = (speed) => {
          const lines = [["Tickets", 48], ["VAT (20%)", 48 * 0.2], ["Postage", postage[speed]], ["Booking fee", fee]];
          lines.push(["Total", lines.reduce((all, it) => all + it[1], 0)]);
          document.querySelector("output").innerHTML = `<dl>${lines.map(([term, it]) => `<dt>${term}<dd>£${it.toFixed(2)}`).join("")}</dl>`;
        }</script>"#;
    assert_finds(page, &[("[1.5,", "[1.95,")], &[]).await;
    let other_choice = ["After \"Buy\", \"Total £65.60\" has become \"Total £61.60\""];
    assert_finds(page, &[("postage[speed]", "postage[0]")], &other_choice).await;
    let other_rate = ["After \"Buy\", \"Total £65.60\" has become \"Total £56.96\""];
    assert_finds(page, &[("48 * 0.2", "48 * 0.02")], &other_rate).await;
}

#[tokio::test]
async fn a_form_may_move_into_a_dialog() {
    let page = r#"<h1>Agents</h1><main><form onsubmit="return false"><label>Name <input></label><button>Add agent</button></form></main>"#;
    let opener =
        "<button onclick='this.nextSibling.showModal()'>Invite someone</button><dialog><form";
    assert_finds(page, &[("<form", opener), ("</form>", "</form></dialog>")], &[]).await;
}

#[tokio::test]
async fn a_new_daily_rate_that_a_page_states_may_change_what_is_owed() {
    let page = r#"<h1>Loans</h1><button onclick="this.nextSibling.append(`Total due: £${(9 * 0.2).toFixed(2)}`)">Return</button><p></p>"#;
    let (rate, notice) =
        (("0.2", "0.1"), ("</h1>", "</h1><aside>Late books now cost 10p a day.</aside>"));
    assert_finds(page, &[rate, notice], &[]).await;
    let expected = ["After \"Return\", \"Total due: £1.80\" has become \"Total due: £0.90\""];
    assert_finds(page, &[rate], &expected).await;
}

#[tokio::test]
async fn a_form_may_lose_its_running_price_but_not_let_it_stand_still() {
    let page = r#"<h1>Stay</h1><form onsubmit="return false" onchange="quote.innerText = `That comes to £${room.value}`"><label>Room
        <select id=room><option value=80>Single<option value=120>Double</select></label><p id=quote>Choose a room</p><button>Book</button></form>"#;
    let (script, line) = (("quote.innerText = ", ""), ("<p id=quote>Choose a room</p>", ""));
    assert_finds(page, &[script, line], &[]).await;
    assert_eq!(titles_of_findings(page, &[script]).await.len(), 1);
}

#[tokio::test]
async fn a_button_for_a_whole_list_may_work_on_other_records() {
    let page = r#"<nav><a href=/>Plan</a> <a href=/foods>Foods</a> <a href=/shopping>Shopping</a></nav><main></main>
        <script>const meals = ["Soup", "Rice", "Beans"], list = (all) => `<ul>${all.filter((it) => it).map((it) => `<li>${it}`).join("")}</ul>`;
        const shop = () => fetch("/store", { method: "POST", body: meals.join("\n") }).then(() => location.assign("/shopping"));
        fetch("/store").then((it) => it.text()).then((bought) => (document.querySelector("main").innerHTML = {
          "/": `${list(meals)}<button onclick="shop()">Shop for this plan</button>`,
          "/foods": list(["Soup", "Rice", "Beans", "Eggs"]),
          "/shopping": list(["Salt", ...bought.split("\n")]),
        }[location.pathname]))</script>"#;
    assert_finds(page, &[("\"Beans\"],", "\"Eggs\"],")], &[]).await;
}

#[tokio::test]
async fn a_press_may_end_on_another_page_whose_buttons_are_others() {
    let page = r#"<nav><a href=/>Stay</a> <a href=/desk>Desk</a></nav><main></main>
        <script>const tell = (body, path) => fetch("/store", { method: "POST", body }).then(() => location.assign(path));
        fetch("/store").then((it) => it.text()).then((deeds) => (document.querySelector("main").innerHTML = location.pathname === "/desk"
          ? `<h1>Desk</h1><p>Room: ${deeds.includes("out") ? "Vacated" : "Clean"}</p><button onclick="${deeds.includes("in\n")} && tell('ring', '/desk')">Ring the bell</button>`
          : deeds.includes("in\n") ? `<h1>Stay</h1><button onclick="tell('out', '/desk')">Check out</button>`
          : `<h1>Stay</h1><button onclick="tell('in', '/')">Check in</button>`))</script>"#;
    assert_finds(page, &[("'in', '/'", "'in', '/desk'")], &[]).await;
}

#[tokio::test]
async fn a_row_s_button_may_move_into_a_menu() {
    let page = r#"<h1>Payments</h1><table></table><p></p><script>const ask = `<button onclick="document.querySelector('p').append('Opened')">Show</button>`;
        document.querySelector("table").innerHTML = ["Rent", "Water", "Fuel"].map((it) => `<tr><td>${it}<td>${ask}`).join("")</script>"#;
    assert_finds(page, &[("${ask}", "<details><summary>More</summary></details>")], &[]).await;
}

#[tokio::test]
async fn a_record_that_a_list_has_lost_may_still_be_an_option() {
    let page = r#"<h1>Most spent</h1><ul><li>Rent<li>Eating out<li>Fuel</ul>
        <label>Category <select><option>Rent <option>Eating out <option>Fuel <option>Books </select></label>"#;
    assert_finds(page, &[("<li>Eating out", "<li>Books")], &[]).await;
}

#[tokio::test]
async fn a_record_may_come_with_another_choice_and_other_grades() {
    let page = r#"<main></main><script>const [programme, grade, points] = ["Music", "C", 2];
        const options = ["Art", "Music"].map((it) => `<option ${it === programme ? "selected" : ""}>${it} `);
        document.querySelector("main").innerHTML = {
          "/": "<ul><li><a href=/students/1>Amara</a><li>Bruno</ul>",
          "/students/1": `<h1>Amara</h1><p>${programme}</p><a href=/students/1/edit>Edit</a>
            <table><tr><td>Harmony<td>${grade}<td>1.5 credits<tr><td>Rhythm<td>${grade}<td>2.5 credits</table><p>Average: ${points}.00</p>`,
          "/students/1/edit": `<label>Name <input value=Amara></label><label>Programme <select>${options.join("")}</select></label>`,
        }[location.pathname]</script>"#;
    assert_finds(page, &[(r#"["Music", "C", 2]"#, r#"["Art", "B", 3]"#)], &[]).await;
    let expected = ["On /students/1/edit, \"Programme\" no longer comes with its value"];
    assert_finds(page, &[("it === programme", "false")], &expected).await;
}
