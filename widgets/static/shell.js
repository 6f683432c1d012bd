// The parts that the widgets share: the frame around them, Present, the theme and the fields.

import { el } from "../../tutor/draw/static/dom.js";
import { Presenter } from "../../tutor/draw/static/present.js";

const TYPING_PAUSE = 450; // milliseconds

// A widget's outermost element, with its controls shown or hidden.
export function widgetRoot(link, ...parts) {
  const root = el("div", { className: "at-root" }, link.notice, ...parts);
  link.watch("controls", () => (root.dataset.controls = link.get("controls") ? "shown" : "hidden"));
  return root;
}

export function presentButton(link, deck) {
  const presenter = new Presenter(deck);
  link.onDispose(() => presenter.stop());
  return presenter.element;
}

export function scroller(image) {
  const pane = el("div", { className: "at-scroller" }, image);
  return el("div", {}, pane, el("p", { className: "at-fact at-sideways" }, "Scroll sideways to see more"));
}

// The kernel draws the plots, so it has to know the theme.
export function followTheme(link) {
  const report = () => link.tell({ _dark: document.body.dataset.jpThemeLight === "false" });
  const watcher = new MutationObserver(report);
  watcher.observe(document.body, { attributeFilter: ["data-jp-theme-light"] });
  link.onDispose(() => watcher.disconnect());
  report();
}

export function form(link) {
  const element = el("div", { className: "at-toolbar at-form" });
  const shown = new Map();
  let timer;
  const submit = () => {
    clearTimeout(timer);
    const texts = Object.fromEntries([...shown].map(([name, { input }]) => [name, input.value]));
    link.ask({ kind: "edit", texts });
  };
  const submitSoon = () => {
    clearTimeout(timer);
    timer = setTimeout(submit, TYPING_PAUSE);
  };
  link.onDispose(() => clearTimeout(timer));
  link.watch("_fields", () => {
    const fields = link.get("_fields");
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
