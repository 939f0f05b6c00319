// Laying a view out on the table, from its zones and facts alone.

import { handOf, ZoneKind } from "../sdk.js";
import { classes, h } from "../ui/dom.js";
import { tricksOf } from "./pace.js";
import { factsAbout, seatPlate } from "./seats.js";
import { bigHand, bigZone, nearSeat, placesIn, smallZone } from "./zones.js";

/** @import { View, Zone } from "../sdk.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Scene } from "./zones.js" */

/** A seat that shows more cards than this does not fit at the side of a phone. */
const MOST_SHOWN_AT_A_SIDE = 2;
/** A row wraps after this many cards, between seats and with none beside it. */
const MOST_IN_A_LINE = 7;
const MOST_IN_AN_OPEN_LINE = 14;

/**
 * @param {Scene} scene
 * @param {Child} notice Shown in the middle while there are no cards.
 * @param {Child} corner Laid over the felt's near corner.
 */
export function felt(scene, notice = undefined, corner = undefined) {
  const { view } = scene;
  const near = nearSeat(scene);
  const middle = middleZones(view);
  const isGrid = middle[0]?.kind === ZoneKind.GRID;
  const others = view.seats.map((_, n) => (near + n) % view.seats.length).slice(1);
  const hasOpenHands = view.zones.some(
    (zone) =>
      (zone.seat ?? near) !== near &&
      zone.kind !== ZoneKind.PILE &&
      zone.cards.length > MOST_SHOWN_AT_A_SIDE,
  );
  const { piles = [], rows = [] } = Object.groupBy(middle, ({ kind }) =>
    kind === ZoneKind.ROW ? "rows" : "piles",
  );
  const perSide =
    isGrid || hasOpenHands || others.length < 2
      ? 0
      : Math.max(Math.floor((others.length - 1) / 2), 1);
  const across = perSide === 0 ? MOST_IN_AN_OPEN_LINE : MOST_IN_A_LINE;
  const lines = rows.reduce(
    (sum, row) => sum + (Math.ceil(placesIn(row) / across) || 1),
    Math.sign(piles.length),
  );
  const edge = view.zones.filter(
    (zone) =>
      placesIn(zone) > 0 &&
      !(zone.seat === near && zone.kind === ZoneKind.ROW) &&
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
    {
      class: classes(
        "felt",
        perSide === 0 && "open-sides",
        isGrid && "with-grid",
        hasOpenHands && "open-hands",
      ),
    },
    h("div", { class: "table-facts facts" }, factsAbout(view, undefined)),
    rail("left", others.slice(0, perSide)),
    rail("top", others.slice(perSide, others.length - perSide)),
    rail("right", others.slice(others.length - perSide)),
    h(
      "div",
      {
        class: "middle",
        vars: {
          across,
          lines,
          captions: rows.length + Math.sign(piles.length),
          piles: piles.length,
        },
      },
      piles.length > 0 &&
        h(
          "div",
          { class: "piles" },
          piles.map((zone) => bigZone(scene, zone)),
        ),
      rows.map((zone) => bigZone(scene, zone)),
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
    corner,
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
 * The middle goes to a grid, or else the trick, or else the rows and open piles, or else
 * whatever is shared.
 * @param {View} view
 */
function middleZones(view) {
  const shared = view.zones.filter((zone) => zone.seat === undefined);
  const ofKind = (/** @type {ZoneKind} */ kind) => shared.filter((zone) => zone.kind === kind);
  const rows = ofKind(ZoneKind.ROW).filter((row, index) => index === 0 || placesIn(row) > 0);
  const isOpen = (/** @type {Zone} */ pile) => pile.places > 0 || pile.cards.length > 0;
  const ranked = [
    ofKind(ZoneKind.GRID).slice(0, 1),
    tricksOf(view).slice(0, 1),
    rows.length > 0 ? [...ofKind(ZoneKind.PILE).filter(isOpen), ...rows] : [],
  ];
  return ranked.find((zones) => zones.length > 0) ?? shared;
}
