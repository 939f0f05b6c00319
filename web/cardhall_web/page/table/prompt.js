// The lines above the hand: what has just happened, and what the table is waiting for.

import { Phase } from "../sdk.js";
import { classes, h } from "../ui/dom.js";
import { listed } from "../ui/words.js";
import { advice, prompt } from "./controls.js";
import { openLog } from "./log.js";
import { tellBriefly, tellResult, youOrName } from "./narration.js";

/** @import { Visit } from "../screens/table.js" */
/** @import { Picker } from "./picker.js" */
/** @import { Scene } from "./zones.js" */

/** @param {Visit} visit @param {Scene} scene @param {Picker} picker */
export const promptLine = (visit, scene, picker) => [story(visit, scene), headline(scene, picker)];

/**
 * The latest lines stay in sight. A tap opens the log, which the keyboard reaches from the bar.
 * @param {Visit} visit
 * @param {Scene} scene
 */
function story(visit, scene) {
  const { happenings, firstHappening, deal } = scene.view;
  const told = happenings.filter(({ number }) => deal && number >= firstHappening);
  const { older = [], latest = [] } = Object.groupBy(told, ({ number }) =>
    number > visit.pace.toldBefore ? "latest" : "older",
  );
  const nameOf = youOrName(scene);
  return h(
    "div",
    { class: "story", onclick: () => openLog(visit) },
    h("p", {}, `${tellBriefly(older, nameOf)} `, h("b", {}, tellBriefly(latest, nameOf))),
  );
}

/** @param {Scene} scene @param {Picker} picker */
export function headline(scene, picker) {
  const { view, nameOf } = scene;
  /** @param {string} kind @param {string | false} sentence */
  const line = (kind, sentence, key = 0, note = "") =>
    h(
      "p",
      { class: classes("prompt", kind), key, tabindex: -1 },
      h("b", {}, sentence),
      note && h("span", { class: "why" }, note),
    );
  if (picker.choices.length > 0)
    return line("yours", prompt(scene, picker), view.turn, advice(picker));
  if (view.phase === Phase.SCORING || view.ending) return line("result", tellResult(scene));
  const awaited = view.seats.flatMap((seat, number) =>
    seat.toAct && number !== view.seat ? [nameOf(number)] : [],
  );
  return line("", awaited.length > 0 && `Waiting for ${listed(awaited)}`);
}
