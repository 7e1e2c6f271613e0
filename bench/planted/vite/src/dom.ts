type Tags = HTMLElementTagNameMap;
export type Child = Node | string;

export function h<K extends keyof Tags>(tag: K, props: Partial<Tags[K]>, ...children: Child[]): Tags[K] {
  const element = Object.assign(document.createElement(tag), props);
  element.append(...children);
  return element;
}

export function find<T extends HTMLElement>(selector: string): T {
  const element = document.querySelector<T>(selector);
  if (!element) throw new Error(`No element matches ${selector}`);
  return element;
}

export function tabs(panels: Record<string, () => Child[]>): HTMLElement {
  const panel = h("div", { role: "tabpanel" });
  const buttons = Object.keys(panels).map((name) => h("button", { role: "tab", onclick: () => select(name) }, name));
  function select(name: string): void {
    for (const button of buttons) button.ariaSelected = String(button.textContent === name);
    panel.replaceChildren(...panels[name]());
  }
  select(Object.keys(panels)[0]);
  return h("div", {}, h("div", { role: "tablist", className: "bar" }, ...buttons), panel);
}
