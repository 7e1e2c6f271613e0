// All the text that this frame may draw, and where, so that secrets can be covered in a picture.
// The engine does the looking: no secret is ever sent to a page for this.

/** @typedef {{ text: string, box?: number[], isValue?: boolean }} Piece */

/** Longer text is one piece, since finding each of its words would be slow. */
const LONGEST_SPLIT_TEXT = 2000;
const MOST_PASSING_TEXT = 100_000;
const WATCHED = { subtree: true, childList: true, characterData: true, characterDataOldValue: true };

/** How long a bubble may go on showing a message that its field no longer has. */
const BUBBLE_FADES = 1000;

/** @type {WeakMap<Element, { text: string, at: number }>} */
const complaints = new WeakMap();
/** @type {Set<Node | string>} What has come or gone since the watch began. */
const passing = new Set();
const watch = new MutationObserver(notePassing);

/** @param {MutationRecord[]} records @returns {void} */
function notePassing(records) {
  for (const { removedNodes, oldValue } of records)
    for (const gone of [...removedNodes, oldValue ?? ""]) if (passing.size < MOST_PASSING_TEXT) passing.add(gone);
}

/** @param {boolean} withWatch @returns {{ pieces: Piece[], frames: number[] }} */
function lettering(withWatch) {
  /** @type {Piece[]} */
  const pieces = [];
  /** @type {number[]} */
  const frames = [];
  const range = new Range();
  /** @type {(box: Box) => number[] | undefined} */
  const inWindow = (box) => {
    const part = intersect(box, windowBox());
    return part.right > part.left && part.bottom > part.top ? corners(part) : undefined;
  };

  /** @type {(node: Text) => void} */
  const readText = (node) => {
    range.selectNodeContents(node);
    const box = inWindow(range.getBoundingClientRect());
    if (!box || node.length > LONGEST_SPLIT_TEXT) return void pieces.push({ text: node.data, box });
    for (const { 0: text, index } of node.data.matchAll(/\S+/g)) {
      range.setStart(node, index);
      range.setEnd(node, index + text.length);
      pieces.push({ text, box: inWindow(range.getBoundingClientRect()) });
    }
  };

  /** @type {(element: Element) => void} */
  const read = (element) => {
    const style = getComputedStyle(element);
    if (style.display === "none") return;
    if (withWatch && element.shadowRoot) watch.observe(element.shadowRoot, WATCHED);
    const box = style.visibility === "visible" ? inWindow(element.getBoundingClientRect()) : undefined;
    if (box) pieces.push(...unwrittenText(element).map((piece) => ({ ...piece, box })));
    if (box) pieces.push(...bubblesOf(element));
    if (box && roleOf(element) === "frame") frames.push(numberOf(element));
    if (element instanceof HTMLTextAreaElement || element instanceof HTMLSelectElement) return;
    for (const child of drawnChildren(element)) {
      if (child instanceof Element) read(child);
      else if (child instanceof Text && style.visibility === "visible" && /\S/.test(child.data)) readText(child);
    }
  };

  notePassing(watch.takeRecords());
  watch.disconnect();
  if (document.documentElement) read(document.documentElement);
  for (const gone of withWatch ? [] : passing)
    pieces.push({ text: `\0${typeof gone === "string" ? gone : gone.textContent}`, box: corners(windowBox()) });
  passing.clear();
  if (withWatch) watch.observe(document, WATCHED);
  return { pieces, frames };
}

/**
 * What an element shows that no text node holds.
 * @param {Element} element @returns {Piece[]}
 */
function unwrittenText(element) {
  const isField = element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
  const options = element instanceof HTMLSelectElement ? [...element.options] : [];
  const isList = element instanceof HTMLSelectElement && (element.multiple || element.size > 1);
  const texts = [
    ...options.filter((option) => isList || option.selected).map((option) => option.label),
    isField && !element.value ? element.placeholder : "",
    element instanceof HTMLImageElement && !element.naturalWidth ? element.alt : "",
    ...["::before", "::after"]
      .map((part) => getComputedStyle(element, part).content)
      .filter((text) => text.includes('"')),
  ];
  const showsValue = isField && !["checkbox", "radio"].includes(element.type);
  return [{ text: showsValue ? element.value : "", isValue: true }, ...texts.map((text) => ({ text }))].filter(
    (piece) => piece.text,
  );
}

/**
 * The browser's own bubble at an invalid field may quote its value. Nothing tells where that is
 * drawn, so it gets a band across the window: below the field, or above where there is no room.
 * @param {Element} field @returns {Piece[]}
 */
function bubblesOf(field) {
  const message = "validationMessage" in field && field.validationMessage;
  const earlier = complaints.get(field);
  const texts = new Set(earlier && performance.now() - earlier.at < BUBBLE_FADES ? [earlier.text] : []);
  if (message) {
    const text = `\0${message} ${field.getAttribute("title") ?? ""}\0`;
    complaints.set(field, { text, at: performance.now() });
    texts.add(text);
  }
  return [...texts].map((text) => {
    const { top, bottom } = field.getBoundingClientRect();
    const lines = Math.ceil((10 * text.length) / Math.max(innerWidth / 2 - 60, 100));
    const height = 70 + 20 * lines;
    const mayBeAbove = window !== window.top || bottom + height > innerHeight;
    return {
      text,
      box: corners({ left: -1e4, right: 1e4, top: mayBeAbove ? top - height : bottom, bottom: bottom + height }),
    };
  });
}
