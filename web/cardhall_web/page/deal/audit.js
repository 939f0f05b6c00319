// A seat's part in the provable deal: adding entropy, keeping the receipt, checking each round.

import { Code, HallError } from "../hall/api.js";
import { backOffMs, sleep } from "../hall/clock.js";
import { browserStore } from "../ui/storage.js";
import { ENTROPY_BYTES } from "./algorithm.js";
import { randomBase64 } from "./bytes.js";
import { checkDeal } from "./check.js";
import { newReceipt, noteProof, observe, roundOf } from "./receipt.js";

/** @import { Connection } from "../hall/connection.js" */
/** @import { Proof, View } from "../hall/view.js" */
/** @import { DealCheck } from "./check.js" */
/** @import { Receipt, RoundReceipt } from "./receipt.js" */

const RECEIPTS_KEPT = 20;
const ROUNDS_KEPT = 100;
const PROOF_ATTEMPTS = 8;

export class Audit {
  /** @type {Receipt | undefined} */
  receipt;
  /** @type {DealCheck[]} */
  checks = [];
  #offeredFor = 0;
  /** @type {Set<number>} */
  #takenUp = new Set();
  #hall;
  #signal;
  #onChange;

  /** @param {Connection} hall @param {AbortSignal} signal @param {() => void} onChange */
  constructor(hall, signal, onChange) {
    this.#hall = hall;
    this.#signal = signal;
    this.#onChange = onChange;
  }

  /** @param {View} view */
  observe(view) {
    if (view.seat !== undefined) {
      this.receipt ??= this.#open(view, view.seat);
      observe(this.receipt, view);
      if (view.nextSecretHash && this.#offeredFor <= view.round)
        this.#offerEntropy(this.receipt, view);
    }
    if (!this.receipt) return;
    // Not only by its result, which a hall could leave out so as never to owe a proof.
    const finished = Math.max(view.lastResult?.round ?? 0, view.round - (view.ending ? 0 : 1));
    for (const kept of this.receipt.rounds) {
      if (kept.contradictions.length > 0) {
        if (!this.#isMismatch(kept.round)) this.#conclude(this.receipt, kept, undefined);
      } else if (kept.round <= finished && !this.#takenUp.has(kept.round)) {
        this.#takeUp(this.receipt, kept, view);
      }
    }
    this.#save(this.receipt);
  }

  /** @param {View} view @param {number} seat @returns {Receipt} */
  #open(view, seat) {
    const key = keyOf({ tableId: view.tableId, seat });
    /** @type {string[]} */
    const keys = [...new Set([key, ...(browserStore.get("receipts") ?? [])])];
    for (const old of keys.splice(RECEIPTS_KEPT)) browserStore.set(old, undefined);
    browserStore.set("receipts", keys);
    const earlier = browserStore.get(key);
    this.checks = earlier?.checks ?? [];
    this.#takenUp = new Set(this.checks.map((check) => check.round));
    return earlier?.receipt ?? newReceipt(view, seat);
  }

  /** @param {Receipt} receipt */
  #save(receipt) {
    if (this.#signal.aborted) return;
    const oldest = (receipt.rounds.at(-1)?.round ?? 0) - ROUNDS_KEPT;
    const isKept = (/** @type {{round: number}} */ { round }) =>
      round > oldest || this.#isMismatch(round);
    receipt.rounds = receipt.rounds.filter(isKept);
    this.checks = this.checks.filter(isKept);
    browserStore.set(keyOf(receipt), { receipt, checks: this.checks });
  }

  /** @param {number} round */
  #isMismatch(round) {
    return this.checks.some((check) => check.round === round && check.verdict === "mismatch");
  }

  /** @param {Receipt} receipt @param {View} view */
  async #offerEntropy(receipt, view) {
    const coming = roundOf(receipt, view.round + 1);
    this.#offeredFor = coming.round;
    if (view.entropy) return;
    coming.entropy ||= randomBase64(ENTROPY_BYTES);
    const request = {
      tableId: view.tableId,
      secretHash: coming.secretHash,
      entropy: coming.entropy,
    };
    try {
      await this.#hall.call("addEntropy", request, this.#signal);
      coming.entropyAcknowledged = true;
    } catch {
      // The round's check will say that none got in.
    }
  }

  /** @param {Receipt} receipt @param {RoundReceipt} kept @param {View} view */
  async #takeUp(receipt, kept, view) {
    this.#takenUp.add(kept.round);
    const wasDealtIn = kept.deal?.playing.includes(receipt.seat);
    if (!wasDealtIn && !(kept.secretHash && view.seat !== undefined)) return;
    const proof =
      view.proof?.round === kept.round
        ? view.proof
        : await this.#fetchProof(view.tableId, kept.round);
    await this.#conclude(receipt, kept, proof);
  }

  /** @param {string} tableId @param {number} round */
  async #fetchProof(tableId, round) {
    const scoringIsBehind = [Code.NOT_FOUND, Code.FAILED_PRECONDITION];
    for (let attempt = 0; attempt < PROOF_ATTEMPTS; attempt++) {
      try {
        return (await this.#hall.call("getDealProof", { tableId, round }, this.#signal)).proof;
      } catch (error) {
        if (!(error instanceof HallError && scoringIsBehind.includes(error.code))) break;
        await sleep(backOffMs(attempt));
      }
    }
    return undefined;
  }

  /** @param {Receipt} receipt @param {RoundReceipt} kept @param {Proof | undefined} proof */
  async #conclude(receipt, kept, proof) {
    if (proof) noteProof(kept, proof);
    const check = await checkDeal(receipt, kept, proof);
    this.checks = [...this.checks.filter(({ round }) => round !== check.round), check];
    this.#save(receipt);
    this.#onChange();
  }
}

/** @param {{tableId: string, seat: number}} place */
const keyOf = ({ tableId, seat }) => `receipt.${tableId}.${seat}`;
