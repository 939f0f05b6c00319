// Choosing what the live region says of each view: each thing once.

import { announce } from "../ui/notices.js";
import { listed } from "../ui/words.js";
import { prompt } from "./controls.js";
import { tell, tellResult, tellWinner, youOrName } from "./narration.js";
import { labelOf } from "./picks.js";

/** @import { Scene } from "./zones.js" */

/** @param {import("../room.js").Room} room */
export function announcer(room) {
  const said = {
    happening: Number.POSITIVE_INFINITY,
    round: Number.POSITIVE_INFINITY,
    turn: 0,
    offers: "",
    ending: false,
  };
  return (/** @type {Scene} */ scene) => {
    const { view, picker } = scene;
    const news = view.happenings.filter(({ number }) => number > said.happening);
    const sentences = news.map((told) => tell(told, youOrName(scene)));
    said.happening = view.happenings.at(-1)?.number ?? 0;
    const finished = view.lastResult?.round ?? 0;
    if (finished > said.round) sentences.push(tellResult(scene));
    said.round = finished;
    if (view.ending && !said.ending) sentences.push(view.ending.message, tellWinner(room, view));
    said.ending = Boolean(view.ending);
    if (picker?.choices.length && view.turn !== said.turn) {
      said.turn = view.turn;
      sentences.push(prompt(scene, picker).replace(/(?<![.!?])$/, "."));
    }
    const offers = listed(view.offers.map(labelOf));
    if (offers && offers !== said.offers) sentences.push(`Optional: ${offers}.`);
    said.offers = offers;
    if (sentences.length > 0) announce(sentences.join(" "));
  };
}
