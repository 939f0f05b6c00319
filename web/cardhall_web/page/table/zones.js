// Drawing a zone by its kind.

import { arrowKeys } from "../cards/arrows.js";
import { arranged } from "../cards/codes.js";
import { card } from "../cards/face.js";
import { FACE_DOWN, ZoneKind, zoneId } from "../sdk.js";
import { classes, h } from "../ui/dom.js";
import { capital, counted } from "../ui/words.js";

/** @import { View, Zone } from "../sdk.js" */
/** @import { Pick, Picker } from "./picker.js" */

/**
 * @typedef {object} Scene
 * @property {View} view
 * @property {(seat: number) => string} nameOf
 * @property {Picker} [picker] Absent where nobody can move.
 * @property {Zone} [finishedTrick] To show in place of the trick that has begun.
 * @property {string[]} [received] Cards to mark as new in the hand.
 * @property {number} [formerSeat] The seat that the reader has lost or left.
 */

const MOST_IN_A_PHONE_ROW = 9;
const MOST_IN_A_WIDE_ROW = 26;
const MOST_BACKS_IN_A_FAN = 7;

/**
 * The seat that is drawn at the bottom.
 * @param {Scene} scene
 */
export const nearSeat = ({ view, formerSeat }) => view.seat ?? formerSeat ?? 0;

/**
 * The hand at the bottom of the screen, which takes more rows as it grows.
 * @param {Scene} scene
 * @param {Zone} zone
 */
export function bigHand(scene, zone) {
  const perRow = (/** @type {number} */ most) =>
    Math.ceil(zone.count / Math.ceil(zone.count / most)) || 1;
  const vars = { "phone-row": perRow(MOST_IN_A_PHONE_ROW), "wide-row": perRow(MOST_IN_A_WIDE_ROW) };
  const label =
    zone.seat === scene.view.seat ? "Your hand" : `${scene.nameOf(zone.seat ?? 0)}: ${zone.name}`;
  const props = {
    class: "hand",
    role: "group",
    "aria-label": label,
    vars,
    onkeydown: arrowKeys(1),
  };
  return h("div", props, cardsOf(scene, zone, arranged(facesOf(zone)), true));
}

/**
 * A zone in the middle of the table.
 * @param {Scene} scene
 * @param {Zone} zone
 */
export function bigZone(scene, zone) {
  if (zone.kind === ZoneKind.TRICK) return trick(scene, zone);
  if (zone.kind === ZoneKind.GRID) return grid(scene, zone);
  return captioned(
    zone,
    zone.kind === ZoneKind.PILE ? pile(scene, zone) : spread(scene, zone, "row"),
  );
}

/**
 * A zone at the table's edge.
 * @param {Scene} scene
 * @param {Zone} zone
 */
export function smallZone(scene, zone) {
  if (zone.kind === ZoneKind.GRID) return captioned(zone, grid(scene, zone));
  return captioned(
    zone,
    zone.kind === ZoneKind.PILE ? pile(scene, zone) : spread(scene, zone, "fan"),
  );
}

/**
 * A zone of another seat.
 * @param {Scene} scene
 * @param {Zone} zone
 */
export function seatZone(scene, zone) {
  if (zone.cards.length > 0) return group(zone, "shown", smallZone(scene, zone));
  const backs = Array.from({ length: Math.min(zone.count, MOST_BACKS_IN_A_FAN) }, () =>
    h("i", { class: "card back" }),
  );
  const label = `${capital(zone.name)}: ${counted(zone.count, "card")}, face down`;
  return h(
    "div",
    { class: "backs", role: "img", "aria-label": label, key: zoneId(zone) },
    backs,
    h("b", {}, zone.count),
  );
}

/** @param {Zone} zone @returns {string[]} */
const facesOf = (zone) => (zone.cards.length > 0 ? zone.cards : Array(zone.count).fill(FACE_DOWN));

/** @param {Zone} zone @param {string} kind @param {import("../ui/dom.js").Child[]} children */
const group = (zone, kind, ...children) =>
  h("div", { class: kind, key: zoneId(zone) }, ...children);

/** @param {Zone} zone @param {HTMLElement} cards */
function captioned(zone, cards) {
  const count = zone.kind === ZoneKind.PILE ? ` · ${zone.count}` : "";
  return h(
    "figure",
    { class: "zone", key: zoneId(zone) },
    cards,
    h("figcaption", {}, capital(zone.name), count),
  );
}

/** @param {Scene} scene @param {Zone} zone @param {string} kind */
function spread(scene, zone, kind) {
  return h(
    "div",
    { class: kind, vars: { count: zone.count } },
    cardsOf(scene, zone, facesOf(zone), false),
  );
}

/** @param {Scene} scene @param {Zone} zone */
function pile(scene, zone) {
  const top = cardsOf(scene, zone, facesOf(zone).slice(-1), false);
  return h("div", { class: classes("pile", zone.count > 1 && "deep") }, top);
}

/**
 * Each card lies before the seat that played it.
 * @param {Scene} scene
 * @param {Zone} zone
 */
function trick(scene, zone) {
  const { view, nameOf, finishedTrick } = scene;
  const shown = finishedTrick ?? zone;
  const cards = facesOf(shown).map((code, index) => {
    const seat = shown.playedBy[index] ?? index;
    const angle = (2 * Math.PI * (seat - nearSeat(scene))) / view.seats.length;
    const vars = {
      x: (-Math.sin(angle)).toFixed(3),
      y: Math.cos(angle).toFixed(3),
      tilt: `${((seat * 5) % 9) - 4}deg`,
    };
    return card(code, { key: `${seat} ${code}`, vars, title: nameOf(seat) });
  });
  return h(
    "div",
    {
      class: classes("trick", finishedTrick && "finished"),
      role: "group",
      "aria-label": capital(shown.name),
    },
    cards,
  );
}

/** @param {Scene} scene @param {Zone} zone */
function grid({ picker }, zone) {
  const cards = facesOf(zone).map((code, position) =>
    card(code, { key: position, ...pickable(picker, { id: `${position}`, position }) }),
  );
  const vars = { columns: zone.columns, rows: Math.ceil(cards.length / zone.columns) };
  return h(
    "div",
    {
      class: "grid",
      role: "group",
      "aria-label": capital(zone.name),
      vars,
      onkeydown: arrowKeys(zone.columns),
    },
    cards,
  );
}

/** @param {Scene} scene @param {Zone} zone @param {string[]} codes @param {boolean} isHand */
function cardsOf({ view, picker, received = [] }, zone, codes, isHand) {
  return codes.map((code, index) => {
    const copies = (/** @type {string[]} */ cards) => cards.filter((each) => each === code).length;
    const key = `${code} ${copies(codes.slice(0, index))}`;
    const isNew = isHand && copies(codes.slice(index)) <= copies(received);
    const pick = { id: `${zoneId(zone)} ${key}`, code };
    // With two decks a card on the table can have its twin in the hand, which is the one meant.
    const isMeant = isHand || (picker?.allows(pick) && !view.hand.includes(code));
    return card(code, {
      key,
      "aria-description": isNew ? "new" : undefined,
      ...(isMeant && pickable(picker, pick)),
    });
  });
}

/**
 * It stays focusable when it cannot be picked, so that the keyboard keeps its place.
 * @param {Picker | undefined} picker
 * @param {Pick} pick
 */
function pickable(picker, pick) {
  if (!picker) return {};
  const isLegal = picker.allows(pick);
  const isBarred =
    !isLegal && "code" in pick && picker.choices.some(({ cards }) => cards.length > 0);
  return {
    class: classes(isLegal && "legal", isBarred && "barred", picker.has(pick) && "picked"),
    disabled: false,
    tabindex: isBarred ? -1 : undefined,
    "aria-disabled": !isLegal,
    "aria-pressed": isLegal && !picker.isWholeMove(pick) ? picker.has(pick) : undefined,
    onclick: () => picker.toggle(pick),
  };
}
