// Every screen has an address in the fragment, so a reload returns to it.

/** @import { JoinResponse, TableSeat, Ticket } from "./sdk.js" */
/** @typedef {{seat?: TableSeat, ticket?: Ticket, inviteCode?: string}} Place */

/** @param {(string | number)[]} parts */
export const link = (...parts) =>
  `#/${parts
    .filter((part) => part !== "")
    .map(encodeURIComponent)
    .join("/")}`;

/** @param {(string | number)[]} parts */
export const go = (...parts) => location.assign(link(...parts));

export const currentRoute = () => location.hash.split("/").slice(1).map(decoded);

/**
 * A damaged part stays as it is, and the hall says that it knows no such thing.
 * @param {string} part
 */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/**
 * The code in a pasted link to an invitation, a party or a private table, or else the text itself.
 * @param {string} text
 */
export const inviteCodeIn = (text) =>
  decoded(text.match(/#\/(?:join|party|(?:table|watch)\/[^/\s]+)\/([\w%-]+)/)?.[1] ?? text);

/** @param {Pick<JoinResponse, "place">} answer @returns {Place} */
export const placeIn = ({ place }) =>
  place.case === "seat" ? { seat: place.value } : { ticket: place.value };

/** @param {Place} place */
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
