import { total } from "./cart.js";

const PRODUCTS = [
  { name: "Blue mug", cents: 1200, glaze: "#4f79a8" },
  { name: "Speckled mug", cents: 1400, glaze: "#cdbfa6" },
  { name: "Teapot", cents: 3000, glaze: "#5f8a6b" },
  { name: "Cereal bowl", cents: 900, glaze: "#c9784f" },
];

/** @type {import("./cart.js").Line[]} */
const lines = [];

/** @type {(id: string) => HTMLElement} */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {(id: string) => string} */
const valueOf = (id) => /** @type {HTMLInputElement} */ (part(id)).value;
/** @type {(cents: number) => string} */
const price = (cents) => `$${(cents / 100).toFixed(2)}`;

/** @type {(tag: string, ...children: (Node | string)[]) => HTMLElement} */
function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/** @returns {void} */
function showShelf() {
  const found = PRODUCTS.filter(({ name }) => name.toLowerCase().includes(valueOf("search").toLowerCase()));
  const items = found.map(({ name, cents, glaze }) => {
    const button = make("button", "Add to cart");
    button.onclick = () => add(name, cents);
    const item = make("li", make("p", make("b", name), make("span", price(cents))), button);
    item.style.setProperty("--glaze", glaze);
    return item;
  });
  part("products").replaceChildren(...items);
}

/** @param {string} name @param {number} cents @returns {void} */
function add(name, cents) {
  const line = lines.find((other) => other.name === name);
  if (line) line.quantity++;
  else lines.push({ name, cents, quantity: 1 });
  showCart();
}

/** @returns {void} */
function showCart() {
  const cells = lines.map((line) => [line.name, String(line.quantity), price(line.cents)]);
  part("lines").replaceChildren(...cells.map((row) => make("tr", ...row.map((cell) => make("td", cell)))));
  part("total").textContent = price(total(lines));
  part("place").toggleAttribute("disabled", lines.length === 0);
}

part("search").oninput = showShelf;
part("order").onsubmit = (event) => {
  event.preventDefault();
  const receipt = `We will write to ${valueOf("email")} about your order of ${price(total(lines))}.`;
  part("cart").replaceChildren(make("h2", "Order confirmed"), make("p", receipt));
};
showShelf();
showCart();
