// Where an invite link leads: give a name and sit down, or only watch.

import { link, linkToPlace, placeIn } from "../routes.js";
import { field, form, h, redraw } from "../ui/dom.js";
import { report } from "../ui/notices.js";

/** @import { Screen } from "../room.js" */

const NAME_WAIT_MS = 2000;

/** @param {string} name */
export const nameField = (name) =>
  field(
    "Your name",
    h("input", { name: "name", value: name, maxlength: 40, autocomplete: "nickname" }),
  );

/** @type {Screen} */
export async function invited({ hall, main, signal, titleOf }, inviteCode = "", tableId = "") {
  const [known, view] = await Promise.all([
    hall.profiles([], { signal: AbortSignal.timeout(NAME_WAIT_MS) }).then(
      (players) => players[0].displayName,
      () => "",
    ),
    tableId ? hall.call("getView", { tableId, inviteCode }, { signal }) : undefined,
  ]);
  signal.throwIfAborted();
  if (view?.you) return location.replace(link("table", tableId, inviteCode));

  /** @param {string} displayName */
  async function sit(displayName) {
    if (displayName !== known) await hall.call("setDisplayName", { displayName }, { signal });
    location.replace(linkToPlace(placeIn(await hall.call("join", { inviteCode }, { signal }))));
  }
  const terms = view?.table?.terms;
  const stake = Number(terms?.stake) ? ` The stake is ${terms?.stake} chips.` : "";
  return redraw(
    main,
    form(
      (read) => sit(read("name")).catch(report),
      { class: "panel narrow" },
      h("h1", {}, "You are invited"),
      h(
        "p",
        {},
        terms
          ? `A table of ${titleOf(terms.game)} is open.${stake}`
          : "Any stake that the table has is held as you sit down.",
      ),
      nameField(known),
      h(
        "div",
        { class: "buttons" },
        h("button", { class: "button primary" }, "Take a seat"),
        tableId &&
          h("a", { class: "button", href: link("watch", tableId, inviteCode) }, "Just watch"),
      ),
    ),
  );
}
