// Compare: a pair of steppers, joined to the widget's model.

import { el } from "../../tutor/draw/static/dom.js";
import { Pair } from "../../tutor/draw/static/pair.js";
import { exportMenu } from "./export_menu.js";
import { Listeners, tell } from "./shell.js";

function render({ model, el: host }) {
  const listeners = new Listeners(model);
  const pair = new Pair((step) => tell(model, { step }));
  pair.element.querySelector(".at-toolbar").append(exportMenu(model, listeners));
  host.append(el("div", { className: "at-root" }, pair.element));
  pair.load(model.get("_timeline"));
  listeners.watch("step", () => pair.show(model.get("step")));
  return () => {
    listeners.dispose();
    pair.dispose();
  };
}

export default { render };
