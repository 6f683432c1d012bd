// GraphView and BackwardStepper: a player, joined to the widget's model.

import { el } from "../../tutor/draw/static/dom.js";
import { Findings, PassMenu } from "../../tutor/draw/static/findings.js";
import { Overview, Stepper } from "../../tutor/draw/static/player.js";
import { Listeners, exportMenu, form, tell } from "./shell.js";

// JupyterLab opens a file for a link that names this command. Its path starts at the server's root.
function lessonLink(relative) {
  const folder = decodeURIComponent(location.pathname).match(/\/tree\/(.*\/)?[^/]*$/)?.[1] ?? "";
  const path = decodeURIComponent(new URL(relative, `file:///${encodeURI(folder)}`).pathname.slice(1));
  return { href: relative, "data-commandlinker-command": "docmanager:open", "data-commandlinker-args": JSON.stringify({ path }) };
}

function render({ model, el: host }) {
  const listeners = new Listeners(model);
  const [Kind, trait] = model.get("_playbook").captions ? [Stepper, "step"] : [Overview, "view"];
  const player = new Kind((value) => tell(model, { [trait]: value }));
  const passMenu = new PassMenu((pass_index) => tell(model, { pass_index }));
  const findings = new Findings(
    (finding) => tell(model, { finding }),
    (lesson) => lessonLink(model.get("_lessons") + lesson),
  );
  player.toolbar.append(passMenu.element, exportMenu(model, listeners));
  host.append(el("div", { className: "at-root" }, form(model, listeners), findings.element, player.element));

  const show = () => {
    findings.show(model.get("finding"));
    player.choose(model.get("finding"));
    player.show(model.get(trait));
  };
  listeners.watch("_playbook", () => {
    for (const part of [player, passMenu, findings]) part.load(model.get("_playbook"));
    show();
  });
  listeners.on(`change:${trait}`, show);
  listeners.on("change:finding", show);
  return () => {
    listeners.dispose();
    player.dispose();
  };
}

export default { render };
