// DiscreteVsContinuous: sliders, the figure that the kernel draws, and its captions.

import { clamp } from "../../tutor/draw/static/camera.js";
import { el } from "../../tutor/draw/static/dom.js";
import { Listeners, exportMenu, form, tell } from "./shell.js";

const WIDTHS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2];
const X_STEP = 0.05;
const LONGEST_WAIT = 3000; // milliseconds

// Sends one change at a time. While the kernel draws, newer moves replace older ones.
class Throttle {
  constructor(model) {
    this.model = model;
    this.queued = {};
  }

  set(trait, value) {
    this.queued[trait] = value;
    if (!this.waiting) this.flush();
  }

  flush() {
    clearTimeout(this.waiting);
    const changes = Object.entries(this.queued).filter(([trait, value]) => value !== this.model.get(trait));
    this.queued = {};
    this.waiting = changes.length ? setTimeout(() => this.flush(), LONGEST_WAIT) : null;
    if (this.waiting) tell(this.model, Object.fromEntries(changes));
  }
}

// A slider over a list of values.
function slider(label, trait, values, { model, listeners, throttle }) {
  const input = el("input", { type: "range", min: 0, max: values.length - 1, "aria-label": label });
  const [name, reading] = [el("span", {}, label), el("output")];
  const show = (value) => {
    const distances = values.map((each) => Math.abs(each - value));
    input.value = distances.indexOf(Math.min(...distances));
    reading.value = input.ariaValueText = String(value).replace("-", "−");
  };
  const move = () => {
    const value = values[input.valueAsNumber];
    show(value);
    throttle.set(trait, value);
  };
  input.oninput = move;
  // The notebook would take these keys to move between cells.
  input.addEventListener("keydown", (event) => {
    if (/^(Arrow|Home|End|Page)/.test(event.key)) event.stopPropagation();
  });
  listeners.watch(trait, () => trait in throttle.queued || show(model.get(trait)));
  const moveTo = (value) => {
    show(value);
    move();
  };
  return { element: el("label", { className: "at-slider" }, name, input, reading), name, moveTo };
}

function multiples(step, [low, high]) {
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, i) => clamp(Number(((first + i) * step).toFixed(6)), low, high));
}

function checkbox(label, trait, { model, listeners }) {
  const input = el("input", { type: "checkbox", onchange: () => tell(model, { [trait]: input.checked }) });
  listeners.watch(trait, () => (input.checked = model.get(trait)));
  return el("label", { className: "at-check" }, input, label);
}

function caption({ slope, error, descent }, index, model) {
  const [refusal, ...advice] = error.split("\n");
  const details = el("details", { className: "at-refusal" }, el("summary", {}, refusal), advice.join("\n"));
  details.hidden = !error;
  return el("div", {}, el("p", {}, el("b", {}, `(${index + 1}) `), slope), details, el("p", { hidden: !model.get("descent") }, descent));
}

function render({ model, el: host }) {
  const listeners = new Listeners(model);
  const throttle = new Throttle(model);
  const wiring = { model, listeners, throttle };
  const { ranges, limits, columns } = model.get("_geometry");
  const point = slider("x", "x", multiples(X_STEP, ranges.x), wiring);
  const rate = slider("rate", "rate", multiples(0.01, ranges.rate), wiring);
  // Under the figure, beside the row that it changes.
  const rateBar = el("div", { className: "at-toolbar at-rate" }, rate.element);
  listeners.watch("descent", () => (rateBar.hidden = !model.get("descent")));
  const controls = [
    point.element,
    slider("h", "h", WIDTHS, wiring).element,
    checkbox("add sin(πx)", "wiggle", wiring),
    checkbox("descent", "descent", wiring),
    exportMenu(model, listeners),
  ];

  const alt = "Three plots of the function above plots of its slope. The captions below describe them.";
  const image = el("img", { className: "at-figure", alt, draggable: false });
  image.onpointerdown = image.onpointermove = (event) => {
    if (event.buttons !== 1) return;
    const across = event.offsetX / image.clientWidth;
    const column = columns.find(([left, right]) => left <= across && across <= right);
    if (column) point.moveTo(limits[0] + ((across - column[0]) / (column[1] - column[0])) * (limits[1] - limits[0]));
  };
  const captions = el("div", { className: "at-captions", "aria-live": "polite" });
  listeners.watch("_frame", () => {
    const frame = model.get("_frame");
    URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(new Blob([frame.png], { type: "image/png" }));
    point.name.textContent = frame.variable;
    const wiggle = el("p", { className: "at-wiggle", hidden: !model.get("wiggle") }, frame.columns[2].wiggle);
    captions.replaceChildren(...frame.columns.map((column, i) => caption(column, i, model)), wiggle);
    // Later, because a change made while the model takes in an update is not sent.
    setTimeout(() => throttle.flush());
  });
  const toolbar = el("div", { className: "at-toolbar" }, ...controls);
  host.append(el("div", { className: "at-root" }, form(model, listeners), toolbar, el("div", { className: "at-scroller" }, image), rateBar, captions));

  const followTheme = () => tell(model, { _dark: document.body.dataset.jpThemeLight === "false" });
  const themeWatcher = new MutationObserver(followTheme);
  themeWatcher.observe(document.body, { attributeFilter: ["data-jp-theme-light"] });
  followTheme();
  return () => {
    listeners.dispose();
    themeWatcher.disconnect();
    URL.revokeObjectURL(image.src);
  };
}

export default { render };
