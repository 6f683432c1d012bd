// GraphView and BackwardStepper: fields above a player.

import { el } from "../../tutor/draw/static/dom.js";
import { graphParts } from "./graph_parts.js";
import { Listeners, form } from "./shell.js";

function render({ model, el: host }) {
  const listeners = new Listeners(model);
  host.append(el("div", { className: "at-root" }, form(model, listeners), ...graphParts(model, listeners)));
  return () => listeners.dispose();
}

export default { render };
