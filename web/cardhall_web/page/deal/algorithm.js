// The deal of docs/deal.md, on Web Crypto.

/** @import { Bytes } from "./bytes.js" */

export const ENTROPY_BYTES = 32;
const WORDS = 2 ** 32;

/** @param {Bytes} data */
export const sha256 = async (data) => new Uint8Array(await crypto.subtle.digest("SHA-256", data));

/**
 * @param {Bytes} secret
 * @param {string} tableId
 * @param {number} round
 * @param {Bytes[]} entropies
 */
export async function shuffleSeed(secret, tableId, round, entropies) {
  return hmac(await labelledKey(secret, "shuffle"), fields(tableId, u32(round), ...entropies));
}

/**
 * A function that draws a number below its argument, without bias.
 * @param {Bytes} seed
 */
export function randomStream(seed) {
  /** @type {number[]} */
  const words = [];
  let blocks = 0;
  return async (/** @type {number} */ n) => {
    for (;;) {
      if (words.length === 0) {
        const block = new DataView((await hmac(seed, u32(blocks++))).buffer);
        for (let at = 0; at < block.byteLength; at += 4) words.push(block.getUint32(at));
      }
      const word = /** @type {number} */ (words.shift());
      if (word < WORDS - (WORDS % n)) return word % n;
    }
  };
}

/**
 * Fisher-Yates over the sorted deck.
 * @param {Bytes} seed
 * @param {string[]} deck
 */
export async function shuffle(seed, deck) {
  const order = deck.toSorted();
  const below = randomStream(seed);
  for (let i = order.length - 1; i > 0; i--) {
    const j = await below(i + 1);
    [order[i], order[j]] = [order[j], order[i]];
  }
  return order;
}

/** @param {Bytes} salt @param {string} code */
export const commitment = (salt, code) => sha256(fields(salt, code));

/** @param {Bytes[]} commitments */
export const hashOfCommitments = (commitments) => sha256(fields(...commitments));

/** @param {Bytes} secret @param {string[]} order */
export async function deckHash(secret, order) {
  const key = await labelledKey(secret, "salts");
  const commitments = order.map(async (code, at) => commitment(await hmac(key, u32(at)), code));
  return hashOfCommitments(await Promise.all(commitments));
}

/** @param {number[]} playing @param {number} handSize @param {number} seat */
export function handPositions(playing, handSize, seat) {
  const first = playing.indexOf(seat);
  return first < 0 ? [] : Array.from({ length: handSize }, (_, n) => first + n * playing.length);
}

/** @param {Bytes} secret @param {string} label */
const labelledKey = (secret, label) => hmac(secret, fields("cardhall/v1", label));

/** @param {Bytes} key @param {Bytes} message */
async function hmac(key, message) {
  const usable = await crypto.subtle.importKey(
    "raw",
    key,
    { name: "HMAC", hash: "SHA-256" },
    false,
    ["sign"],
  );
  return new Uint8Array(await crypto.subtle.sign("HMAC", usable, message));
}

/** @param {number} n */
const u32 = (n) => Uint8Array.of(n >>> 24, n >>> 16, n >>> 8, n);

/** @param {(Bytes | string)[]} parts */
function fields(...parts) {
  const encoded = parts.map((part) =>
    typeof part === "string" ? new TextEncoder().encode(part) : part,
  );
  return Uint8Array.from(encoded.flatMap((part) => [...u32(part.length), ...part]));
}
