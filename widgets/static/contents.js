// The table of contents. It asks for fresh progress whenever it comes back into sight.

import { button, el } from "../../tutor/draw/static/dom.js";
import { lessonLink } from "./links.js";
import { Listeners, presentButton, widgetRoot } from "./shell.js";

const MARKS = { open: ["○", "not solved yet"], solved: ["●", "solved"], shown: ["◐", "solved after seeing the solution"] };

function row({ number, title, link, marks, tally }) {
  const signs = marks.map(({ title, state }) => {
    const [sign, meaning] = MARKS[state];
    const label = `${title}: ${meaning}`;
    return el("span", { title: label, role: "img", "aria-label": label, "data-state": state }, sign);
  });
  const cells = [String(number), el("a", lessonLink(link), title), el("span", { className: "at-marks" }, ...signs), tally];
  return el("tr", {}, ...cells.map((cell) => el("td", {}, cell)));
}

function render({ model, el: host }) {
  const listeners = new Listeners(model);
  const refresh = () => model.send({ kind: "refresh" });
  const summary = el("b", { "aria-live": "polite" });
  const legend = el("span", { className: "at-gap at-fact" }, Object.values(MARKS).map((mark) => mark.join(" ")).join("   "));
  const [table, notice] = [el("table", { className: "at-contents" }), el("p", { className: "at-problem" })];
  const bar = el("div", { className: "at-toolbar" }, summary, legend, button("Refresh", "Read the progress again", refresh), presentButton(listeners, { click: () => false }));
  const root = widgetRoot(model, listeners, bar, el("div", { className: "at-card" }, table, notice));
  host.append(root);
  listeners.watch("_view", () => {
    const view = model.get("_view");
    summary.textContent = view.summary;
    table.replaceChildren(...view.rows.map(row));
    notice.textContent = view.notice;
    notice.hidden = !view.notice;
  });
  const sight = new IntersectionObserver((entries) => entries.some((each) => each.isIntersecting) && refresh());
  sight.observe(root);
  return () => {
    listeners.dispose();
    sight.disconnect();
  };
}

export default { render };
