//! Forms that are sent with less than all of their fields changed, and by visitors who start afresh.

use crate::builds::{assert_finds, serve, titles_and_cases, titles_of_findings};
use crate::{folder_with, outcome};

const BOOKING: &str = r#"<h1>Booking</h1><form onsubmit="book(this); return false">
    <label>Guest <input name=guest required></label><label>Phone <input name=phone type=tel></label>
    <button>Book</button></form><output></output>
    <script>function book({ guest, phone }) {
      const digits = phone.value.match(/\d+/)?.[0] ?? "";
      document.querySelector("output").textContent = `Booked for ${guest.value} ${digits}`;
    }</script>"#;

#[tokio::test]
async fn a_crash_on_an_optional_field_left_empty_is_found() {
    let expected =
        ["After \"Book\", a script fails: TypeError: Cannot read properties of null (reading '"];
    assert_finds(BOOKING, &[("?.[0]", "[0]")], &expected).await;
}

#[tokio::test]
async fn an_optional_field_may_become_needed() {
    let refusal = "if (!phone.value) return document.querySelector('output').append('Please enter a phone.'); const digits";
    assert_finds(BOOKING, &[("const digits", refusal)], &[]).await;
}

#[tokio::test]
async fn an_edit_that_is_refused_for_its_own_email_is_found() {
    let page = r#"<h1>Member</h1><form onsubmit="save(this); return false">
        <label>Full name <input name=member value="Ruth Ellison"></label>
        <label>Email <input name=email type=email value="ruth@example.com"></label><button>Save</button></form><output></output>
        <script>const others = ["omar@example.com"];
        const save = ({ email }) => (document.querySelector("output").textContent =
          others.includes(email.value) ? "That email is already in use." : "Saved")</script>"#;
    let expected = ["After \"Save\", the page says \"That email is already in use.\""];
    assert_finds(page, &[("[\"omar", "['ruth@example.com', \"omar")], &expected).await;
}

#[tokio::test]
async fn a_form_may_be_refused_by_a_rule_that_it_states() {
    let refusal = (
        "const digits",
        "return document.querySelector('output').append('Guest must be a member.'); const digits",
    );
    assert_finds(BOOKING, &[refusal, ("<button>", "<p>For members only</p><button>")], &[]).await;
    let expected = ["After \"Book\", the page says \"Guest must be a member.\""];
    assert_finds(BOOKING, &[refusal], &expected).await;
}

#[tokio::test]
async fn an_offer_may_end() {
    let page = r#"<h1>Basket</h1><p>Try FRESH10 today</p><form onsubmit="apply(this.coupon.value); return false">
        <label>Coupon <input name=coupon></label><button>Apply</button></form><output></output>
        <script>const apply = (code) => (document.querySelector("output").textContent =
          document.querySelector("p").textContent.includes(code) ? "Coupon applied" : "That code is not valid")</script>"#;
    assert_finds(page, &[("FRESH10", "SPRING15")], &[]).await;
}

#[tokio::test]
async fn a_form_that_comes_back_with_a_remark_in_any_words_is_refused() {
    let page = r#"<h1>Help</h1><form onsubmit="send(this); return false">
        <label>Message <textarea name=message></textarea></label><p></p><button>Send</button></form><output></output>
        <script>function send(form) {
          if (!new FormData(form).get("message")) return form.querySelector("p").append("Tell us how we can help.");
          form.reset(); document.querySelector("output").append("Message sent.");
        }</script>"#;
    let expected = ["After \"Send\", the page says \"Tell us how we can help.\""];
    assert_finds(page, &[("name=message", "name=enquiry")], &expected).await;
}

#[tokio::test]
async fn each_step_of_a_form_is_sent_though_all_have_the_same_button() {
    let page = r#"<h1>New deal</h1><form onsubmit="show(); return false"></form><script>
        const steps = ["<label>Client <input></label>", "<label>Title <input></label>"];
        function show() {
          document.forms[0].innerHTML = steps.length ? `${steps.shift()}<button>Next</button>` : `Ready, ${"you".trim()}`;
        }
        show()</script>"#;
    let expected = ["After \"Next\", a script fails: ReferenceError: you is not defined"];
    assert_finds(page, &[("\"you\"", "you")], &expected).await;
}

#[tokio::test]
async fn a_note_that_is_not_kept_under_its_tab_is_found() {
    let page = r#"<h1>Ada</h1><button role=tab onclick="panel.textContent = 'Works at Dune'">Overview</button>
        <button role=tab onclick="notes()">Notes</button><div id=panel></div><script>
        const add = (text) => fetch("/store", { method: "POST", body: text }).then(notes).then(() => panel.append("Note added."));
        const notes = () => fetch("/store").then((it) => it.text()).then((all) => (panel.innerHTML = `<p>${all.trim() || "No notes yet."}</p>
          <form onsubmit="add(this.note.value); return false"><label>Note <input name=note></label><button>Add</button></form>`))</script>"#;
    let expected = ["After \"Notes\", what was entered does not show"];
    assert_finds(page, &[("body: text", "body: text.value")], &expected).await;
}

#[tokio::test]
async fn hours_that_are_joined_as_text_show_when_the_form_is_sent_again() {
    let page = r#"<h1>Task</h1><p>0 logged in total</p><form onsubmit="log(this.hours.value); return false">
        <label>Hours <input name=hours type=number required></label><button>Log time</button></form><script>let total = 0;
        const log = (hours) => fetch("/store", { method: "POST" })
          .then(() => (document.querySelector("p").textContent = `${+(total += Number(hours))} logged in total`))</script>"#;
    let expected = ["After \"Log time\", \"4 logged in total\" has become \"22 logged in total\""];
    assert_finds(page, &[("Number(hours)", "hours")], &expected).await;
}

const PLACES: &str = r#"<main></main><script>const main = document.querySelector("main");
    const save = (name) => fetch("/store", { method: "POST", body: name }).then(() => location.assign("/"));
    fetch("/store").then((it) => it.text()).then((saved) => {
      const title = saved.split("\n").at(-2) || "Harbour office";
      main.innerHTML = location.pathname === "/"
        ? `<h1>${title}</h1><ul><li>Garden shed<li>Old mill</ul><a href=/edit>Edit</a>`
        : `<form onsubmit="save(this.place.value); return false">
            <label>Place <input name=place value="Harbour office"> 46 characters left</label><button>Save</button></form>`;
    })</script>"#;

#[tokio::test]
async fn an_edit_that_leaves_the_title_as_it_was_is_found() {
    let expected = ["After \"Save\", what was entered does not show"];
    assert_finds(PLACES, &[("body: name", "body: name.value")], &expected).await;
}

#[tokio::test]
async fn an_edit_that_adds_a_copy_is_found() {
    let page = PLACES.replace("<h1>${title}</h1><ul>", "<h1>Places</h1><ul><li>${title}");
    let copy = ("<li>Garden", "${saved && '<li>Harbour office'}<li>Garden");
    let expected = ["After \"Save\", \"Harbour office\" is listed beside its edited copy"];
    assert_finds(&page, &[copy], &expected).await;
}

#[tokio::test]
async fn fields_may_change_places_as_they_get_new_names() {
    let (name, email) =
        ("<label>Name <input name=who></label>", "<label>Email <input type=email></label>");
    let page = format!(
        r#"<h1>Customer</h1><form onsubmit="this.outerHTML = `<p>Hello ${{this.who.value}}</p>`">{name}{email}<button>Save</button></form>"#
    );
    for label in ["Billing email", "Send to"] {
        let swapped = email.replace("Email", label) + &name.replace("Name", "Company");
        assert_finds(&page, &[(&format!("{name}{email}"), &swapped)], &[]).await;
    }
}

const HIRE: &str = r#"<h1>Hire a drill</h1><p></p><form onsubmit="quote(this.days.value); return false">
    <label>Days <input name=days type=number required></label><button>Continue</button></form><script>
    const quote = (days) => (document.forms[0].outerHTML = `<dl><dt>Pickup<dd>At the shed behind the library, on any weekday morning
      <dt>Deposit<dd>£20.00<dt>Total at pickup<dd>£${(4 * days + 20).toFixed(2)}</dl>`)</script>"#;

#[tokio::test]
async fn a_total_is_known_by_its_term_and_may_follow_a_discount_that_is_announced() {
    let expected =
        ["After \"Continue\", \"Total at pickup £28.00\" has become \"Total at pickup £24.00\""];
    assert_finds(HIRE, &[("4 * days", "4")], &expected).await;
    let announced = [("4 * days", "3 * days"), ("<p></p>", "<p>Two days or more get 25% off</p>")];
    assert_finds(HIRE, &announced, &[]).await;
}

#[tokio::test]
async fn the_only_seat_that_is_ticked_stays_so() {
    let page = r#"<h1>Seats</h1><form onsubmit="book(); return false"><label><input type=checkbox checked> Aisle</label>
        <label><input type=checkbox> Middle</label><label><input type=checkbox> Window</label><button>Book</button></form><p></p>
        <script>const book = () => (document.querySelector("p").textContent = document.querySelector(":checked") ? "Booked".trim() : "Pick a seat")</script>"#;
    let expected = ["After \"Book\", a script fails: ReferenceError: booked is not defined"];
    assert_finds(page, &[("\"Booked\"", "booked")], &expected).await;
}

#[tokio::test]
async fn a_case_does_not_name_the_time_beside_what_it_has_typed() {
    let page = r#"<h1>Curry</h1><ul></ul>
        <form onsubmit="keep(this.note.value); return false"><label>Note <input name=note required></label><button>Add</button></form>
        <script>const keep = (note) => (document.querySelector("ul").innerHTML = `<li>${note} at ${new Date().toISOString()}`)</script>"#;
    assert_finds(page, &[("keep(this", "void(this")], &["\"Add\" on / no longer does anything"])
        .await;
}

#[tokio::test]
async fn the_forms_of_records_with_names_in_their_addresses_are_one_form() {
    let page = r#"<main></main><script>const [main, [, , dish, edit]] = [document.querySelector("main"), location.pathname.split("/")];
        const save = () => main.append(`Saved ${dish}`);
        if (edit) main.innerHTML = `<h1>Edit</h1><button onclick="save()">Save</button>`;
        else if (dish) main.innerHTML = `<h1>${dish}</h1><a href=/dishes/${dish}/edit>Edit</a>`;
        else main.innerHTML = `<ul>${["soup", "curry", "salad", "tart", "stew"].map((it) => `<li><a href=/dishes/${it}>${it}</a>`).join("")}</ul>`;
        </script>"#;
    let (base, head) = (serve(page, &[]).await, serve(page, &[]).await);
    let arguments = ["compare", "--base-url", &base, "--url", &head, "--interact"];
    let (_, text, results) = outcome(folder_with(&[]).path(), &arguments).await;
    assert_eq!(results["explored"]["actions"], 1, "{text}");
}

#[tokio::test]
async fn a_field_is_named_without_the_count_in_its_label() {
    let page = r#"<h1>Review</h1><form onsubmit="this.after(this.elements[0].value); return false">
        <label>Your words <span>500 left</span> <textarea required></textarea></label><button>Post</button></form>"#;
    let (titles, cases) = titles_and_cases(page, &[("this.after(", "String(")]).await;
    assert_eq!(titles, ["\"Post\" on / no longer does anything"]);
    assert!(cases.contains("Fill \"Your words\" with"), "{cases}");
}

const CLAIM: &str = r#"<h1>Claim</h1><form><label>Title <input name=what></label>
    <label>Amount <input name=amount type=number step=0.01></label><button>Save</button></form>
    <script>const [form, claim] = [document.forms[0], JSON.parse(localStorage.claim ?? `{ "what": "Taxi", "amount": "24.25" }`)];
    for (const name in claim) form[name].value = claim[name];
    onsubmit = () => {
      localStorage.claim = JSON.stringify({ what: form.what.value, amount: form.amount.value });
      return form.append("Sent"), false;
    }</script>"#;

#[tokio::test]
async fn an_edit_of_an_amount_with_decimals_must_be_kept() {
    let edit = [("amount: form.amount.value", "amount: claim.amount")];
    assert_finds(CLAIM, &edit, &["On /, the change to \"Amount\" is not kept"]).await;
}

#[tokio::test]
async fn the_head_may_keep_an_edit_that_the_base_refuses() {
    let locked = CLAIM.replace("localStorage.claim = ", "locked = ");
    assert_finds(&locked, &[("locked = ", "localStorage.claim = ")], &[]).await;
}

#[tokio::test]
async fn a_form_must_be_taken_once_what_it_has_refused_is_filled_in() {
    let page = r#"<h1>Join</h1><form><label>Name <input></label><button>Join</button><p></p></form>
        <script>const [field, button] = document.forms[0];
        onsubmit = () => {
          document.querySelector("p").textContent = field.value ? "Welcome" : "Enter a name";
          return false;
        }</script>"#;
    let stuck = ("return false;", "return (button.disabled = !field.value), false;");
    assert_finds(page, &[stuck], &["\"Join\" can no longer be used"]).await;
    let freed = ("onsubmit =", "oninput = () => (button.disabled = false); onsubmit =");
    assert_finds(page, &[stuck, freed], &[]).await;
}

#[tokio::test]
async fn a_form_s_line_must_be_the_one_that_its_button_removes() {
    let page = r#"<h1>Invoice</h1><form></form><script>const lines = ["Design", "Hosting"];
        const line = (text, at) => `<div><label>Item <input value=${text}></label>
          <button type=button data-action=drop onclick="drop(${at})">Remove</button></div>`;
        const draw = () => (document.forms[0].innerHTML = lines.map(line).join(""));
        const drop = (at) => (lines.splice(at, 1), draw());
        draw()</script>"#;
    let expected = ["\"Remove\" takes away the line with \"Design\""];
    assert_finds(page, &[("splice(at,", "splice(0,")], &expected).await;
}

#[tokio::test]
async fn what_an_edit_adds_in_an_empty_field_must_be_kept() {
    let page = CLAIM
        .replace("<button>", "<label>Note <textarea name=note></textarea></label><button>")
        .replace("{ what:", "{ note: form.note.value, what:");
    let edit = [("note: form.note.value, ", "")];
    assert_finds(&page, &edit, &["On /, the change to \"Note\" is not kept"]).await;
}

#[tokio::test]
async fn a_form_is_sent_with_the_field_that_a_choice_brings() {
    let page = r#"<h1>Order</h1><form><label>Name <input name=buyer required></label>
        <label>Way <select name=way onchange="row.hidden = !selectedIndex"><option>Pickup<option>Delivery</select></label>
        <label id=row hidden>Street <input name=street></label><button>Order</button></form><output></output>
        <script>onsubmit = ({ target: { way, street } }) => {
          const answer = !way.selectedIndex ? "Thanks" : street.value ? `Thanks, ${street.value.trim()}` : "Enter a street";
          return (document.querySelector("output").textContent = answer), false;
        }</script>"#;
    let titles = titles_of_findings(page, &[("value.trim()", "trim()")]).await;
    assert!(
        matches!(&titles[..], [it] if it.starts_with("After \"Order\", a script")),
        "{titles:?}"
    );
}
