// Compare: a pair of steppers, joined to the widget's model.

import { Pair } from "../../tutor/draw/static/pair.js";
import { exportMenu } from "./export_menu.js";
import { Listeners, presentButton, tell, widgetRoot } from "./shell.js";

function render({ model, el: host }) {
  const listeners = new Listeners(model);
  const pair = new Pair((step) => tell(model, { step }));
  pair.toolbar.append(exportMenu(model, listeners), presentButton(listeners, pair.transport));
  host.append(widgetRoot(model, listeners, pair.element));
  pair.load(model.get("_timeline"));
  listeners.watch("step", () => pair.show(model.get("step")));
  return () => {
    listeners.dispose();
    pair.dispose();
  };
}

export default { render };
