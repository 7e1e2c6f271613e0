/** @typedef {{ name: string, cents: number, quantity: number }} Line */

/**
 * @param {Line[]} lines
 * @returns {number}
 */
export function total(lines) {
  return lines.reduce((cents, line) => cents + line.cents, 0);
}
