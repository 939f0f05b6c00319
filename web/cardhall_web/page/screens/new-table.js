// The lobby's two dialogs: choosing a pool, and setting up a private table.

import { placeIn, sitDown } from "../routes.js";
import { millis, newRequestId } from "../sdk.js";
import { button, field, form, h, select } from "../ui/dom.js";
import { openDialog, sentenceOf } from "../ui/notices.js";
import { capital, counted, figure, spaced } from "../ui/words.js";

/** @import { GameInfo, GameOption, Pool } from "../sdk.js" */
/** @import { Room } from "../room.js" */

const TURN_SECONDS = [10, 30, 60, 120, 600];

/** @param {Room} room @param {GameInfo} game */
export function openPools({ hall, signal }, game) {
  const [problem, complain] = problemLine();
  const rows = game.pools.map((pool) => {
    const stake = Number(pool.stake) ? `${figure(pool.stake)} chips` : "Free";
    const join = () =>
      hall.call("join", { pool: pool.name }, { signal }).then(placeIn).then(sitDown, complain);
    const about = h("span", {}, h("b", {}, stake), h("small", {}, describe(pool)));
    return h(
      "li",
      {},
      about,
      button("Join", join, { class: "button primary", "aria-label": `Join ${pool.name}` }),
    );
  });
  openDialog(`${game.title}: pools`, h("ul", { class: "rows" }, rows), problem);
}

/** @param {Room} room @param {GameInfo} game */
export function openTableForm({ hall, signal }, game) {
  const [problem, complain] = problemLine();
  let requestId = newRequestId();
  /** @param {(name: string) => string} read */
  const open = (read) => {
    const request = {
      game: game.name,
      seats: Number(read("seats")),
      bots: Number(read("bots")),
      stake: BigInt(Number(read("stake"))),
      turnTimeout: read("turn")
        ? { seconds: BigInt(Number.parseInt(read("turn"), 10)) }
        : undefined,
      options: Object.fromEntries(
        game.options.map(({ name, defaultValue }) => [
          name,
          read(`option ${name}`) || defaultValue,
        ]),
      ),
      requestId,
    };
    hall.call("createTable", request, { signal }).then(sitDown, (error) => {
      requestId = newRequestId();
      complain(error);
    });
  };
  const seats = Math.min(Math.max(game.defaultSeats, 2), game.maxSeats);
  const turns = TURN_SECONDS.map(
    (seconds) => /** @type {[string, string]} */ ([`${seconds}s`, `${seconds} seconds`]),
  );
  const fields = h(
    "div",
    { class: "fields" },
    field("Seats", select(numbers(game.minSeats, game.maxSeats), `${seats}`, { name: "seats" })),
    field("Bots", select(numbers(0, game.maxSeats - 1), "0", { name: "bots" })),
    field("Stake", h("input", { name: "stake", type: "number", min: 0, value: 0 })),
    field("Time for a turn", select([["", "The usual"], ...turns], "", { name: "turn" })),
    game.options.map(optionField),
  );
  openDialog(
    `${game.title}: your own table`,
    form(open, {}, fields, problem, h("button", { class: "button primary" }, "Open the table")),
  );
}

/** @param {GameOption} option */
export function optionField({ name, description, defaultValue, choices, min, max }) {
  const props = { name: `option ${name}` };
  if (min === undefined) {
    return field(
      capital(spaced(name)),
      select(
        choices.map((word) => [word, spaced(word)]),
        defaultValue,
        props,
      ),
      description,
    );
  }
  const range = [...choices, `${figure(min)} to ${figure(max)}`].join(", or ");
  return field(
    capital(spaced(name)),
    h("input", { ...props, value: defaultValue, maxlength: 32 }),
    `${description} (${range})`,
  );
}

/** @param {number} from @param {number} to @returns {[string, string][]} */
const numbers = (from, to) =>
  Array.from({ length: to - from + 1 }, (_, n) => [`${from + n}`, `${from + n}`]);

/** @param {Pool} pool */
function describe({ seats, byLevel, botsAfter }) {
  const bots = botsAfter && `bots fill in after ${millis(botsAfter) / 1000} s`;
  return [counted(seats, "seat"), byLevel && "matched by rating", bots].filter(Boolean).join(" · ");
}

/** @returns {[HTMLElement, (error: unknown) => void]} */
function problemLine() {
  const line = h("p", { class: "problem", role: "alert" });
  return [line, (error) => line.replaceChildren(sentenceOf(error))];
}
