// The player as a page of its own, with every pass and no kernel.

import { el } from "./dom.js";
import { Findings, PassMenu } from "./findings.js";
import { Overview, Stepper } from "./player.js";

async function unpacked({ type, textContent }) {
  if (type === "application/json") return JSON.parse(textContent);
  const bytes = Uint8Array.from(atob(textContent), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const page = await unpacked(document.getElementById("playbooks"));
const playbooks = page.playbooks.map((playbook) => ({ ...page.shared, ...playbook }));
const darkness = matchMedia("(prefers-color-scheme: dark)");
(darkness.onchange = () => (document.body.dataset.jpThemeLight = String(page.theme ? page.theme !== "dark" : !darkness.matches)))();

const passMenu = new PassMenu((index) => turnTo(index, null, -Infinity));
const findingList = new Findings(
  (index) => {
    const finding = player.playbook.findings[index];
    if (finding) turnTo(finding.pass_index, index, finding.step ?? Infinity);
    else turnTo(player.playbook.pass_index, null, player.step);
  },
  (lesson) => ({ href: page.lessons[lesson], target: "_blank" }),
);
const isStepped = page.view === "values";
const player = isStepped ? new Stepper(() => {}, { findings: findingList }) : new Overview((view) => (page.view = view));
player.setPredict?.(page.predict);

function turnTo(index, finding, step, staysFolded = false) {
  if (playbooks[index] !== player.playbook) {
    for (const part of [player, passMenu, findingList]) part.load(playbooks[index]);
  }
  findingList.show(finding);
  player.choose(finding, staysFolded);
  player.show(isStepped ? step : page.view);
}

player.toolbar.append(passMenu.element);
const ownCaption = el("p", { className: "at-own-caption", hidden: !page.caption }, page.caption);
document.querySelector("main").append(el("div", { className: "at-root" }, findingList.element, player.element, ownCaption));
// Only an error is worth unfolding groups for, before the reader has seen the whole.
turnTo(page.pass_index, page.finding, page.step, page.shared.findings[page.finding]?.severity !== "error");
