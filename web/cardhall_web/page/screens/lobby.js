// The lobby: who you are, the games, your own tables and those to watch.

import { card } from "../cards/face.js";
import { offerFor } from "../hall/games.js";
import { shortId } from "../hall/names.js";
import { link, sitDown } from "../routes.js";
import { newRequestId, STANDARD_PACK } from "../sdk.js";
import { action, button, h, redraw } from "../ui/dom.js";
import { report } from "../ui/notices.js";
import { poll } from "../ui/timers.js";
import { chips, counted, details, figure, listed } from "../ui/words.js";
import { accountLabel } from "./account.js";
import { openAvoided } from "./avoided.js";
import { codeForm } from "./invited.js";
import { openPools, openTableForm } from "./new-table.js";
import { ownTables, withViews } from "./own-tables.js";
import { waitingRematch } from "./rematch.js";
import { openRename } from "./rename.js";

/** @import { GameInfo, ListedTable, Profile } from "../sdk.js" */
/** @import { Room, Screen } from "../room.js" */
/** @import { OwnTable } from "./own-tables.js" */
/** @import { Rematch } from "./rematch.js" */

const REFRESH_MS = 5000;

/** @type {Screen} */
export async function lobby(room) {
  const { hall, me, names, queue, main, signal } = room;
  const isPlayer = me.role === "player";
  /** @type {Profile | undefined} */
  let player;
  let inPlay = 0n;
  /** @type {OwnTable[]} */
  let own = [];
  /** @type {Rematch | undefined} */
  let rematch;
  /** @type {ListedTable[]} */
  let tables = [];
  let closedMessage = "";

  // Each part is asked for by itself, so the games can be played while scoring is away.
  const parts = [
    async () => {
      closedMessage = await hall.closedMessage({ signal });
    },
    async () => {
      [player] = await hall.profiles([], { signal });
      if (!isPlayer) return;
      inPlay = (await hall.call("listLedgerEntries", { pageSize: 1 }, { signal })).held;
    },
    async () => {
      if (!isPlayer) return;
      const { seats, ticket } = await hall.call("listSeats", {}, { signal });
      if (ticket) queue.follow(ticket.ticketId).catch(report);
      [own, rematch] = await Promise.all([withViews(room, seats), waitingRematch(room)]);
    },
    async () => {
      const page = await hall.call("listTables", { pageSize: 8 }, { signal });
      tables = page.tables.filter(({ playerIds }) => !playerIds.includes(me.playerId));
      names.learn(tables.flatMap((table) => table.playerIds));
    },
  ];

  const rename = () =>
    openRename(hall, player?.displayName ?? "", (displayName) => {
      player &&= { ...player, displayName };
      draw();
    });

  function draw() {
    if (signal.aborted) return;
    const balance =
      player?.balance !== undefined &&
      isPlayer &&
      h(
        "a",
        { class: "chips", href: link("chips") },
        h(
          "span",
          {},
          chips(player.balance),
          inPlay > 0 && h("small", {}, `${figure(inPlay)} in play`),
        ),
      );
    const welcome = h(
      "div",
      { class: "welcome" },
      h("h1", {}, "Pull up a chair"),
      h(
        "div",
        { class: "me" },
        h("bdi", {}, player && (player.displayName || shortId(me.playerId))),
        balance,
        button("Rename", rename, { class: "button small" }),
      ),
    );
    redraw(
      main,
      h(
        "div",
        { class: "page" },
        welcome,
        closedMessage &&
          h(
            "div",
            { class: "panel closed", role: "status" },
            h("b", {}, "No new tables for now"),
            h("bdi", {}, closedMessage),
          ),
        ownTables(room, own, rematch),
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
            ? codeForm("panel", h("h2", {}, "Joining friends?"))
            : h(
                "p",
                { class: "panel" },
                `As a ${me.role} you can watch here, and look up players and tables at `,
                h("a", { href: "/desk" }, "the desk"),
                ".",
              ),
        ),
        h(
          "p",
          { class: "footnote" },
          "Chips are for play only. ",
          h("a", { href: link("sign-in") }, "Sign in with a token"),
          isPlayer && [
            " ",
            action("Players you avoid", () => openAvoided(room).catch(report), {
              class: "button small",
            }),
          ],
          " · ",
          h("a", { href: link("account") }, accountLabel(room.hall)),
        ),
      ),
    );
  }

  draw();
  names.addEventListener("change", draw, { signal });
  for (const part of parts) poll(REFRESH_MS, signal, () => part().then(draw));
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
      offerFor(game, 0n) &&
        action(seats > 1 ? "Play against bots" : "Play", play, { class: "button primary" }),
      game.pools.length > 0 &&
        action("Join a pool", () => openPools(room, game).catch(report), { class: "button small" }),
      game.privateTables.length > 0 &&
        button("Invite friends", () => openTableForm(room, game), { class: "button small" }),
    ),
  );
}

/** @param {Room} room @param {ListedTable[]} tables */
function watchPanel({ titleOf, names }, tables) {
  const rows = tables.map(({ tableId, game, seats, stake, playerIds }) => {
    const who =
      listed(playerIds.filter(Boolean).map((id) => names.of(id))) || counted(seats, "seat");
    const about = h(
      "span",
      {},
      h("b", {}, titleOf(game)),
      h("small", {}, details(who, stake > 0 && `stake ${chips(stake)}`)),
    );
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
