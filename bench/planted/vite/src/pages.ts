import { type Child, find, h, tabs } from "./dom";
import { type Place, totals, trip, update } from "./store";

const euros = (amount: number): string => `€${amount.toFixed(2)}`;
const row = (...cells: Child[]): HTMLElement => h("li", {}, ...cells.map((cell) => h("span", {}, cell)));
const select = (...names: string[]): HTMLSelectElement => h("select", {}, ...names.map((name) => h("option", {}, name)));

function addButton(place: Place): HTMLElement {
  const button = h("button", {});
  function draw(): void {
    button.disabled = trip.stops.includes(place.id);
    button.textContent = button.disabled ? "In your trip" : "Add to trip";
  }
  button.onclick = () => {
    update({ stops: [...trip.stops, place.id] });
    draw();
  };
  draw();
  return button;
}

export function placesPage(places: Place[]): Child[] {
  const search = h("input", { type: "search" });
  const kind = select("All", "Food", "Museum", "Sight");
  const order = select("Name", "Price");
  const list = h("ul", {});
  function draw(): void {
    const rows = places
      .filter((place) => place.name.toLowerCase().includes(search.value.toLowerCase()))
      .filter((place) => kind.value === "All" || place.kind === kind.value)
      .sort((a, b) => (order.value === "Price" ? a.price - b.price : a.name.localeCompare(b.name)))
      .map((place) => row(h("a", { href: `#/places/${place.id}` }, place.name), place.kind, euros(place.price), addButton(place)));
    list.replaceChildren(...(rows.length ? rows : [row("No places match.")]));
  }
  search.oninput = kind.onchange = order.onchange = draw;
  draw();
  const controls = [h("label", {}, "Search ", search), h("label", {}, "Kind ", kind), h("label", {}, "Sort by ", order)];
  return [h("h1", {}, "Places"), h("div", { className: "bar" }, ...controls), list];
}

export function placePage(place: Place): Child[] {
  const details = tabs({
    About: () => [h("p", {}, place.about)],
    Visiting: () => [h("p", {}, `Open: ${place.hours}`), h("p", {}, `${euros(place.price)} a person`)],
  });
  return [h("h1", {}, place.name), details, addButton(place)];
}

export function tripPage(places: Place[]): Child[] {
  const stops = (): Place[] => places.filter((place) => trip.stops.includes(place.id));
  const stopList = h("ul", {});
  const expenseList = h("ul", {});
  const summary = h("ul", { ariaLabel: "Totals" });
  function remove(id: string): void {
    update({ stops: trip.stops.filter((stop) => stop !== id) });
    draw();
  }
  function draw(): void {
    const rows = stops().map(({ id, name }) => row(name, h("button", { onclick: () => remove(id) }, "Remove")));
    stopList.replaceChildren(...(rows.length ? rows : [row("No stops yet.")]));
    expenseList.replaceChildren(...trip.expenses.map(({ label, amount }) => row(label, euros(amount))));
    const { tickets, extras, total } = totals(stops());
    summary.replaceChildren(
      row("Tickets", euros(tickets)),
      row("Other costs", euros(extras)),
      row("Total", euros(total)),
      row("Budget left", euros(trip.budget - total)),
    );
  }
  const dialog = find<HTMLDialogElement>("dialog");
  const form = find<HTMLFormElement>("#expense");
  find("#cancel").onclick = () => dialog.close();
  dialog.onclose = () => form.reset();
  form.onsubmit = (event) => {
    event.preventDefault();
    const data = new FormData(form);
    const expense = { label: String(data.get("label")), amount: Number(data.get("amount")) };
    update({ expenses: [...trip.expenses, expense] });
    dialog.close();
    draw();
  };
  draw();
  const sections = tabs({
    Stops: () => [stopList],
    Expenses: () => [expenseList, h("button", { onclick: () => dialog.showModal() }, "Add expense")],
  });
  return [h("h1", {}, trip.name), h("p", {}, `Travellers: ${trip.travellers}`), sections, h("h2", {}, "Costs"), summary];
}

export function settingsPage(): Child[] {
  const name = h("input", { value: trip.name, required: true });
  const travellers = h("input", { type: "number", min: "1", value: String(trip.travellers), required: true });
  const budget = h("input", { type: "number", min: "0", value: String(trip.budget), required: true });
  const fields = [h("label", {}, "Trip name ", name), h("label", {}, "Travellers ", travellers), h("label", {}, "Budget ", budget)];
  const form = h("form", {}, ...fields, h("button", {}, "Save settings"));
  form.onsubmit = (event) => {
    event.preventDefault();
    update({ name: name.value, travellers: travellers.valueAsNumber, budget: budget.valueAsNumber });
    location.hash = "#/trip";
  };
  return [h("h1", {}, "Settings"), form];
}
