// Laying a view out on the table, from its zones and facts alone.

import { handOf, ZoneKind } from "../sdk.js";
import { classes, h } from "../ui/dom.js";
import { tricksOf } from "./pace.js";
import { factsAbout, seatPlate } from "./seats.js";
import { bigHand, bigZone, nearSeat, smallZone } from "./zones.js";

/** @import { View, Zone } from "../sdk.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Scene } from "./zones.js" */

/** @param {Scene} scene @param {Child} notice Shown in the middle while there are no cards. */
export function felt(scene, notice = undefined) {
  const { view } = scene;
  const near = nearSeat(scene);
  const middle = middleZones(view);
  const isGrid = middle[0]?.kind === ZoneKind.GRID;
  const others = view.seats.map((_, n) => (near + n) % view.seats.length).slice(1);
  const perSide =
    isGrid || others.length < 2 ? 0 : Math.max(Math.floor((others.length - 1) / 2), 1);
  const edge = view.zones.filter(
    (zone) =>
      zone.count > 0 &&
      (zone.seat ?? near) === near &&
      !middle.includes(zone) &&
      zone !== handOf(view, near),
  );
  const isLeft = (/** @type {Zone} */ zone) => zone.kind === ZoneKind.TRICK || zone.seat === near;
  /** @param {string} side @param {number[]} seats */
  const rail = (side, seats) =>
    h(
      "div",
      { class: `${side} rail` },
      seats.map((seat) => seatPlate(scene, seat)),
    );
  /** @param {string} side @param {Zone[]} zones */
  const shelf = (side, zones) =>
    h(
      "div",
      { class: `${side} shelf` },
      zones.filter((zone) => zone !== scene.finishedTrick).map((zone) => smallZone(scene, zone)),
    );
  return h(
    "div",
    { class: classes("felt", perSide === 0 && "open-sides", isGrid && "with-grid") },
    h("div", { class: "table-facts facts" }, factsAbout(view, undefined)),
    rail("left", others.slice(0, perSide)),
    rail("top", others.slice(perSide, others.length - perSide)),
    rail("right", others.slice(others.length - perSide)),
    h(
      "div",
      { class: "middle" },
      middle.map((zone) => bigZone(scene, zone)),
      middle.length === 0 && notice,
    ),
    h(
      "div",
      { class: "near" },
      shelf("near-left", edge.filter(isLeft)),
      seatPlate(scene, near),
      shelf(
        "near-right",
        edge.filter((zone) => !isLeft(zone)),
      ),
    ),
  );
}

/** @param {Scene} scene */
export function nearHand(scene) {
  const hand = handOf(scene.view, nearSeat(scene));
  return h("div", { class: classes("holder", !hand && "empty") }, hand && bigHand(scene, hand));
}

/**
 * Finds the seat whose happening last named a card.
 * @param {HTMLElement} root
 * @param {View} view
 */
export const cardSource = (root, view) => (/** @type {string} */ code) => {
  const told = view.happenings.findLast(({ cards }) => cards.includes(code));
  return root.querySelector(`[data-seat="${told?.seat}"] .plate`);
};

/**
 * The middle goes to a grid, or else the trick, or else the rows, or else whatever is shared.
 * @param {View} view
 */
function middleZones(view) {
  const shared = view.zones.filter((zone) => zone.seat === undefined);
  const ofKind = (/** @type {ZoneKind} */ kind) => shared.filter((zone) => zone.kind === kind);
  const ranked = [
    ofKind(ZoneKind.GRID).slice(0, 1),
    tricksOf(view).slice(0, 1),
    ofKind(ZoneKind.ROW),
  ];
  return ranked.find((zones) => zones.length > 0) ?? shared;
}
