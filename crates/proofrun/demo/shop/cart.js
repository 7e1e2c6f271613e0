/** @typedef {{ name: string, cents: number, quantity: number }} Line */

export const FREE_DELIVERY_FROM = 5000;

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
