// A player's matches, each with a way into its replay.

import { go, link } from "../routes.js";
import { millis } from "../sdk.js";
import { button, field, form, h, redraw } from "../ui/dom.js";
import { report } from "../ui/notices.js";
import { counted, dayAndTime, figure, ordinal, signed } from "../ui/words.js";

/** @import { Sitting } from "../sdk.js" */
/** @import { Room, Screen } from "../room.js" */

/** @type {Screen} */
export async function results(room, playerId = "") {
  const { hall, me, main, signal } = room;
  /** @type {Sitting[]} */
  let sittings = [];

  /** @param {string} pageToken */
  async function load(pageToken) {
    const page = await hall.call("listResults", { playerId, pageToken }, { signal });
    sittings = [...sittings, ...page.sittings];
    const rows = sittings.map((sitting) => row(room, sitting));
    const panel = h(
      "div",
      { class: "panel" },
      rows.length > 0
        ? h("ul", { class: "rows" }, rows)
        : h("p", { class: "muted" }, "No matches yet."),
      page.nextPageToken && button("Show older", () => load(page.nextPageToken).catch(report)),
    );
    const heading = h("h1", {}, playerId ? `Results of ${playerId}` : "Your results");
    const search =
      me.role !== "player" &&
      h("div", { class: "columns" }, lookUp("Player id", "results"), lookUp("Table id", "replay"));
    redraw(main, h("div", { class: "page slim" }, heading, search, panel));
  }
  await load("");
}

/** @param {string} label @param {string} screen */
function lookUp(label, screen) {
  const input = field(label, h("input", { name: "id", required: true, maxlength: 128 }));
  const row = h(
    "div",
    { class: "inline" },
    input,
    h("button", { class: "button" }, `Open ${screen}`),
  );
  return form((read) => go(screen, read("id")), { class: "panel" }, row);
}

/** @param {Room} room @param {Sitting} sitting */
function row({ titleOf }, { result, seat, satAt, rounds, payout }) {
  if (!result?.terms) return undefined;
  const place = result.ending?.standings.find((standing) => standing.seat === seat)?.place;
  const points =
    rounds.length < result.roundCount && result.terms.cash ? undefined : result.totals[seat];
  const details = [
    dayAndTime(millis(satAt)),
    counted(result.roundCount, "round"),
    points !== undefined && `score ${figure(points)}`,
    payout && `${signed(Number(payout.paid) - Number(payout.stake))} chips`,
    result.terms.practice && "practice",
    result.frozen ? "held for an operator" : !result.ending && "still in play",
  ];
  return h(
    "li",
    {},
    h("b", { class: place === 1 ? "place first" : "place" }, place ? ordinal(place) : "–"),
    h(
      "span",
      {},
      h("b", {}, titleOf(result.terms.game)),
      h("small", {}, details.filter(Boolean).join(" · ")),
    ),
    rounds.length > 0 &&
      h(
        "a",
        { class: "button small", href: link("replay", result.tableId, rounds[0].round) },
        "Replay",
      ),
  );
}
