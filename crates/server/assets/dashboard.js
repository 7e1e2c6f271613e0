// Every page works without this. It keeps progress current, and adds a few courtesies to forms.

const address = document.body.dataset.address;
// A reload then neither sends a form again nor repeats its notice.
if (address) history.replaceState(null, "", address + location.hash);

for (const link of document.querySelectorAll("a[data-keeps-anchor]")) {
  link.setAttribute("href", link.getAttribute("href") + encodeURIComponent(location.hash));
}

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLElement) || !target.dataset.copies) return;
  const source = document.getElementById(target.dataset.copies);
  if (!source) return;
  getSelection()?.selectAllChildren(source);
  // Only a page on HTTPS has a clipboard. Elsewhere the text is left selected.
  if (!navigator.clipboard) return;
  await navigator.clipboard.writeText(source.textContent);
  target.textContent = "Copied";
});

document.addEventListener("keydown", ({ key }) => {
  const menu = document.querySelector("details.account[open]");
  if (key !== "Escape" || !menu) return;
  menu.removeAttribute("open");
  focus(menu.querySelector("summary"));
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement)) return;
  if (form.dataset.question && !confirm(form.dataset.question)) return event.preventDefault();
  if (form.querySelector("[data-secret]")) {
    event.preventDefault();
    sendKeepingSecret(form).catch(() => form.submit());
  }
});

/**
 * The server never sends a secret back, so through a mistake it is kept here.
 * @param {HTMLFormElement} form
 */
async function sendKeepingSecret(form) {
  const action = form.getAttribute("action") ?? "";
  const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
  const response = await fetch(action, { method: "POST", body });
  if (response.redirected) return location.assign(response.url);
  const page = parse(await response.text());
  const again = page.querySelector(`form[action="${CSS.escape(action)}"]`);
  if (!again) throw new Error("the answer is a page of its own");
  const [typed, blank] = [form, again].map((it) => it.querySelector("[data-secret]"));
  document.querySelector("main > .notice")?.remove();
  form.replaceWith(again);
  if (typed && blank && "value" in typed && "value" in blank) blank.value = typed.value;
  focus(again.querySelector("[autofocus]"));
}

/** Fetches the page again, as often as its most eager live part asks, in seconds. */
async function keepCurrent() {
  for (;;) {
    const parts = [...document.querySelectorAll("[data-live]")];
    if (!address || parts.length === 0) return;
    const seconds = Math.min(...parts.map((part) => Number(part.getAttribute("data-live"))));
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    if (document.hidden) continue;
    // While the server is away, what is shown stays.
    const response = await fetch(address).catch(() => null);
    if (!response || response.status >= 500) continue;
    if (!response.ok || response.redirected) return;
    const page = parse(await response.text().catch(() => ""));
    for (const part of parts) renew(part, page.getElementById(part.id));
  }
}

/**
 * @param {Element} part
 * @param {Element | null} fresh
 */
function renew(part, fresh) {
  const selection = getSelection();
  const isInUse = part.matches(":active") || (selection?.type === "Range" && selection.containsNode(part, true));
  if (!fresh || isInUse) return;
  const pace = fresh.getAttribute("data-live");
  if (pace) part.setAttribute("data-live", pace);
  else part.removeAttribute("data-live");
  if (part.innerHTML === fresh.innerHTML) return;
  const focused = part.contains(document.activeElement) ? document.activeElement?.outerHTML : undefined;
  part.replaceChildren(...fresh.childNodes);
  const controls = [...part.querySelectorAll("a, button")];
  // The next key press must not land on a button that has taken another's place.
  if (focused) focus(controls.find((control) => control.outerHTML === focused) ?? keptInReach(part));
}

/** @param {Element} part */
function keptInReach(part) {
  part.setAttribute("tabindex", "-1");
  return part;
}

/** @param {string} html */
function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

/** @param {Element | null | undefined} element */
function focus(element) {
  if (element instanceof HTMLElement) element.focus();
}

keepCurrent();

export {};
