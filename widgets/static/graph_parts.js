// A player and its findings, joined to a widget's model.

import { Findings, PassMenu } from "../../tutor/draw/static/findings.js";
import { Overview, Stepper } from "../../tutor/draw/static/player.js";
import { exportMenu } from "./export_menu.js";
import { lessonLink } from "./links.js";
import { presentButton, tell } from "./shell.js";

export function graphParts(model, listeners) {
  const [Kind, trait] = model.get("_playbook").captions ? [Stepper, "step"] : [Overview, "view"];
  const passMenu = new PassMenu((pass_index) => tell(model, { pass_index }));
  const findings = new Findings(
    (finding) => tell(model, { finding }),
    (lesson) => lessonLink(model.get("_lessons") + lesson),
  );
  const onQuiz = ({ isOn, settled }) => tell(model, { predict: isOn, _settled: settled, step: player.step });
  const player = new Kind((value) => tell(model, { [trait]: value }), { onQuiz, findings });
  player.toolbar.append(passMenu.element, exportMenu(model, listeners), presentButton(listeners, player));

  const show = () => {
    findings.show(model.get("finding"));
    player.choose(model.get("finding"));
    player.setPredict?.(model.get("predict"));
    player.show(model.get(trait));
  };
  listeners.watch("_playbook", () => {
    for (const part of [player, passMenu, findings]) part.load(model.get("_playbook"));
    show();
  });
  for (const name of [trait, "finding", "predict"]) listeners.on(`change:${name}`, show);
  listeners.undo.push(() => player.dispose());
  return [findings.element, player.element];
}
