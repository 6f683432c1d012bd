// The parts of a widget that need the kernel: its fields and its traits.

import { el } from "../../tutor/draw/static/dom.js";
import { Presenter } from "../../tutor/draw/static/present.js";

const TYPING_PAUSE = 450; // milliseconds

// Subscribes to a model and remembers how to unsubscribe.
export class Listeners {
  constructor(model) {
    this.model = model;
    this.undo = [];
  }

  on(event, handler) {
    this.model.on(event, handler);
    this.undo.push(() => this.model.off(event, handler));
  }

  watch(trait, handler) {
    this.on(`change:${trait}`, handler);
    handler();
  }

  dispose() {
    for (const undo of this.undo) undo();
  }
}

export function tell(model, traits) {
  for (const [name, value] of Object.entries(traits)) model.set(name, value);
  model.save_changes();
}

// A widget's outermost element, with its controls shown or hidden.
export function widgetRoot(model, listeners, ...parts) {
  const root = el("div", { className: "at-root" }, ...parts);
  listeners.watch("controls", () => (root.dataset.controls = model.get("controls") ? "shown" : "hidden"));
  return root;
}

export function presentButton(listeners, deck) {
  const presenter = new Presenter(deck);
  listeners.undo.push(() => presenter.stop());
  return presenter.element;
}

// The kernel draws the plots, so it has to know the theme.
export function followTheme(model, listeners) {
  const report = () => tell(model, { _dark: document.body.dataset.jpThemeLight === "false" });
  const watcher = new MutationObserver(report);
  watcher.observe(document.body, { attributeFilter: ["data-jp-theme-light"] });
  listeners.undo.push(() => watcher.disconnect());
  report();
}

export function form(model, listeners) {
  const element = el("div", { className: "at-toolbar at-form" });
  const shown = new Map();
  let timer;
  const submit = () => {
    clearTimeout(timer);
    const texts = Object.fromEntries([...shown].map(([name, { input }]) => [name, input.value]));
    model.send({ kind: "edit", texts });
  };
  const submitSoon = () => {
    clearTimeout(timer);
    timer = setTimeout(submit, TYPING_PAUSE);
  };
  listeners.undo.push(() => clearTimeout(timer));
  listeners.watch("_fields", () => {
    const fields = model.get("_fields");
    element.hidden = fields.length === 0;
    for (const [name, field] of shown) {
      if (fields.some((each) => each.name === name)) continue;
      field.element.remove();
      shown.delete(name);
    }
    // Fields stay in the page, so that the one being typed in keeps its focus and its caret.
    for (const field of fields) {
      if (!shown.has(field.name)) {
        shown.set(field.name, new Field(field, submit, submitSoon));
        element.append(shown.get(field.name).element);
      }
      shown.get(field.name).update(field);
    }
  });
  return element;
}

class Field {
  constructor({ name, text, wide }, submit, submitSoon) {
    const lines = text.split("\n").length;
    this.wide = wide;
    this.input = lines > 1 ? el("textarea", { rows: lines }) : el("input", { type: "text" });
    Object.assign(this.input, { value: text, spellcheck: false, ariaLabel: wide ? "Formula" : `Value of ${name}` });
    this.input.oninput = () => {
      this.resize();
      submitSoon();
    };
    this.input.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || (lines > 1 && !event.shiftKey)) return;
      // Shift+Enter would run the cell again, and lose what was typed.
      event.preventDefault();
      event.stopPropagation();
      submit();
    });
    this.problem = el("div", { className: "at-problem", role: "alert" });
    const label = el("label", {}, wide ? "Formula" : `${name} =`, this.input);
    this.element = el("div", { className: wide ? "at-field at-wide" : "at-field" }, label, this.problem);
  }

  resize() {
    if (!this.wide) this.input.style.width = `${Math.max(4, this.input.value.length) + 3}ch`;
  }

  update({ text, problem, mark }) {
    if (document.activeElement !== this.input) this.input.value = text;
    this.resize();
    this.input.ariaInvalid = String(Boolean(problem));
    this.problem.hidden = !problem;
    this.problem.replaceChildren(problem);
    const characters = [...text]; // Python counts code points
    if (mark && text && mark[1] - mark[0] < characters.length) {
      const part = (start, end) => characters.slice(Math.max(0, start), end).join("");
      const culprit = el("mark", {}, part(...mark) || " ");
      this.problem.prepend(el("code", {}, part(mark[0] - 25, mark[0]), culprit, part(mark[1], mark[1] + 25)));
    }
  }
}
