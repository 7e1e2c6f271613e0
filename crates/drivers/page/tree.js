// The tree as it is drawn, through open shadow roots and slots, and numbers for its elements.

/** @type {WeakMap<Element, number>} */
const numbers = new WeakMap();
/** @type {Map<number, WeakRef<Element>>} */
const numbered = new Map();

/** @param {Element} element @returns {number} */
function numberOf(element) {
  let number = numbers.get(element);
  if (number === undefined) {
    number = numbered.size;
    numbers.set(element, number);
    numbered.set(number, new WeakRef(element));
  }
  return number;
}

/** @param {number} number @returns {Element | null} Null once it has left the page. */
function elementOf(number) {
  const element = numbered.get(number)?.deref();
  return element?.isConnected ? element : null;
}

/** @param {Element} element @returns {Node[]} */
function drawnChildren(element) {
  if (element instanceof HTMLSlotElement && element.assignedNodes().length > 0) return element.assignedNodes();
  const children = [];
  for (let child = (element.shadowRoot ?? element).firstChild; child; child = child.nextSibling) children.push(child);
  return children;
}

/** @param {Element} element @returns {Element | null} */
function drawnParent(element) {
  const parent = element.assignedSlot ?? element.parentNode;
  return parent instanceof ShadowRoot ? parent.host : parent instanceof Element ? parent : null;
}

/** @param {Element | null} element @returns {Element[]} It and its ancestors, innermost first. */
function lineage(element) {
  const all = [];
  for (let current = element; current; current = drawnParent(current)) all.push(current);
  return all;
}

/** @param {Element} element @returns {Document | ShadowRoot} */
function rootOf(element) {
  const root = element.getRootNode();
  return root instanceof ShadowRoot ? root : document;
}

/** @returns {Element | null} */
function focusedElement() {
  let element = document.activeElement;
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element;
}

/** @param {number} x @param {number} y @returns {Element | null} */
function elementAt(x, y) {
  let element = document.elementFromPoint(x, y);
  while (element?.shadowRoot) {
    const inner = element.shadowRoot.elementFromPoint(x, y);
    // Over slotted text the answer is the host, though the text is drawn inside the shadow tree.
    const drawn = inner === element ? element.shadowRoot.elementsFromPoint(x, y)[0] : inner;
    if (!drawn || drawn === element || !lineage(drawn).includes(element)) break;
    element = drawn;
  }
  return element;
}

/** @param {string} text @returns {string} */
function tidy(text) {
  return text.replace(/\s+/g, " ").trim();
}
