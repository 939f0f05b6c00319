// Every screen has an address in the fragment, so a reload returns to it.

/** @import { Place } from "./hall/api.js" */

/** @param {(string | number)[]} parts */
export const link = (...parts) =>
  `#/${parts
    .filter((part) => part !== "")
    .map(encodeURIComponent)
    .join("/")}`;

/** @param {(string | number)[]} parts */
export const go = (...parts) => location.assign(link(...parts));

export const currentRoute = () => location.hash.split("/").slice(1).map(decodeURIComponent);

/** @param {Place & {inviteCode?: string}} place */
export function linkToPlace({ seat, ticket, inviteCode }) {
  return seat
    ? link("table", seat.tableId, inviteCode ?? seat.inviteCode)
    : link("waiting", ticket?.ticketId ?? "");
}

/**
 * Goes to a seat, or to a ticket's waiting room.
 * @param {Place} place
 */
export const sitDown = (place) => location.assign(linkToPlace(place));
