// The JSON of the gateway's other answers, as far as the page reads it.

/** @import { Ending, Fact, Happening, Proof, RoundResult, Terms, WireView } from "./view.js" */

/** @typedef {{playerId: string, role: string}} Caller */
/**
 * @typedef {{name: string, description: string, defaultValue: string, choices: string[],
 *   min?: string, max?: string}} GameOption
 */
/**
 * @typedef {{name: string, stake: string, seats: number, byLevel: boolean, botsAfter?: string}}
 *   Pool
 */
/**
 * @typedef {{name: string, title: string, minSeats: number, maxSeats: number, defaultSeats: number,
 *   cash: boolean, options: GameOption[], pools: Pool[]}} Game
 */
/** @typedef {{tableId: string, game: string, inviteCode: string}} TableSeat */
/**
 * @typedef {{ticketId: string, position: number, state: string, game: string, pool: string,
 *   stake: string, message: string}} Ticket
 */
/** @typedef {{seat?: TableSeat, ticket?: Ticket}} Place */
/**
 * @typedef {{tableId: string, game: string, stake: string, seats: number, playerIds: string[]}}
 *   ListedTable
 */
/**
 * @typedef {{game: string, options: Record<string, string>, points: string, moves: number,
 *   duration: string, facts: Fact[]}} SoloBest
 */
/**
 * @typedef {{playerId: string, displayName: string, soloBests: SoloBest[], balance?: string}}
 *   Player
 */
/**
 * @typedef {{place: number, playerId: string, displayName: string, rating?: {ordinal: number,
 *   matches: number}, soloBest?: SoloBest}} Leader
 */
/**
 * @typedef {{tableId: string, terms: Terms, ending?: Ending, roundCount: number, totals: string[],
 *   playerIds: string[], frozen: boolean}} TableResult
 */
/**
 * @typedef {{result: TableResult, seat: number, satAt: string, rounds: RoundResult[],
 *   payout?: {stake: string, paid: string}}} Sitting
 */
/**
 * @typedef {{version: number, at: string, kind: string, seat?: number, playerId: string,
 *   happenings: Happening[], by: string, deadline?: string, ending?: Ending}} Moment
 */
/** @typedef {{round: number, terms: Terms, moments: Moment[], nextRound: number}} History */

/**
 * What each call gives back.
 * @typedef {object} Answers
 * @property {{token: string}} signInAsGuest
 * @property {{games: Game[]}} listGames
 * @property {Place} join
 * @property {Place} cancelTicket
 * @property {{seat: TableSeat, inviteCode: string}} createTable
 * @property {{seat: TableSeat, inviteCode: string}} rematch
 * @property {{seats: TableSeat[], ticket?: Ticket}} listSeats
 * @property {{tables: ListedTable[]}} listTables
 * @property {{result: TableResult, rounds: RoundResult[]}} getResult
 * @property {{sittings: Sitting[], nextPageToken: string}} listResults
 * @property {{players: Player[]}} getPlayers
 * @property {{leaders: Leader[], nextPageToken: string}} getLeaderboard
 * @property {{displayName: string}} setDisplayName
 * @property {History} getHistory
 * @property {{view: WireView}} getViewAt
 * @property {{proof?: Proof}} getDealProof
 * @property {WireView | undefined} getView
 * @property {WireView | undefined} act
 * @property {WireView | undefined} leave
 * @property {WireView | undefined} comeBack
 * @property {WireView | undefined} addEntropy
 */

/** @typedef {{code: number, reason: string, message: string, retryDelay?: string}} Failure */

/**
 * @typedef {object} Frame
 * @property {number} id
 * @property {WireView} [view]
 * @property {WireView} [change]
 * @property {object} [done]
 * @property {Failure} [failure]
 * @property {{serverTime: string}} [heartbeat]
 * @property {{message: string}} [paused]
 * @property {{reason: string, message: string}} [closed]
 * @property {Caller & {serverTime: string}} [authenticated]
 * @property {Place} [watchTicket]
 */

export class HallError extends Error {
  /** @param {Failure} failure */
  constructor({ code, reason, message }) {
    super(message);
    this.code = code;
    this.reason = reason;
  }
}

export const Code = { DEADLINE_EXCEEDED: 4, NOT_FOUND: 5, FAILED_PRECONDITION: 9, UNAVAILABLE: 14 };
