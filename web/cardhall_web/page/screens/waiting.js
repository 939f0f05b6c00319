// Waiting in a pool: its own screen, and the bar that stands in for it on every other.

import { card } from "../cards/face.js";
import { titleIn } from "../hall/games.js";
import { Queue } from "../hall/queue.js";
import { currentRoute, link, linkToPlace } from "../routes.js";
import { FACE_DOWN, isLive, TicketState } from "../sdk.js";
import { action, button, byId, h, redraw } from "../ui/dom.js";
import { announce, report } from "../ui/notices.js";
import { every } from "../ui/timers.js";
import { chips, ordinal } from "../ui/words.js";
import { partyLink } from "./party.js";

/** @import { GameInfo, Player, Ticket } from "../sdk.js" */
/** @import { Screen } from "../room.js" */

const TICK_MS = 1000;

/** @param {Player} hall @param {Ticket} ticket */
function progress(hall, { position, partySize, partyPlayerIds }) {
  if (!hall.isConnected) return "You are offline, and will soon lose your place.";
  const here = partyPlayerIds.length;
  if (here > 0 && here < partySize)
    return `Waiting for your friends: ${here} of ${partySize} are here.`;
  return position ? `You are ${ordinal(position)} in the queue.` : "Finding you a table.";
}

/** @param {Ticket} ticket */
function whyOver({ state, stake, message }) {
  if (state !== TicketState.EXPIRED) return message;
  const refund = stake ? ` Your ${chips(stake)} came back.` : "";
  return `You were away too long, and lost your place in the queue.${refund}`;
}

/** @param {Queue} queue @param {Ticket} ticket @param {string} look */
const joinAgain = (queue, { pool, stake, partySize, reason }, look) =>
  reason !== "POOL_CHANGED" &&
  action(
    stake ? `Join again for ${chips(stake)}` : "Join again",
    () =>
      queue
        .join(pool, stake, partySize ? queue.partyCode : "")
        .then((place) => location.assign(`/${linkToPlace(place)}`), report),
    { key: "again", class: look },
  );

/** @type {Screen} */
export async function waiting({ hall, queue, main, signal, titleOf }, ticketId = "") {
  // Back can lead to the address of an older ticket, which must not displace a live one.
  if (queue.ticket && isLive(queue.ticket) && queue.ticket.ticketId !== ticketId) {
    return location.replace(linkToPlace({ ticket: queue.ticket }));
  }
  const leave = () => location.replace(link());
  const stop = () => queue.cancel().catch(report);
  let isOver = false;

  function draw() {
    const { ticket } = queue;
    // The address changes a moment before the signal aborts.
    if (signal.aborted || currentRoute()[0] !== "waiting") return;
    if (!ticket) return isOver && leave();
    const backs = [0, 1, 2].map(() => card(FACE_DOWN));
    const live = [
      h("div", { class: "emblem shuffling", "aria-hidden": true }, backs),
      h("h1", {}, `Waiting for ${titleOf(ticket.game)}`),
      h("p", {}, progress(hall, ticket)),
      ticket.partySize > 0 && !ticket.position && queue.partyCode && partyLink(queue.partyCode),
      h(
        "p",
        { class: "muted" },
        ticket.stake > 0 && `${chips(ticket.stake)} are held, and come back if you stop waiting. `,
        "You can look around: you will be brought to the table.",
      ),
      action("Stop waiting", stop),
    ];
    const over = [
      h("h1", {}, "The wait is over"),
      h("p", {}, whyOver(ticket)),
      joinAgain(queue, ticket, "button primary"),
      button("Back to the lobby", () => queue.dismiss(), { key: "back" }),
    ];
    redraw(main, h("div", { class: "panel narrow centred" }, isLive(ticket) ? live : over));
  }

  announce("Waiting for other players.");
  queue.addEventListener("change", draw, { signal });
  every(TICK_MS, signal, draw);
  const following = queue.follow(ticketId);
  draw();
  await following;
  isOver = true;
  draw();
}

/**
 * Keeps the player's ticket for as long as the page is open, and shows it in the bar.
 * @param {Player} hall
 */
export function keepTicket(hall) {
  const queue = new Queue(hall);
  /** @type {GameInfo[]} */
  let games = [];
  const small = "button small";
  const close = () =>
    button("×", () => queue.dismiss(), { class: "button close", "aria-label": "Dismiss" });

  function contents() {
    const { ticket, seat } = queue;
    if (seat) {
      const href = `/${linkToPlace({ seat })}`;
      return [
        h("span", { role: "alert" }, `Your match of ${titleIn(games, seat.game)} has begun.`),
        h("a", { class: `${small} primary`, href }, "Go to it"),
        close(),
      ];
    }
    if (!ticket) return [];
    if (!isLive(ticket)) {
      const why = h("span", { role: "alert" }, whyOver(ticket));
      return [why, joinAgain(queue, ticket, small), close()];
    }
    const stake = ticket.stake ? `, for ${chips(ticket.stake)}` : "";
    return [
      h("span", {}, `${titleIn(games, ticket.game)}${stake}: ${progress(hall, ticket)}`),
      action("Stop waiting", () => queue.cancel().catch(report), { key: "stop", class: small }),
    ];
  }

  function draw() {
    const [screen, id] = currentRoute();
    if (screen === "table" && id && id === queue.seat?.tableId) return queue.dismiss();
    const bar = byId("queue");
    const children = screen === "waiting" ? [] : contents();
    bar.hidden = children.length === 0;
    bar.classList.toggle("quiet", Boolean(queue.ticket && isLive(queue.ticket)));
    redraw(bar, children);
  }

  queue.addEventListener("change", draw);
  addEventListener("hashchange", draw);
  setInterval(draw, TICK_MS);
  hall.games().then((all) => {
    games = all;
  }, report);
  queue.recover().catch(report);
  // Whatever ends this for good also refuses the player's own calls, which say why.
  queue.followMatches().catch(() => {});
  return queue;
}
