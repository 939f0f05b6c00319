// Friends who wait in a pool together: making a party, and where its link leads.

import { go, link, linkToPlace } from "../routes.js";
import { action, h, redraw } from "../ui/dom.js";
import { openDialog, report } from "../ui/notices.js";
import { shareLink } from "../ui/share.js";
import { poll } from "../ui/timers.js";
import { chips, details, listed } from "../ui/words.js";

/** @import { Pool } from "../sdk.js" */
/** @import { Room, Screen } from "../room.js" */

const REFRESH_MS = 3000;

/** @param {string} code */
export const partyLink = (code) => shareLink(link("party", code), code);

/** @param {Room} room @param {Pool} pool */
export function openNewParty({ hall, signal }, pool) {
  const rows = Array.from({ length: pool.maxParty - 1 }, (_, n) => n + 2).map((size) => {
    const make = () =>
      hall
        .createParty({ pool: pool.name, size }, { signal })
        .then(({ partyCode }) => go("party", partyCode), report);
    const how = size <= pool.maxPartners ? "as partners" : "against each other, and not rated";
    return h(
      "li",
      {},
      h("span", {}, h("b", {}, `${size} of you`), h("small", {}, how)),
      action("Make a party", make, { "aria-label": `Make a party of ${size}` }),
    );
  });
  openDialog("Wait with friends", h("ul", { class: "rows" }, rows));
}

/** @type {Screen} */
export async function party({ hall, me, names, queue, main, signal, titleOf }, code = "") {
  let found = await hall.party(code, { signal });

  async function join() {
    const place = await queue.join(found.pool, found.stake, found.partyCode);
    if (!signal.aborted) location.replace(linkToPlace(place));
  }

  function draw() {
    if (signal.aborted) return;
    const { game, size, stake, playerIds, partners, rated, partyCode } = found;
    names.learn(playerIds);
    const isFull = playerIds.length >= size && !playerIds.includes(me.playerId);
    const label = stake ? `Join the party for ${chips(stake)}` : "Join the party";
    const company = listed(playerIds.map((id) => names.of(id)));
    redraw(
      main,
      h(
        "div",
        { class: "panel narrow" },
        h("h1", {}, `A party of ${size}`),
        h(
          "div",
          { class: "terms" },
          h("b", {}, titleOf(game)),
          h(
            "small",
            {},
            details(partners ? "as partners" : "as rivals", rated ? "rated" : "not rated"),
          ),
        ),
        h("p", {}, company ? ["Waiting: ", h("bdi", {}, company)] : "Nobody has joined yet."),
        isFull ? h("p", { class: "muted" }, "It has all its members.") : partyLink(partyCode),
        h(
          "div",
          { class: "buttons" },
          !isFull && action(label, () => join().catch(report), { class: "button primary" }),
          h("a", { class: "button", href: link() }, "Back to the lobby"),
        ),
      ),
    );
  }

  names.addEventListener("change", draw, { signal });
  draw();
  poll(REFRESH_MS, signal, async () => {
    found = await hall.party(code, { signal });
    draw();
  });
}
