// The two ways to play a playbook: step by step, and all at once. Neither talks to a kernel.

import { clamp } from "./camera.js";
import { button, el } from "./dom.js";
import { captionParts, detailParts, showSource } from "./panels.js";
import { Picture } from "./picture.js";

const PLAY_INTERVAL = 1600; // milliseconds

class Player {
  constructor(label, onChange) {
    this.onChange = onChange;
    this.picked = null;
    this.picture = new Picture((value) => this.pick(value === this.picked ? null : value));
    this.toolbar = el("div", { className: "at-toolbar" });
    this.source = el("div", { className: "at-source", tabIndex: 0, role: "group", "aria-label": "Source code" });
    this.words = el("div", { className: "at-words", "aria-live": "polite" });
    const panels = el("div", { className: "at-panels" }, this.source, this.words);
    const properties = { className: "at-player", tabIndex: 0, role: "group", "aria-label": label };
    this.element = el("div", properties, this.toolbar, this.picture.element, panels);
    this.element.onkeydown = (event) => {
      const action = this.keys[event.key];
      if (!action || event.altKey || event.ctrlKey || event.metaKey || event.target.matches("select")) return;
      event.preventDefault();
      event.stopPropagation();
      action();
    };
    this.keys = { Escape: () => this.pick(null) };
  }

  load(playbook) {
    this.playbook = playbook;
    if (!(this.picked in playbook.details)) this.picked = null;
  }

  pick(value) {
    this.picked = value;
    this.draw();
  }

  dispose() {
    this.picture.camera.dispose();
  }
}

export class Stepper extends Player {
  constructor(onChange) {
    super("Backward stepper. The left and right arrow keys step.", onChange);
    const by = (distance) => () => this.goTo(this.step + distance);
    const [toStart, toEnd] = ["first", "last"].map((end) => () => this.goTo(this.playbook[end]));
    Object.assign(this.keys, { ArrowLeft: by(-1), ArrowRight: by(1), Home: toStart, End: toEnd });
    this.back = button("◀ Back", "The step before (←)", by(-1));
    this.next = button("Next ▶", "The next step (→)", by(1));
    this.next.classList.add("at-primary");
    this.play = button("Play", "Step on by itself", () => (this.timer ? this.pause() : this.start()));
    this.play.classList.add("at-play");
    this.scrubber = el("input", { type: "range", className: "at-scrubber", "aria-label": "Step" });
    this.scrubber.oninput = () => this.goTo(this.scrubber.valueAsNumber);
    this.position = el("span", { className: "at-position" });
    this.inspector = el("div", { className: "at-words at-inspector" });
    this.element.append(this.inspector);
    const start = button("Start", "Back to the inputs (Home)", toStart);
    this.toolbar.append(start, this.back, this.next, this.play, this.scrubber, this.position, ...this.picture.camera.controls);
  }

  load(playbook) {
    super.load(playbook);
    Object.assign(this.scrubber, { min: playbook.first, max: playbook.last });
    this.picture.load(playbook.scenes.values);
    this.lastSource = 0;
  }

  show(step) {
    this.step = clamp(step, this.playbook.first, this.playbook.last);
    this.draw();
  }

  goTo(step, playing = false) {
    this.show(step);
    if (!playing || this.step === this.playbook.last) this.pause();
    this.onChange(this.step);
  }

  start() {
    const { first, last } = this.playbook;
    this.timer = setInterval(() => this.goTo(this.step + 1, true), PLAY_INTERVAL);
    this.play.textContent = "Pause";
    this.goTo(this.step === last ? first : this.step + 1, true);
  }

  pause() {
    clearInterval(this.timer);
    this.timer = null;
    this.play.textContent = "Play";
  }

  draw() {
    const { first, last, captions, sources, details } = this.playbook;
    const caption = captions[this.step - first];
    this.element.dataset.pass = this.step < 0 ? "forward" : "backward";
    // Not `disabled`: a disabled button loses the focus, and the arrow keys with it.
    this.back.ariaDisabled = String(this.step === first);
    this.next.ariaDisabled = String(this.step === last);
    this.scrubber.value = this.step;
    this.position.textContent = this.scrubber.ariaValueText = caption.position;
    this.picture.show(this.step);
    this.picture.mark(this.picked);
    this.words.replaceChildren(...captionParts(caption));
    this.lastSource = caption.place?.source ?? this.lastSource;
    showSource(this.source, sources, caption.place, this.lastSource);
    this.inspector.hidden = this.picked === null;
    if (this.picked !== null) {
      const close = button("Close", "Hide these details (Escape)", () => {
        this.element.focus();
        this.pick(null);
      });
      this.inspector.replaceChildren(close, ...detailParts(details[this.picked], this.step));
    }
  }

  dispose() {
    this.pause();
    super.dispose();
  }
}

const VIEWS = {
  values: ["Values", "Click a card or an op to inspect it. Blue cards are leaves that require grad; dashed parts carry no gradient."],
  pytorch: ["PyTorch's view", "These are the grad_fn nodes that PyTorch keeps. Arrows follow next_functions, from the result to the leaves."],
};

export class Overview extends Player {
  constructor(onChange) {
    super("Computation graph", onChange);
    this.switches = Object.entries(VIEWS).map(([view, [label]]) => {
      const choose = () => {
        this.show(view);
        onChange(view);
      };
      return Object.assign(button(label, `Show: ${label}`, choose), { value: view });
    });
    this.toolbar.append(...this.switches, el("span", { className: "at-gap" }), ...this.picture.camera.controls);
  }

  load(playbook) {
    super.load(playbook);
    this.view = null;
  }

  show(view) {
    if (view !== this.view) {
      this.picture.load(this.playbook.scenes[(this.view = view)]);
      this.picture.show(0);
    }
    for (const each of this.switches) each.ariaPressed = String(each.value === view);
    this.draw();
  }

  draw() {
    const { details, sources, problem } = this.playbook;
    const picked = details[this.picked];
    this.picture.mark(this.picked);
    const idle = [VIEWS[this.view][1], ...(problem ? `The backward pass did not run to its end: ${problem}`.split("\n") : [])];
    this.words.replaceChildren(...(picked ? detailParts(picked, Infinity) : idle.map((text) => el("p", {}, text))));
    showSource(this.source, sources, picked?.place);
  }
}
