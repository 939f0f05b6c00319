// The page of `cardhall dev`: the card room's table from any seat, beside an author's tools.

import { useFaces } from "../cards/own.js";
import { viewFromJson } from "../sdk.js";
import { controls, offerControls } from "../table/controls.js";
import { felt, nearHand } from "../table/felt.js";
import { tellBriefly } from "../table/narration.js";
import { Picker } from "../table/picker.js";
import { headline } from "../table/prompt.js";
import { action, button, byId, classes, form, h, redraw, select } from "../ui/dom.js";
import { openDialog, toast } from "../ui/notices.js";
import { openNewTable, openNextDeal, openTest } from "./dialogs.js";
import { connect } from "./link.js";

/** @import { View } from "../sdk.js" */
/** @import { Picture } from "./link.js" */

const LOOK_EVERY_MS = 500;
const FOLLOW = "turn";
const SPECTATOR = "spectator";

const main = byId("main");
const nameOf = (/** @type {number} */ seat) => `Seat ${seat}`;
const code = (/** @type {string} */ text) => h("pre", { class: "dev-code", tabindex: 0 }, text);

/** @type {Picture} */
let picture;
/** @type {Picker | undefined} */
let picker;
/** @type {View | undefined} */
let view;
let viewpoint = FOLLOW;
let showsState = false;

const ask = connect((reply) => {
  if (reply.picture) {
    if (picture && reply.picture.loads > picture.loads) toast("The rules were reloaded.");
    picture = reply.picture;
    look();
    const line = main.querySelector("[aria-current=step]");
    if (line instanceof HTMLElement)
      line.offsetParent?.scrollTo({ top: line.offsetTop - line.offsetParent.clientHeight / 2 });
  }
  if (reply.refusal) toast(reply.refusal);
  if (reply.fault) openDialog("The game's code failed", code(reply.fault));
});

/** Takes up the chosen seat's view, with nothing picked. */
function look() {
  const { table, game } = picture;
  useFaces(game?.faces);
  document.title = `${game?.title ?? "No game"} · cardhall dev`;
  const seats = table?.seats.map(viewFromJson) ?? [];
  const followed = seats.find(({ turn }) => turn) ?? seats[view?.seat ?? 0] ?? seats[0];
  if (viewpoint !== SPECTATOR && table && !seats[Number(viewpoint)]) viewpoint = FOLLOW;
  view = viewpoint === FOLLOW ? followed : seats[Number(viewpoint)];
  if (table && viewpoint === SPECTATOR) view = viewFromJson(table.spectator);
  const seen = picture.mark;
  picker =
    view && new Picker(view, ({ seat }, move) => ask({ do: "move", seen, seat, move }), draw);
  if (view) picker?.follow(view, true);
  draw();
}

function draw() {
  redraw(main, h("div", { class: "dev" }, tableScreen(), tools()));
}

function tableScreen() {
  const title = h(
    "h1",
    {},
    picture.game?.title ?? "No game",
    view && h("small", {}, `Round ${view.round}`),
  );
  const faults = picture.faults.map((text) =>
    h("div", { class: "dev-fault", role: "alert" }, code(text)),
  );
  const top = [h("div", { class: "bar" }, title, viewpoints()), ...faults];
  if (!view || !picker) return h("div", { class: "table-screen live" }, top);
  const scene = { view, nameOf, picker };
  const { firstHappening } = view;
  const told = view.happenings.filter(({ number }) => number >= firstHappening);
  const turn = h(
    "div",
    { class: "turn" },
    h("div", { class: "story" }, h("p", {}, tellBriefly(told, nameOf))),
    headline(scene, picker),
    h("div", { class: "controls" }, controls(scene, picker), goingOn(view)),
  );
  return h(
    "div",
    { class: "table-screen live" },
    top,
    felt(scene, undefined, offerControls(scene, picker)),
    h("div", { class: "dock" }, turn, nearHand(scene)),
  );
}

function viewpoints() {
  /** @type {[string, string][]} */
  const seats = (picture.table?.seats ?? []).map((_, seat) => [`${seat}`, nameOf(seat)]);
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => {
    viewpoint = target.value;
    look();
  };
  return select([[FOLLOW, "Whoever is to act"], ...seats, [SPECTATOR, "A spectator"]], viewpoint, {
    "aria-label": "Seen by",
    onchange,
  });
}

/**
 * What a hall's clock would do by itself.
 * @param {View} view
 */
function goingOn({ seats, ending }) {
  const props = { key: "on", class: "button primary" };
  if (ending) return h("b", {}, ending.message);
  if (picture.table?.isPaused) return action("End the pause", () => ask({ do: "wait" }), props);
  return (
    picture.table?.isDealDue && button("Next round…", () => openNextDeal(ask, seats.length), props)
  );
}

function tools() {
  const { game, table, seating, steps, taken } = picture;
  const seat = view?.seat;
  /** @param {string} label @param {Parameters<typeof ask>[0]} request @param {unknown} isPossible */
  const tool = (label, request, isPossible) =>
    action(label, () => ask(request), { key: label, class: "button small", disabled: !isPossible });
  /** @param {string} label @param {() => unknown} open @param {unknown} isPossible */
  const opener = (label, open, isPossible) =>
    button(label, open, { key: label, class: "button small", disabled: !isPossible });
  const toggleState = () => {
    showsState = !showsState;
    draw();
  };
  const lines = steps.map((text, index) => {
    const props = {
      class: classes("moment", index >= taken && "ahead"),
      "aria-current": index + 1 === taken ? "step" : undefined,
    };
    return h(
      "li",
      {},
      button(`${index + 1}. ${text}`, () => ask({ do: "go", step: index + 1 }), props),
    );
  });
  return h(
    "section",
    { class: "dev-tools", "aria-label": "Tools" },
    h(
      "div",
      { class: "dev-buttons" },
      opener("New table…", () => game && openNewTable(ask, game, seating), game),
      opener("Save as a test…", () => game && openTest(ask, game), table),
      tool("Step back", { do: "go", step: taken - 1 }, taken > 1),
      tool("Step forward", { do: "go", step: taken + 1 }, taken < steps.length),
      tool("Bot's move", { do: "bot", seat }, view?.turn),
      tool("Default move", { do: "default", seat }, view?.turn),
    ),
    form(
      (read) => ask({ do: "type", seat, text: read("move") }),
      {},
      h("input", {
        name: "move",
        "aria-label": "Type a move",
        placeholder: "Type any move, such as play QS",
        autocomplete: "off",
        disabled: seat === undefined,
      }),
    ),
    h("ol", { class: "timeline", "aria-label": "Steps" }, lines),
    button(showsState ? "Hide the state" : "Show the state", toggleState, {
      class: "button small",
    }),
    showsState && code(table?.state ?? ""),
  );
}

// Each look also has the server check whether the rules were saved.
for (;;) {
  await ask({ do: "look" });
  await new Promise((resolve) => setTimeout(resolve, LOOK_EVERY_MS));
}
