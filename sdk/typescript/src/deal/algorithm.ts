// The deal of docs/deal.md.

import { hmac as hmacWith } from "@noble/hashes/hmac.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes, utf8ToBytes } from "@noble/hashes/utils.js";

export const ENTROPY_BYTES = 32;
const WORDS = 2 ** 32;

export const secretHash = (secret: Uint8Array): Uint8Array => sha256(secret);

export function shuffleSeed(
  secret: Uint8Array,
  tableId: string,
  round: number,
  entropies: Uint8Array[],
): Uint8Array {
  return hmac(labelledKey(secret, "shuffle"), fields([tableId, u32(round), ...entropies]));
}

/** A function that draws a number below its argument, without bias. */
export function randomStream(seed: Uint8Array): (n: number) => number {
  let block: DataView = new DataView(new ArrayBuffer(0));
  let [blocks, at] = [0, 0];
  return (n) => {
    for (;;) {
      if (at === block.byteLength)
        [block, at] = [new DataView(hmac(seed, u32(blocks++)).buffer), 0];
      const word = block.getUint32(at);
      at += 4;
      if (word < WORDS - (WORDS % n)) return word % n;
    }
  };
}

/** Fisher-Yates over the sorted deck. */
export function shuffle(seed: Uint8Array, deck: readonly string[]): string[] {
  const order = [...deck].sort();
  const below = randomStream(seed);
  for (let i = order.length - 1; i > 0; i--) {
    const j = below(i + 1);
    [order[i], order[j]] = [order[j], order[i]];
  }
  return order;
}

export const commitment = (salt: Uint8Array, code: string): Uint8Array =>
  sha256(fields([salt, code]));

export const hashOfCommitments = (commitments: Uint8Array[]): Uint8Array =>
  sha256(fields(commitments));

export function deckHash(secret: Uint8Array, order: readonly string[]): Uint8Array {
  const key = labelledKey(secret, "salts");
  return hashOfCommitments(order.map((code, at) => commitment(hmac(key, u32(at)), code)));
}

/** The part of a `Deal` that says how cards went round. */
export interface Dealing {
  playing: readonly number[];
  handSize: number;
  /** Only in an uneven deal. */
  handSizes?: readonly number[];
}

export function handSizeOf({ playing, handSize, handSizes }: Dealing, seat: number): number {
  const at = playing.indexOf(seat);
  return at < 0 ? 0 : (handSizes?.[at] ?? handSize);
}

/** Cards go round one at a time, passing over full hands. */
export function handPositions(deal: Dealing, seat: number): number[] {
  const sizes = deal.playing.map((each) => handSizeOf(deal, each));
  const at = deal.playing.indexOf(seat);
  const dealtBefore = (lap: number) =>
    sizes.reduce((sum, size, n) => sum + Math.min(size, n < at ? lap + 1 : lap), 0);
  return Array.from({ length: sizes[at] ?? 0 }, (_, lap) => dealtBefore(lap));
}

export const handSalt = (secret: Uint8Array, seat: number): Uint8Array =>
  labelledKey(secret, `hand ${seat}`);

export const handHash = (salt: Uint8Array, hand: readonly string[]): Uint8Array =>
  sha256(fields([salt, ...[...hand].sort()]));

export const signedMessage = (statement: Uint8Array): Uint8Array =>
  fields(["cardhall/v1", "round", statement]);

const hmac = (key: Uint8Array, message: Uint8Array) => hmacWith(sha256, key, message);

const labelledKey = (secret: Uint8Array, label: string) =>
  hmac(secret, fields(["cardhall/v1", label]));

const u32 = (n: number) => Uint8Array.of(n >>> 24, n >>> 16, n >>> 8, n);

function fields(parts: (Uint8Array | string)[]) {
  const encoded = parts.map((part) => (typeof part === "string" ? utf8ToBytes(part) : part));
  return concatBytes(...encoded.flatMap((part) => [u32(part.length), part]));
}
