// Stepping through a finished round, as one seat saw it.

import { withMotion } from "../cards/motion.js";
import { useFaces } from "../cards/own.js";
import { go, link } from "../routes.js";
import { millis, readView } from "../sdk.js";
import { cardSource, felt, nearHand } from "../table/felt.js";
import { seatNames } from "../table/seats.js";
import { isMishap, tellMoment } from "../table/timeline.js";
import { button, classes, h, redraw, select } from "../ui/dom.js";
import { announce, report } from "../ui/notices.js";
import { every } from "../ui/timers.js";
import { minutes } from "../ui/words.js";

/** @import { View } from "../sdk.js" */
/** @import { Screen } from "../room.js" */

const STEP_MS = 900;

/** @type {Screen} */
export async function replay(
  { hall, me, games, names, main, signal, titleOf },
  tableId = "",
  round = "1",
  seat = "0",
) {
  const mayChooseSeat = me.role !== "player";
  const viewpoint =
    mayChooseSeat && seat !== "public"
      ? { of: /** @type {const} */ ({ case: "seat", value: Number(seat) }) }
      : {};
  const history = await hall.call(
    "getHistory",
    { tableId, round: Number(round), viewpoint },
    { signal },
  );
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
      go("replay", tableId, round, event.target.value);
    const toRound = (/** @type {number} */ number, /** @type {string} */ label) =>
      number > 0 &&
      h(
        "a",
        {
          class: "button small",
          href: link("replay", tableId, number, seat),
          "aria-label": `Round ${number}`,
        },
        label,
      );
    return h(
      "div",
      { class: "bar" },
      h("a", { class: "button small", href: link("results") }, "‹ Results"),
      h("h1", {}, titleOf(view.terms.game), h("small", {}, `Replay of round ${history.round}`)),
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
        minutes(millis(moment.at) - millis(moments[0].at)),
      );
      const props = {
        class: classes("moment", isMishap(moment) && "mishap"),
        "aria-current": index === at ? "step" : undefined,
      };
      return h(
        "li",
        {},
        button([time, h("span", {}, tellMoment(moment, nameOf))], () => step(index), props),
      );
    });
    return h("ol", { class: "timeline", "aria-label": "Timeline" }, lines);
  }

  names.addEventListener("change", draw, { signal });
  every(STEP_MS, signal, () => isPlaying && step(at + 1));
  await goTo(0);
}
