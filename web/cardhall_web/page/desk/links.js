// The desk's addresses. Each holds its zone, so that a colleague who is sent one sees the same times.

import { link } from "../routes.js";
import { h } from "../ui/dom.js";

/** @import { Zone } from "./times.js" */

/** Stands for a part that is empty. */
export const ANY = "-";

/** @param {Zone} zone @param {string} playerId */
export const playerLink = (zone, playerId, from = "", to = "") =>
  link("player", playerId, zone.name, from || ANY, to || ANY);

/** @param {Zone} zone @param {string} tableId */
export const tableLink = (zone, tableId) => link("table", tableId, zone.name);

/**
 * @param {Zone} zone
 * @param {string} tableId
 * @param {number} round
 * @param {number | string} seat
 */
export const roundLink = (zone, tableId, round, seat, step = "0") =>
  link("round", tableId, round, seat, step, zone.name);

/** @param {Zone} zone @param {{playerId: string, displayName: string}} who */
export const person = (zone, { playerId, displayName }) =>
  h("a", { href: playerLink(zone, playerId) }, h("bdi", {}, displayName || playerId));
