// Focusing, reading and setting fields.

/**
 * @param {number} number @param {"keep" | "end" | "all"} selection
 * @returns {boolean} Whether keys now go to the element.
 */
function focusOn(number, selection) {
  const element = elementOf(number);
  if (!(element instanceof HTMLElement || element instanceof SVGElement)) return false;
  const keyboard = keyboardOf(element);
  if (keyboard) {
    keyboard.focus();
    return focusedElement() === keyboard;
  }
  /** @type {() => boolean} */
  const hasFocus = () => lineage(focusedElement()).includes(element);
  // The body of a frame is its active element even while the frame has no focus.
  if (!document.hasFocus()) window.focus();
  if (!hasFocus() || element === document.body) element.focus();
  if (selection === "keep") return hasFocus();
  if (isTextInput(element)) {
    element.select();
  } else {
    getSelection()?.selectAllChildren(element);
  }
  // `setSelectionRange` would throw on email and number fields.
  if (selection === "end") getSelection()?.modify("move", "forward", "documentboundary");
  return hasFocus();
}

/** @param {number} number @returns {object | null} */
function inspect(number) {
  const element = elementOf(number);
  if (!element) return null;
  const list =
    element instanceof HTMLInputElement ? element.list : element instanceof HTMLSelectElement ? element : null;
  const options = [...(list?.options ?? [])];
  return {
    value: currentValue(element),
    tick: tickOf(element, roleOf(element)),
    readOnly: isReadOnly(element),
    focused: lineage(focusedElement()).includes(element),
    attributes: Object.fromEntries([...element.attributes].map(({ name, value }) => [name, value])),
    options: options.map((option) => ({
      label: option.label || option.value,
      value: option.value,
      selected: option.selected,
      disabled: option.matches(":disabled"),
      hidden:
        list === element &&
        [option, option.closest("optgroup")].some((part) => part && getComputedStyle(part).display === "none"),
    })),
  };
}

/**
 * The list of a native select is drawn by the system, where no pointer of ours can go.
 * @param {number} number @param {{ index: number, label: string }} choice @returns {boolean}
 */
function chooseOption(number, { index, label }) {
  const select = elementOf(number);
  const option = select instanceof HTMLSelectElement && select.options[index];
  if (!option || (option.label || option.value) !== label) return false;
  select.focus();
  if (!option.selected) {
    option.selected = true;
    announceChange(select);
  }
  return true;
}

/**
 * A native date or time field takes keys in an order that depends on the locale.
 * @param {number} number @param {string} value @returns {boolean}
 */
function setPicker(number, value) {
  const input = elementOf(number);
  if (!(input instanceof HTMLInputElement)) return false;
  input.value = value;
  announceChange(input);
  return true;
}

/** @param {Element} control @returns {void} */
function announceChange(control) {
  control.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  control.dispatchEvent(new Event("change", { bubbles: true }));
}

const NO_CARET = new CSSStyleSheet();
NO_CARET.replaceSync("* { caret-color: transparent !important }");

/**
 * A blinking caret would make two pictures of one page differ.
 * @returns {void}
 */
function hideCaret() {
  if (!document.adoptedStyleSheets.includes(NO_CARET))
    document.adoptedStyleSheets = [...document.adoptedStyleSheets, NO_CARET];
}

/** @param {number} number @param {boolean} isConcealed @returns {void} */
function conceal(number, isConcealed) {
  const element = elementOf(number);
  if (!(element instanceof HTMLElement || element instanceof SVGElement)) return;
  element.style.setProperty("transition", isConcealed ? "none" : "", "important");
  element.style.setProperty("opacity", isConcealed ? "0" : "", "important");
}

/** @typedef {{ local: [string, string][], session: [string, string][] }} StoredItems */

/** @returns {StoredItems} */
function readStorage() {
  /** @type {(storage: Storage) => [string, string][]} */
  const items = (storage) =>
    Array.from({ length: storage.length }, (_, index) => storage.key(index) ?? "").map((key) => [
      key,
      storage.getItem(key) ?? "",
    ]);
  return { local: items(localStorage), session: items(sessionStorage) };
}

/** @param {StoredItems} items @returns {void} */
function writeStorage({ local, session }) {
  for (const [key, value] of local) localStorage.setItem(key, value);
  for (const [key, value] of session) sessionStorage.setItem(key, value);
}
