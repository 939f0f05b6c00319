// Stepping through a finished round, as one seat saw it.

import { withMotion } from "../cards/motion.js";
import { useFaces } from "../cards/own.js";
import { link } from "../routes.js";
import { HallError, Moment_Kind as Kind, millis, readView } from "../sdk.js";
import { cardSource, felt, nearHand } from "../table/felt.js";
import { seatNames } from "../table/seats.js";
import { isMishap, tellMoment } from "../table/timeline.js";
import { button, classes, h, redraw, select } from "../ui/dom.js";
import { announce, report } from "../ui/notices.js";
import { every } from "../ui/timers.js";
import { details, minutes } from "../ui/words.js";

/** @import { Moment, View } from "../sdk.js" */
/** @import { Visit } from "../hall/screens.js" */
/** @import { Screen } from "../room.js" */

/**
 * @typedef {object} Replay
 * @property {string} tableId
 * @property {number} round
 * @property {string} seat From "0", or "public". A player always has their own.
 * @property {string} step From `stepAt`.
 * @property {{href: string, label: string}} back
 * @property {(round: number, seat: string, step?: string) => string} linkTo
 * @property {Record<"time" | "day", (at: Moment["at"]) => string>} [clock] Without it, times count
 *   from the round's start.
 */

const STEP_MS = 900;

/**
 * Names a moment for any seat. Its index would not do, as some moments are one seat's alone.
 * @param {number} version
 * @param {Kind} kind
 * @param {number} earlier How many of that version and kind come before it.
 */
export const stepAt = (version, kind, earlier = 0) => `${version}-${kind}-${earlier}`;

/** @param {Moment[]} moments @param {number} index */
function stepOf(moments, index) {
  const { version, kind } = moments[index];
  const alike = moments
    .slice(0, index)
    .filter((one) => one.version === version && one.kind === kind);
  return stepAt(version, kind, alike.length);
}

/**
 * If this seat has no such moment, the last one that it has by then.
 * @param {Moment[]} moments
 * @param {string} step
 */
function indexOf(moments, step) {
  const version = Number.parseInt(step, 10);
  const exact = moments.findIndex(
    (one, index) => one.version === version && stepOf(moments, index) === step,
  );
  return exact < 0 ? moments.findLastIndex((one) => one.version <= version) : exact;
}

/** @type {Screen} */
export const replay = (room, tableId = "", round = "1", seat = "0", step = "") =>
  showReplay(room, {
    tableId,
    round: Number(round),
    seat,
    step,
    back: { href: link("results"), label: "‹ Results" },
    linkTo: (...place) => link("replay", tableId, ...place.filter((part) => part !== undefined)),
  });

/** @param {Visit} visit @param {Replay} shown */
export async function showReplay({ hall, me, games, names, main, signal, titleOf }, shown) {
  const { tableId, round, seat, back, linkTo, clock } = shown;
  let mayChooseSeat = me.role !== "player";
  let viewpoint =
    mayChooseSeat && seat !== "public"
      ? { of: /** @type {const} */ ({ case: "seat", value: Number(seat) }) }
      : {};
  const read = () => hall.call("getHistory", { tableId, round, viewpoint }, { signal });
  const history = await read().catch((error) => {
    if (!(error instanceof HallError && error.reason === "HANDS_PRIVATE")) throw error;
    [mayChooseSeat, viewpoint] = [false, {}];
    return read();
  });
  const { moments } = history;
  /** @type {Map<number, View>} */
  const views = new Map();
  let at = 0;
  let isPlaying = false;
  let isFetching = false;

  /**
   * One view is fetched at a time, so dragging the slider skips the steps on the way.
   * @param {number} step
   */
  async function goTo(step) {
    at = Math.min(Math.max(step, 0), moments.length - 1);
    if (at === moments.length - 1) isPlaying = false;
    if (isFetching) return;
    isFetching = true;
    try {
      for (let { version } = moments[at]; !views.has(version); { version } = moments[at]) {
        const { view } = await hall.call("getViewAt", { tableId, version, viewpoint }, { signal });
        views.set(version, readView(view));
      }
    } finally {
      isFetching = false;
    }
    const sentence = draw();
    if (sentence) announce(sentence);
  }
  const step = (/** @type {number} */ to) => goTo(to).catch(report);

  function draw() {
    const view = views.get(moments[at].version);
    if (!view) return "";
    useFaces(games.find(({ name }) => name === view.terms.game)?.faces);
    names.learn(view.seats.map(({ playerId }) => playerId));
    const scene = { view, nameOf: seatNames(names, view) };
    const stage = h(
      "div",
      { class: "stage" },
      felt(scene, h("p", { class: "notice" }, "No cards are out")),
      nearHand(scene),
    );
    const side = h("div", { class: "reel" }, transport(), timeline(scene.nameOf));
    withMotion(
      main,
      () =>
        redraw(
          main,
          h("div", { class: "table-screen replay" }, bar(view, scene.nameOf), stage, side),
        ),
      cardSource(main, view),
    );
    const line = main.querySelector("[aria-current=step]");
    if (line instanceof HTMLElement)
      line.offsetParent?.scrollTo({ top: line.offsetTop - line.offsetParent.clientHeight / 3 });
    return tellMoment(moments[at], scene.nameOf);
  }

  /** @param {View} view @param {(seat: number) => string} nameOf */
  function bar(view, nameOf) {
    /** @type {[string, string][]} */
    const seats = view.seats.map((_, number) => [`${number}`, nameOf(number)]);
    const onchange = (/** @type {{target: HTMLSelectElement}} */ event) =>
      location.replace(linkTo(round, event.target.value, stepOf(moments, at)));
    const toRound = (/** @type {number} */ number, /** @type {string} */ label) =>
      number > 0 &&
      h(
        "a",
        {
          class: "button small",
          href: linkTo(number, seat),
          "aria-label": `Round ${number}`,
        },
        label,
      );
    const about = details(
      `Replay of round ${history.round}`,
      clock?.day(moments[at].at),
      me.role !== "player" && !mayChooseSeat && "as a spectator: only a reviewer sees hands",
    );
    return h(
      "div",
      { class: "bar" },
      h("a", { class: "button small", href: back.href }, back.label),
      h("h1", {}, titleOf(view.terms.game), h("small", {}, about)),
      mayChooseSeat &&
        select([...seats, ["public", "A spectator"]], seat, { "aria-label": "Seen by", onchange }),
      toRound(history.round - 1, "«"),
      toRound(history.nextRound, "»"),
    );
  }

  function transport() {
    const toggle = () => {
      isPlaying = !isPlaying;
      step(isPlaying && at === moments.length - 1 ? 0 : at);
    };
    return h(
      "div",
      { class: "transport" },
      button("‹", () => step(at - 1), { key: "back", "aria-label": "Step back" }),
      button(isPlaying ? "Pause" : "Play", toggle, { key: "play", class: "button primary" }),
      button("›", () => step(at + 1), { key: "on", "aria-label": "Step forward" }),
      h("input", {
        type: "range",
        max: moments.length - 1,
        value: at,
        "aria-label": "Step",
        oninput: (event) => step(event.target.valueAsNumber),
      }),
    );
  }

  /** @param {(seat: number) => string} nameOf */
  function timeline(nameOf) {
    const lines = moments.map((moment, index) => {
      const datetime = new Date(millis(moment.at)).toISOString();
      const time = h(
        "time",
        { datetime, title: datetime },
        clock?.time(moment.at) ?? minutes(millis(moment.at) - millis(moments[0].at)),
      );
      const props = {
        class: classes("moment", isMishap(moment) && "mishap"),
        "aria-current": index === at ? "step" : undefined,
      };
      return h(
        "li",
        {},
        button(
          [time, h("span", {}, tellMoment(moment, nameOf), lateness(moment))],
          () => step(index),
          props,
        ),
      );
    });
    return h("ol", { class: "timeline", "aria-label": "Timeline" }, lines);
  }

  names.addEventListener("change", draw, { signal });
  every(STEP_MS, signal, () => isPlaying && step(at + 1));
  await goTo(indexOf(moments, shown.step));
}

/** @param {Moment} moment */
function lateness({ kind, at, deadline }) {
  const seconds = ((millis(at) - millis(deadline)) / 1000).toFixed(1);
  return kind === Kind.TOO_LATE && ` The move came ${seconds} s after that.`;
}
