import { type Child, find, h } from "./dom";
import { placePage, placesPage, settingsPage, tripPage } from "./pages";
import { loadPlaces, type Place } from "./store";
import "./style.css";

const TIPS = ["Wear shoes with a good grip.", "Trams are quietest before nine.", "Many museums close on Mondays.", "Carry coins for the kiosks."];

function page(places: Place[]): Child[] {
  const route = location.hash.slice(1) || "/";
  if (route === "/") return placesPage(places);
  if (route === "/trip") return tripPage(places);
  if (route === "/settings") return settingsPage();
  const place = places.find(({ id }) => route === `/places/${id}`);
  return place ? placePage(place) : [h("h1", {}, "Page not found")];
}

function tick(): void {
  find("#clock").textContent = new Date().toLocaleTimeString("en-GB", { timeZone: "Europe/Lisbon" });
}

async function start(): Promise<void> {
  tick();
  setInterval(tick, 1000);
  find("#tip").textContent = `Tip: ${TIPS[Math.floor(Math.random() * TIPS.length)]}`;
  const places = await loadPlaces();
  const show = (): void => find("main").replaceChildren(...page(places));
  addEventListener("hashchange", show);
  show();
}

void start();
