// A game's rated players and, where it can be played alone, its solo bests.

import { shortId } from "../hall/names.js";
import { link } from "../routes.js";
import { millis, numberIn } from "../sdk.js";
import { dataTable, field, h, readerOf, redraw, select } from "../ui/dom.js";
import { pagedList } from "../ui/pages.js";
import { figure, minutes, ordinal } from "../ui/words.js";
import { optionField, readOptions } from "./new-table.js";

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
  const [chooser, list] = [h("div"), h("div")];
  const current = game.pools.map((pool) => pool.season).filter(Boolean);
  let season = current[0] ?? "";

  /** @param {string[]} played The seasons that have ratings, which a new one may not. */
  function offer(played) {
    const seasons = [...new Set([...current, ...played])];
    if (seasons.length === 0 || chooser.hasChildNodes()) return;
    /** @type {[string, string][]} */
    const choices = [["", "All time"]];
    for (const each of seasons) choices.push([each, each]);
    const choice = select(choices, season, {
      onchange() {
        season = choice.value;
        load();
      },
    });
    chooser.append(field("Season", choice));
  }
  function load() {
    const request = { game: game.name, season };
    list.replaceChildren(board(room, () => request, false, offer));
  }
  load();
  return h("section", { class: "panel" }, h("h2", {}, "Ratings"), chooser, list);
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
    const read = readerOf(fields);
    const request = () => ({ game: game.name, options: readOptions(game, read) });
    list.replaceChildren(board(room, request, true));
  }
  load();
  return h("section", { class: "panel" }, h("h2", {}, "Solo bests"), fields, list);
}

/**
 * @param {Room} room
 * @param {() => {game: string, season?: string, options?: Record<string, string>}} request
 *   It may refuse what was typed.
 * @param {boolean} solo
 * @param {(seasons: string[]) => void} [onSeasons]
 */
function board(room, request, solo, onSeasons) {
  const { hall, signal } = room;
  return pagedList({
    async fetch(pageToken) {
      const page = await hall.call("getLeaderboard", { ...request(), solo, pageToken }, { signal });
      onSeasons?.(page.seasons);
      return [page.leaders, page.nextPageToken];
    },
    draw: (/** @type {Leader[]} */ leaders) => table(room, leaders, solo),
    empty: solo
      ? "Nobody has finished this alone yet."
      : "Nobody is rated yet. Matches with bots do not count.",
    more: "Show more",
  });
}

/** @param {Room} room @param {Leader[]} leaders @param {boolean} solo */
function table(room, leaders, solo) {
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
    ...(solo ? ["Points", "Moves", "Time"] : ["Rating", "Matches"]),
  ];
  return dataTable(solo ? "Solo bests" : "Ratings", headings, rows);
}
