// Present mode: a widget fills the screen in large type, and a clicker drives it.

import { button, el } from "./dom.js";

const CLICKS = { PageDown: 1, PageUp: -1 };
const ALSO_CLICKS = { ArrowRight: 1, ArrowLeft: -1, " ": 1 };
const TAKES_KEYS = "input, textarea, select, .at-draggable";
const SCROLLED = 0.8; // of the screen, by a click that has nothing else to do

// The deck is what is presented. `click(sense)` goes on (1) or back (-1), and says whether it could.
// `conceal(isOn)`, if the deck has numbers to keep back, switches that on or off.
export class Presenter {
  constructor(deck) {
    Object.assign(this, { deck, root: null, conceals: true });
    this.toggle = button("Present", "Fill the screen, for a projector", () => (this.root ? this.stop() : this.start()));
    this.numbers = button("Hide numbers", "Keep each number back until the next click (N)", () => this.switchNumbers());
    this.controls = button("Hide controls", "Leave only the picture and its words (H)", () => this.switchControls());
    this.element = el("span", { className: "at-present" }, this.numbers, this.controls, this.toggle);
    this.showButtons();
  }

  async start() {
    const root = (this.root = this.element.closest(".at-root"));
    this.listening = new AbortController();
    const { signal } = this.listening;
    this.controlsBefore = root.dataset.controls ?? "shown";
    // Its place is kept, or the notebook would scroll, and then stop drawing this cell.
    root.parentElement.style.minHeight = `${root.offsetHeight}px`;
    root.dataset.presenting = "";
    root.tabIndex = -1;
    addEventListener("keydown", (event) => this.onKey(event), { capture: true, signal });
    // In JupyterLab, a stray letter would add or delete cells behind the picture.
    root.addEventListener("keydown", (event) => event.stopPropagation(), { signal });
    root.addEventListener("fullscreenchange", () => root.matches(":fullscreen") || this.stop(), { signal });
    this.deck.conceal?.(this.conceals);
    this.showButtons();
    this.focus();
    try {
      await root.requestFullscreen();
    } catch {
      // A frame or a phone may refuse. The whole window is the next best.
      if (signal.aborted) return;
      root.popover = "manual";
      root.showPopover?.();
    }
  }

  stop() {
    const { root } = this;
    if (!root) return;
    this.root = null;
    this.listening.abort();
    if (root.matches(":fullscreen")) document.exitFullscreen();
    for (const name of ["popover", "tabindex", "data-presenting"]) root.removeAttribute(name);
    root.dataset.controls = this.controlsBefore;
    root.parentElement?.style.removeProperty("min-height");
    this.deck.conceal?.(false);
    this.showButtons();
    this.toggle.focus({ preventScroll: true });
  }

  focus() {
    (this.root.querySelector(".at-player") ?? this.root).focus({ preventScroll: true });
  }

  onKey(event) {
    const { key, target } = event;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const isOutside = !this.root.contains(target);
    const isFree = isOutside || !(target.matches(TAKES_KEYS) || (key === " " && target.matches("button, summary")));
    const sense = CLICKS[key] ?? (isFree && !event.shiftKey && ALSO_CLICKS[key]);
    if (isOutside) this.focus();
    if (sense) this.click(sense);
    else if (key === "Escape") this.stop();
    else if (isFree && key.toLowerCase() === "h") this.switchControls();
    else if (isFree && key.toLowerCase() === "n") this.switchNumbers();
    else if (key !== "F5" && !isOutside) return; // a clicker's start button sends F5, which would reload
    event.preventDefault();
    event.stopPropagation();
  }

  // What does not fit on the screen lies after the deck's end.
  click(sense) {
    const { root } = this;
    const scrollsFirst = sense < 0 && root.scrollTop > 0 && root.querySelector(".at-player");
    if (scrollsFirst || !this.deck.click(sense)) root.scrollBy(0, sense * SCROLLED * root.clientHeight);
  }

  switchNumbers() {
    this.conceals = !this.conceals;
    this.deck.conceal?.(this.conceals);
    this.showButtons();
  }

  switchControls() {
    const { dataset } = this.root;
    dataset.controls = dataset.controls === "hidden" ? "shown" : "hidden";
    this.showButtons();
    this.focus();
  }

  showButtons() {
    const { root } = this;
    this.toggle.textContent = root ? "Exit" : "Present";
    this.controls.hidden = !root;
    this.controls.textContent = root?.dataset.controls === "hidden" ? "Show controls" : "Hide controls";
    this.numbers.hidden = !(root && this.deck.conceal);
    this.numbers.textContent = this.conceals ? "Show numbers" : "Hide numbers";
  }
}
