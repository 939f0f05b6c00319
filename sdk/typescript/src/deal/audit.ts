// A player's part in the provable deal: adding entropy, keeping receipts, checking each round.

import { randomBytes } from "@noble/hashes/utils.js";
import type { AnswerTo } from "../calls.js";
import type { Connection } from "../connection.js";
import { Code, HallError, hasReason } from "../errors.js";
import type { DealProof } from "../gen/cardhall/v1/deal_pb.js";
import type { Receipt, RoundReceipt } from "../gen/cardhall/v1/receipt_pb.js";
import { callApart, throwApart } from "../listeners.js";
import { ask } from "../retries.js";
import { backOffMs, type Scope } from "../time.js";
import type { View } from "../view.js";
import { ENTROPY_BYTES } from "./algorithm.js";
import { checkDeal, type DealCheck, DealMismatch } from "./check.js";
import { BUILT_IN_GAMES, type KnownGame, type ListedGame, STANDARD_PACK } from "./games.js";
import { newReceipt, noteProof, roundOf } from "./receipt.js";
import { Sitting } from "./sitting.js";
import { keyOf, type ReceiptStorage, save, savedReceipts } from "./store.js";

const PROOF_WAIT_MS = 15_000;
const SCORING_IS_BEHIND = [Code.NOT_FOUND, Code.FAILED_PRECONDITION];

export interface DealOptions {
  /** Where the last 20 receipts are kept, so that a sitting outlasts a reload. */
  receiptStorage?: ReceiptStorage;
  /** How many of its latest rounds a receipt keeps: 100 unless given. A mismatch always stays. */
  roundsKept?: number;
  /** Your own games, by name, so that their decks are checked. */
  games?: Readonly<Record<string, KnownGame>>;
}

interface Surroundings {
  hall: Connection;
  scope: Scope;
  addEntropy(request: { secretHash: Uint8Array; entropy: Uint8Array }): Promise<void>;
  onChange(): void;
}

export class Audit {
  /** A new list whenever it changes. */
  checks: readonly DealCheck[] = [];
  readonly alarms: DealMismatch[] = [];
  #options: DealOptions;
  #around: Surroundings;
  #playerId: string;
  #game: KnownGame | ListedGame = { listedDeck: [] };
  #sittings: Sitting[] = [];
  #offeredFor: RoundReceipt | undefined;
  /** Rounds are checked one after another, so that their verdicts come in order. */
  #queue = Promise.resolve();
  #queued = 0;

  constructor(options: DealOptions, around: Surroundings) {
    this.#options = options;
    this.#around = around;
    this.#playerId = around.hall.caller?.playerId ?? "";
  }

  get receipts(): Receipt[] {
    return this.#sittings.map(({ receipt }) => receipt);
  }

  /** A proof is being fetched. */
  get isBusy(): boolean {
    return this.#queued > 0;
  }

  observe(view: View) {
    const before = this.#sittings.at(-1);
    before?.observe(view);
    if (view.seat !== undefined && (!before || before.isOver)) this.#sitDown(view, view.seat);
    // Not only by its result, which a hall could leave out so as never to owe a proof.
    const finished = Math.max(view.lastResult?.round ?? 0, view.round - (view.ending ? 0 : 1));
    for (const sitting of this.#sittings) {
      if (!sitting.isOver) this.#offerEntropy(sitting, view);
      for (const kept of sitting.receipt.rounds) {
        if (kept.contradictions.length > 0) this.#conclude(sitting, kept, undefined);
      }
      for (const kept of sitting.takeUp(finished)) this.#check(sitting, kept, view);
    }
    for (const sitting of new Set([before, this.#sittings.at(-1)])) this.#save(sitting);
  }

  #learnGame(name: string) {
    const known = new Map(Object.entries({ ...BUILT_IN_GAMES, ...this.#options.games })).get(name);
    if (known) {
      this.#game = known;
      return;
    }
    const { hall, scope } = this.#around;
    this.#enqueue(async () => {
      const request = { case: "listGames", value: {} } as const;
      // Without it, a round's check says that the deck's make-up was not checked.
      const menu = await ask(hall, request, PROOF_WAIT_MS, scope).catch(() => undefined);
      const listed = (menu as AnswerTo<"listGames">)?.games.find((game) => game.name === name);
      if (listed) this.#game = { listedDeck: listed.deck.length ? listed.deck : STANDARD_PACK };
    });
  }

  #enqueue(job: () => Promise<void>) {
    this.#queued++;
    const finish = () => {
      this.#queued--;
      this.#around.onChange();
    };
    this.#queue = this.#queue.then(job).catch(throwApart).then(finish);
  }

  #sitDown(view: View, seat: number) {
    if (this.#sittings.length === 0) this.#learnGame(view.terms.game);
    const { receiptStorage } = this.#options;
    const saved = receiptStorage ? savedReceipts(receiptStorage, this.#playerId, view.tableId) : [];
    const latest = saved.find(({ receipt }) => receipt.seat === seat);
    const isNewHere = latest && !this.#sittings.some(({ key }) => key === latest.key);
    let sitting = isNewHere ? new Sitting(latest) : undefined;
    // An ended table has no round to come, so every receipt of it looks finished.
    if (sitting && view.ending) sitting.isOver = false;
    if (!sitting?.continuesIn(view)) {
      const receipt = newReceipt(view, seat);
      sitting = new Sitting({ key: keyOf(receipt, view.version), receipt, checks: [] });
    }
    sitting.observe(view);
    this.#sittings.push(sitting);
    this.#listChecks();
  }

  #offerEntropy(sitting: Sitting, view: View) {
    if (view.nextSecretHash.length === 0) return;
    const coming = roundOf(sitting.receipt, view.round + 1);
    if (coming === this.#offeredFor) return;
    this.#offeredFor = coming;
    if (view.entropy.length > 0) return;
    if (coming.entropy.length === 0) coming.entropy = randomBytes(ENTROPY_BYTES);
    const { secretHash, entropy } = coming;
    this.#around.addEntropy({ secretHash, entropy }).then(
      () => {
        coming.entropyAcknowledged = true;
        this.#save(sitting);
      },
      () => {}, // The round's check will say that none got in.
    );
  }

  #check(sitting: Sitting, kept: RoundReceipt, view: View) {
    const shown = view.proof?.round === kept.round ? view.proof : undefined;
    const settle = (proof: DealProof | undefined, isRefused = false) => {
      if ((proof || isRefused) && !sitting.played(kept, proof)) sitting.forget(kept);
      else this.#conclude(sitting, kept, proof);
    };
    if (shown && !this.isBusy) return callApart(() => settle(shown));
    const { hall, scope } = this.#around;
    const deadline = performance.now() + PROOF_WAIT_MS;
    this.#enqueue(async () => {
      try {
        settle(shown ?? (await this.#fetchProof(view.tableId, kept.round, deadline)));
      } catch (error) {
        if (!(error instanceof HallError || scope.isStopped)) throw error;
        const isClosed = scope.isStopped || hall.life.isStopped;
        if (!isClosed) settle(undefined, hasReason(error, "NOT_SEATED"));
      }
      this.#save(sitting);
    });
  }

  /** Only the hall's own answers use up the time: a device that is offline blames nobody. */
  async #fetchProof(tableId: string, round: number, deadline: number) {
    const { hall, scope } = this.#around;
    for (let attempt = 0; ; attempt++) {
      try {
        const answer = await hall.exchange(
          () => ({ case: "getDealProof", value: { tableId, round } }),
          () => true,
          scope,
        );
        return answer.case === "getDealProof" ? answer.value.proof : undefined;
      } catch (error) {
        if (!(error instanceof HallError)) throw error;
        const isThrottled = error.code === Code.RESOURCE_EXHAUSTED && attempt < 10;
        const mayCome = error.isRetryable || SCORING_IS_BEHIND.includes(error.code);
        if (!isThrottled && !(mayCome && performance.now() < deadline)) throw error;
        await scope.sleep(error.retryAfterMs ?? backOffMs(Math.min(attempt, 2)));
      }
    }
  }

  #conclude(sitting: Sitting, kept: RoundReceipt, proof: DealProof | undefined) {
    const { receipt } = sitting;
    if (proof) noteProof(receipt, kept, proof);
    if (sitting.isMismatch(kept.round)) return;
    const check = checkDeal(receipt, kept, proof, this.#game);
    sitting.checks = [...sitting.checks.filter(({ round }) => round !== check.round), check];
    if (check.verdict === "mismatch") this.alarms.push(new DealMismatch(check, receipt));
    sitting.trim(this.#options.roundsKept ?? 100);
    this.#listChecks();
  }

  #listChecks() {
    const checks = this.#sittings.flatMap((sitting) => sitting.checks);
    this.checks = checks.sort((a, b) => a.round - b.round);
  }

  #save(sitting: Sitting | undefined) {
    const { receiptStorage } = this.#options;
    if (!sitting || !receiptStorage || this.#around.scope.isStopped) return;
    save(receiptStorage, this.#playerId, sitting);
  }
}
