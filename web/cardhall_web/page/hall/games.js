// What the hall's list of games says, in the page's terms.

import { capital, spaced } from "../ui/words.js";

/** @import { GameInfo } from "../sdk.js" */

/** @param {GameInfo[]} games @param {string} name */
export const titleIn = (games, name) =>
  games.find((game) => game.name === name)?.title ?? capital(spaced(name));

/**
 * The terms on which a private table may have this stake, if it may.
 * @param {GameInfo | undefined} game
 * @param {bigint} stake
 */
export const offerFor = (game, stake) =>
  game?.privateTables.find(({ stakes }) => stakes.length === 0 || stakes.includes(stake));

/**
 * The options that are not the game's usual ones, as in "rounds: 3".
 * @param {GameInfo | undefined} game
 * @param {Record<string, string>} options
 */
export const unusualOptions = (game, options) =>
  (game?.options ?? [])
    .filter(({ name, defaultValue }) => name in options && options[name] !== defaultValue)
    .map(({ name }) => `${spaced(name)}: ${spaced(options[name])}`);
