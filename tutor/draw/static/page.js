// The stepper as a page of its own, with every pass and no kernel.

import { el } from "./dom.js";
import { Findings, PassMenu } from "./findings.js";
import { Stepper } from "./player.js";

const page = JSON.parse(document.getElementById("playbooks").textContent);
const darkness = matchMedia("(prefers-color-scheme: dark)");
(darkness.onchange = () => (document.body.dataset.jpThemeLight = String(!darkness.matches)))();

const passMenu = new PassMenu((index) => turnTo(index, null, -Infinity));
const findingList = new Findings(
  (index) => {
    const finding = stepper.playbook.findings[index];
    if (finding) turnTo(finding.pass_index, index, finding.step ?? Infinity);
    else turnTo(stepper.playbook.pass_index, null, stepper.step);
  },
  (lesson) => ({ href: page.lessons[lesson], target: "_blank" }),
);
const stepper = new Stepper(() => {}, { findings: findingList });
stepper.setPredict(page.predict);

function turnTo(index, finding, step) {
  const playbook = page.playbooks[index];
  if (playbook !== stepper.playbook) {
    for (const part of [stepper, passMenu, findingList]) part.load(playbook);
  }
  findingList.show(finding);
  stepper.choose(finding);
  stepper.show(step);
}

stepper.toolbar.append(passMenu.element);
document.querySelector("main").append(el("div", { className: "at-root" }, findingList.element, stepper.element));
turnTo(page.pass_index, page.finding, page.step);
