// Writing down what a seat is shown, as the message `Receipt` that `cardhall verify` reads.

import { FACE_DOWN } from "../cards/codes.js";
import { ownHand } from "../hall/view.js";

/** @import { Deal, LogHead, Proof, View } from "../hall/view.js" */

/**
 * @typedef {object} RoundReceipt
 * @property {number} round
 * @property {string} secretHash
 * @property {string} entropy
 * @property {boolean} entropyAcknowledged
 * @property {Deal} [deal]
 * @property {number[]} seatsWithoutPlayers
 * @property {string[]} hand
 * @property {string[]} seen
 * @property {LogHead} [head]
 * @property {string[]} contradictions
 */

/** @typedef {ReturnType<typeof newReceipt>} Receipt */

/** @param {View} view @param {number} seat */
export function newReceipt(view, seat) {
  const { game, rulesVersion, options, test } = view.terms;
  const rounds = /** @type {RoundReceipt[]} */ ([]);
  return {
    format: 1,
    tableId: view.tableId,
    seat,
    seats: view.seats.length,
    game,
    rulesVersion,
    options,
    test,
    rounds,
  };
}

/** @param {Receipt} receipt @param {number} round */
export function roundOf(receipt, round) {
  let kept = receipt.rounds.find((each) => each.round === round);
  if (!kept) {
    const lists = { seatsWithoutPlayers: [], hand: [], seen: [], contradictions: [] };
    kept = { round, secretHash: "", entropy: "", entropyAcknowledged: false, ...lists };
    receipt.rounds.push(kept);
  }
  return kept;
}

/**
 * Views may be skipped, but must come in order.
 * @param {Receipt} receipt
 * @param {View} view
 */
export function observe(receipt, view) {
  if (view.seat !== receipt.seat || view.tableId !== receipt.tableId) {
    contradict(roundOf(receipt, view.round || 1), "CONTRADICTION_SEAT");
  }
  if (view.nextSecretHash) {
    const coming = roundOf(receipt, view.round + 1);
    coming.secretHash ||= view.nextSecretHash;
    if (coming.secretHash !== view.nextSecretHash) contradict(coming, "CONTRADICTION_SECRET_HASH");
    if (coming.entropy && coming.entropy === view.entropy) coming.entropyAcknowledged = true;
  }
  if (!view.deal) return;
  const kept = roundOf(receipt, view.round);
  if (kept.deal) {
    if (!same(kept.deal, view.deal)) contradict(kept, "CONTRADICTION_DEAL");
  } else if (view.phase === "PHASE_PLAYING") {
    kept.deal = view.deal;
    kept.seatsWithoutPlayers = view.seats.flatMap((seat, number) =>
      seat.playerId ? [] : [number],
    );
    kept.hand = handAsDealt(view, view.deal.handSize);
  }
  const atOnce = view.zones.flatMap((zone) => zone.cards).filter((code) => code !== FACE_DOWN);
  kept.seen.push(...lacking(atOnce, kept.seen));
  kept.seen.push(...lacking([...new Set(cardsTold(view))], kept.seen));
}

/**
 * Keeps the log's head, which ties the hall to the table's history.
 * @param {RoundReceipt} kept
 * @param {Proof} proof
 */
export function noteProof(kept, proof) {
  kept.head ??= proof.head;
  if (!same(kept.head, proof.head)) contradict(kept, "CONTRADICTION_HEAD");
}

/**
 * The cards of `wanted` that `held` does not cover, twins counted.
 * @param {string[]} wanted
 * @param {string[]} held
 */
export function lacking(wanted, held) {
  const spare = [...held];
  return wanted.filter((code) => !spare.includes(code) || !spare.splice(spare.indexOf(code), 1));
}

/**
 * For values whose keys come in one order, as those of `view.js` do.
 * @param {unknown} a
 * @param {unknown} b
 */
export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** @param {RoundReceipt} kept @param {string} what */
function contradict(kept, what) {
  if (!kept.contradictions.includes(what)) kept.contradictions.push(what);
}

/**
 * A view also retells the end of the round before, whose cards are not this deal's.
 * @param {View} view
 */
function cardsTold(view) {
  return view.happenings
    .filter((told) => told.number >= view.firstHappening)
    .flatMap((told) => told.cards);
}

/**
 * The hand, or nothing if a card may have come into it since the deal.
 * @param {View} view
 * @param {number} size
 */
function handAsDealt(view, size) {
  const hand = ownHand(view)?.cards ?? [];
  if (hand.length !== size || hand.includes(FACE_DOWN)) return [];
  if (
    view.moves ||
    view.happenings.some((told) => told.private && told.number >= view.firstHappening)
  ) {
    const tellsAll = (view.happenings[0]?.number ?? 0) <= view.firstHappening;
    if (!tellsAll || cardsTold(view).some((code) => hand.includes(code))) return [];
  }
  return hand;
}
