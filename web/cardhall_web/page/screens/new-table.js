// The lobby's two dialogs: choosing a pool, and setting up a private table.

import { offerFor, unusualOptions } from "../hall/games.js";
import { sitDown } from "../routes.js";
import { HallError, millis, newRequestId } from "../sdk.js";
import { action, button, field, form, h, redraw, select } from "../ui/dom.js";
import { openDialog, report } from "../ui/notices.js";
import { capital, chips, counted, details, figure, spaced, wholeNumber } from "../ui/words.js";
import { openNewParty } from "./party.js";

/** @import { GameInfo, GameOption, Pool } from "../sdk.js" */
/** @import { Room } from "../room.js" */

const TURN_SECONDS = [10, 30, 60, 120, 600];

/** @param {Room} room @param {GameInfo} game */
export async function openPools(room, game) {
  const { hall, queue, signal } = room;
  // The pools may have changed since the lobby was drawn.
  const pools = (await hall.games({ signal })).find(({ name }) => name === game.name)?.pools ?? [];
  if (pools.length === 0) throw new Error(`${game.title} has no pools now.`);
  const rows = pools.map((pool) => {
    const join = () =>
      queue.join(pool.name, pool.stake).then((at) => signal.aborted || sitDown(at), report);
    const stake = pool.stake ? chips(pool.stake) : "Free";
    return h(
      "li",
      {},
      h("span", {}, h("b", {}, stake), h("small", {}, describe(game, pool))),
      pool.maxParty > 0 &&
        button("Party", () => openNewParty(room, pool), {
          class: "button small",
          "aria-label": `Party: ${stake}`,
        }),
      action("Join", join, { class: "button primary", "aria-label": `Join: ${stake}` }),
    );
  });
  openDialog(`${game.title}: pools`, h("ul", { class: "rows" }, rows));
}

/** @param {Room} room @param {GameInfo} game */
export function openTableForm({ hall }, game) {
  let requestId = newRequestId();

  /** @param {(name: string) => string} read */
  async function open(read) {
    const stake = wholeNumber(read("stake") || "0");
    if (stake === undefined || stake < 0) {
      throw new Error("The stake is a whole number of chips, such as 1,000.");
    }
    const request = {
      game: game.name,
      seats: Number(read("seats")),
      bots: Number(read("bots")),
      stake,
      turnTimeout: read("turn")
        ? { seconds: BigInt(Number.parseInt(read("turn"), 10)) }
        : undefined,
      options: readOptions(game, read),
      requestId,
    };
    try {
      sitDown(await hall.call("createTable", request, { signal }));
    } catch (error) {
      // A call that got no answer may have opened the table, so its id is kept.
      if (error instanceof HallError && !error.isRetryable) {
        requestId = newRequestId();
      }
      throw error;
    }
  }

  const usual = Math.min(Math.max(game.defaultSeats, 2), game.maxSeats);
  const seats = select(numbers(game.minSeats, game.maxSeats), `${usual}`, { name: "seats" });
  const bots = select([], "", { name: "bots" });
  const stake = stakeControl(game);
  const note = h("p", { class: "muted" });

  /** Keeps the form from asking for what the hall would refuse. */
  function adjust() {
    const most = offerFor(game, 0n) ? Number(seats.value) - 1 : 0;
    const chosen = Math.min(Number(bots.value), most);
    redraw(bots, [...select(numbers(0, most), "", {}).children]);
    bots.value = `${chosen}`;
    stake.disabled = chosen > 0;
    const isRated =
      Number(seats.value) > 1 && offerFor(game, wholeNumber(stake.value) ?? 0n)?.rated;
    const rating = isRated ? "The match is rated." : "The match is not rated.";
    redraw(note, chosen > 0 ? "With bots it is practice: no stake, and no rating." : rating);
  }
  adjust();

  const turns = TURN_SECONDS.map(
    (seconds) => /** @type {[string, string]} */ ([`${seconds}s`, `${seconds} seconds`]),
  );
  const fields = h(
    "div",
    { class: "fields", onchange: adjust },
    field("Seats", seats),
    field("Bots", bots),
    field("Stake", stake),
    field("Time for a turn", select([["", "The usual"], ...turns], "", { name: "turn" })),
    game.options.map(optionField),
  );
  const signal = openDialog(
    `${game.title}: your own table`,
    form(
      (read) => open(read).catch(report),
      {},
      fields,
      note,
      h("button", { class: "button primary" }, "Open the table"),
    ),
  );
}

/**
 * A menu if the hall allows only some stakes.
 * @param {GameInfo} game
 */
function stakeControl({ privateTables }) {
  if (privateTables.some(({ stakes }) => stakes.length === 0)) {
    return h("input", { name: "stake", inputmode: "numeric", value: 0, maxlength: 20 });
  }
  const allowed = [...new Set(privateTables.flatMap(({ stakes }) => stakes))];
  allowed.sort((a, b) => Number(a - b));
  return select(
    allowed.map((stake) => [`${stake}`, stake ? chips(stake) : "None"]),
    `${allowed[0]}`,
    { name: "stake" },
  );
}

/** @param {GameOption} option */
export function optionField(option) {
  const { name, description, defaultValue, choices, min } = option;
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
  return field(
    capital(spaced(name)),
    h("input", { ...props, value: defaultValue, maxlength: 32 }),
    `${description} (${range(option)})`,
  );
}

/**
 * What was typed into each `optionField`, as the hall takes it.
 * @param {GameInfo} game
 * @param {(name: string) => string} read
 */
export const readOptions = (game, read) =>
  Object.fromEntries(
    game.options.map((option) => [option.name, readOption(option, read(`option ${option.name}`))]),
  );

/** @param {GameOption} option @param {string} text */
function readOption(option, text) {
  const { name, defaultValue, choices, min = 0n, max = 0n } = option;
  if (!text) return defaultValue;
  const word = choices.find((choice) => spaced(choice) === spaced(text));
  if (word) return word;
  const number = wholeNumber(text);
  if (number !== undefined && min <= number && number <= max) return `${number}`;
  throw new Error(`“${capital(spaced(name))}” can be ${range(option)}.`);
}

/** @param {GameOption} option */
const range = ({ choices, min, max }) =>
  [...choices.map(spaced), `${figure(min)} to ${figure(max)}`].join(", or ");

/** @param {number} from @param {number} to @returns {[string, string][]} */
const numbers = (from, to) =>
  Array.from({ length: to - from + 1 }, (_, n) => [`${from + n}`, `${from + n}`]);

/** @param {GameInfo} game @param {Pool} pool */
const describe = (game, { seats, options, rated, byLevel, season, botsAfter }) =>
  details(
    counted(seats, "seat"),
    ...unusualOptions(game, options),
    byLevel ? "matched by rating" : rated && "rated",
    season && `season ${season}`,
    botsAfter && `bots fill in after ${millis(botsAfter) / 1000} s`,
  );
