/** @typedef {{ name: string, cents: number, quantity: number }} Line */

/**
 * @param {Line[]} lines
 * @returns {number}
 */
export function total(lines) {
  let cents = 0;
  for (const line of lines) {
    cents += line.cents * line.quantity;
  }
  return cents;
}
