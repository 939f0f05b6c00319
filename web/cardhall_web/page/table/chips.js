// A cash table's chips: buying in again, topping up and sitting out.

import { action, button, h } from "../ui/dom.js";
import { closeDialog, report, toast } from "../ui/notices.js";
import { figure } from "../ui/words.js";

/** @import { View } from "../sdk.js" */
/** @import { Visit } from "../screens/table.js" */

/**
 * It names its price, and asks for exactly that. At a free table the hall knows the amount.
 * @param {Visit} visit
 * @param {View} view
 */
export function topUpButton({ room }, { seat, seats, terms, tableId }) {
  const { stack } = seats[seat ?? 0];
  const amount = terms.stake && terms.stake - stack;
  const buyIn = Number(terms.stake || terms.options.buy_in);
  if (stack >= buyIn) return undefined;
  async function topUp() {
    await room.hall.call("topUp", { tableId, amount });
    closeDialog();
    toast("Your chips count from the next round.");
  }
  const label = `${stack ? "Top up" : "Buy in"}${amount ? ` for ${figure(amount)}` : ""}`;
  return action(label, () => topUp().catch(report), {
    key: "top up",
    class: "button small primary",
  });
}

/** @param {Visit} visit @param {View} view */
export function chipsPanel(visit, view) {
  const { table } = visit;
  if (view.seat === undefined || view.ending) return h("p", {}, "You have no seat here now.");
  const { stack, sittingOut } = view.seats[view.seat];
  const source = view.terms.stake
    ? `A top-up comes from your balance, and fills your stack to ${figure(view.terms.stake)}.`
    : "A top-up is free here, and fills your stack to the buy-in.";
  function toggle() {
    closeDialog();
    (sittingOut ? table.comeBack() : table.sitOut()).catch(report);
  }
  return [
    h("p", {}, `Your stack, before any open round, is ${figure(stack)}. ${source}`),
    h("p", {}, "If you sit out, you finish this round and then keep your seat for a while."),
    h(
      "div",
      { class: "buttons" },
      topUpButton(visit, view),
      button(sittingOut ? "Deal me in" : "Sit out", toggle, { class: "button small" }),
    ),
  ];
}
