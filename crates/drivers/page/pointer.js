// Finding where to point, and making sure that a press lands where it was aimed.

/** @typedef {{ x: number, y: number }} Point */
/** @typedef {{ ready: Point } | { covered: { obstacle: number, description: string } } | "gone" | "moving" | "scrolled" | "outOfReach"} Aim */

const PRESS_EVENTS = [
  "pointerdown",
  "mousedown",
  "pointerup",
  "mouseup",
  "click",
  "auxclick",
  "dblclick",
  "contextmenu",
];
const SAMPLES = [0.5, 0.25, 0.75, 0.08, 0.92];

/** @type {ScrollLogicalPosition[]} */
const ALIGNMENTS = ["center", "end", "start"];
/** @type {WeakMap<Element, number>} */
const scrollAttempts = new WeakMap();

/** The page hears of scrolling only with the next frame. */
let hasScrolled = false;

/** @typedef {{ element: Element, landed?: boolean, isRight?: boolean }} Press */
/** @type {Press | undefined} */
let press;

/** @param {number} number @returns {Promise<Aim>} */
async function aim(number) {
  const element = elementOf(number);
  if (!element) return "gone";
  const standIn = standIns.get(element);
  // A transparent input is pointed at itself where that works, since its label may hold links.
  const surface = standIn && !findPoint(element, element).point ? standIn : element;
  const first = findPoint(surface, element);
  if (!first.point) {
    const moved = reveal(number);
    return first.obstacle ? coveredBy(first.obstacle) : moved ? "scrolled" : "outOfReach";
  }
  if (!(await holdsStill(surface))) return surface.isConnected ? "moving" : "gone";
  const { point } = findPoint(surface, element);
  return point ? { ready: point } : "moving";
}

/**
 * Maps a point inside a frame to this document, if a pointer there would reach the frame.
 * @param {number} number The frame's element. @param {Point} inner @returns {Promise<Aim>}
 */
async function aimThrough(number, inner) {
  const frame = elementOf(number);
  if (!frame) return "gone";
  if (!(await holdsStill(frame))) return "moving";
  const [left = 0, top = 0, scaleX = 1, scaleY = 1] = framePlacement(number) ?? [];
  const point = { x: left + inner.x * scaleX, y: top + inner.y * scaleY };
  const hit = elementAt(point.x, point.y);
  return hit === frame ? { ready: point } : hit && !lineage(frame).includes(hit) ? coveredBy(hit) : "outOfReach";
}

/** @param {Point} at @returns {[number, Point] | null} The frame's element, and the point inside it. */
function frameAt({ x, y }) {
  const frame = elementAt(x, y);
  if (!(frame instanceof HTMLIFrameElement)) return null;
  const [left = 0, top = 0, scaleX = 1, scaleY = 1] = framePlacement(numberOf(frame)) ?? [];
  return [numberOf(frame), { x: (x - left) / scaleX, y: (y - top) / scaleY }];
}

/** @param {Element} obstacle @returns {Aim} */
function coveredBy(obstacle) {
  return { covered: { obstacle: numberOf(obstacle), description: describe(obstacle) } };
}

/** @param {number} number @returns {number[] | null} The box of what shows of an element. */
function boxOf(number) {
  const element = elementOf(number);
  if (!element) return null;
  const surface = standIns.get(element) ?? element;
  const content = new Range();
  content.selectNodeContents(surface);
  const own = surface.getBoundingClientRect();
  return corners(hasArea(own) || !surface.firstChild ? own : content.getBoundingClientRect());
}

/** @param {number} number @returns {number[] | null} Where a frame's content starts, and its scale. */
function framePlacement(number) {
  const frame = elementOf(number);
  if (!(frame instanceof HTMLElement)) return null;
  const box = frame.getBoundingClientRect();
  const { paddingLeft, paddingTop } = getComputedStyle(frame);
  const [scaleX, scaleY] = [box.width / frame.offsetWidth || 1, box.height / frame.offsetHeight || 1];
  return [
    box.left + (frame.clientLeft + parseFloat(paddingLeft)) * scaleX,
    box.top + (frame.clientTop + parseFloat(paddingTop)) * scaleY,
    scaleX,
    scaleY,
  ];
}

/**
 * Scrolls an element into view. Each call aligns it differently, to get it out from under bars
 * that stick to the window.
 * @param {number} number @returns {boolean} Whether it moved.
 */
function reveal(number) {
  const element = elementOf(number);
  if (!element) return false;
  const surface = standIns.get(element) ?? element;
  const attempt = scrollAttempts.get(element) ?? 0;
  scrollAttempts.set(element, attempt + 1);
  const before = placeOf(surface);
  const boxed = lineage(surface).find((ancestor) => ancestor.getClientRects().length > 0);
  boxed?.scrollIntoView({
    block: ALIGNMENTS[attempt % ALIGNMENTS.length],
    inline: attempt ? "center" : "nearest",
    behavior: "instant",
  });
  hasScrolled = true;
  return placeOf(surface) !== before;
}

/**
 * Aiming may have left an element at the window's edge, where a picture would cut its mark off.
 * @param {number} number @returns {boolean} Whether it moved.
 */
function recentre(number) {
  const element = elementOf(number);
  return !!element && scrollAttempts.delete(element) && reveal(number);
}

/**
 * Scrolls whatever is in the middle of the window, or else the largest part that can, by most of its height.
 * @param {number} sign @returns {boolean} Whether anything moved.
 */
function scrollOn(sign) {
  /** @type {(element: Element) => boolean} */
  const scrolls = (element) =>
    element.scrollHeight > element.clientHeight + 1 &&
    (element === document.scrollingElement || /auto|scroll/.test(getComputedStyle(element).overflowY));
  const middle = lineage(elementAt(innerWidth / 2, innerHeight / 2)).filter(scrolls);
  const others = [...document.querySelectorAll("*")].filter(scrolls);
  others.sort((a, b) => b.clientWidth * b.clientHeight - a.clientWidth * a.clientHeight);
  hasScrolled = true;
  return [...middle, ...others].some((element) => {
    const before = element.scrollTop;
    element.scrollBy({ top: sign * 0.8 * element.clientHeight, behavior: "instant" });
    return element.scrollTop !== before;
  });
}

/**
 * The middle of what the window shows of an element, whatever is being dragged over it.
 * @param {number} number @returns {Point | null}
 */
function centreOf(number) {
  const element = elementOf(number);
  if (!element) return null;
  element.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
  const box = intersect(element.getBoundingClientRect(), windowBox());
  return { x: (box.left + box.right) / 2, y: (box.top + box.bottom) / 2 };
}

/** @param {Element} element @returns {string} */
function placeOf(element) {
  return JSON.stringify(element.getBoundingClientRect());
}

/** @returns {Promise<void>} */
function nextFrame() {
  if (areScriptsOff()) return Promise.resolve();
  hasScrolled = false;
  // A frame that is out of sight is not drawn, so its animation frames never come.
  return new Promise((resolve) => {
    requestAnimationFrame(() => resolve());
    setTimeout(resolve, 100);
  });
}

/**
 * Whether nothing is under way that could change the page by its next frame.
 * @returns {boolean}
 */
function isCalm() {
  const areScriptsCalm = !dispatchEvent(new Event("proofrun-calm", { cancelable: true }));
  return (
    areScriptsCalm &&
    !arePending("imminent-timers") &&
    !hasScrolled &&
    window === window.top &&
    document.readyState === "complete" &&
    document.fonts.status === "loaded" &&
    !document.getAnimations().some((animation) => animation.playState === "running" && !onlyRecolours(animation)) &&
    !document.querySelector("iframe, marquee, animate, animateMotion, animateTransform")
  );
}

/**
 * A transition of colour moves nothing, and tells the page's scripts only of its start and its end.
 * @param {Animation} animation @returns {boolean}
 */
function onlyRecolours(animation) {
  if (!(animation instanceof CSSTransition && /color$|shadow$/.test(animation.transitionProperty))) return false;
  const { progress, endTime, localTime } = animation.effect?.getComputedTiming() ?? {};
  return Number(progress) > 0 && Number(endTime) - Number(localTime) > 100;
}

/** @returns {Promise<boolean>} Whether the page may be about to change even then. */
async function catchUp() {
  if (isCalm()) return isAboutToChange();
  await nextFrame();
  // The page's own callbacks for this frame may come after ours, and set a timer.
  return true;
}

/** @param {Element} element @returns {Promise<boolean>} */
async function holdsStill(element) {
  if (element.getRootNode() === document && isCalm()) return true;
  const before = placeOf(element);
  for (let frame = 0; frame < 2; frame++) {
    await nextFrame();
    // A busy browser draws frames ahead of the timers that are due.
    if (arePending("imminent-timers")) await nextTask();
    if (!element.isConnected || placeOf(element) !== before) return false;
  }
  // An animation that has only just begun has not moved anything yet.
  const ancestors = lineage(element);
  const moves = /transform|translate|scale|top|left|right|bottom|margin|height|width/i;
  return !briefAnimations().some(
    (effect) => effect.target && !effect.pseudoElement && ancestors.includes(effect.target) && animates(effect, moves),
  );
}

/**
 * A point of `surface` at which the pointer reaches `element`, and no other control inside it.
 * @param {Element} surface @param {Element} element @returns {{ point?: Point, obstacle?: Element }}
 */
function findPoint(surface, element) {
  /** @type {{ point?: Point, obstacle?: Element }} */
  const fallback = {};
  for (const box of boxesOf(surface)
    .map((part) => intersect(part, windowBox()))
    .filter(hasArea)) {
    for (const [across, down] of SAMPLES.flatMap((y) => SAMPLES.map((x) => /** @type {const} */ ([x, y])))) {
      const point = { x: box.left + (box.right - box.left) * across, y: box.top + (box.bottom - box.top) * down };
      const hit = elementAt(point.x, point.y);
      if (!hit) continue;
      if (reaches(hit, element)) {
        const path = lineage(hit);
        const edge = path.findIndex((outer) => outer === surface || outer === standIns.get(element));
        const between = path.slice(0, Math.max(edge, 0));
        if (!between.some((inner) => inner !== element && isInteractive(inner))) return { point };
        fallback.point ??= point;
      } else if (!lineage(surface).includes(hit)) {
        fallback.obstacle ??= hit;
      }
    }
  }
  return fallback;
}

/**
 * An element's own text comes first, since the middle of a wide block may be empty or hold
 * something else. A wrapped link has a box for each line.
 * @param {Element} element @returns {Box[]}
 */
function boxesOf(element) {
  const range = new Range();
  const texts = isInteractive(element)
    ? []
    : drawnChildren(element).filter((child) => child instanceof Text && /\S/.test(child.data));
  const ofText = texts.flatMap((text) => (range.selectNodeContents(text), [...range.getClientRects()]));
  range.selectNodeContents(element);
  return [...ofText.slice(0, 3), ...[...element.getClientRects()].slice(0, 3), range.getBoundingClientRect()];
}

/**
 * Whether an event at `hit` is an event for `element`.
 * @param {Element} hit @param {Element} element @returns {boolean}
 */
function reaches(hit, element) {
  const path = lineage(hit);
  const standIn = standIns.get(element);
  if (
    path.some(
      (outer) =>
        outer === element || outer === standIn || (outer instanceof HTMLLabelElement && outer.control === element),
    )
  )
    return true;
  if (standIns.get(hit) === element) return true;
  if (!isInteractive(element) && isStretchedOver(hit, element)) return true;
  // A caption that lets the pointer through is part of whatever it is the caption of, and so is the
  // input of a dropdown.
  if (
    (isInteractive(element) && !element.matches("input[role=combobox]")) ||
    getComputedStyle(element).pointerEvents !== "none"
  )
    return false;
  // A drawing has no nesting: the caption of a shape lies over it, in the same group.
  if (element instanceof SVGElement && hit instanceof SVGElement && !(hit instanceof SVGSVGElement))
    return lineage(element)
      .slice(1, 4)
      .some((group) => group instanceof SVGGElement && path.slice(0, 3).includes(group));
  return lineage(element).includes(hit)
    ? getComputedStyle(hit).cursor === "pointer" || isInteractive(hit)
    : labelsOf(hit).some((label) => label.contains(element));
}

/**
 * A card may stretch its link over all of itself, so that a click on any part follows it.
 * @param {Element} link @param {Element} element @returns {boolean}
 */
function isStretchedOver(link, element) {
  const card = link instanceof HTMLAnchorElement ? link.offsetParent : null;
  if (!card || card === document.body || !lineage(element).includes(card)) return false;
  return !hasArea(intersect(link.getBoundingClientRect(), element.getBoundingClientRect()));
}

/**
 * Called with the pointer in place. From here on, a press that lands elsewhere is kept from the
 * page, so that it can be tried again without ever clicking twice.
 * @param {number} number @param {boolean} isTouch @returns {boolean} Whether the pointer is over the element.
 */
function expectPress(number, isTouch) {
  const element = elementOf(number);
  /** @type {(root: Document | ShadowRoot) => Element | undefined} */
  const hovered = (root) => {
    // On a page with no doctype, a bare `:hover` matches only links.
    return [...root.querySelectorAll(":is(:hover)")].find(
      (found) => element && (reaches(found, element) || (found.shadowRoot && hovered(found.shadowRoot))),
    );
  };
  if (!element || !(isTouch || hovered(document))) return false;
  armGuard({ element });
  return true;
}

/** @param {Press} expected @returns {void} */
function armGuard(expected) {
  press = expected;
  for (const type of PRESS_EVENTS) addEventListener(type, guardPress, true);
}

/** For a press that is meant for whatever is there. @returns {void} */
function expectAnyPress() {
  armGuard({ element: document.documentElement, landed: true });
}

/**
 * The browser's own drag and drop, which input from WebDriver does not begin. The button is down by now.
 * @param {number} from @param {number} to @returns {Promise<boolean>} False if nothing there is dragged that way.
 */
async function dragByEvents(from, to) {
  const source = lineage(elementOf(from)).find((element) => element.getAttribute("draggable") === "true");
  if (!source) return false;
  const dataTransfer = new DataTransfer();
  /** @type {(type: string, target: Element, at: Point | null) => boolean} */
  const isCancelled = (type, target, at) => {
    const place = { clientX: at?.x ?? 0, clientY: at?.y ?? 0 };
    return !target.dispatchEvent(
      new DragEvent(type, { bubbles: true, cancelable: true, composed: true, dataTransfer, ...place }),
    );
  };
  if (isCancelled("dragstart", source, centreOf(from))) return false;
  await new Promise((resolve) => setTimeout(resolve, 120));
  const goal = centreOf(to);
  const under = () => (goal && elementAt(goal.x, goal.y)) || source;
  isCancelled("dragenter", under(), goal);
  isCancelled("dragover", under(), goal);
  await new Promise((resolve) => setTimeout(resolve, 120));
  isCancelled(isCancelled("dragover", under(), goal) ? "drop" : "dragleave", under(), goal);
  isCancelled("dragend", source, goal);
  // A drag ends with no release and no click.
  armGuard({ element: source, landed: false });
  return true;
}

/** @param {Event} event @returns {void} */
function guardPress(event) {
  if (!press || !event.isTrusted) return;
  const [hit] = event.composedPath();
  const { element } = press;
  press.landed ??= event.composedPath().includes(element) || (hit instanceof Element && reaches(hit, element));
  // WebKit's driver lets go of the left button when it was told the right one, which makes a click.
  const button = event instanceof MouseEvent ? event.button : 0;
  press.isRight ||= button === 2;
  if (!press.landed || (press.isRight && button === 0 && event.type !== "contextmenu")) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }
}

/** @returns {Promise<boolean>} False only if the press was kept from the page. */
async function finishPress() {
  const landed = press?.landed ?? true;
  press = undefined;
  for (const type of PRESS_EVENTS) removeEventListener(type, guardPress, true);
  await nextTask();
  return landed;
}

/**
 * Lets what an event has queued run, such as the submission of a form.
 * @returns {Promise<void>}
 */
function nextTask() {
  return areScriptsOff() ? Promise.resolve() : new Promise((resolve) => setTimeout(resolve));
}

/**
 * In a sandboxed frame no timer fires, not even ours.
 * @returns {boolean}
 */
function areScriptsOff() {
  return matchMedia("(scripting: none)").matches;
}
