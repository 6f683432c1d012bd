// A laid-out scene. It is built once; a step only restyles it.

import { Camera } from "./camera.js";
import { el, pieces } from "./dom.js";

const HEAD_HALF_WIDTH = 0.5; // of the head's length

const isOp = ({ kind }) => kind.endsWith("op");
const lookAt = ({ looks }, step) => looks.findLast(({ since }) => since <= step);

export class Picture {
  constructor(onPick) {
    this.onPick = onPick;
    this.world = el("div", { className: "at-world" });
    this.camera = new Camera(this.world);
    this.element = this.camera.viewport;
  }

  load(scene) {
    const lines = svg("svg", { width: scene.width, height: scene.height, "aria-hidden": "true" });
    this.world.replaceChildren(lines);
    this.arrows = scene.arrows.map((arrow) => this.addArrow(arrow, lines));
    const leftToRight = [...scene.boxes].sort((a, b) => a.centre[0] - b.centre[0]);
    this.boxes = leftToRight.map((box) => this.addBox(box));
    this.camera.frame(scene.width, scene.height);
  }

  // While a question is open, the cards that it `covers` stay as they were, and arrows say nothing.
  show(step, question = null, covers = []) {
    const restyle = (part, look) => look === part.look || part.restyle((part.look = look));
    for (const arrow of this.arrows) {
      const look = lookAt(arrow, step);
      restyle(arrow, question && look.state === "backward" ? { ...look, rows: [] } : look);
    }
    for (const box of this.boxes) {
      const isAsked = box.key === question?.card;
      box.element.dataset.asked = isAsked;
      if (isAsked) restyle(box, { state: "backward", rows: [...lookAt(box, -1).rows, question.blank] });
      else if (covers.includes(box.key)) restyle(box, { ...lookAt(box, step - 1), state: "plain" });
      else restyle(box, lookAt(box, step));
    }
    const active = this.boxes.filter(({ look }) => ["forward", "backward", "failed"].includes(look.state));
    this.camera.follow(active.sort((a, b) => isOp(a) - isOp(b)));
  }

  mark(value) {
    for (const box of this.boxes) box.element.ariaPressed = String(box.value === value);
  }

  highlight(finding, comeIntoView) {
    const isMeant = (box) => finding?.boxes.includes(box.key);
    for (const box of this.boxes) box.element.dataset.finding = isMeant(box) ? finding.severity : "";
    const meant = this.boxes.filter(isMeant).reverse().sort((a, b) => isOp(a) - isOp(b));
    if (meant.length && comeIntoView) this.camera.follow(meant);
  }

  addBox(box) {
    const element = el("button", { type: "button", className: `at-box at-${box.kind}` });
    const [[x, y], [width, height]] = [box.centre, box.size];
    element.style.cssText = `left:${x - width / 2}px; top:${y - height / 2}px; width:${width}px; height:${height}px`;
    element.classList.toggle("at-round", box.kind.endsWith("op") && width === height);
    element.onclick = () => this.onPick(box.value);
    element.onfocus = () => element.matches(":focus-visible") && this.camera.follow([box]);
    this.world.append(element);
    const restyle = ({ state, rows }) => {
      element.dataset.state = state;
      element.replaceChildren(...rowsOf(rows));
    };
    return { ...box, element, restyle };
  }

  addArrow({ looks, dashed, tips, curve, label_at }, lines) {
    const [line, head] = [svg("path"), svg("polygon")];
    const group = svg("g", { class: dashed ? "at-arrow at-dashed" : "at-arrow" });
    group.append(line, head);
    lines.append(group);
    const label = el("div", { className: "at-label" });
    if (label_at) {
      label.style.cssText = `left:${label_at[0]}px; top:${label_at[1]}px`;
      this.world.append(label);
    }
    const restyle = ({ state, rows }) => {
      const reversed = state === "backward" || state === "done";
      const points = reversed ? [...curve].reverse() : curve;
      const [start, tip] = reversed ? [...tips].reverse() : tips;
      line.setAttribute("d", `M${start} L${points[0]} C${points.slice(1).join(" ")}`);
      head.setAttribute("points", arrowhead(points.at(-1), tip).join(" "));
      group.dataset.state = state;
      label.replaceChildren(...rowsOf(rows));
    };
    return { looks, restyle };
  }
}

function rowsOf(rows) {
  return rows.map((row) => el("span", { className: "at-row" }, ...pieces(row)));
}

function arrowhead([x, y], tip) {
  const [dx, dy] = [(tip[0] - x) * HEAD_HALF_WIDTH, (tip[1] - y) * HEAD_HALF_WIDTH];
  return [tip, [x - dy, y + dx], [x + dy, y - dx]];
}

function svg(tag, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}
