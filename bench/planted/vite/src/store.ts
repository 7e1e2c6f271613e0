export type Place = { id: string; name: string; kind: string; price: number; about: string; hours: string };
export type Expense = { label: string; amount: number };
export type Trip = { name: string; travellers: number; budget: number; stops: string[]; expenses: Expense[] };

const KEY = "trip";
const FIRST_TRIP: Trip = {
  name: "Long weekend",
  travellers: 2,
  budget: 400,
  stops: ["castle", "bakery"],
  expenses: [{ label: "Guest house", amount: 180 }, { label: "Tram passes", amount: 26 }],
};

export const trip: Trip = { ...FIRST_TRIP, ...JSON.parse(localStorage.getItem(KEY) ?? "{}") };

export function update(change: Partial<Trip>): void {
  Object.assign(trip, change);
  localStorage.setItem(KEY, JSON.stringify(trip));
}

export async function loadPlaces(): Promise<Place[]> {
  const response = await fetch("/places.json");
  if (!response.ok) throw new Error(`Places: status ${response.status}`);
  return response.json();
}

export function totals(stops: Place[]): { tickets: number; extras: number; total: number } {
  const tickets = stops.reduce((sum, place) => sum + place.price, 0) * trip.travellers;
  const extras = trip.expenses.reduce((sum, expense) => sum + expense.amount, 0);
  return { tickets, extras, total: tickets + extras };
}
