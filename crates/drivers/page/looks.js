// Faults of drawing that no designer means: text that cannot be read, and a page without its styles.

/** @typedef {{ element: Element, style: CSSStyleDeclaration, lines: Box[] }} Writing */

/** Far below what accessibility asks for, since pale text is often meant. */
const LEAST_CONTRAST = 1.35;
const LEAST_FONT_PIXELS = 5;
/** Overlap takes time by the square of this. */
const MOST_WRITINGS = 1500;
const PICTURES = "img, svg, video, canvas, iframe";

/** @returns {object} */
function looks() {
  const cover = document.documentElement ? findCover() : undefined;
  const walk = new Walk(windowClips(cover !== undefined, false), []);
  const page = document.documentElement && walk.visit(document.documentElement, null, walk.clips);
  if (page && cover) markModal(page, cover);
  const seen = [...walk.seen.values()].filter((found) => !found.behindModal);
  const writings = seen.flatMap((found) => writingOf(found, walk.reading.runs)).slice(0, MOST_WRITINGS);
  const unreadable = writings.flatMap((writing) => {
    const cause = tininess(writing) ?? faintness(writing, seen) ?? covering(writing) ?? collision(writing, writings);
    return cause ? [{ number: numberOf(writing.element), cause }] : [];
  });
  const { left, right } = windowClips(false, false).inFlow;
  return {
    unreadable,
    blocked: seen.filter(isBlockedLink).map((found) => numberOf(found.element)),
    frames: seen.filter((found) => found.role === "frame").map((found) => numberOf(found.element)),
    figures: figures(walk),
    isStyled: hasStyleRules(),
    excessWidth: Math.max(0, Math.floor(right - left - innerWidth)),
  };
}

/** The text that an element holds itself. @param {Seen} found @param {Run[]} runs @returns {Writing[]} */
function writingOf({ element, style, box, firstRun, lastRun }, runs) {
  if (element instanceof SVGElement || element.closest("select, :disabled, [aria-disabled=true]")) return [];
  const [range, shown] = [new Range(), new Set(runs.slice(firstRun, lastRun).map((run) => run.written))];
  const lines = drawnChildren(element).flatMap((child) => {
    if (!(child instanceof Text && shown.has(child.data) && /[\p{L}\p{N}]/u.test(child.data))) return [];
    range.selectNodeContents(child);
    return [...range.getClientRects()].map((line) => (style.overflow === "visible" ? line : intersect(line, box)));
  });
  if (element instanceof HTMLInputElement && lastRun > firstRun) lines.push(box);
  return lines.some(hasArea) ? [{ element, style, lines: lines.filter(hasArea) }] : [];
}

/** @param {Writing} writing @returns {string | undefined} */
function tininess({ style }) {
  const pixels = parseFloat(style.fontSize);
  return pixels < LEAST_FONT_PIXELS ? `is only ${Math.round(pixels)} px high` : undefined;
}

/** Over a picture or a gradient, nothing is said. @param {Writing} writing @param {Seen[]} seen @returns {string | undefined} */
function faintness({ element, style, lines }, seen) {
  const around = lineage(element);
  const ink = colourOf(style.webkitTextFillColor);
  if (ink.alpha === 0 || style.textShadow !== "none" || parseFloat(style.webkitTextStrokeWidth) > 0) return;
  const last = around.findIndex((outer) => colourOf(getComputedStyle(outer).backgroundColor).alpha === 1);
  const layers = (last < 0 ? around : around.slice(0, last + 1)).map((outer) => getComputedStyle(outer));
  if (layers.some((layer) => layer.backgroundImage !== "none" || layer.mixBlendMode !== "normal")) return;
  const paper = layers.reduceRight((under, layer) => blend(colourOf(layer.backgroundColor), under), canvasColour());
  const opacity = layers.slice(0, last < 0 ? undefined : -1).reduce((all, layer) => all * Number(layer.opacity), 1);
  if (contrast(blend({ ...ink, alpha: ink.alpha * opacity }, paper), paper) >= LEAST_CONTRAST) return;
  const hasOtherGround =
    seen.some(
      (other) =>
        !around.includes(other.element) && paints(other.element) && lines.some((line) => share(line, other.box) > 0.5),
    ) ||
    around.slice(0, layers.length).some((outer) => ["::before", "::after"].some((part) => paintsPart(outer, part)));
  return hasOtherGround ? undefined : "has all but the colour of its background";
}

/** Only what is in the window can be asked. @param {Writing} writing @returns {string | undefined} */
function covering({ element, lines: [line] }) {
  if (!line || getComputedStyle(element).pointerEvents === "none") return;
  const around = lineage(element);
  const isCovered = [0.2, 0.5, 0.8].every((part) => {
    const [x, y] = [line.left + part * (line.right - line.left), (line.top + line.bottom) / 2];
    const top = elementAt(x, y);
    if (!top || lineage(top).includes(element) || !rootOf(element).elementsFromPoint(x, y).includes(element))
      return false;
    const over = lineage(top).filter((outer) => !around.includes(outer));
    const bar = over.find(isPinned)?.getBoundingClientRect();
    // Scrolling brings text out from under a bar, unless it is at the very top of the page.
    const staysOver = !bar || (bar.top <= 0 && scrollY === 0 && bar.bottom < innerHeight / 2);
    const canBePutAway =
      !bar && over.some((outer) => outer.querySelector("button") && getComputedStyle(outer).position === "absolute");
    return over.some(isSolid) && staysOver && !canBePutAway;
  });
  return isCovered ? "is covered by something else" : undefined;
}

/** A sheet may lie over a link and hide nothing. @param {Seen} found @returns {boolean} */
function isBlockedLink({ element }) {
  const line = element.matches("a[href]") ? element.getClientRects()[0] : undefined;
  const top = line && elementAt((line.left + line.right) / 2, (line.top + line.bottom) / 2);
  // Another link may be stretched over a whole card.
  return !!top && !lineage(top).some((outer) => outer.matches("a[href]"));
}

/** @param {Writing} own @param {Writing[]} all @returns {string | undefined} */
function collision(own, all) {
  const collides = (/** @type {Writing} */ other) => {
    if (other === own || !own.lines.some((line) => other.lines.some((it) => share(core(line), core(it)) > 0.3)))
      return false;
    // A second copy of the same words is a shadow or an outline.
    if (tidy(other.element.textContent) === tidy(own.element.textContent)) return false;
    const [ours, theirs] = [lineage(own.element), lineage(other.element)];
    const apart = [...ours.filter((it) => !theirs.includes(it)), ...theirs.filter((it) => !ours.includes(it))];
    return !apart.some((it) => isSolid(it) || isPinned(it) || mayClip(getComputedStyle(it)));
  };
  const other = all.find(collides);
  return other && `is drawn over "${tidy(other.element.textContent).slice(0, 40)}"`;
}

/** @param {CSSStyleDeclaration} style @returns {boolean} Whether a line's box may be larger than what shows of it. */
function mayClip(style) {
  return style.overflow !== "visible" || style.transform !== "none" || Number(style.opacity) < 0.5;
}

/** The boxes of close lines overlap where their letters do not. @param {Box} line @returns {Box} */
function core({ left, top, right, bottom }) {
  const margin = (bottom - top) / 4;
  return { left, right, top: top + margin, bottom: bottom - margin };
}

/** @param {Box} own @param {Box} other @returns {number} How much of the first lies in the second. */
function share(own, other) {
  /** @type {(box: Box) => number} */
  const area = (box) => Math.max(0, box.right - box.left) * Math.max(0, box.bottom - box.top);
  return area(intersect(own, other)) / area(own);
}

/** @param {Element} element @returns {boolean} */
function isPinned(element) {
  return ["fixed", "sticky"].includes(getComputedStyle(element).position);
}

/** @param {Element} element @returns {boolean} */
function isSolid(element) {
  const { backgroundColor, opacity } = getComputedStyle(element);
  return element.matches("img, video") || colourOf(backgroundColor).alpha * Number(opacity) > 0.9;
}

/** @param {Element} element @param {string} [part] @returns {boolean} */
function paints(element, part) {
  const { backgroundColor, backgroundImage } = getComputedStyle(element, part);
  return (!part && element.matches(PICTURES)) || backgroundImage !== "none" || !isClear(backgroundColor);
}

/** @param {Element} element @param {string} part @returns {boolean} */
function paintsPart(element, part) {
  return getComputedStyle(element, part).content !== "none" && paints(element, part);
}

/**
 * Pictures, and coloured boxes with nothing in them, such as the bars of a chart.
 * @param {Walk} walk @returns {Record<string, { drawn: number, flat: number }>}
 */
function figures(walk) {
  /** @type {Record<string, { drawn: number, flat: number }>} */
  const counts = {};
  for (const element of document.querySelectorAll("img, canvas, rect, :is(div, span, i, b)[class]:empty")) {
    if (!element.checkVisibility() || !(element instanceof SVGElement || paints(element))) continue;
    const selector = [element.localName, ...[...element.classList].slice(0, 1).map((name) => CSS.escape(name))].join(
      ".",
    );
    const count = (counts[selector] ??= { drawn: 0, flat: 0 });
    if (walk.seen.has(element) && !walk.seen.get(element)?.collapsed) count.drawn++;
    else if (!hasArea(element.getBoundingClientRect())) count.flat++;
  }
  return counts;
}

/** @returns {boolean} */
function hasStyleRules() {
  return [...document.styleSheets, ...document.adoptedStyleSheets].some((sheet) => {
    try {
      return !sheet.disabled && sheet.cssRules.length > 0;
    } catch {
      // The rules of another origin's sheet cannot be read.
      return true;
    }
  });
}
