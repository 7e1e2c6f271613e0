// What an element is, and what state it is in.

/** @type {Record<string, string | undefined>} */
const ROLE_OF_TAG = Object.assign(Object.create(null), {
  article: "region",
  aside: "region",
  button: "button",
  dialog: "dialog",
  fieldset: "group",
  details: "group",
  footer: "region",
  form: "form",
  frame: "frame",
  h1: "heading",
  h2: "heading",
  h3: "heading",
  h4: "heading",
  h5: "heading",
  h6: "heading",
  header: "region",
  iframe: "frame",
  img: "image",
  label: "label",
  legend: "label",
  li: "listitem",
  main: "region",
  menu: "list",
  nav: "region",
  ol: "list",
  option: "option",
  section: "region",
  select: "combobox",
  summary: "button",
  table: "table",
  td: "cell",
  textarea: "textbox",
  th: "cell",
  tr: "row",
  ul: "list",
});

/** @type {Record<string, string | undefined>} */
const ROLE_OF_INPUT = Object.assign(Object.create(null), {
  button: "button",
  checkbox: "checkbox",
  color: "button",
  file: "button",
  image: "button",
  radio: "radio",
  range: "slider",
  reset: "button",
  submit: "button",
});

/**
 * ARIA's roles, folded into those that the engine tells apart.
 * @type {Record<string, string | undefined>}
 */
const ROLE_OF_ARIA = Object.assign(Object.create(null), {
  alertdialog: "dialog",
  article: "region",
  banner: "region",
  button: "button",
  cell: "cell",
  checkbox: "checkbox",
  columnheader: "columnheader",
  combobox: "combobox",
  complementary: "region",
  contentinfo: "region",
  dialog: "dialog",
  form: "form",
  grid: "table",
  gridcell: "cell",
  group: "group",
  heading: "heading",
  image: "image",
  img: "image",
  link: "link",
  list: "list",
  listbox: "listbox",
  listitem: "listitem",
  main: "region",
  menu: "menu",
  menubar: "menu",
  menuitem: "menuitem",
  menuitemcheckbox: "menuitem",
  menuitemradio: "menuitem",
  navigation: "region",
  none: "generic",
  option: "option",
  presentation: "generic",
  radio: "radio",
  radiogroup: "group",
  region: "region",
  row: "row",
  rowheader: "cell",
  search: "form",
  searchbox: "textbox",
  slider: "slider",
  spinbutton: "textbox",
  switch: "switch",
  tab: "tab",
  table: "table",
  tablist: "group",
  tabpanel: "region",
  textbox: "textbox",
  toolbar: "group",
  tree: "list",
  treegrid: "table",
  treeitem: "listitem",
});

const CONTROL_ROLES = new Set([
  "button",
  "checkbox",
  "combobox",
  "link",
  "listbox",
  "menuitem",
  "option",
  "radio",
  "slider",
  "switch",
  "tab",
  "textbox",
]);

/** @param {Element} element @returns {string} */
function roleOf(element) {
  if (element.hasAttribute("role") && keyboardOf(element)) return "textbox";
  const stated = element
    .getAttribute("role")
    ?.split(/\s+/)
    .map((role) => ROLE_OF_ARIA[role])
    .find(Boolean);
  const natural = naturalRole(element);
  // ARIA does not let a control be called mere presentation.
  return !stated || (stated === "generic" && CONTROL_ROLES.has(natural)) ? natural : stated;
}

/** @param {Element} element @returns {string} */
function naturalRole(element) {
  const tag = element.localName;
  if (element instanceof HTMLInputElement) {
    if (element.type === "checkbox" && element.hasAttribute("switch")) return "switch";
    return ROLE_OF_INPUT[element.type] ?? (element.list ? "combobox" : "textbox");
  }
  if (tag === "a") return element.hasAttribute("href") ? "link" : "generic";
  if (tag === "th" && (element.closest("thead") || element.getAttribute("scope") === "col")) return "columnheader";
  if (tag === "th" && !element.parentElement?.querySelector(":scope > td")) return "columnheader";
  if (tag === "svg" && (element.hasAttribute("aria-label") || element.querySelector(":scope > title"))) return "image";
  return isEditor(element) ? "textbox" : (ROLE_OF_TAG[tag] ?? "generic");
}

/** Code editors that draw their own text and take keys through an unseen input, and their lines. */
const DRAWN_EDITORS = ".CodeMirror, .monaco-editor, .ace_editor";
const DRAWN_LINES = ".CodeMirror-line, .view-line, .ace_line";

/** @param {Element} element @returns {HTMLElement | null} The input of a code editor. */
function keyboardOf(element) {
  return element.matches(DRAWN_EDITORS)
    ? (element.querySelector(".native-edit-context") ?? element.querySelector("textarea, [contenteditable]"))
    : null;
}

/** @param {Element} element @returns {boolean} */
function isEditorsKeyboard(element) {
  const editor = element.closest(DRAWN_EDITORS);
  return (
    editor !== null &&
    editor !== element &&
    (element === keyboardOf(editor) || (element.localName === "textarea" && element.hasAttribute("readonly")))
  );
}

/** @param {Element} element @returns {element is HTMLElement} */
function isEditor(element) {
  if (element.hasAttribute("class") && keyboardOf(element)) return true;
  return (
    element instanceof HTMLElement &&
    (document.designMode === "on"
      ? element === document.body
      : element.hasAttribute("contenteditable") &&
        element.isContentEditable &&
        !element.parentElement?.isContentEditable)
  );
}

/** @param {Element} element @returns {element is HTMLInputElement | HTMLTextAreaElement} */
function isTextInput(element) {
  return (
    element instanceof HTMLTextAreaElement || (element instanceof HTMLInputElement && !ROLE_OF_INPUT[element.type])
  );
}

/** @param {Element} element @returns {element is HTMLInputElement} */
function isTickBox(element) {
  return element instanceof HTMLInputElement && (element.type === "checkbox" || element.type === "radio");
}

/**
 * Controls that pages hide, and draw something else for.
 * @param {Element} element @returns {boolean}
 */
function isOftenRestyled(element) {
  return (
    isTickBox(element) ||
    element instanceof HTMLSelectElement ||
    (element instanceof HTMLInputElement && ["file", "range"].includes(element.type))
  );
}

/** @param {Element} element @returns {boolean} */
function isInteractive(element) {
  return CONTROL_ROLES.has(roleOf(element));
}

/** @type {WeakMap<Element, { first: string, hasChanged: boolean }>} */
const statedTicks = new WeakMap();

/**
 * Some libraries cancel an input's clicks and keep only `aria-checked` true. Some pages set that
 * once and leave it.
 * @param {Element} input @param {string} stated @returns {boolean}
 */
function isStatedTickLive(input, stated) {
  const known = statedTicks.get(input) ?? { first: stated, hasChanged: false };
  known.hasChanged ||= stated !== known.first;
  statedTicks.set(input, known);
  return known.hasChanged;
}

/** @param {Element} element @param {string} role @returns {"on" | "off" | "mixed" | undefined} */
function tickOf(element, role) {
  const stated = element.getAttribute("aria-checked") ?? element.getAttribute("aria-pressed");
  if (isTickBox(element) && (stated === null || !isStatedTickLive(element, stated)))
    return element.indeterminate ? "mixed" : element.checked ? "on" : "off";
  if (stated === null) return ["checkbox", "radio", "switch"].includes(role) ? "off" : undefined;
  return stated === "true" ? "on" : stated === "mixed" ? "mixed" : "off";
}

/** @param {Element} element @returns {string | undefined} */
function currentValue(element) {
  if (element.hasAttribute("class") && keyboardOf(element)) {
    const lines = [...element.querySelectorAll(DRAWN_LINES)].sort(
      (a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top,
    );
    return lines
      .map((line) => line.textContent)
      .join("\n")
      .replaceAll("\u200b", "");
  }
  if (isEditor(element)) {
    const placeholder = element.querySelector(
      "[contenteditable=false]:is([aria-hidden=true], [data-slate-placeholder])",
    );
    const text = element.innerText.replace(/\n$/, "");
    return placeholder && tidy(placeholder.textContent) === tidy(text) ? "" : text;
  }
  if (element instanceof HTMLSelectElement)
    return [...element.selectedOptions].map((option) => option.label).join(", ");
  if (isTextInput(element)) return element.value;
  if (element instanceof HTMLInputElement && element.type === "file")
    return [...(element.files ?? [])].map((file) => file.name).join(", ");
  if (element instanceof HTMLInputElement && ["range", "color"].includes(element.type)) return element.value;
  if (element instanceof HTMLOutputElement || element instanceof HTMLProgressElement) return String(element.value);
  return element.getAttribute("aria-valuenow") ?? undefined;
}

/**
 * The address that tells one link from another. `#` and scripts lead nowhere in particular.
 * @param {Element} element @returns {string | undefined}
 */
function addressOf(element) {
  if (!(element instanceof HTMLAnchorElement)) return undefined;
  return /^\s*(#!?\s*$|$|javascript:)/i.test(element.getAttribute("href") ?? "") ? undefined : element.href;
}

const DISABLED_CLASS = /(^|\s)((is|btn|button|mui|ui-state)-|\S+--)?disabled(\s|$)/i;

/**
 * By a class, or by an attribute that only form controls obey. A pager marks the item round a link.
 * @param {Element} element @returns {boolean}
 */
function isMarkedDisabled(element) {
  const parent = element.parentElement;
  const marked = parent?.localName === "li" && parent.childElementCount === 1 ? [element, parent] : [element];
  return marked.some(
    (part) =>
      DISABLED_CLASS.test(part.getAttribute("class") ?? "") || (part.getAttribute("disabled") ?? "false") !== "false",
  );
}
