// The words for each line of a round's history.

import { capital, spaced } from "../ui/words.js";
import { tell } from "./narration.js";

/** @import { Moment } from "../hall/api.js" */

/**
 * What a seat did, by the kind of moment.
 * @type {Record<string, string>}
 */
const DEEDS = {
  KIND_SEATED: "sat down",
  KIND_TURNED_AWAY: "was turned away",
  KIND_ENTROPY_ADDED: "added randomness to the next shuffle",
  KIND_DEALT: "dealt",
  KIND_TIMED_OUT: "ran out of time",
  KIND_TOO_LATE: "moved too late",
  KIND_DROPPED: "lost the connection",
  KIND_RECONNECTED: "reconnected",
  KIND_WENT_AWAY: "was marked away",
  KIND_RETURNED: "came back",
  KIND_LEFT: "left",
  KIND_VACATED: "gave up the seat",
  KIND_REPLACED: "was replaced by a bot",
};

/** @type {Record<string, string>} */
const EVENTS = {
  KIND_OPENED: "The table opened.",
  KIND_ROUND_SCORED: "The round was scored.",
  KIND_ROUND_VOIDED: "The round was made void.",
  KIND_CLEARED: "The cards were gathered.",
  KIND_RESUMED: "Play resumed after an outage.",
};

const MISHAPS = [
  "TIMED_OUT",
  "TOO_LATE",
  "DROPPED",
  "WENT_AWAY",
  "LEFT",
  "REPLACED",
  "ROUND_VOIDED",
  "RESUMED",
];

/**
 * Whether a dispute might turn on it.
 * @param {Moment} moment
 */
export const isMishap = ({ kind, by }) =>
  MISHAPS.includes(kind.replace("KIND_", "")) || by === "MOVER_POLICY";

/** @param {Moment} moment @param {(seat: number) => string} nameOf */
export function tellMoment({ kind, seat, playerId, happenings, ending }, nameOf) {
  const deed = DEEDS[kind] && `${seat === undefined ? playerId : nameOf(seat)} ${DEEDS[kind]}.`;
  const sentences = [
    deed ?? EVENTS[kind] ?? ending?.message,
    ...happenings.map((told) => tell(told, nameOf)),
  ];
  return sentences.filter(Boolean).join(" ") || `${capital(spaced(kind.replace("KIND_", "")))}.`;
}
