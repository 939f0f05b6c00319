// A table as the page sees it: the JSON of view.proto, with the private part laid over the public.

/**
 * @typedef {{verb: string, cards?: string[], positions?: number[], amount?: string, suit?: string}}
 *   Move
 */
/**
 * @typedef {{verb: string, label: string, cards: string[], positions: number[], count: number,
 *   minAmount?: string, maxAmount?: string, suits: string[]}} Choice
 */
/**
 * @typedef {{name: string, kind: string, seat?: number, count: number, cards: string[],
 *   playedBy: number[], columns: number}} Zone
 */
/** @typedef {{name: string, seat?: number, number?: string, text?: string}} Fact */
/**
 * @typedef {{number: number, verb: string, seat?: number, cards: string[], hiddenCards: number,
 *   amount?: string, suit: string, positions: number[], by: string, private?: boolean}} Happening
 */
/**
 * @typedef {{number: number, playerId: string, bot: boolean, score: string, stack: string,
 *   toAct: boolean, deadline?: string, dropped: boolean, absence: string, returnBy?: string}} Seat
 */
/**
 * @typedef {{game: string, rulesVersion: number, options: Record<string, string>,
 *   turnTimeout?: string, stake: string, private: boolean, practice: boolean, test: boolean,
 *   cash: boolean, lowestWins: boolean, teams: number}} Terms
 */
/** @typedef {{round: number, void: boolean, points: string[], duration?: string}} RoundResult */
/**
 * @typedef {{seat: number, playerId: string, place: number, score: string, left: boolean}} Standing
 */
/** @typedef {{reason: string, message: string, standings: Standing[]}} Ending */
/** @typedef {{deckHash: string, playing: number[], handSize: number}} Deal */
/** @typedef {{number: number, hash: string}} LogHead */
/**
 * @typedef {{round: number, deal: Deal, head?: LogHead, secret: string, entropies: string[],
 *   order: string[], commitments: string[], openings: {position: number, card: string,
 *   salt: string}[]}} Proof
 */

/**
 * @typedef {object} TableView
 * @property {string} tableId
 * @property {number} version
 * @property {string} phase
 * @property {number} round
 * @property {Seat[]} seats
 * @property {Zone[]} zones
 * @property {Fact[]} facts
 * @property {Happening[]} happenings
 * @property {Terms} terms
 * @property {number} dealer
 * @property {Deal} [deal]
 * @property {string} nextSecretHash
 * @property {RoundResult} [lastResult]
 * @property {string} [roundStartedAt]
 * @property {Ending} [ending]
 * @property {number} firstHappening
 * @property {number} moves
 */

/**
 * @typedef {object} SeatView
 * @property {number} [seat]
 * @property {Zone[]} zones
 * @property {number} turn
 * @property {Choice[]} choices
 * @property {Happening[]} happenings
 * @property {string} entropy
 * @property {{turn: number, move: Move, by: string}} [playedForYou]
 * @property {Proof} [proof]
 */

/** @typedef {{table: TableView, you?: SeatView, serverTime?: string}} WireView */
/** @typedef {TableView & SeatView} View */

/** @type {SeatView} */
const SPECTATOR = { zones: [], turn: 0, choices: [], happenings: [], entropy: "" };

/** @param {WireView} wire @returns {View} */
export function readView({ table, you = SPECTATOR }) {
  return {
    ...table,
    ...you,
    zones: table.zones.map((zone) => you.zones.find((own) => zoneId(own) === zoneId(zone)) ?? zone),
    happenings: table.happenings.map((told) => {
      const own = you.happenings.find((each) => each.number === told.number);
      return own ? { ...own, private: true } : told;
    }),
  };
}

const HAPPENINGS_SHOWN = 8;

/**
 * The view that a change leads to, as gateway.proto has it.
 * @param {WireView} before
 * @param {WireView} change
 * @returns {WireView}
 */
export function changed({ table, you }, change) {
  const news = change.table;
  return {
    table: {
      ...table,
      version: news.version,
      moves: news.moves || table.moves,
      seats: table.seats.map((old) => news.seats.find((seat) => seat.number === old.number) ?? old),
      zones: table.zones.map(
        (old) => news.zones.find((each) => zoneId(each) === zoneId(old)) ?? old,
      ),
      facts: news.facts.length ? news.facts : table.facts,
      happenings: [...table.happenings, ...news.happenings].slice(-HAPPENINGS_SHOWN),
    },
    you: change.you ?? you,
  };
}

/** @param {Zone} zone */
export const zoneId = (zone) => `${zone.name}/${zone.seat ?? ""}`;

/** @param {View} view @param {number | undefined} seat */
export const handOf = (view, seat) =>
  view.zones.find(
    (zone) => zone.kind === "ZONE_KIND_HAND" && seat !== undefined && zone.seat === seat,
  );

/** @param {View} view */
export const ownHand = (view) => handOf(view, view.seat);

/** @param {string | undefined} duration Such as "1.500s". */
export const durationMs = (duration) => Number.parseFloat(duration ?? "0") * 1000;
