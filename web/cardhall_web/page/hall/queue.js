// The player's ticket in a pool. It is watched on every screen, which keeps it alive.

import { currentRoute, linkToPlace, placeIn } from "../routes.js";
import { isLive, TicketState } from "../sdk.js";
import { report, toast } from "../ui/notices.js";
import { browserStore, tabStore } from "../ui/storage.js";

/** @import { Player, TableSeat, Ticket } from "../sdk.js" */
/** @import { Place } from "../routes.js" */

const HIDDEN_TAB_DELAY_MS = 1000;
const LOOKUP_MS = 2000;

/** Dispatches "change" when `ticket` or `seat` does. */
export class Queue extends EventTarget {
  /**
   * One that is over stays until it is dismissed.
   * @type {Ticket | undefined}
   */
  ticket;
  /**
   * A seat that came, and that this tab did not go to.
   * @type {TableSeat | undefined}
   */
  seat;
  #hall;
  #ticketId = "";
  #watch = new AbortController();
  #waiting = Promise.resolve();

  /** @param {Player} hall */
  constructor(hall) {
    super();
    this.#hall = hall;
  }

  /** Takes up this tab's ticket, which may have been matched while the page loaded, or any other. */
  async recover() {
    if (this.#hall.role !== "player") return;
    const kept = tabStore.get(`ticket.${this.#hall.id}`);
    const ticketId = kept ?? (await this.#hall.call("listSeats")).ticket?.ticketId;
    if (ticketId) await this.follow(ticketId);
  }

  /**
   * Resolves when the wait is over. One ticket is watched once, however often this is called.
   * @param {string} ticketId
   */
  follow(ticketId) {
    if (ticketId !== this.#ticketId) this.#waiting = this.#wait(ticketId);
    return this.#waiting;
  }

  /** @param {string} ticketId */
  async #wait(ticketId) {
    this.#watch.abort();
    this.#watch = new AbortController();
    const { signal } = this.#watch;
    this.#ticketId = ticketId;
    this.#remember(ticketId);
    try {
      for await (const answer of this.#hall.stream("watchTicket", { ticketId }, { signal })) {
        await this.#take(ticketId, placeIn(answer));
      }
    } catch (error) {
      if (signal.aborted) return;
      this.dismiss();
      throw error;
    }
  }

  /** The code of the party that this tab last joined with. */
  get partyCode() {
    return tabStore.get(`party.${this.#hall.id}`) ?? "";
  }

  /** Brings the player to each match that the studio arranges, as to a pool's. */
  async followMatches() {
    if (this.#hall.role !== "player") return;
    for await (const seat of this.#hall.matches()) {
      if (currentRoute()[1] === seat.tableId) browserStore.set("ticket.taken", seat.tableId);
      else await this.#take(seat.tableId, { seat });
    }
  }

  /**
   * @param {string} pool
   * @param {bigint} stake What the player was shown. They are never charged anything else.
   * @returns {Promise<Place>}
   */
  async join(pool, stake, partyCode = "") {
    // The lobby checks any other stake, but takes 0 to mean the pool's own.
    const pools = stake ? [] : (await this.#hall.games()).flatMap((game) => game.pools);
    if (pools.some((each) => each.name === pool && each.stake)) {
      throw new Error("That pool has a stake now. Choose again.");
    }
    const place = placeIn(await this.#hall.call("join", { pool, stake, partyCode }));
    if (partyCode) tabStore.set(`party.${this.#hall.id}`, partyCode);
    if (place.ticket) {
      this.#show(place);
      this.follow(place.ticket.ticketId).catch(report);
    }
    return place;
  }

  /** False if it was too late, and the player has a seat. */
  async cancel() {
    const ticketId = this.#ticketId;
    const place = placeIn(await this.#hall.call("cancelTicket", { ticketId }));
    if (place.seat) toast("It was too late to stop: your match has begun.");
    else this.dismiss();
    return !place.seat;
  }

  dismiss() {
    this.#watch.abort();
    this.#ticketId = "";
    this.#remember(undefined);
    this.#show({});
  }

  /** @param {string} ticketId @param {Place} place */
  async #take(ticketId, { seat, ticket }) {
    if (!ticket || !isLive(ticket)) this.#remember(undefined);
    if (!seat) return this.#show(ticket?.state === TicketState.CANCELLED ? {} : { ticket });
    const address = `/${linkToPlace({ seat })}`;
    if (currentRoute()[0] === "waiting" && !document.hidden) {
      browserStore.set("ticket.taken", ticketId);
      location.replace(address);
    } else if (await this.#mayGo(ticketId)) {
      toast("Your match has begun.");
      if (currentRoute()[0] === "waiting") location.replace(address);
      else location.assign(address);
    } else {
      return this.#show({ seat });
    }
    this.#show({});
  }

  /**
   * One tab goes, a visible one first. None leaves a table at which chips are at stake.
   * @param {string} ticketId
   */
  async #mayGo(ticketId) {
    const [screen, tableId] = currentRoute();
    if (screen === "table") {
      const seats = await this.#hall
        .seats({ signal: AbortSignal.timeout(LOOKUP_MS) })
        .catch(() => undefined);
      if (!seats || seats.some((seat) => seat.tableId === tableId && seat.stake)) return false;
    }
    if (document.hidden) await new Promise((resolve) => setTimeout(resolve, HIDDEN_TAB_DELAY_MS));
    if (browserStore.get("ticket.taken") === ticketId) return false;
    browserStore.set("ticket.taken", ticketId);
    return true;
  }

  /** @param {string | undefined} ticketId */
  #remember(ticketId) {
    tabStore.set(`ticket.${this.#hall.id}`, ticketId);
  }

  /** @param {Place} place */
  #show({ ticket, seat }) {
    this.ticket = ticket;
    this.seat = seat;
    this.dispatchEvent(new Event("change"));
  }
}
