//! Amounts that come out wrong, and those that may differ.

use crate::builds::{assert_finds, titles_of_findings};

#[tokio::test]
async fn wrong_sums_and_units_are_found_and_a_new_price_is_not() {
    let edits = [
        ("lines.reduce", "lines.slice(1).reduce"),
        ("1250], [\"Bo\", 775", "125000], [\"Bo\", 77500"),
        ("\"#more\").onclick", "\"#more\").onclack"),
        ("510", "560"),
    ];
    let expected = [
        "\"Another line\" on /order no longer does anything",
        "On /bill, \"Subtotal $8.65\" has become \"Subtotal $5.15\"",
        "On /debts, \"Ada $12.50\" has become \"Ada $1250.00\"",
    ];
    assert_finds(include_str!("till.html"), &edits, &expected).await;
}

#[tokio::test]
async fn a_counter_that_runs_by_itself_is_no_amount() {
    let page = "<h1>Trains</h1><p>Updates: 0</p><button onclick='follow(1)'>Follow</button>
        <script>const follow = (by, count = 0) => {
          const show = () => (document.querySelector('p').textContent = `Updates: ${(count += by)}`);
          show(); setInterval(show, 700);
        }</script>";
    assert_finds(page, &[("follow(1)", "follow(100)")], &[]).await;
}

#[tokio::test]
async fn a_status_that_stays_a_figure_that_is_off_and_a_row_s_own_control_are_found() {
    let edits = [
        ("job.state = \"Closed\"", "job.status = \"Closed\""),
        ("all + it.fee", "it.fee"),
        ("it.team === \"Design\"", "it.team !== \"Design\""),
        ("jobs.splice(at, 1)", "jobs.splice(0, 1)"),
        ("Notice: 14 days", "Notice: 2 days"),
        ("Fee for a post: $40", "Fee for a post: $45"),
    ];
    let titles = titles_of_findings(include_str!("jobs.html"), &edits[..2]).await;
    let expected = [
        "After \"Close\", \"Open\" has not become \"Closed\"",
        "On /, \"Owed to us: $610\" has become \"Owed to us: $90\"",
    ];
    assert_eq!(titles, expected);
    let expected = [
        "After \"Delete\", \"Binder\" is still listed",
        "On /, \"Design jobs: 2\" has become \"Design jobs: 3\"",
    ];
    assert_finds(include_str!("jobs.html"), &edits[2..], &expected).await;
}

#[tokio::test]
async fn a_heading_that_stays_and_a_limit_that_equals_a_sum_are_no_findings() {
    let page = r#"<h1>Stall</h1><h2>Contact us</h2><p>Free post on a total over $50</p>
        <ul><li><b>Teapot</b> <i>$20</i><li><b>Kettle</b> <i>$30</i></ul><output></output>
        <button onclick="fetch('/store', { method: 'POST' }).then(thank)">Call me</button>
        <script>const thank = () => (document.querySelector("h2").textContent = "Thank you")</script>"#;
    assert_finds(page, &[("\"h2\"", "\"output\""), ("over $50", "over $60")], &[]).await;
}

#[tokio::test]
async fn the_amounts_of_two_records_are_not_compared() {
    let page = r#"<h1>Stock</h1><button onclick="list()">Show the shelf</button><ul></ul>
        <script>const items = [["Carton", 15], ["Washer", 12], ["Pallet", 40]];
        const list = () => (document.querySelector("ul").innerHTML =
          items.slice(0, 2).map(([name, cost]) => `<li><b>${name}</b> <i>$${cost}.50</i>`).join(""))</script>"#;
    assert_finds(page, &[("items.slice", "items.toReversed().slice")], &[]).await;
}

#[tokio::test]
async fn an_amount_is_judged_in_a_line_of_many_facts_and_at_any_length() {
    let page = r#"<h1>Diary</h1><p></p><button onclick="marks.push(4), draw()">Log a film</button><script>const marks = [5, 3, 5];
        const mean = () => (marks.reduce((sum, it) => sum + it) / marks.length).toFixed(2);
        const draw = () => (document.querySelector("p").textContent = `Seen this year so far · none of them twice · average mark ${mean()}`);
        draw()</script>"#;
    let titles = titles_of_findings(page, &[("push(4)", "push('40000')")]).await;
    assert!(matches!(&titles[..], [it] if it.contains("mark 4.25\" has become")), "{titles:?}");
}

#[tokio::test]
async fn a_total_must_follow_from_its_parts_though_a_list_shows_it_as_another_price() {
    let page = r#"<nav><a href=/orders/1>Last order</a></nav><main></main><script>const [goods, post] = [24.5, 4.95], total = (goods + post).toFixed(2);
        document.querySelector("main").innerHTML = location.pathname === "/" ? `<ul><li><b>Brass bell</b> <i>$${total}</i><li><b>Bottle</b> <i>$3.50</i></ul>`
          : `<dl><dt>Goods<dd>$${goods.toFixed(2)}<dt>Postage<dd>$${post}<dt>Total<dd>$${total}</dl>`</script>"#;
    let expected = ["On /orders/1, \"Total $29.45\" has become \"Total $24.50\""];
    assert_finds(page, &[("goods + post", "goods")], &expected).await;
    assert_finds(page, &[("4.95", "6.95")], &[]).await;
}

#[tokio::test]
async fn a_sum_that_is_joined_as_text_shows_by_its_leading_zero() {
    let page = r#"<h1>Time</h1><p>Logged: 0 hours</p><form><label>Hours <input name=hours type=number required></label><button>Log</button></form>
        <script>const draw = (sum) => (document.querySelector("p").textContent = `Logged: ${sum} hours`);
        onsubmit = ({ target }) => (draw(0 + Number(target.hours.value)), false)</script>"#;
    let expected = ["After \"Log\", \"Logged: 2 hours\" has become \"Logged: 02 hours\""];
    assert_finds(page, &[("Number", "")], &expected).await;
    let padded = [("0 hours", "00 hours"), ("${sum}", "0${sum}")];
    assert_finds(page, &padded, &[]).await;
}

#[tokio::test]
async fn a_stepper_with_a_lower_default_may_be_at_its_end() {
    let page = r#"<h1>Soup</h1><p></p><button onclick="servings = Math.max(1, servings - 1), draw()">Fewer</button>
        <script>let servings = 4; const draw = () => (document.querySelector("p").textContent = `Serves ${servings}`); draw()</script>"#;
    assert_finds(page, &[("servings = 4", "servings = 2")], &[]).await;
    assert_finds(
        page,
        &[("servings - 1", "servings")],
        &["\"Fewer\" on / no longer does anything"],
    )
    .await;
}
