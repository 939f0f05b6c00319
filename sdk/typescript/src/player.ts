// One player's dealings with the lobby and with scoring.

import {
  type AnswerTo,
  type CallName,
  type RequestOf,
  repeatable,
  type StreamName,
} from "./calls.js";
import type { Connection } from "./connection.js";
import type { DealOptions } from "./deal/audit.js";
import { handOver } from "./deal/store.js";
import { Code, HallError } from "./errors.js";
import { merged } from "./exporting.js";
import type { ExportPlayerResponse } from "./gen/cardhall/v1/accounts_pb.js";
import {
  type GameInfo,
  type Party,
  type TableSeat,
  type Ticket,
  TicketState,
} from "./gen/cardhall/v1/lobby_pb.js";
import type {
  GetLeaderboardResponse,
  GetResultResponse,
  ListLedgerEntriesResponse,
  Player as Profile,
} from "./gen/cardhall/v1/scoring_pb.js";
import { callApart } from "./listeners.js";
import { ask } from "./retries.js";
import { stream } from "./streams.js";
import { Table } from "./table.js";
import { backOffMs, millis, Scope } from "./time.js";

/** A ticket's endings that are the same errors as from `join` itself. */
const REFUSALS = ["HALL_CLOSED", "POOL_CHANGED"];

type PageOptions = CallOptions & { pageToken?: string };

export interface CallOptions {
  /** Stops waiting. What the call has done stays done. */
  signal?: AbortSignal;
}

export interface TableOptions {
  /** Stops waiting for the table and, once it is open, closes it. */
  signal?: AbortSignal;
}

export interface JoinOptions extends TableOptions {
  /** Hears of the ticket as it changes. */
  onWait?: (ticket: Ticket) => void;
}

/** Whether a ticket may yet get a seat. */
export const isLive = ({ state }: Ticket) =>
  state === TicketState.WAITING || state === TicketState.MATCHED;

/** Made by a `Client`. Every method may throw `HallError`. */
export class Player {
  readonly id: string;
  /** "player", "reviewer", "operator" or "service". */
  readonly role: string;
  #hall: Connection;
  #patienceMs: number;
  #deals: DealOptions;

  /** @internal */
  constructor(hall: Connection, patienceMs: number, deals: DealOptions) {
    this.id = hall.caller?.playerId ?? "";
    this.role = hall.caller?.role ?? "";
    this.#hall = hall;
    this.#patienceMs = patienceMs;
    this.#deals = deals;
  }

  /** Set it to renew it. */
  get token(): string {
    return this.#hall.token;
  }

  set token(token: string) {
    this.#hall.renew(token);
  }

  /** When the token runs out, by the clock of `now`. */
  get expiresAt(): number {
    return millis(this.#hall.caller?.expiresAt);
  }

  get isConnected(): boolean {
    return !this.#hall.isLost && !this.#hall.life.isStopped;
  }

  /** The hall's time, in milliseconds since 1970. It is right even if the device's clock is not. */
  now(): number {
    return this.#hall.now();
  }

  /** Any call of the gateway's, by its name in `ClientFrame`. It is resent safely. */
  async call<Name extends CallName>(
    name: Name,
    request?: RequestOf<Name>,
    { signal }: CallOptions = {},
  ): Promise<AnswerTo<Name>> {
    const made = repeatable(name, request ?? {});
    return (await ask(this.#hall, made, this.#patienceMs, signal)) as AnswerTo<Name>;
  }

  /** The same, for a call that is answered many times. */
  stream<Name extends StreamName>(
    name: Name,
    request: RequestOf<Name>,
    { signal }: CallOptions = {},
  ): AsyncGenerator<AnswerTo<Name>, void> {
    const answers = stream(this.#hall, repeatable(name, request), signal);
    return answers as AsyncGenerator<AnswerTo<Name>, void>;
  }

  /**
   * Sits down by game, pool, invite code or party code, waiting for as long as it takes. Aborting
   * gives the ticket up. If that comes too late the seat stands, and `seats` lists it.
   */
  async join(request: RequestOf<"join">, options: JoinOptions = {}): Promise<Table> {
    for (let asked = request; ; asked = { ...request, requestId: "" }) {
      const place = await this.#enterPool(asked, options.signal);
      const seat = place.case === "ticket" ? await this.#waitOn(place.value, options) : place.value;
      if (seat) return this.resume(seat.tableId, { ...options, inviteCode: seat.inviteCode });
    }
  }

  /** Each member, this player too, then calls `join` with its `partyCode`. */
  async createParty(request: RequestOf<"createParty">, options?: CallOptions): Promise<Party> {
    return (await this.call("createParty", request, options)).party as Party;
  }

  /** The party that a code leads to, without joining or paying. */
  async party(partyCode: string, options?: CallOptions): Promise<Party> {
    return (await this.call("getParty", { partyCode }, options)).party as Party;
  }

  /** Has no pool seat this player with that one. */
  async avoid(
    playerId: string,
    { undo = false, signal }: CallOptions & { undo?: boolean } = {},
  ): Promise<void> {
    await this.call("avoidPlayer", { playerId, undo }, { signal });
  }

  /** The ids of those whom this player avoids. */
  async avoided(options?: CallOptions): Promise<string[]> {
    return (await this.call("listAvoided", {}, options)).playerIds;
  }

  /** Opens a private table and sits down. Others join by its `inviteCode`. */
  async createTable(request: RequestOf<"createTable">, options: TableOptions = {}): Promise<Table> {
    const { seat, inviteCode } = await this.call("createTable", request, options);
    return this.resume(seat?.tableId ?? "", { ...options, inviteCode });
  }

  /** Sits down at the table that follows an ended one. */
  async rematch(tableId: string, options: TableOptions = {}): Promise<Table> {
    const { seat, inviteCode } = await this.call("rematch", { tableId }, options);
    return this.resume(seat?.tableId ?? "", { ...options, inviteCode });
  }

  /** Takes up a seat again. */
  resume(tableId: string, options: TableOptions & { inviteCode?: string } = {}): Promise<Table> {
    return this.#open(tableId, options, false);
  }

  /** Looks on as a spectator. A private table takes its invite code. */
  watch(tableId: string, options: TableOptions & { inviteCode?: string } = {}): Promise<Table> {
    return this.#open(tableId, options, true);
  }

  /** Where this player sits now, newest first. */
  async seats(options?: CallOptions): Promise<TableSeat[]> {
    return (await this.call("listSeats", {}, options)).seats;
  }

  /** Each seat that the studio gives this player, once: those live now, then new ones. */
  async *matches(options?: CallOptions): AsyncGenerator<TableSeat, void> {
    let known: string[] = [];
    for await (const { seats } of this.stream("watchMatches", {}, options)) {
      yield* seats.filter(({ tableId }) => !known.includes(tableId)).reverse();
      known = seats.map(({ tableId }) => tableId);
    }
  }

  /** The hall's games, with their seats, options and pools. */
  async games(options?: CallOptions): Promise<GameInfo[]> {
    return (await this.call("listGames", {}, options)).games;
  }

  /** The operator's message while the hall takes no new tables, and otherwise empty. */
  async closedMessage(options?: CallOptions): Promise<string> {
    return (await this.call("getHall", {}, options)).closedMessage;
  }

  /** The names that `Table.emote` takes at this hall. */
  async emotes(options?: CallOptions): Promise<string[]> {
    return (await this.call("listGames", {}, options)).emotes;
  }

  /** Those players' names and ratings or, with none, this player's own and their balance. */
  async profiles(
    playerIds: string[] = [],
    { season = "", signal }: CallOptions & { season?: string } = {},
  ): Promise<Profile[]> {
    return (await this.call("getPlayers", { playerIds, season }, { signal })).players;
  }

  /** A page of a game's best ratings, of all time or in one of the `seasons` that it lists. */
  leaderboard(
    game: string,
    { season = "", pageToken = "", signal }: PageOptions & { season?: string } = {},
  ): Promise<GetLeaderboardResponse> {
    return this.call("getLeaderboard", { game, season, pageToken }, { signal });
  }

  /** This player's balance and open stakes, and a page of its changes with their memos. */
  statement({ pageToken = "", signal }: PageOptions = {}): Promise<ListLedgerEntriesResponse> {
    return this.call("listLedgerEntries", { pageToken }, { signal });
  }

  /** The stored result with all its rounds and outcomes. `final` waits for scoring, which lags. */
  async result(
    tableId: string,
    { final = true, signal }: CallOptions & { final?: boolean } = {},
  ): Promise<GetResultResponse> {
    const page = (pageToken = "") => this.call("getResult", { tableId, pageToken }, { signal });
    const found = await (final ? this.#onceFinal(page, signal) : page());
    while (found.nextPageToken) {
      const { rounds, outcomes, nextPageToken } = await page(found.nextPageToken);
      found.rounds.push(...rounds);
      found.outcomes.push(...outcomes);
      found.nextPageToken = nextPageToken;
    }
    return found;
  }

  /** Brings a guest into this account, for good. Gives the chips that came over. */
  async link(guestToken: string, options?: CallOptions): Promise<bigint> {
    const { guestId, chips } = await this.call("linkGuest", { guestToken }, options);
    if (this.#deals.receiptStorage) handOver(this.#deals.receiptStorage, guestId, this.id);
    return chips;
  }

  /** All that the hall keeps about this player or, for an operator or a service, about another. */
  async export(options?: CallOptions & { playerId?: string }): Promise<ExportPlayerResponse> {
    const whose = { playerId: options?.playerId };
    const whole = await merged(this.stream("exportPlayer", whose, options));
    whole.avoidedPlayerIds = (await this.call("listAvoided", whose, options)).playerIds;
    return whole;
  }

  /** Has the hall forget this player's name, ratings, solo bests and avoid list, for good. */
  async erase(options?: CallOptions): Promise<void> {
    await this.call("erasePlayer", { playerId: this.id }, options);
  }

  /** Closes the socket and every table, as if the network had dropped. */
  close() {
    this.#hall.close();
  }

  #open(
    tableId: string,
    { inviteCode = "", signal }: TableOptions & { inviteCode?: string },
    spectate: boolean,
  ) {
    const request = { tableId: tableId.trim(), inviteCode, spectate };
    return Table.open(this.#hall, request, this.#deals, this.#patienceMs, signal);
  }

  /** The call itself is never cancelled, because its ticket is needed to give it up. */
  async #enterPool(request: RequestOf<"join">, signal: AbortSignal | undefined) {
    const scope = new Scope(signal);
    if (scope.isStopped) throw scope.reason;
    const joining = this.call("join", request);
    try {
      const aborted = new Promise<never>((_, reject) => scope.onStop(reject));
      return (await Promise.race([joining, aborted])).place;
    } catch (error) {
      joining.then(
        ({ place }) => place.case === "ticket" && this.#giveUp(place.value),
        () => {},
      );
      throw error;
    } finally {
      scope.stop();
    }
  }

  /** The seat, or nothing if the ticket expired while the lobby was out of reach. */
  async #waitOn(first: Ticket, { signal, onWait }: JoinOptions): Promise<TableSeat | undefined> {
    let ticket = first;
    try {
      const places = this.stream("watchTicket", { ticketId: ticket.ticketId }, { signal });
      for await (const { place } of places) {
        if (place.case === "seat") return place.value;
        ticket = place.value ?? ticket;
        if (isLive(ticket)) callApart(() => onWait?.(ticket));
      }
    } catch (error) {
      this.#giveUp(ticket);
      throw error;
    }
    if (ticket.state === TicketState.EXPIRED) return undefined;
    if (REFUSALS.includes(ticket.reason))
      throw new HallError(Code.FAILED_PRECONDITION, ticket.reason, ticket.message);
    throw new HallError(Code.ABORTED, "TICKET_OVER", ticket.message);
  }

  /** If this fails, the ticket expires by itself. */
  #giveUp({ ticketId }: Ticket) {
    this.call("cancelTicket", { ticketId }).catch(() => {});
  }

  async #onceFinal(fetch: () => Promise<GetResultResponse>, signal: AbortSignal | undefined) {
    const scope = new Scope(signal);
    const sentence = "Scoring has not seen that table end.";
    let why: unknown;
    scope.limit(this.#patienceMs, () => why);
    try {
      for (let attempt = 0; ; attempt++) {
        why = new HallError(Code.DEADLINE_EXCEEDED, "TABLE_NOT_ENDED", sentence);
        try {
          const found = await fetch();
          if (found.result?.ending || found.result?.frozen) return found;
        } catch (error) {
          if (!(error instanceof HallError && error.code === Code.NOT_FOUND)) throw error;
          why = error;
        }
        await scope.sleep(backOffMs(Math.min(attempt, 2)));
      }
    } finally {
      scope.stop();
    }
  }
}
