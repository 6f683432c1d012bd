// Panning and zooming a world inside a viewport.

import { button, el } from "./dom.js";

export const MARGIN = 16;
const HEIGHTS = { least: 130, most: 480 };
const SCALES = { least: 0.05, small: 0.78, readable: 0.9, roomy: 1.2, most: 3 };
const ZOOM_STEP = 1.25;
const DRAG_FROM = 4; // pixels; anything less is a click

export class Camera {
  constructor(world) {
    this.world = world;
    this.size = { width: 1, height: 1 };
    this.at = { x: 0, y: 0, scale: 1 };
    this.subjects = [];
    this.limits = { heights: HEIGHTS, scale: SCALES.roomy }; // for the picture as it opens
    this.viewport = el("div", { className: "at-viewport" }, world);
    this.hint = el("span", { className: "at-hint" }, "Drag to see more");
    this.controls = [
      button("−", "Zoom out (or Ctrl and the wheel)", () => this.zoom(1 / ZOOM_STEP)),
      button("+", "Zoom in (or Ctrl and the wheel)", () => this.zoom(ZOOM_STEP)),
      button("Fit", "Show the whole graph", () => this.fit()),
    ];
    this.viewport.append(this.hint);
    this.listen();
    this.resizing = new ResizeObserver(() => {
      if (this.viewport.clientWidth !== this.widthSeen) requestAnimationFrame(() => this.reset());
    });
    this.resizing.observe(this.viewport);
  }

  dispose() {
    this.resizing.disconnect();
  }

  frame(width, height) {
    this.size = { width: Math.max(1, width), height: Math.max(1, height) };
    this.subjects = [];
    this.reset();
  }

  // The whole graph if its text stays readable, and otherwise as much of it as does.
  reset() {
    this.widthSeen = this.viewport.clientWidth;
    if (!this.widthSeen) return;
    const { least, most } = this.limits.heights;
    const fitting = this.fittingScale(most);
    const scale = fitting >= SCALES.small ? fitting : SCALES.readable;
    const height = clamp(this.size.height * scale + 2 * MARGIN, least, most);
    this.viewport.style.height = `${Math.ceil(height)}px`;
    this.centre(scale);
    this.follow(this.subjects);
  }

  fittingScale(height) {
    const across = (this.viewport.clientWidth - 2 * MARGIN) / this.size.width;
    return Math.min(this.limits.scale, across, (height - 2 * MARGIN) / this.size.height);
  }

  fit() {
    this.centre(this.fittingScale(this.viewport.clientHeight));
  }

  centre(scale) {
    const x = Math.max(MARGIN, (this.viewport.clientWidth - this.size.width * scale) / 2);
    this.move(x, (this.viewport.clientHeight - this.size.height * scale) / 2, scale);
  }

  // Move just far enough to show these boxes. If they do not all fit, the last one wins.
  follow(boxes) {
    this.subjects = boxes;
    const { scale } = this.at;
    const offset = [this.at.x, this.at.y];
    const room = [this.viewport.clientWidth, this.viewport.clientHeight];
    for (const { centre, size } of boxes) {
      for (const axis of [0, 1]) {
        const [near, far] = [-1, 1].map((side) => (centre[axis] + (side * size[axis]) / 2) * scale);
        offset[axis] = Math.max(MARGIN - near, Math.min(offset[axis], room[axis] - MARGIN - far));
      }
    }
    if (room[0]) this.move(...offset, scale);
  }

  zoom(factor, x = this.viewport.clientWidth / 2, y = this.viewport.clientHeight / 2) {
    const scale = clamp(this.at.scale * factor, SCALES.least, SCALES.most);
    const grown = scale / this.at.scale;
    this.move(x - (x - this.at.x) * grown, y - (y - this.at.y) * grown, scale);
  }

  move(x, y, scale) {
    this.at = { x, y, scale };
    this.world.style.transform = `translate(${x}px, ${y}px) scale(${scale})`;
    const { clientWidth, clientHeight } = this.viewport;
    const [right, bottom] = [x + this.size.width * scale, y + this.size.height * scale];
    this.hint.hidden = x >= 0 && y >= 0 && right <= clientWidth && bottom <= clientHeight;
  }

  listen() {
    const { viewport } = this;
    let grip = null;
    viewport.onpointerdown = (event) => {
      if (event.button === 0) grip = { ...this.at, fromX: event.clientX, fromY: event.clientY };
    };
    viewport.onpointermove = (event) => {
      if (!grip || !event.buttons) return;
      const [dx, dy] = [event.clientX - grip.fromX, event.clientY - grip.fromY];
      if (Math.hypot(dx, dy) > DRAG_FROM) viewport.setPointerCapture(event.pointerId);
      if (viewport.hasPointerCapture(event.pointerId)) this.move(grip.x + dx, grip.y + dy, grip.scale);
    };
    viewport.onpointerup = viewport.onpointercancel = () => (grip = null);
    const onWheel = (event) => {
      // A bare wheel has to keep scrolling the notebook.
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const { left, top } = viewport.getBoundingClientRect();
      this.zoom(Math.exp(-clamp(event.deltaY, -40, 40) / 200), event.clientX - left, event.clientY - top);
    };
    viewport.addEventListener("wheel", onWheel, { passive: false });
  }
}

export function clamp(value, low, high) {
  return Math.min(high, Math.max(low, value));
}
