// Boxes, and which part of the page an element's ancestors let a person see.

/** @typedef {{ left: number, top: number, right: number, bottom: number }} Box */

/**
 * Where content can be seen, now or by scrolling. Positioned content escapes some ancestors.
 * @typedef {{ inFlow: Box, absolute: Box, fixed: Box }} Clips
 */

/** @type {Box} */
const NOWHERE = { left: 0, top: 0, right: 0, bottom: 0 };

/** @param {Box} a @param {Box} b @returns {Box} */
function intersect(a, b) {
  return {
    left: Math.max(a.left, b.left),
    top: Math.max(a.top, b.top),
    right: Math.min(a.right, b.right),
    bottom: Math.min(a.bottom, b.bottom),
  };
}

/** @param {Box} a @param {Box} b @returns {Box} */
function unite(a, b) {
  return {
    left: Math.min(a.left, b.left),
    top: Math.min(a.top, b.top),
    right: Math.max(a.right, b.right),
    bottom: Math.max(a.bottom, b.bottom),
  };
}

/**
 * Text for screen readers is squeezed into one pixel, so one pixel is not enough to be seen.
 * @param {Box} box @returns {boolean}
 */
function hasArea(box) {
  return box.right - box.left > 1.01 && box.bottom - box.top > 1.01;
}

/** @returns {Box} */
function windowBox() {
  return { left: 0, top: 0, right: innerWidth, bottom: innerHeight };
}

/**
 * Everything that scrolling can bring into `frame`. Overflow before the start cannot be reached.
 * @param {Element} scroller @param {CSSStyleDeclaration} style @param {Box} frame @returns {Box}
 */
function scrollableArea(scroller, style, frame) {
  const { scrollLeft, scrollTop, scrollWidth, scrollHeight } = scroller;
  const reversed = style.display.endsWith("flex") ? style.flexDirection : "";
  const fromRight = (style.direction === "rtl") !== (reversed === "row-reverse") || style.writingMode === "vertical-rl";
  const left = fromRight ? frame.right - scrollLeft - scrollWidth : frame.left - scrollLeft;
  const top = reversed === "column-reverse" ? frame.bottom - scrollTop - scrollHeight : frame.top - scrollTop;
  return unite(frame, { left, top, right: left + scrollWidth, bottom: top + scrollHeight });
}

/**
 * The root and the body hand their overflow to the window.
 * @returns {Element}
 */
function windowScroller() {
  const root = document.documentElement;
  return getComputedStyle(root).overflow === "visible" && document.body ? document.body : root;
}

/**
 * @param {boolean} unlocked A modal locks scrolling, which does not take the page behind it away.
 * @param {boolean} isCropped @returns {Clips}
 */
function windowClips(unlocked, isCropped) {
  const frame = windowBox();
  if (isCropped) return { inFlow: frame, absolute: frame, fixed: frame };
  const { overflowX, overflowY } = getComputedStyle(windowScroller());
  const style = getComputedStyle(document.body ?? document.documentElement);
  const area = scrollableArea(document.scrollingElement ?? document.documentElement, style, frame);
  const horizontal = isCutOff(overflowX) ? frame : area;
  const vertical = isCutOff(overflowY) && !unlocked ? frame : area;
  const page = { left: horizontal.left, right: horizontal.right, top: vertical.top, bottom: vertical.bottom };
  return { inFlow: page, absolute: page, fixed: frame };
}

/** @param {string} overflow @returns {boolean} */
function isCutOff(overflow) {
  return overflow === "hidden" || overflow === "clip";
}

/**
 * The clip that applies to an element itself.
 * @param {CSSStyleDeclaration} style @param {Box} box @param {Clips} outer @returns {Box}
 */
function ownClip(style, box, outer) {
  const { position } = style;
  const clip = position === "fixed" ? outer.fixed : position === "absolute" ? outer.absolute : outer.inFlow;
  const shape = clipShape(style, box, position === "fixed" || position === "absolute");
  return shape ? intersect(clip, shape) : clip;
}

/**
 * What `clip` and `clip-path` leave, for the shapes that pages use to hide things.
 * @param {CSSStyleDeclaration} style @param {Box} box @param {boolean} obeysClip @returns {Box | null}
 */
function clipShape(style, box, obeysClip) {
  const [width, height] = [box.right - box.left, box.bottom - box.top];
  const rect = obeysClip && /^rect\((.*)\)/.exec(style.getPropertyValue("clip"))?.[1];
  if (rect) {
    const sides = rect.split(",").map(parseFloat);
    const [top = 0, right = width, bottom = height, left = 0] = sides.map((side) => (isNaN(side) ? undefined : side));
    return { left: box.left + left, top: box.top + top, right: box.left + right, bottom: box.top + bottom };
  }
  const { clipPath } = style;
  if (clipPath === "none") return null;
  if (/^(circle|ellipse)\(0(px|%)/.test(clipPath)) return NOWHERE;
  /** @type {(length: string, whole: number) => number} */
  const pixels = (length, whole) => parseFloat(length) * (length.endsWith("%") ? whole / 100 : 1);
  const inset = /^inset\(([-\d.px% ]+?)( round.*)?\)/.exec(clipPath)?.[1];
  if (inset) {
    const [top = "0", right = top, bottom = top, left = right] = inset.split(" ");
    return {
      left: box.left + pixels(left, width),
      top: box.top + pixels(top, height),
      right: box.right - pixels(right, width),
      bottom: box.bottom - pixels(bottom, height),
    };
  }
  const corners = /^polygon\(([-\d.px%, ]+)\)/.exec(clipPath)?.[1]?.split(", ");
  if (!corners) return null;
  return corners
    .map((corner) => {
      const [x = "0", y = "0"] = corner.split(" ");
      const [left, top] = [box.left + pixels(x, width), box.top + pixels(y, height)];
      return { left, top, right: left, bottom: top };
    })
    .reduce(unite);
}

/**
 * The clips that apply to an element's content.
 * @param {Element} element @param {CSSStyleDeclaration} style @param {Box} box
 * @param {Box} clip Its own clip. @param {Clips} outer @returns {Clips}
 */
function innerClips(element, style, box, clip, outer) {
  const { overflowX, overflowY, display } = style;
  let inFlow = clip;
  const paintsInside = /paint|strict|content/.test(style.contain);
  const clips = paintsInside || overflowX !== "visible" || overflowY !== "visible";
  const canClip = display !== "inline" && !display.startsWith("table-row") && element !== document.documentElement;
  if (clips && canClip && !(element === document.body && element === windowScroller())) {
    const inside = intersect(clip, box);
    const area = hasArea(inside) ? scrollableArea(element, style, box) : NOWHERE;
    /** @type {(overflow: string) => Box} */
    const along = (overflow) =>
      overflow === "auto" || overflow === "scroll" ? area : isCutOff(overflow) || paintsInside ? inside : clip;
    const [horizontal, vertical] = [along(overflowX), along(overflowY)];
    inFlow = { left: horizontal.left, right: horizontal.right, top: vertical.top, bottom: vertical.bottom };
  }
  // Until it is scrolled to, such an element has no size, and the page has no room for its content.
  if (style.contentVisibility === "auto" && box.top <= inFlow.bottom) inFlow = { ...inFlow, bottom: Infinity };
  // Reading a style is slow, and text alone escapes nothing.
  if (!element.firstElementChild && !element.shadowRoot && element.localName !== "slot") return { ...outer, inFlow };
  const holdsFixed =
    paintsInside ||
    style.transform !== "none" ||
    style.translate !== "none" ||
    style.filter !== "none" ||
    style.clipPath !== "none";
  return {
    inFlow,
    absolute: holdsFixed || style.position !== "static" ? inFlow : outer.absolute,
    fixed: holdsFixed ? inFlow : outer.fixed,
  };
}

/** @param {CSSStyleDeclaration} style @returns {boolean} */
function isTransparent(style) {
  return parseFloat(style.opacity) < 0.02 || style.filter.includes("opacity(0)");
}

/**
 * The far side of a card that can be turned over.
 * @param {Element} element @param {CSSStyleDeclaration} style @returns {boolean}
 */
function facesAway(element, style) {
  if (style.backfaceVisibility !== "hidden") return false;
  let matrix = new DOMMatrix(style.transform);
  for (const ancestor of lineage(element).slice(1)) {
    const { transform, transformStyle } = getComputedStyle(ancestor);
    if (transformStyle !== "preserve-3d") break;
    matrix = new DOMMatrix(transform).multiply(matrix);
  }
  return matrix.m33 < 0;
}

/** @param {string} colour A computed colour. @returns {boolean} */
function isClear(colour) {
  return /^rgba\(.*, 0\)$|\/ 0\)$/.test(colour);
}
