// The player's own account: taking in this browser's guest, and their data.

import { playerIn, setGuestAside, storedGuest } from "../hall/guest.js";
import { link } from "../routes.js";
import { exportToJson } from "../sdk.js";
import { action, h, redraw } from "../ui/dom.js";
import { download } from "../ui/download.js";
import { closeDialog, openDialog, report, toast } from "../ui/notices.js";
import { figure } from "../ui/words.js";

/** @import { Room } from "../room.js" */

/** @param {Room["hall"]} hall */
const guestToLink = ({ id, role }) =>
  role === "player" && !id.startsWith("guest-") ? playerIn(storedGuest()) : undefined;

/** @param {Room["hall"]} hall */
export const accountLabel = (hall) =>
  guestToLink(hall) ? "Link this browser's guest" : "Your account";

/** @type {import("../room.js").Screen} */
export async function account(room) {
  const { hall, main, signal } = room;
  const isGuest = hall.id.startsWith("guest-");
  const guestId = guestToLink(hall);
  const [own, guest] = await hall.profiles([hall.id, ...(guestId ? [guestId] : [])], { signal });
  const save = async () =>
    download("cardhall-data.json", [exportToJson(await hall.export({ signal }))]);
  redraw(
    main,
    h(
      "div",
      { class: "panel narrow" },
      h("h1", {}, "Your account"),
      h("p", {}, own?.displayName && `You are ${own.displayName}. `, `Your id is ${hall.id}.`),
      isGuest &&
        h(
          "p",
          {},
          "A guest lives only in this browser. To keep your chips anywhere, ",
          h("a", { href: link("sign-in") }, "sign in"),
          " and link this guest here.",
        ),
      guest && linking(room, guest.displayName || guest.playerId),
      hall.role === "player" && [
        h("h2", {}, "Your data"),
        h(
          "div",
          { class: "buttons" },
          action("Download my data", () => save().catch(report)),
          action("Erase my data", async () => confirmErasure(room)),
        ),
      ],
    ),
  );
}

/** @param {Room} room @param {string} guestName */
function linking({ hall, signal, reopen }, guestName) {
  async function bringOver() {
    const chips = await hall.link(storedGuest() ?? "", { signal });
    setGuestAside();
    reopen();
    toast(`${guestName} is now part of your account, with ${figure(chips)} chips.`);
  }
  return [
    h("h2", {}, "This browser's guest"),
    h(
      "p",
      {},
      `Linking ${guestName} brings their chips and history into your account, for good. `,
      "Where you both have a rating, the one from more matches stays.",
    ),
    h(
      "div",
      { class: "buttons" },
      action("Link this guest", () => bringOver().catch(report), { class: "button primary" }),
    ),
  ];
}

/** @param {Room} room */
function confirmErasure({ hall, reopen }) {
  async function erase() {
    await hall.erase();
    closeDialog();
    reopen();
    toast("Your name, ratings and solo bests are erased.");
  }
  openDialog(
    "Erase your data?",
    h(
      "p",
      {},
      "The hall forgets your name, ratings, solo bests and whom you avoid, for good. ",
      "Your chips and past tables stay, under your id alone.",
    ),
    h(
      "div",
      { class: "buttons" },
      action("Erase for good", () => erase().catch(report), { class: "button primary" }),
    ),
  );
}
