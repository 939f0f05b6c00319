// Drawing a seat: who has it, how they stand, and how long they have.

import { SUIT_NAMES } from "../cards/codes.js";
import { suitIcon } from "../cards/face.js";
import { Absence, millis, Phase, ZoneKind } from "../sdk.js";
import { classes, h } from "../ui/dom.js";
import { capital, counted, figure, minutes, signed } from "../ui/words.js";
import { nearSeat, placesIn, seatZone } from "./zones.js";

/** @import { Names } from "../hall/names.js" */
/** @import { Fact, View } from "../sdk.js" */
/** @import { Scene } from "./zones.js" */

const URGENT_MS = 5000;

/** @type {Partial<Record<Absence, string>>} */
const ABSENCES = { [Absence.AWAY]: "away", [Absence.LEFT]: "stepped away", [Absence.OUT]: "left" };

/** @param {Names} names @param {View} view @returns {(seat: number) => string} */
export const seatNames = (names, view) => (number) => {
  const { playerId, bot } = view.seats[number];
  return playerId ? names.of(playerId) : bot ? botName(number) : "Free seat";
};

/** @param {number} number */
export const botName = (number) => `Bot ${number + 1}`;

/** @param {View} view @param {number} number */
export const isDealtIn = ({ phase, deal }, number) =>
  phase === Phase.PLAYING && Boolean(deal?.playing.includes(number));

/** @param {View} view @param {number} number */
export const isBust = (view, number) =>
  view.terms.cash && !view.seats[number].stack && !isDealtIn(view, number);

/** @param {Scene} scene @param {number} number */
export function seatPlate(scene, number) {
  const { view, nameOf, picker } = scene;
  const seat = view.seats[number];
  const isFree = !seat.playerId && !seat.bot;
  const name = nameOf(number);
  const zones = view.zones.filter(
    (zone) =>
      zone.seat === number &&
      placesIn(zone) > 0 &&
      (number !== nearSeat(scene) || zone.kind === ZoneKind.ROW),
  );
  const result =
    view.phase === Phase.SCORING && view.deal?.playing.includes(number)
      ? view.lastResult
      : undefined;
  const state = isFree ? "" : stateOf(view, number);
  // The server moves for an absent player long before their deadline.
  const isOnTheClock = picker && seat.deadline && !seat.absence && !seat.bot;
  const hue = ((view.terms.teams > 1 ? number % view.terms.teams : number) * 137 + 205) % 360;
  return h(
    "div",
    {
      class: classes("seat", seat.toAct && "to-act", isFree && "free", state && "absent"),
      key: number,
      role: "group",
      "aria-label": seat.toAct ? `${name}, to act` : name,
      "data-seat": number,
      vars: { hue },
    },
    h(
      "div",
      { class: "held" },
      zones.map((zone) => seatZone(scene, zone)),
    ),
    h(
      "div",
      { class: "plate" },
      h(
        "span",
        { class: "avatar", "aria-hidden": true },
        isFree ? "+" : seat.playerId ? [...name][0].toUpperCase() : "⚙",
      ),
      h("bdi", { class: "name" }, name),
      h("span", { class: "score" }, !isFree && scoreOf(view, number)),
      scene.said?.has(number) && h("span", { class: "emote" }, scene.said.get(number)),
      view.deal &&
        view.dealer === number &&
        h("span", { class: "dealer", role: "img", "aria-label": "Dealer" }, "D"),
      isOnTheClock && countdown(millis(seat.deadline), millis(view.terms.turnTimeout)),
      result && !result.void && h("b", { class: "gain" }, signed(Number(result.points[number]))),
    ),
    h(
      "div",
      { class: "facts" },
      state &&
        h(
          "span",
          { class: "fact state" },
          state,
          picker && !view.ending && seat.returnBy && [" ", timeLeft(millis(seat.returnBy))],
        ),
      factsAbout(view, number),
    ),
  );
}

/** @param {View} view @param {number | undefined} seat Undefined for the table's own. */
export const factsAbout = (view, seat) =>
  view.facts.filter((fact) => fact.seat === seat).map(factPill);

/**
 * Brings every countdown under `root` up to date.
 * @param {HTMLElement} root
 * @param {number} nowMs By the hall's clock.
 */
export function tickCountdowns(root, nowMs) {
  for (const element of root.querySelectorAll("[role=timer]")) {
    if (!(element instanceof HTMLElement)) continue;
    const leftMs = Math.max(Number(element.dataset.until) - nowMs, 0);
    const seconds = Math.ceil(leftMs / 1000);
    element.textContent = element.dataset.whole ? `${seconds}` : minutes(seconds * 1000);
    if (!element.dataset.whole) continue;
    element.style.setProperty("--left", `${Math.min(leftMs / Number(element.dataset.whole), 1)}`);
    element.classList.toggle("urgent", leftMs < URGENT_MS);
  }
}

/**
 * Minutes and seconds, which `tickCountdowns` fills in.
 * @param {number} untilMs
 */
export const timeLeft = (untilMs) =>
  h("span", { class: "time-left", role: "timer", "data-until": untilMs });

/** @param {number} deadlineMs @param {number} wholeMs */
function countdown(deadlineMs, wholeMs) {
  const times = { "data-until": deadlineMs, "data-whole": wholeMs };
  return h("span", { class: "countdown", role: "timer", "aria-label": "Seconds left", ...times });
}

/** @param {View} view @param {number} number */
function scoreOf({ seats, terms, deal }, number) {
  const { score, stack } = seats[number];
  if (terms.cash) return deal ? `${signed(Number(score))} so far` : `${figure(stack)} chips`;
  return `${counted(Number(score), "pt")}${terms.teams > 1 ? ` · side\u00a0${(number % terms.teams) + 1}` : ""}`;
}

/** @param {View} view @param {number} number */
function stateOf(view, number) {
  const { bot, playerId, absence, dropped, sittingOut, returnBy } = view.seats[number];
  if (bot) return playerId ? "bot stands in" : "";
  if (absence || (dropped && !view.ending)) return ABSENCES[absence] ?? "offline";
  if (isBust(view, number)) return "no chips";
  if (sittingOut && returnBy) return "sitting out";
  const isWaiting = view.terms.cash && view.phase === Phase.PLAYING && !isDealtIn(view, number);
  return isWaiting ? "not dealt in" : "";
}

/** @param {Fact} fact */
function factPill({ name, value: given }) {
  const text = given.case === "text" ? given.value : "";
  const suit = Object.keys(SUIT_NAMES).find((code) => SUIT_NAMES[code] === text);
  const value = given.case === "number" ? figure(given.value) : text;
  return h(
    "span",
    { class: classes("fact", text && "worded"), key: name },
    h("span", { class: "about" }, `${capital(name)} `),
    h("b", {}, suit && suitIcon(suit), value),
  );
}
