// Talking to `cardhall dev`.

import { byId } from "../ui/dom.js";

/** @import { CardFace, viewFromJson } from "../sdk.js" */
/** @typedef {Parameters<typeof viewFromJson>[0]} Json */

/**
 * @typedef {object} Game
 * @property {string} name
 * @property {string} title
 * @property {number[]} seats
 * @property {number} usualSeats
 * @property {CardFace[]} faces
 * @property {{name: string, help: string, usual: string}[]} options
 */

/**
 * @typedef {object} Picture
 * @property {string} mark Changes whenever the picture does.
 * @property {number} loads How often the rules have loaded.
 * @property {string[]} faults
 * @property {{seats: number, options: Record<string, string>, dealer: number, seed: number}} seating
 * @property {string[]} steps
 * @property {number} taken How many of the steps lie behind the table as it is shown.
 * @property {Game | null} game
 * @property {{seats: Json[], spectator: Json, isPaused: boolean, isDealDue: boolean, state: string} | null} table
 */

/** @typedef {{picture?: Picture, refusal?: string, fault?: string, test?: string}} Reply */
/** @typedef {(request: {do: string} & Record<string, unknown>) => Promise<Reply>} Ask */

/**
 * Requests go one at a time, so that pictures come in order.
 * @param {(reply: Reply) => void} onReply
 * @returns {Ask}
 */
export function connect(onReply) {
  let seen = "";
  /** @type {Promise<Reply>} */
  let last = Promise.resolve({});
  /** @type {Ask} */
  async function send(request) {
    const body = JSON.stringify({ seen, ...request }, (_, value) =>
      typeof value === "bigint" ? `${value}` : value,
    );
    /** @type {Reply | undefined} */
    const reply = await fetch("/table", { method: "POST", body, referrerPolicy: "same-origin" })
      .then(async (got) => (got.status > 400 ? { refusal: await got.text() } : got.json()))
      .catch(() => undefined);
    byId("reconnecting").hidden = Boolean(reply);
    if (!reply) return { refusal: "There was no answer." };
    seen = reply.picture?.mark ?? seen;
    onReply(reply);
    return reply;
  }
  return (request) => {
    const next = () => send(request);
    last = last.then(next, next);
    return last;
  };
}
