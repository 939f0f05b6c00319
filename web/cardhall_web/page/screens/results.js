// A player's matches: how each went for them, with its replay and its files.

import { shortId } from "../hall/names.js";
import { go, link } from "../routes.js";
import { Outcome_Kind as Kind, millis } from "../sdk.js";
import { field, form, h, redraw } from "../ui/dom.js";
import { pagedList } from "../ui/pages.js";
import { tabStore } from "../ui/storage.js";
import {
  chips,
  counted,
  dayAndTime,
  details,
  figure,
  listed,
  ordinal,
  signed,
} from "../ui/words.js";
import { filesButton } from "./match-files.js";

/** @import { Sitting } from "../sdk.js" */
/** @import { Room, Screen } from "../room.js" */

const RIVALS_NAMED = 5;

/** @type {Partial<Record<Kind, string>>} */
const HOW_IT_ENDED = {
  [Kind.SEATED]: "Still in play",
  [Kind.CUT_SHORT]: "Ended early",
  [Kind.LEFT]: "Left the match",
  [Kind.LEFT_BEFORE_PLAY]: "Left before the deal",
  [Kind.NOT_PLAYED]: "Not played",
  [Kind.FROZEN]: "Held for the hall's staff to check",
};

/** @type {Screen} */
export async function results(room, playerId = "") {
  const { hall, me, main, signal } = room;
  const isPlayer = me.role === "player";
  const list = h("div");

  /** @param {boolean} skipSolo */
  function load(skipSolo) {
    tabStore.set("results.skipSolo", skipSolo);
    const request = { playerId, skipSolo, skipUnplayed: isPlayer };
    const pages = pagedList({
      async fetch(pageToken) {
        const page = await hall.call("listResults", { ...request, pageToken }, { signal });
        return [page.sittings, page.nextPageToken];
      },
      draw: (/** @type {Sitting[]} */ sittings) =>
        h(
          "ul",
          { class: "rows" },
          sittings.map((sitting) => row(room, sitting)),
        ),
      empty: skipSolo ? "No matches with other people yet." : "No matches yet.",
      more: "Show older",
    });
    list.replaceChildren(pages);
  }

  const checked = tabStore.get("results.skipSolo") === true;
  const filter = h(
    "label",
    { class: "check" },
    h("input", { type: "checkbox", checked, onchange: (event) => load(event.target.checked) }),
    "Only matches with other people",
  );
  load(checked);
  redraw(
    main,
    h(
      "div",
      { class: "page slim" },
      h("h1", {}, playerId ? `Results of ${playerId}` : "Your results"),
      isPlayer
        ? historyTabs("results")
        : h(
            "div",
            { class: "columns" },
            lookUp("Player id", "results"),
            lookUp("Table id", "replay"),
          ),
      h("div", { class: "panel" }, filter, list),
    ),
  );
}

/** @param {"results" | "chips"} current */
export function historyTabs(current) {
  const tabs = Object.entries({ results: "Matches", chips: "Chips" }).map(([screen, label]) =>
    h(
      "a",
      {
        class: "button small",
        href: link(screen),
        "aria-current": screen === current ? "page" : undefined,
      },
      label,
    ),
  );
  return h("div", { class: "buttons tabs" }, tabs);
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

/**
 * Seats change hands, so all that is said of the player comes from their own outcome.
 * @param {Room} room
 * @param {Sitting} sitting
 */
function row({ hall, titleOf }, sitting) {
  const { result, outcome, satAt, rounds } = sitting;
  if (!result?.terms || !outcome) return undefined;
  const { tableId, terms } = result;
  const { kind, place, stake } = outcome;
  const how = details(
    terms.cash && kind === Kind.LEFT ? "Got up" : HOW_IT_ENDED[kind],
    outcome.rounds > 0 && counted(outcome.rounds, "round"),
    outcome.rounds > 0 && !terms.cash && `score ${figure(outcome.score)}`,
    stake > 0 && `stake ${chips(stake)}`,
    outcome.chips !== undefined &&
      `${signed(Number(outcome.chips))} ${stake ? "chips" : "at the table"}`,
    terms.practice ? "practice" : !stake && "no stake",
  );
  const small = "button small";
  return h(
    "li",
    { class: "match" },
    h("b", { class: place === 1 ? "place first" : "place" }, place ? ordinal(place) : "–"),
    h(
      "span",
      {},
      h("b", {}, titleOf(terms.game)),
      " ",
      h("bdi", {}, company(sitting)),
      h("small", {}, how),
      h("small", {}, dayAndTime(millis(satAt))),
    ),
    rounds.length > 0 &&
      h(
        "div",
        { class: "buttons" },
        h("a", { class: small, href: link("replay", tableId, rounds[0].round) }, "Replay"),
        filesButton(hall, tableId, small),
      ),
  );
}

/** @param {Sitting} sitting */
function company({ rivals, result }) {
  const names = rivals.map(({ playerId, displayName }) => displayName || shortId(playerId));
  const unnamed = names.splice(RIVALS_NAMED).length;
  if (unnamed > 0) names.push(counted(unnamed, "other"));
  if (result?.terms?.practice && result.playerIds.length > 1) names.push("bots");
  return names.length > 0 ? `with ${listed(names)}` : "alone";
}
