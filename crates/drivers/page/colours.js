// Colours as numbers, however a style sheet has written them.

/** @typedef {{ red: number, green: number, blue: number, alpha: number }} Colour */

/** @type {Map<string, Colour>} */
const colours = new Map();

/** @param {string} written A computed colour. @returns {Colour} */
function colourOf(written) {
  let colour = colours.get(written);
  if (!colour) {
    const brush = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    if (brush) brush.fillStyle = written;
    brush?.fillRect(0, 0, 1, 1);
    const [red = 0, green = 0, blue = 0, alpha = 0] = brush?.getImageData(0, 0, 1, 1).data ?? [];
    colours.set(written, (colour = { red, green, blue, alpha: alpha / 255 }));
  }
  return colour;
}

/** What is behind a page that paints no background. @returns {Colour} */
function canvasColour() {
  const asked = `${getComputedStyle(document.documentElement).colorScheme} ${document.querySelector("meta[name=color-scheme]")?.getAttribute("content")}`;
  return colourOf(asked.includes("dark") && !asked.includes("light") ? "#121212" : "#fff");
}

/** @param {Colour} over @param {Colour} under It is opaque. @returns {Colour} */
function blend(over, under) {
  /** @type {(channel: "red" | "green" | "blue") => number} */
  const mix = (channel) => over[channel] * over.alpha + under[channel] * (1 - over.alpha);
  return { red: mix("red"), green: mix("green"), blue: mix("blue"), alpha: 1 };
}

/** WCAG's ratio, which takes no account of hue. @param {Colour} a @param {Colour} b @returns {number} */
function contrast(a, b) {
  /** @type {(value: number) => number} */
  const linear = (value) => (value <= 10 ? value / 3294.6 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  /** @type {(colour: Colour) => number} */
  const lightness = ({ red, green, blue }) =>
    0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue) + 0.05;
  return Math.max(lightness(a) / lightness(b), lightness(b) / lightness(a));
}
