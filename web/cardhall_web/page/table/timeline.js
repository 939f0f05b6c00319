// The words for each line of a round's history.

import { Moment_Kind as Kind, Mover } from "../sdk.js";
import { capital, spaced } from "../ui/words.js";
import { emoteWords } from "./emotes.js";
import { tell } from "./narration.js";

/** @import { Moment } from "../sdk.js" */

/**
 * What a seat did, by the kind of moment.
 * @type {Partial<Record<Kind, string>>}
 */
const DEEDS = {
  [Kind.SEATED]: "sat down",
  [Kind.TURNED_AWAY]: "was turned away",
  [Kind.ENTROPY_ADDED]: "added randomness to the next shuffle",
  [Kind.DEALT]: "dealt",
  [Kind.TIMED_OUT]: "ran out of time",
  [Kind.TOO_LATE]: "moved too late",
  [Kind.DROPPED]: "lost the connection",
  [Kind.RECONNECTED]: "reconnected",
  [Kind.WENT_AWAY]: "was marked away",
  [Kind.RETURNED]: "came back",
  [Kind.LEFT]: "left",
  [Kind.VACATED]: "gave up the seat",
  [Kind.REPLACED]: "was replaced by a bot",
};

/** @type {Partial<Record<Kind, string>>} */
const EVENTS = {
  [Kind.OPENED]: "The table opened.",
  [Kind.ROUND_SCORED]: "The round was scored.",
  [Kind.ROUND_VOIDED]: "The round was made void.",
  [Kind.CLEARED]: "The cards were gathered.",
  [Kind.RESUMED]: "Play resumed after an outage.",
};

const MISHAPS = [
  Kind.TIMED_OUT,
  Kind.TOO_LATE,
  Kind.DROPPED,
  Kind.WENT_AWAY,
  Kind.LEFT,
  Kind.REPLACED,
  Kind.ROUND_VOIDED,
  Kind.RESUMED,
];

/**
 * Whether a dispute might turn on it.
 * @param {Moment} moment
 */
export const isMishap = ({ kind, by }) => MISHAPS.includes(kind) || by === Mover.POLICY;

/** @param {Moment} moment @param {(seat: number) => string} nameOf */
export function tellMoment({ kind, seat, playerId, happenings, ending, emote }, nameOf) {
  if (emote) return `${nameOf(seat ?? 0)}: “${emoteWords(emote)}”`;
  const deed = DEEDS[kind] && `${seat === undefined ? playerId : nameOf(seat)} ${DEEDS[kind]}.`;
  const sentences = [
    deed ?? EVENTS[kind] ?? ending?.message,
    ...happenings.map((told) => tell(told, nameOf)),
  ];
  return sentences.filter(Boolean).join(" ") || `${capital(spaced(Kind[kind] ?? ""))}.`;
}
