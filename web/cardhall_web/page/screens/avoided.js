// The players whom no pool is to seat with this one.

import { action, h, redraw } from "../ui/dom.js";
import { openDialog, report } from "../ui/notices.js";

/** @import { Room } from "../room.js" */

/**
 * @param {Room} room
 * @param {Set<string>} avoided It is kept up to date.
 * @param {string} playerId
 * @param {() => void} onChange
 */
export function avoidButton({ hall, names }, avoided, playerId, onChange) {
  const undo = avoided.has(playerId);
  const verb = undo ? "Stop avoiding" : "Avoid";
  async function toggle() {
    await hall.avoid(playerId, { undo });
    if (undo) avoided.delete(playerId);
    else avoided.add(playerId);
    onChange();
  }
  return action(verb, () => toggle().catch(report), {
    class: "button small",
    key: "avoid",
    "aria-label": `${verb} ${names.of(playerId)}`,
  });
}

/** @param {Room} room */
export async function openAvoided(room) {
  const { hall, names, signal } = room;
  const listed = await hall.avoided({ signal });
  const avoided = new Set(listed);
  const list = h("ul", { class: "rows" });
  const draw = () =>
    redraw(
      list,
      listed.map((id) =>
        h(
          "li",
          { key: id },
          h("span", {}, h("bdi", {}, names.of(id))),
          avoidButton(room, avoided, id, draw),
        ),
      ),
    );
  const about = listed.length
    ? "No pool will seat you with them. They are not told."
    : "Nobody. To avoid a player, open Emotes at their table.";
  const open = openDialog("Players you avoid", h("p", { class: "muted" }, about), list);
  names.addEventListener("change", draw, { signal: open });
  names.learn(listed);
  draw();
}
