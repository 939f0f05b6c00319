// An open table, as one player or spectator follows it.

import type { MessageInitShape } from "@bufbuild/protobuf";
import { type AnswerTo, type CallName, type RequestOf, repeatable } from "./calls.js";
import type { Connection } from "./connection.js";
import { Audit, type DealOptions } from "./deal/audit.js";
import type { DealCheck } from "./deal/check.js";
import { Code, HallError, hasReason, unreachable } from "./errors.js";
import { follow, type WatchRequest } from "./feed.js";
import type { Happening, MoveSchema } from "./gen/cardhall/v1/game_pb.js";
import type { Receipt } from "./gen/cardhall/v1/receipt_pb.js";
import { Absence, type Seat, type View as ViewMessage } from "./gen/cardhall/v1/view_pb.js";
import { callApart, Listeners } from "./listeners.js";
import { ask } from "./retries.js";
import { millis, Scope } from "./time.js";
import { readView, type View } from "./view.js";

const NO_LONGER_PLAYING = ["TABLE_ENDED", "TABLE_CLOSED", "SEAT_FORFEITED", "NOT_SEATED"];

/** A move, with only the fields that its choice asks for. */
export type MoveInit = MessageInitShape<typeof MoveSchema>;

/** A view in which the seat has a turn. */
export interface Turn extends View {
  /** Answers this turn, as `Table.play` does. */
  play(move: MoveInit): Promise<boolean>;
}

/** Each seat counts its own turns, and a player may come back to another. */
const hasNewTurn = ({ seat, turn }: View, since: View | undefined) =>
  turn > (since && since.seat === seat ? since.turn : 0);

/** The calls that change a table, and are answered with a view. */
export type TableCallName = {
  [Name in CallName]: undefined extends AnswerTo<Name> ? Name : never;
}[CallName];

/**
 * Made by a `Player`. It stays connected, adds entropy and checks each deal by itself.
 *
 * `turns`, `views` and `until` throw `DealMismatch` once for each bad deal, and `failure` if there
 * is one.
 */
export class Table {
  readonly id: string;
  readonly inviteCode: string;
  /** Why the hall has stopped play for now, in a sentence; empty while it goes on. */
  paused = "";
  /** Why it can no longer be followed. For the reason REPLACED, the player has opened it elsewhere. */
  failure: Error | undefined;
  /** The round's happenings so far, but for those of a long drop. */
  history: readonly Happening[] = [];
  /** Resolves when nothing more can change: it has ended and been checked, failed, or been closed. */
  readonly finished: Promise<void>;
  /** The ids of the players whose emotes `onEmote` leaves out. */
  readonly muted = new Set<string>();
  #view: View | undefined;
  #hall: Connection;
  #life: Scope;
  #watch: Scope;
  #audit: Audit;
  #changes = new Listeners();

  /** @internal */
  static async open(
    hall: Connection,
    request: WatchRequest,
    deals: DealOptions,
    patienceMs: number,
    signal: AbortSignal | undefined,
  ): Promise<Table> {
    const table = new Table(hall, request, deals, signal);
    const lift = table.#watch.limit(patienceMs, unreachable);
    await table.#wait(() => table.#view || table.#watch.isStopped);
    lift();
    if (table.#view) return table;
    const reason = table.#watch.reason;
    table.close();
    throw reason;
  }

  private constructor(
    hall: Connection,
    request: WatchRequest,
    deals: DealOptions,
    signal: AbortSignal | undefined,
  ) {
    this.id = request.tableId;
    this.inviteCode = request.inviteCode;
    this.#hall = hall;
    const life = new Scope(signal);
    this.#life = life;
    this.#watch = new Scope(life);
    const tell = () => this.#changes.tell();
    this.#audit = new Audit(deals, {
      hall,
      scope: life,
      addEntropy: (entropy) => this.call("addEntropy", entropy),
      onChange: tell,
    });
    this.#watch.onStop(hall.changes.add(tell));
    this.#watch.onStop(() => queueMicrotask(tell));
    life.onStop(() => queueMicrotask(tell));
    this.finished = this.#wait(() => this.#isSettled);
    const fail = (error: Error) => {
      if (!this.#watch.isStopped && !hasReason(error, "CLIENT_CLOSED")) this.failure = error;
      this.paused = "";
      this.#watch.stop(error);
    };
    const watcher = {
      show: (view: ViewMessage) => {
        this.paused = "";
        try {
          this.#take(view);
        } catch (error) {
          // One table's trouble must not break the socket for the rest.
          fail(error as Error);
        }
      },
      pause: (sentence: string) => {
        this.paused = sentence;
        tell();
      },
    };
    follow(hall, request, watcher, this.#watch).then(() => this.#watch.stop(), fail);
  }

  /** The newest view. It never goes back to an older one. */
  get view(): View {
    return this.#view as View;
  }

  get isConnected(): boolean {
    return !this.#hall.isLost && !this.#hall.life.isStopped;
  }

  /** The player has opened this seat elsewhere. Resume it only if they ask, or two devices fight. */
  get isReplaced(): boolean {
    return hasReason(this.failure, "REPLACED");
  }

  /** The verdict on each round that the player was dealt into, in order. */
  get checks(): readonly DealCheck[] {
    return this.#audit.checks;
  }

  /** A receipt for each of the player's sittings that this `Table` has seen, oldest first. */
  get receipts(): readonly Receipt[] {
    return this.#audit.receipts;
  }

  /** That of the latest sitting. A spectator has none. */
  get receipt(): Receipt | undefined {
    return this.receipts.at(-1);
  }

  /** Until a seat's turn times out, by the hall's clock. Undefined if nothing will. */
  secondsLeft(seat = this.view.seat): number | undefined {
    return this.#secondsUntil("deadline", seat);
  }

  /** Until a seat is lost for its absence. Undefined while its return window is not running. */
  secondsToReturn(seat = this.view.seat): number | undefined {
    return this.#secondsUntil("returnBy", seat);
  }

  /** Calls the listener whenever anything here may have changed. Returns a function to stop that. */
  onChange(listener: () => unknown): () => void {
    return this.#changes.add(() => this.#life.isStopped || listener());
  }

  /** Calls the listener once for each of the seat's turns, and at once for one that is open. */
  onTurn(listener: (turn: Turn) => unknown): () => void {
    let told: View | undefined;
    const tell = () => {
      if (!hasNewTurn(this.view, told) || this.#watch.isStopped) return;
      told = this.view;
      listener(this.#turn());
    };
    callApart(tell);
    return this.onChange(tell);
  }

  /**
   * Each of the seat's turns, until the table ends or the seat is given up. Asking for a turn shows
   * that the player is there, so a seat that was marked away comes back.
   */
  async *turns(): AsyncGenerator<Turn, void> {
    let answered: View | undefined;
    const isOut = () => this.view.seat === undefined || this.#watch.isStopped;
    const isAway = () => {
      const own = this.view.seats[this.view.seat ?? -1];
      return own?.absence === Absence.AWAY && !own.sittingOut;
    };
    for (;;) {
      await this.#until(() => isOut() || isAway() || hasNewTurn(this.view, answered));
      if (isOut()) break;
      if (isAway() && !(await this.#callIfPlaying("comeBack", {}))) await this.#until(isOut);
      if (!hasNewTurn(this.view, answered)) continue;
      answered = this.view;
      yield this.#turn();
    }
    await this.#until(() => !this.#audit.isBusy);
  }

  /** The newest view: now, and whenever it, `paused`, `isConnected` or `checks` changes. */
  async *views(): AsyncGenerator<View, void> {
    const state = () => [this.view, this.paused, this.#hall.isLost, this.checks];
    let shown: unknown[] = [];
    while (await this.#until(() => state().some((each, n) => each !== shown[n]))) {
      shown = state();
      yield this.view;
    }
  }

  /** Waits for a view that is `wanted` or, failing that, for the last. */
  async until(wanted: (view: View) => unknown): Promise<View> {
    await this.#until(() => wanted(this.view));
    return this.view;
  }

  /**
   * Sends the move until the hall answers. False if the turn was over. An illegal move throws
   * `HallError`, and the turn is then still open. Name the turn that the player was looking at.
   */
  play(turn: number, move: MoveInit): Promise<boolean> {
    return this.#act({ turn, move });
  }

  /** Makes an optional move, from the `offers` of the view with this `offer`. False if it lapsed. */
  takeOffer(offer: number, move: MoveInit): Promise<boolean> {
    return offer ? this.#act({ offer, move }) : Promise.resolve(false);
  }

  /** Steps away while the server plays the seat or, with `forfeit`, leaves for good. */
  async leave({ forfeit = false } = {}): Promise<void> {
    await this.#callIfPlaying("leave", { forfeit });
  }

  /** At a cash table, finishes the round and is dealt into no more, until `comeBack`. */
  async sitOut(): Promise<void> {
    await this.#callIfPlaying("leave", { sitOut: true });
  }

  /** Ends an absence, or sitting out. */
  comeBack(): Promise<void> {
    return this.call("comeBack", {});
  }

  /** Sends one of `Player.emotes()`. False if it was dropped, as one too many is. */
  async emote(name: string): Promise<boolean> {
    const number = (this.view.seats[this.view.seat ?? -1]?.emote?.number ?? 0) + 1;
    try {
      return await this.#callIfPlaying("emote", { name, number });
    } catch (error) {
      if (hasReason(error, "TOO_MANY_EMOTES", "NO_EMOTES")) return false;
      throw error;
    }
  }

  /** Calls the listener for each emote from now on, but for those of the players in `muted`. */
  onEmote(listener: (name: string, seat: Seat) => unknown): () => void {
    let heard = this.view.seats;
    return this.onChange(() => {
      const before = heard;
      heard = this.view.seats;
      for (const seat of heard) {
        const { emote, number, playerId } = seat;
        const isNew = millis(emote?.at) !== millis(before[number]?.emote?.at);
        if (emote && isNew && !this.muted.has(playerId))
          callApart(() => listener(emote.name, seat));
      }
    });
  }

  /** Any call that changes this table. It is sent until it is answered, and `view` then shows it. */
  async call<Name extends TableCallName>(
    name: Name,
    request: Omit<RequestOf<Name>, "tableId">,
  ): Promise<void> {
    if (this.failure) throw this.failure;
    const made = repeatable(name, { ...request, tableId: this.id });
    const view = await ask(this.#hall, made, Number.POSITIVE_INFINITY, this.#life);
    if (view) this.#take(view as ViewMessage);
  }

  /** Stops following the table. The hall takes it for a drop, and keeps the seat a while. */
  close() {
    const sentence = "This table is no longer open in this client.";
    this.#life.stop(new HallError(Code.CANCELLED, "TABLE_CLOSED", sentence));
  }

  get #isSettled(): boolean {
    return this.#watch.isStopped && !this.#audit.isBusy;
  }

  #secondsUntil(field: "deadline" | "returnBy", seat: number | undefined) {
    const at = this.view.seats[seat ?? -1]?.[field];
    return at && Math.max(millis(at) - this.#hall.now(), 0) / 1000;
  }

  #turn(): Turn {
    const { view } = this;
    return { ...view, play: (move) => this.play(view.turn, move) };
  }

  async #act(request: Omit<RequestOf<"act">, "tableId">): Promise<boolean> {
    try {
      return await this.#callIfPlaying("act", request);
    } catch (error) {
      if (hasReason(error, "TURN_OVER")) return false;
      throw error;
    }
  }

  async #callIfPlaying<Name extends TableCallName>(
    name: Name,
    request: Omit<RequestOf<Name>, "tableId">,
  ): Promise<boolean> {
    try {
      await this.call(name, request);
      return true;
    } catch (error) {
      if (hasReason(error, ...NO_LONGER_PLAYING)) return false;
      throw error;
    }
  }

  #take(message: ViewMessage) {
    const before = this.#view;
    if (!before || (message.table?.version ?? 0) > before.version) {
      const view = readView(message);
      this.#view = view;
      const earlier = view.round === before?.round ? this.history : [];
      const known = earlier.at(-1)?.number ?? view.firstHappening - 1;
      const news = view.deal ? view.happenings.filter(({ number }) => number > known) : [];
      this.history = news.length > 0 ? [...earlier, ...news] : earlier;
      this.#audit.observe(view);
      if (view.ending) this.#watch.stop();
    }
    this.#changes.tell();
  }

  /** Waits until the check holds, or returns false once nothing more can change. */
  async #until(check: () => unknown): Promise<boolean> {
    const { alarms } = this.#audit;
    let holds = false;
    await this.#wait(() => {
      holds = Boolean(check());
      return holds || alarms.length > 0 || this.failure || this.#isSettled;
    });
    const error = alarms.shift() ?? this.failure;
    if (error) throw error;
    return holds;
  }

  #wait(check: () => unknown): Promise<void> {
    return new Promise((resolve, reject) => {
      const look = () => {
        try {
          if (!check()) return;
          resolve();
        } catch (error) {
          reject(error);
        }
        stop();
      };
      const stop = this.#changes.add(look);
      look();
    });
  }
}
