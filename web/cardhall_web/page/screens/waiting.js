// Waiting in a pool.

import { card } from "../cards/face.js";
import { go, link, linkToPlace, placeIn } from "../routes.js";
import { FACE_DOWN, isLive } from "../sdk.js";
import { button, h, redraw } from "../ui/dom.js";
import { announce, report } from "../ui/notices.js";
import { figure, ordinal } from "../ui/words.js";

/** @import { Ticket } from "../sdk.js" */
/** @import { Place } from "../routes.js" */
/** @import { Screen } from "../room.js" */

/** @type {Screen} */
export async function waiting({ hall, main, signal, titleOf }, ticketId = "") {
  const sit = (/** @type {Place} */ place) => location.replace(linkToPlace(place));
  const cancel = () =>
    hall
      .call("cancelTicket", { ticketId }, { signal })
      .then(placeIn)
      .then((place) => (place.seat ? sit(place) : go()), report);

  /** @param {Ticket} ticket */
  function panel(ticket) {
    const { game, position, stake, message } = ticket;
    const isOver = !isLive(ticket);
    const queue = position ? `You are ${ordinal(position)} in the queue.` : "Finding you a table.";
    return h(
      "div",
      { class: "panel narrow centred" },
      h(
        "div",
        { class: "emblem shuffling", "aria-hidden": true },
        [0, 1, 2].map(() => card(FACE_DOWN)),
      ),
      h("h1", {}, isOver ? "The wait is over" : `Waiting for ${titleOf(game)}`),
      h("p", {}, isOver ? message : queue),
      !isOver &&
        Number(stake) > 0 &&
        h(
          "p",
          { class: "muted" },
          `${figure(stake)} chips are held, and come back if you stop waiting.`,
        ),
      isOver
        ? h("a", { class: "button", href: link() }, "Back to the lobby")
        : button("Stop waiting", cancel),
    );
  }

  announce("Waiting for other players.");
  for await (const answer of hall.stream("watchTicket", { ticketId }, { signal })) {
    const place = placeIn(answer);
    if (place.seat) sit(place);
    if (place.ticket) redraw(main, panel(place.ticket));
  }
}
