// Emotes: sending them, showing them at the seats, and muting or avoiding a player.

import { avoidButton } from "../screens/avoided.js";
import { action, button, h, redraw } from "../ui/dom.js";
import { announce, closeDialog, openDialog, report, toast } from "../ui/notices.js";
import { browserStore } from "../ui/storage.js";
import { capital, spaced } from "../ui/words.js";

/** @import { Table } from "../sdk.js" */
/** @import { Room } from "../room.js" */
/** @import { Visit } from "../screens/table.js" */

const SHOWN_MS = 4000;
const MUTES_KEPT = 200;

/** @param {string} name */
export const emoteWords = (name) => capital(spaced(name));

/**
 * What each seat is saying just now.
 * @param {Room} room
 * @param {Table} table
 * @param {() => void} draw
 */
export function hearEmotes({ names }, table, draw) {
  /** @type {Map<number, string>} */
  const said = new Map();
  /** @type {Map<number, ReturnType<typeof setTimeout>>} */
  const timers = new Map();
  for (const playerId of browserStore.get("muted") ?? []) table.muted.add(playerId);
  table.onEmote((name, { number, playerId }) => {
    if (browserStore.get("muted.all") && number !== table.view.seat) return;
    const hide = () => said.delete(number) && draw();
    said.set(number, emoteWords(name));
    clearTimeout(timers.get(number));
    timers.set(number, setTimeout(hide, SHOWN_MS));
    announce(`${names.of(playerId)}: ${emoteWords(name)}`);
    draw();
  });
  return said;
}

/** @param {Visit} visit */
export function openEmotes({ room, table }) {
  const { hall, me, names } = room;
  const body = h("div", { class: "dialog-body" });
  const signal = openDialog("Emotes and players", body);
  /** @type {string[]} */
  let emotes = [];
  /** @type {Set<string> | undefined} */
  let avoided;

  /** @param {string} name */
  async function send(name) {
    if (await table.emote(name)) closeDialog();
    else toast("That was not sent. You can send one every few seconds, and only a few in a round.");
  }

  /** @param {string} playerId */
  function toggleMute(playerId) {
    if (!table.muted.delete(playerId)) table.muted.add(playerId);
    browserStore.set("muted", [...table.muted].slice(-MUTES_KEPT));
    draw();
  }

  function toggleAll() {
    browserStore.set("muted.all", !browserStore.get("muted.all") || undefined);
    draw();
  }

  /** @param {string} playerId */
  function row(playerId) {
    const [name, verb] = [names.of(playerId), table.muted.has(playerId) ? "Unmute" : "Mute"];
    const props = { class: "button small", key: "mute", "aria-label": `${verb} ${name}` };
    const buttons = [
      button(verb, () => toggleMute(playerId), props),
      avoided && avoidButton(room, avoided, playerId, draw),
    ];
    return h(
      "li",
      { key: playerId },
      h("span", {}, h("bdi", {}, name)),
      h("div", { class: "buttons" }, buttons),
    );
  }

  function draw() {
    const { seat, seats, ending } = table.view;
    const others = seats.map(({ playerId }) => playerId).filter((id) => id && id !== me.playerId);
    const choices = emotes.map((name) =>
      action(emoteWords(name), () => send(name).catch(report), { key: name }),
    );
    const all = browserStore.get("muted.all") ? "Unmute everyone" : "Mute everyone";
    redraw(
      body,
      seat !== undefined && !ending && h("div", { class: "buttons" }, choices),
      others.length > 0 && [
        h("ul", { class: "rows wrapping" }, others.map(row)),
        avoided && h("p", { class: "muted" }, "No pool will seat you with a player you avoid."),
        button(all, toggleAll, { class: "button small", key: "all" }),
      ],
    );
  }

  draw();
  hall.emotes({ signal }).then((found) => {
    emotes = found;
    draw();
  }, report);
  if (me.role !== "player") return;
  hall.avoided({ signal }).then((found) => {
    avoided = new Set(found);
    draw();
  }, report);
}
