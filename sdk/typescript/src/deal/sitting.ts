// One stay in one seat, and its receipt: "Sittings" in docs/deal.md.

import type { DealProof } from "../gen/cardhall/v1/deal_pb.js";
import type { Receipt, RoundReceipt } from "../gen/cardhall/v1/receipt_pb.js";
import { Phase } from "../gen/cardhall/v1/view_pb.js";
import type { View } from "../view.js";
import { handPositions } from "./algorithm.js";
import type { DealCheck } from "./check.js";
import { same } from "./compare.js";
import { noteView, roundOf } from "./receipt.js";
import type { SavedReceipt } from "./store.js";

const MAX_MISSED_ROUNDS = 100;

export class Sitting implements SavedReceipt {
  readonly key: string;
  readonly receipt: Receipt;
  checks: DealCheck[];
  isOver: boolean;
  #takenUp: Set<number>;
  #latest: View | undefined;

  constructor({ key, receipt, checks }: SavedReceipt) {
    this.key = key;
    this.receipt = receipt;
    this.checks = checks;
    // While a sitting lasts, its last round is the one to come.
    const last = receipt.rounds.at(-1);
    this.isOver = Boolean(last?.deal || last?.head);
    const proved = receipt.rounds.filter(({ head }) => head);
    this.#takenUp = new Set(proved.map(({ round }) => round));
  }

  /** Whether the view is of this sitting, as far as can be told. */
  continuesIn(view: View): boolean {
    if (this.isOver || view.seat === undefined) return false;
    const [kept, coming] = [view.round, view.round + 1].map((round) => this.#find(round));
    if (view.seat !== this.receipt.seat) {
      // A move that no player can make is noted against the hall.
      if (view.terms.cash) return view.phase === Phase.PLAYING && this.#isIn(kept);
      return this.receipt.rounds.some(({ deal }) => deal);
    }
    // A seat that is given up loses its entropy.
    const canBeRetaken = view.terms.cash || view.round === 0;
    const hasLostEntropy = coming?.entropyAcknowledged && !same(coming.entropy, view.entropy);
    return !(canBeRetaken && hasLostEntropy && !view.ending);
  }

  observe(view: View) {
    if (this.isOver) return;
    const { receipt } = this;
    const last = receipt.rounds.at(-1);
    const known = last?.round ?? view.round;
    const sawItSeated =
      this.#latest?.phase === Phase.SCORING || this.#latest?.phase === Phase.DEALING;
    this.isOver = !this.continuesIn(view);
    // Unseen, the player may have got up and sat down again, which their entropy does not outlast.
    if (last && !last.deal && known <= view.round && view.terms.cash && !sawItSeated) {
      last.entropyAcknowledged = false;
    }
    const firstMissed = Math.max(known + 1, view.round - MAX_MISSED_ROUNDS + 1);
    for (let round = firstMissed; round <= view.round; round++) roundOf(receipt, round);
    const movedBeforeTheStart = view.seat !== undefined && !view.terms.cash;
    if (this.isOver) this.#keepOnly(({ round }) => round <= view.round && !movedBeforeTheStart);
    else noteView(receipt, view);
    this.#latest = view;
  }

  /** The finished rounds that the player may have been dealt into. Each is given once. */
  takeUp(finished: number): RoundReceipt[] {
    const due = this.receipt.rounds.filter(
      ({ round }) => round <= finished && !this.#takenUp.has(round),
    );
    for (const { round } of due) this.#takenUp.add(round);
    const satBefore = (round: number) =>
      this.receipt.rounds.some((each) => each.round <= round && each.secretHash.length > 0);
    return due.filter((kept) => (kept.deal ? this.#isIn(kept) : satBefore(kept.round)));
  }

  /** Whether the round was this sitting's. Of one that the player did not see, the proof tells. */
  played(kept: RoundReceipt, proof: DealProof | undefined): boolean {
    if (kept.deal) return true;
    if (!proof?.deal?.playing.includes(this.receipt.seat)) return false;
    if (proof.secret.length > 0 || proof.deal.handSize > proof.commitments.length) return true;
    const [first] = handPositions(proof.deal, this.receipt.seat);
    return first === undefined || proof.openings.some(({ position }) => position === first);
  }

  forget(kept: RoundReceipt) {
    this.#keepOnly((each) => each !== kept);
  }

  /** Keeps only the latest rounds, and any that is a mismatch. */
  trim(roundsKept: number) {
    if (this.receipt.rounds.length <= roundsKept) return;
    const oldest = (this.receipt.rounds.at(-1)?.round ?? 0) - roundsKept;
    this.#keepOnly(({ round }) => round > oldest || this.isMismatch(round));
  }

  isMismatch(round: number): boolean {
    return this.checks.some((check) => check.verdict === "mismatch" && check.round === round);
  }

  #keepOnly(isKept: (kept: RoundReceipt) => boolean) {
    const { receipt } = this;
    receipt.rounds = receipt.rounds.filter((kept) => isKept(kept) || kept.contradictions.length);
    const rounds = new Set(receipt.rounds.map(({ round }) => round));
    this.checks = this.checks.filter(({ round }) => rounds.has(round));
    this.#takenUp = new Set([...this.#takenUp].filter((round) => rounds.has(round)));
  }

  #find(round: number): RoundReceipt | undefined {
    return this.receipt.rounds.slice(-2).find((kept) => kept.round === round);
  }

  #isIn(kept: RoundReceipt | undefined): boolean {
    return Boolean(kept?.deal?.playing.includes(this.receipt.seat));
  }
}
