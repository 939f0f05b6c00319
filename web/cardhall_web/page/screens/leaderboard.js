// A game's rated players and, where it can be played alone, its solo bests.

import { shortId } from "../hall/names.js";
import { link } from "../routes.js";
import { millis, numberIn } from "../sdk.js";
import { button, dataTable, h, redraw } from "../ui/dom.js";
import { report } from "../ui/notices.js";
import { figure, minutes, ordinal } from "../ui/words.js";
import { optionField } from "./new-table.js";

/** @import { GameInfo, Leader } from "../sdk.js" */
/** @import { Room, Screen } from "../room.js" */

/** @type {Screen} */
export async function leaderboard(room, name = "") {
  const game = room.games.find((each) => each.name === name) ?? room.games[0];
  const tabs = room.games.map((each) =>
    h(
      "a",
      {
        class: "button small",
        href: link("leaders", each.name),
        "aria-current": each === game ? "page" : undefined,
      },
      each.title,
    ),
  );
  const boards = [
    game.minSeats === 1 && soloBoard(room, game),
    game.maxSeats > 1 && ratedBoard(room, game),
  ];
  redraw(
    room.main,
    h(
      "div",
      { class: "page slim" },
      h("h1", {}, "Leaderboards"),
      h("div", { class: "buttons tabs" }, tabs),
      boards,
    ),
  );
}

/** @param {Room} room @param {GameInfo} game */
function ratedBoard(room, game) {
  const list = h("div");
  fill(room, list, { game: game.name }, [], "").catch(report);
  return h("section", { class: "panel" }, h("h2", {}, "Ratings"), list);
}

/** @param {Room} room @param {GameInfo} game */
function soloBoard(room, game) {
  const list = h("div");
  const fields = h(
    "form",
    { class: "fields", onsubmit: (event) => event.preventDefault(), onchange: load },
    game.options.map(optionField),
  );
  function load() {
    const chosen = new FormData(fields);
    const options = Object.fromEntries(
      game.options.map(({ name }) => [name, `${chosen.get(`option ${name}`)}`]),
    );
    fill(room, list, { game: game.name, solo: true, options }, [], "").catch(report);
  }
  load();
  return h("section", { class: "panel" }, h("h2", {}, "Solo bests"), fields, list);
}

/**
 * @param {Room} room
 * @param {HTMLElement} list
 * @param {{game: string, solo?: boolean, options?: Record<string, string>}} request
 * @param {Leader[]} above
 * @param {string} pageToken
 */
async function fill(room, list, request, above, pageToken) {
  const page = await room.hall.call(
    "getLeaderboard",
    { ...request, pageToken },
    { signal: room.signal },
  );
  const leaders = [...above, ...page.leaders];
  const rows = leaders.map(({ place, playerId, displayName, merit }) => [
    ordinal(place),
    h(
      "bdi",
      { class: playerId === room.me.playerId ? "own" : undefined },
      displayName || shortId(playerId),
    ),
    ...(merit.case === "soloBest"
      ? [
          figure(merit.value.points),
          numberIn(merit.value.facts, "moves") ?? merit.value.moves,
          minutes(millis(merit.value.duration)),
        ]
      : [merit.value?.ordinal.toFixed(1), figure(merit.value?.matches)]),
  ]);
  const headings = [
    "Place",
    "Player",
    ...(request.solo ? ["Points", "Moves", "Time"] : ["Rating", "Matches"]),
  ];
  const empty = request.solo
    ? "Nobody has finished this alone yet."
    : "Nobody is rated yet. Matches with bots do not count.";
  redraw(
    list,
    rows.length > 0
      ? dataTable(request.solo ? "Solo bests" : "Ratings", headings, rows)
      : h("p", { class: "muted" }, empty),
    page.nextPageToken &&
      button("Show more", () =>
        fill(room, list, request, leaders, page.nextPageToken).catch(report),
      ),
  );
}
