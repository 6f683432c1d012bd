// The card under an exercise. The kernel marks the answer, and hands out hints when asked.

import { button, el, withCode } from "../../tutor/draw/static/dom.js";
import { Listeners, presentButton, widgetRoot } from "./shell.js";

const SIGNS = { blank: "○", wrong: "✗", right: "✓" };

function trials(results) {
  const firstFailure = results.find(({ passed }) => !passed);
  return results.map((result) => {
    const sign = el("span", { className: "at-sign", role: "img", "aria-label": result.passed ? "passed" : "failed" }, SIGNS[result.passed ? "right" : "wrong"]);
    const summary = el("summary", {}, sign, ...withCode(result.about));
    const yours = el("p", {}, el("b", {}, "Yours gave "), result.yours);
    const properties = { open: result === firstFailure, "data-status": result.passed ? "right" : "wrong" };
    return el("details", properties, summary, el("pre", {}, result.code), yours);
  });
}

function render({ model, el: host }) {
  const listeners = new Listeners(model);
  const ask = (kind) => () => model.send({ kind });
  const hint = button("", "Open the next hint", ask("hint"));
  const solution = button("Show solution", "Show the solution", ask("solution"));
  const { status, heading, title, feedback, results } = model.get("_view");
  const verdict = el("b", { className: "at-status", "data-status": status }, `${SIGNS[status]} ${heading}`);
  // A clicker opens the hints, and then the solution.
  const click = (sense) => {
    const next = sense > 0 && [hint, solution].find((each) => !each.hidden && each.ariaDisabled !== "true");
    if (next) next.click();
    return Boolean(next);
  };
  const bar = el("div", { className: "at-toolbar" }, verdict, el("span", { className: "at-gap" }, title), hint, solution, presentButton(listeners, { click }));
  const help = el("div", { className: "at-help", "aria-live": "polite" });
  const body = el("div", { className: "at-card" }, el("p", { className: "at-feedback" }, ...withCode(feedback)), ...trials(results), help);
  host.append(Object.assign(widgetRoot(model, listeners, bar, body), { role: "group", ariaLabel: `Exercise: ${title}` }));

  listeners.watch("_view", () => {
    const view = model.get("_view");
    const opened = view.hints.length;
    hint.hidden = view.hint_count === 0;
    hint.textContent = opened < view.hint_count ? `Hint ${opened + 1} of ${view.hint_count}` : "No more hints";
    // Not `disabled`, which would lose the focus.
    hint.ariaDisabled = String(opened === view.hint_count);
    solution.ariaDisabled = String(Boolean(view.solution));
    help.replaceChildren(
      ...view.hints.map((text, i) => el("p", {}, el("b", {}, `Hint ${i + 1}. `), ...withCode(text))),
      ...(view.solution ? [el("p", {}, el("b", {}, "Solution")), el("pre", {}, view.solution)] : []),
      ...(view.why ? [el("p", {}, ...withCode(view.why))] : []),
      ...(view.notice ? [el("p", { className: "at-problem" }, view.notice)] : []),
    );
  });
  return () => listeners.dispose();
}

export default { render };
