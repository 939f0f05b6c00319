// Drawing a zone by its kind.

import { arrowKeys } from "../cards/arrows.js";
import { placeInHand } from "../cards/codes.js";
import { card } from "../cards/face.js";
import { ZoneKind, zoneId } from "../sdk.js";
import { classes, h } from "../ui/dom.js";
import { capital, counted } from "../ui/words.js";
import { picksIn } from "./picks.js";

/** @import { View, Zone } from "../sdk.js" */
/** @import { Picker } from "./picker.js" */
/** @import { Pick } from "./picks.js" */

/**
 * @typedef {object} Scene
 * @property {View} view
 * @property {(seat: number) => string} nameOf
 * @property {Picker} [picker] Absent where nobody can move.
 * @property {Zone} [finishedTrick] To show in place of the trick that has begun.
 * @property {string[]} [received] Cards to mark as new in the hand.
 * @property {Map<number, string>} [said] The emotes on show, by seat.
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
    Math.ceil(placesIn(zone) / Math.ceil(placesIn(zone) / most)) || 1;
  const vars = { "phone-row": perRow(MOST_IN_A_PHONE_ROW), "wide-row": perRow(MOST_IN_A_WIDE_ROW) };
  const label =
    zone.seat === scene.view.seat ? "Your hand" : `${scene.nameOf(zone.seat ?? 0)}: ${zone.name}`;
  const props = {
    class: classes("hand", zone.notes.length > 0 && "noted"),
    role: "group",
    "aria-label": label,
    vars,
    onkeydown: arrowKeys(1),
  };
  const dealt = picksIn(scene.view, zone);
  const picks = zone.ordered
    ? dealt
    : dealt.toSorted((a, b) => placeInHand(a.code) - placeInHand(b.code));
  const unmarked = [...(scene.received ?? [])];
  const cards = picks.map((pick) => {
    const isNew = unmarked.includes(pick.code) && unmarked.splice(unmarked.indexOf(pick.code), 1);
    const marks = { "aria-description": isNew ? "new" : undefined };
    return cardOf(pick, { ...marks, ...pickable(scene.picker, pick) });
  });
  return h("div", props, cards, emptyPlaces(zone));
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
  const isSpread = zone.cards.length > 0 || zone.places > 0 || zone.notes.length > 0;
  if (isSpread || hasChoiceIn(scene, zone)) return group(zone, "shown", smallZone(scene, zone));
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

/** @param {Zone} zone */
export const placesIn = (zone) => Math.max(zone.count, zone.places);

/** @param {Scene} scene @param {Zone} zone */
const hasChoiceIn = ({ view, picker }, zone) =>
  picksIn(view, zone).some((pick) => picker?.allows(pick));

/** @param {Zone} zone */
const emptyPlaces = (zone) =>
  Array.from({ length: placesIn(zone) - zone.count }, () => h("i", { class: "card vacant" }));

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
  const count = placesIn(zone);
  return h(
    "div",
    { class: kind, vars: { count } },
    picksIn(scene.view, zone).map((pick) => tableCard(scene, pick)),
    emptyPlaces(zone),
  );
}

/**
 * It is spread out while a card under the top one may be picked.
 * @param {Scene} scene
 * @param {Zone} zone
 */
function pile(scene, zone) {
  const buried = picksIn(scene.view, zone);
  const top = buried.pop();
  if (buried.some((pick) => scene.picker?.allows(pick))) return spread(scene, zone, "fan");
  return h(
    "div",
    { class: classes("pile", zone.count > 1 && "deep") },
    top ? tableCard(scene, top) : h("i", { class: "card vacant" }),
  );
}

/**
 * Each card lies before the seat that played it.
 * @param {Scene} scene
 * @param {Zone} zone
 */
function trick(scene, zone) {
  const { view, nameOf, finishedTrick } = scene;
  const shown = finishedTrick ?? zone;
  const cards = picksIn(view, shown).map((pick) => {
    const seat = shown.playedBy[pick.position] ?? pick.position;
    const angle = (2 * Math.PI * (seat - nearSeat(scene))) / view.seats.length;
    const vars = {
      x: (-Math.sin(angle)).toFixed(3),
      y: Math.cos(angle).toFixed(3),
      tilt: `${((seat * 5) % 9) - 4}deg`,
    };
    return tableCard(scene, pick, { vars, title: nameOf(seat) });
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
function grid({ view, picker }, zone) {
  const cards = picksIn(view, zone).map((pick) => cardOf(pick, pickable(picker, pick)));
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

/** @param {Pick} pick @param {import("../ui/dom.js").Props} props */
const cardOf = ({ id, code, zone, position }, props) =>
  card(code, { key: id, ...props }, zone.notes[position]);

/**
 * Outside the hand and the grid, the keyboard stops only at a card that may be picked.
 * @param {Scene} scene
 * @param {Pick} pick
 */
const tableCard = ({ picker }, pick, props = {}) =>
  cardOf(pick, { ...props, ...(picker?.allows(pick) && pickable(picker, pick)) });

/**
 * It stays focusable when it cannot be picked, so that the keyboard keeps its place.
 * @param {Picker | undefined} picker
 * @param {Pick} pick
 */
function pickable(picker, pick) {
  if (!picker) return {};
  const isLegal = picker.allows(pick);
  const group = picker.groupOf(pick);
  const isBarred = !isLegal && pick.isNamed && picker.choices.some(({ cards }) => cards.length > 0);
  return {
    class: classes(isLegal && "legal", isBarred && "barred", picker.has(pick) && "picked"),
    disabled: false,
    "data-group": group || undefined,
    ...(group > 0 && { "aria-description": `in group ${group}` }),
    tabindex: isBarred ? -1 : undefined,
    "aria-disabled": !isLegal,
    "aria-pressed": isLegal && !picker.isWholeMove(pick) ? picker.has(pick) : undefined,
    onclick: () => picker.toggle(pick),
  };
}
