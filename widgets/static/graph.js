// GraphView and BackwardStepper: a player, joined to the widget's model.

import { el } from "../../tutor/draw/static/dom.js";
import { Overview, Stepper } from "../../tutor/draw/static/player.js";
import { Listeners, exportMenu, form, tell } from "./shell.js";

function passPicker(model, listeners) {
  const picker = el("select", { className: "at-button", "aria-label": "Which backward pass" });
  picker.onchange = () => tell(model, { pass_index: picker.selectedIndex });
  const update = () => {
    const { passes } = model.get("_playbook");
    picker.hidden = passes < 2;
    picker.replaceChildren(...Array.from({ length: passes }, (_, i) => el("option", {}, `Pass ${i + 1} of ${passes}`)));
    picker.selectedIndex = model.get("pass_index");
  };
  listeners.watch("_playbook", update);
  listeners.on("change:pass_index", update);
  return picker;
}

function render({ model, el: host }) {
  const listeners = new Listeners(model);
  const [Kind, trait] = model.get("_playbook").captions ? [Stepper, "step"] : [Overview, "view"];
  const player = new Kind((value) => tell(model, { [trait]: value }));
  player.toolbar.append(passPicker(model, listeners), exportMenu(model, listeners));
  host.append(el("div", { className: "at-root" }, form(model, listeners), player.element));

  const show = () => player.show(model.get(trait));
  listeners.watch("_playbook", () => {
    player.load(model.get("_playbook"));
    show();
  });
  listeners.on(`change:${trait}`, show);
  return () => {
    listeners.dispose();
    player.dispose();
  };
}

export default { render };
