// The lobby: who you are, the games, your own tables and those to watch.

import { card } from "../cards/face.js";
import { shortId } from "../hall/names.js";
import { go, link, linkToPlace, sitDown } from "../routes.js";
import { newRequestId, STANDARD_PACK } from "../sdk.js";
import { button, field, form, h, redraw } from "../ui/dom.js";
import { closeDialog, openDialog, report } from "../ui/notices.js";
import { every } from "../ui/timers.js";
import { counted, figure, listed } from "../ui/words.js";
import { nameField } from "./invited.js";
import { openPools, openTableForm } from "./new-table.js";

/** @import { GameInfo, ListedTable, Profile } from "../sdk.js" */
/** @import { Place } from "../routes.js" */
/** @import { Room, Screen } from "../room.js" */

const REFRESH_MS = 5000;

/** @type {Screen} */
export async function lobby(room) {
  const { hall, me, names, main, signal } = room;
  const isPlayer = me.role === "player";
  /** @type {Profile | undefined} */
  let player;
  /** @type {Place[]} */
  let places = [];
  /** @type {ListedTable[]} */
  let tables = [];

  // Each part is drawn as it comes, so the games can be played while scoring is away.
  const parts = [
    async () => {
      [player] = await hall.profiles([], { signal });
    },
    async () => {
      if (!isPlayer) return;
      const { seats, ticket } = await hall.call("listSeats", {}, { signal });
      places = [...seats.map((seat) => ({ seat })), ...(ticket ? [{ ticket }] : [])];
    },
    async () => {
      ({ tables } = await hall.call("listTables", { pageSize: 8 }, { signal }));
      names.learn(tables.flatMap((table) => table.playerIds));
    },
  ];
  let isRefreshing = false;
  async function refresh() {
    if (isRefreshing || document.hidden) return;
    isRefreshing = true;
    await Promise.all(parts.map((part) => part().then(draw, report)));
    isRefreshing = false;
  }

  function rename() {
    /** @param {(name: string) => string} read */
    const save = (read) =>
      hall
        .call("setDisplayName", { displayName: read("name") })
        .then(closeDialog)
        .then(refresh, report);
    openDialog(
      "Your name",
      form(
        save,
        {},
        nameField(player?.displayName ?? ""),
        h("button", { class: "button primary" }, "Save"),
      ),
    );
  }

  function draw() {
    const chips =
      player?.balance !== undefined &&
      isPlayer &&
      h("span", { class: "chips" }, `${figure(player.balance)} chips`);
    const welcome = h(
      "div",
      { class: "welcome" },
      h("h1", {}, "Pull up a chair"),
      h(
        "div",
        { class: "me" },
        h("bdi", {}, player?.displayName || shortId(me.playerId)),
        chips,
        button("Rename", rename, { class: "button small" }),
      ),
    );
    redraw(
      main,
      h(
        "div",
        { class: "page" },
        welcome,
        places.length > 0 &&
          h(
            "section",
            { class: "panel", key: "own" },
            h("h2", {}, "Your tables"),
            h(
              "ul",
              { class: "rows" },
              places.map((place) => ownRow(room, place)),
            ),
          ),
        isPlayer &&
          h(
            "div",
            { class: "games" },
            room.games.map((game, index) => gameTile(room, game, index)),
          ),
        h(
          "div",
          { class: "columns" },
          watchPanel(room, tables),
          isPlayer
            ? codePanel()
            : h(
                "p",
                { class: "panel" },
                `As a ${me.role} you can watch, and replay any table from `,
                h("a", { href: link("results") }, "Results"),
                ".",
              ),
        ),
        h(
          "p",
          { class: "footnote" },
          "Chips are for play only. ",
          h("a", { href: link("sign-in") }, "Sign in with a token"),
        ),
      ),
    );
  }

  draw();
  names.addEventListener("change", draw, { signal });
  every(REFRESH_MS, signal, refresh);
  await refresh();
}

/** @param {Room} room @param {GameInfo} game @param {number} index */
function gameTile(room, game, index) {
  const seats = Math.min(Math.max(game.defaultSeats, 2), game.maxSeats);
  // One id for each drawing of the tile, so that a double click opens one table.
  const request = { game: game.name, seats, bots: seats - 1, requestId: newRequestId() };
  const play = () =>
    room.hall.call("createTable", request, { signal: room.signal }).then(sitDown, report);
  const range =
    game.minSeats === game.maxSeats ? game.minSeats : `${game.minSeats} to ${game.maxSeats}`;
  const emblem = [0, 1, 2].map(
    (n) => STANDARD_PACK[((index + n) % 4) + 4 * ((9 + n + index * (n ? 1 : 5)) % 13)],
  );
  return h(
    "section",
    {
      class: "game",
      key: game.name,
      "aria-label": game.title,
      vars: { hue: (155 + index * 67) % 360 },
    },
    h(
      "div",
      { class: "emblem", "aria-hidden": true },
      emblem.map((code) => card(code)),
    ),
    h("h2", {}, game.title, h("small", {}, `${range} players`)),
    h(
      "div",
      { class: "buttons" },
      button(seats > 1 ? "Play against bots" : "Play", play, { class: "button primary" }),
      game.pools.length > 0 &&
        button("Join a pool", () => openPools(room, game), { class: "button small" }),
      button("Invite friends", () => openTableForm(room, game), { class: "button small" }),
    ),
  );
}

/** @param {Room} room @param {Place} place */
function ownRow({ titleOf }, place) {
  const title = titleOf((place.seat ?? place.ticket)?.game ?? "");
  const about = h(
    "span",
    {},
    h("b", {}, title),
    h("small", {}, place.seat ? "Your seat is kept" : "You are in the queue"),
  );
  return h(
    "li",
    {},
    about,
    h("a", { class: "button small primary", href: linkToPlace(place) }, "Return"),
  );
}

/** @param {Room} room @param {ListedTable[]} tables */
function watchPanel({ titleOf, names }, tables) {
  const rows = tables.map(({ tableId, game, seats, playerIds }) => {
    const who =
      listed(playerIds.filter(Boolean).map((id) => names.of(id))) || counted(seats, "seat");
    const about = h("span", {}, h("b", {}, titleOf(game)), h("small", {}, who));
    return h(
      "li",
      { key: tableId },
      about,
      h("a", { class: "button small", href: link("watch", tableId) }, "Watch"),
    );
  });
  const list =
    rows.length > 0
      ? h("ul", { class: "rows" }, rows)
      : h("p", { class: "muted" }, "No public table is in play just now.");
  return h("section", { class: "panel" }, h("h2", {}, "Watch a table"), list);
}

function codePanel() {
  const code = h("input", {
    name: "code",
    required: true,
    maxlength: 64,
    autocomplete: "off",
    autocapitalize: "characters",
  });
  const row = h(
    "div",
    { class: "inline" },
    field("Invite code", code),
    h("button", { class: "button" }, "Join"),
  );
  return form(
    (read) => go("join", read("code")),
    { class: "panel" },
    h("h2", {}, "Joining friends?"),
    row,
  );
}
