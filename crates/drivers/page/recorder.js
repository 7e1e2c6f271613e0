// Reports what a person does, each time with a snapshot from before the page could react to it.

/** @param {(message: string) => void} send @returns {void} */
function startRecording(send) {
  /** @type {(kind: string, element: Element, text?: string) => void} */
  const report = (kind, element, text) => {
    const page = snapshot([], false);
    const testId = TEST_ID_ATTRIBUTES.map((name) => element.getAttribute(name)).find(Boolean);
    send(toJson({ kind, text, testId, number: numberOf(element), page }));
  };
  /** @type {(event: Event) => Element | undefined} */
  const targetOf = (event) => event.composedPath().find((target) => target instanceof Element);

  addEventListener(
    "pointerdown",
    (event) => {
      const hit = targetOf(event);
      if (!event.isTrusted || !hit || hit === document.documentElement) return;
      if (event.altKey) return report("expect", hit);
      const control = lineage(hit).find((outer) => isInteractive(outer) || outer instanceof HTMLLabelElement);
      const element = (control instanceof HTMLLabelElement ? control.control : control) ?? hit;
      // What is done in a field is reported when its value changes.
      const takesValue =
        (isTextInput(element) && !isReadOnly(element) && roleOf(element) !== "combobox") ||
        isEditor(element) ||
        otherEntryOf(element) ||
        element instanceof HTMLOptionElement;
      if (event.button === 2) report("rightClick", element);
      else if (!takesValue && !isTickBox(element)) report("click", element);
    },
    true,
  );

  // A press with Alt only points something out.
  for (const type of PRESS_EVENTS) {
    addEventListener(
      type,
      (event) => {
        if (!(event instanceof MouseEvent && event.altKey)) return;
        event.preventDefault();
        event.stopImmediatePropagation();
      },
      true,
    );
  }

  addEventListener("dblclick", () => send(toJson({ kind: "doubleClick" })), true);

  addEventListener(
    "input",
    (event) => {
      const element = targetOf(event);
      if (!element || !(event.isTrusted || element === focusedElement())) return;
      if (isTickBox(element)) return report(element.checked ? "check" : "uncheck", element);
      const editor = element.closest(DRAWN_EDITORS) ?? element;
      const kinds = { choice: "select", file: "upload", scale: "set", text: "fill" };
      report(kinds[otherEntryOf(element) ?? "text"], editor, currentValue(editor));
    },
    true,
  );

  addEventListener(
    "keydown",
    (event) => {
      const element = targetOf(event);
      const isNewLine =
        event.key === "Enter" && element && (element instanceof HTMLTextAreaElement || isEditor(element));
      if (event.isTrusted && !isNewLine && ["Enter", "Escape"].includes(event.key))
        send(toJson({ kind: "press", text: event.key }));
    },
    true,
  );
}
