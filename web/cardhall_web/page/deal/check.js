// Holding a round's proof against the receipt: "Checking a proof" in docs/deal.md.

import { STANDARD_PACK } from "../cards/codes.js";
import { counted } from "../ui/words.js";
import * as deal from "./algorithm.js";
import { fromBase64, toBase64 } from "./bytes.js";
import { lacking, same } from "./receipt.js";

/** @import { Proof } from "../hall/view.js" */
/** @import { Receipt, RoundReceipt } from "./receipt.js" */
/** @typedef {(typeof VERDICTS)[number]} Verdict */
/** @typedef {{round: number, verdict: Verdict, notes: string[]}} DealCheck */
/** @typedef {[Verdict, string]} Finding */

const VERDICTS = /** @type {const} */ (["proved", "partly proved", "unproved", "mismatch"]);
const [PROVED, PARTLY, UNPROVED, MISMATCH] = VERDICTS;
const MAX_CARDS = 4096;

/** @type {Record<string, string>} */
const CHANGED = {
  CONTRADICTION_SECRET_HASH: "the hash of the round's secret",
  CONTRADICTION_DEAL: "the deal",
  CONTRADICTION_HEAD: "the round's last record",
  CONTRADICTION_SEAT: "your table or seat",
};

export const NO_WEB_CRYPTO =
  "This browser offers Web Crypto only over https or on localhost, so it cannot check deals here.";

export const canCheck = () => Boolean(crypto.subtle);

/**
 * @param {Receipt} receipt
 * @param {RoundReceipt} kept
 * @param {Proof | undefined} proof Undefined if the hall did not give it.
 * @returns {Promise<DealCheck>}
 */
export async function checkDeal(receipt, kept, proof) {
  /** @type {Finding[]} */
  const found = [];
  try {
    for await (const finding of findings(receipt, kept, proof)) found.push(finding);
  } catch {
    found.push([MISMATCH, "The proof cannot be read."]);
  }
  const verdict = VERDICTS.findLast((each) => found.some(([kind]) => kind === each)) ?? PROVED;
  const notes = found.filter(([kind]) => verdict !== MISMATCH || kind === MISMATCH);
  return { round: kept.round, verdict, notes: notes.map(([, note]) => note) };
}

/**
 * @param {Receipt} receipt
 * @param {RoundReceipt} kept
 * @param {Proof | undefined} proof
 * @returns {AsyncGenerator<Finding>}
 */
async function* findings(receipt, kept, proof) {
  for (const what of kept.contradictions)
    yield [MISMATCH, `The hall changed ${CHANGED[what]} after showing it.`];
  if (receipt.test) yield [UNPROVED, "This is a test table, whose decks may be stacked."];
  if (!proof) return yield [UNPROVED, "The hall did not give its proof."];
  if (proof.round !== kept.round) return yield [MISMATCH, `The proof is of round ${proof.round}.`];
  if (!isWellFormed(receipt, proof))
    return yield [MISMATCH, "The proof is not of a deal that this table could have."];
  if (!kept.deal) yield [PARTLY, "You saw nothing of the round while it was played."];
  else if (!same(kept.deal, proof.deal))
    yield [MISMATCH, "The proof's deal is not the one shown before play."];
  if (!canCheck()) return yield [UNPROVED, NO_WEB_CRYPTO];
  yield* proof.secret ? ofTheWholeDeck(receipt, kept, proof) : ofOpenings(receipt, kept, proof);
}

/** @param {Receipt} receipt @param {Proof} proof */
function isWellFormed(receipt, { deal: { playing, handSize }, secret, order, commitments }) {
  const size = (secret ? order : commitments).length;
  const seatsFit =
    new Set(playing).size === playing.length && playing.every((seat) => seat < receipt.seats);
  return playing.length > 0 && seatsFit && playing.length * handSize <= size && size <= MAX_CARDS;
}

/**
 * @param {Receipt} receipt
 * @param {RoundReceipt} kept
 * @param {Proof} proof
 * @returns {AsyncGenerator<Finding>}
 */
async function* ofTheWholeDeck(receipt, kept, proof) {
  const secret = fromBase64(proof.secret);
  if (!kept.secretHash) {
    yield [UNPROVED, "You came too late to see the hash of its secret."];
  } else if (toBase64(await deal.sha256(secret)) !== kept.secretHash) {
    yield [MISMATCH, "The secret is not the one whose hash was shown."];
  }
  yield* ofEntropies(receipt, kept, proof.entropies);
  const seed = await deal.shuffleSeed(
    secret,
    receipt.tableId,
    kept.round,
    proof.entropies.map(fromBase64),
  );
  if (!receipt.test && !same(await deal.shuffle(seed, proof.order), proof.order)) {
    yield [MISMATCH, "The order is not the one that the shuffle gives."];
  }
  if (toBase64(await deal.deckHash(secret, proof.order)) !== proof.deal.deckHash) {
    yield [MISMATCH, "The order does not give the deck's hash."];
  }
  yield ofMakeUp(proof.order);
  yield* ofCards(receipt, kept, proof, new Map(proof.order.entries()));
}

/**
 * The page knows no game, so it can vouch only for a deck of whole packs.
 * @param {string[]} order
 * @returns {Finding}
 */
function ofMakeUp(order) {
  const packs = Math.ceil(order.length / STANDARD_PACK.length);
  return lacking(Array(packs).fill(STANDARD_PACK).flat(), order).length === 0
    ? [PROVED, `The deck was ${counted(packs, "standard pack")}.`]
    : [PARTLY, "The shuffle holds. The game has a deck of its own, whose make-up was not checked."];
}

/**
 * @param {Receipt} receipt
 * @param {RoundReceipt} kept
 * @param {string[]} entropies
 * @returns {Generator<Finding>}
 */
function* ofEntropies(receipt, kept, entropies) {
  const sizesFit = entropies.every((each) =>
    [0, deal.ENTROPY_BYTES].includes(fromBase64(each).length),
  );
  if (entropies.length !== receipt.seats || !sizesFit) {
    return yield [MISMATCH, "The proof does not have one entropy, or none, for each seat."];
  }
  if (kept.seatsWithoutPlayers.some((seat) => entropies[seat])) {
    yield [MISMATCH, "The shuffle took entropy from a seat that had no player."];
  }
  if (kept.entropy && entropies[receipt.seat] === kept.entropy) return;
  yield kept.entropyAcknowledged
    ? [MISMATCH, "The hall took your entropy, and left it out of the shuffle."]
    : [UNPROVED, "No entropy of yours went into the shuffle."];
}

/**
 * @param {Receipt} receipt
 * @param {RoundReceipt} kept
 * @param {Proof} proof
 * @returns {AsyncGenerator<Finding>}
 */
async function* ofOpenings(receipt, kept, proof) {
  yield [PARTLY, "Hands stay private: the order was fixed before play; its shuffle is unchecked."];
  if (
    toBase64(await deal.hashOfCommitments(proof.commitments.map(fromBase64))) !==
    proof.deal.deckHash
  ) {
    yield [MISMATCH, "The commitments do not give the deck's hash."];
  }
  /** @type {Map<number, string>} */
  const opened = new Map();
  for (const { position, card, salt } of proof.openings) {
    if (toBase64(await deal.commitment(fromBase64(salt), card)) !== proof.commitments[position]) {
      return yield [MISMATCH, `Position ${position} was not committed to ${card}.`];
    }
    opened.set(position, card);
  }
  if (new Set(opened.values()).size < opened.size) yield [MISMATCH, "The deck holds a card twice."];
  yield* ofCards(receipt, kept, proof, opened);
}

/**
 * @param {Receipt} receipt
 * @param {RoundReceipt} kept
 * @param {Proof} proof
 * @param {Map<number, string>} faces
 * @returns {Generator<Finding>}
 */
function* ofCards(receipt, kept, proof, faces) {
  const positions = deal.handPositions(proof.deal.playing, proof.deal.handSize, receipt.seat);
  const dealt = positions.map((position) => faces.get(position) ?? "").sort();
  if (dealt.includes("")) {
    yield [MISMATCH, "The proof does not open your hand."];
  } else if (kept.hand.length > 0 && !same(kept.hand.toSorted(), dealt)) {
    yield [MISMATCH, `The order gives you ${dealt.join(" ")}, which is not the hand you got.`];
  } else if (dealt.length > 0 && kept.hand.length === 0 && kept.deal) {
    yield [PARTLY, "You did not see your hand as it was dealt."];
  }
  if (lacking(kept.seen, [...faces.values()]).length > 0) {
    yield [MISMATCH, "You were shown a card that the proof does not have."];
  }
}
