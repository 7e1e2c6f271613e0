//! Forms that are sent with less than all of their fields changed, and by visitors who start afresh.

use crate::compare_signs::assert_finds;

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
