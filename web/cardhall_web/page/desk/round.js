// A round, opened at one moment, with the times on the player's own clock.

import { showReplay } from "../screens/replay.js";
import { roundLink, tableLink } from "./links.js";
import { ownZone, Zone } from "./times.js";

/** @type {import("./page.js").Screen} */
export async function round(
  visit,
  tableId = "",
  number = "1",
  seat = "0",
  step = "",
  name = ownZone(),
) {
  const zone = new Zone(name);
  await showReplay(visit, {
    tableId,
    round: Number(number),
    seat,
    step,
    back: { href: tableLink(zone, tableId), label: "‹ Table" },
    linkTo: (...place) => roundLink(zone, tableId, ...place),
    clock: { time: zone.tenths, day: (at) => `${zone.day(at)}, ${zone.name}` },
  });
}
