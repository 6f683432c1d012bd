// GraphView and BackwardStepper: fields above a player.

import { graphParts } from "./graph_parts.js";
import { Listeners, form, widgetRoot } from "./shell.js";

function render({ model, el: host }) {
  const listeners = new Listeners(model);
  host.append(widgetRoot(model, listeners, form(model, listeners), ...graphParts(model, listeners)));
  return () => listeners.dispose();
}

export default { render };
