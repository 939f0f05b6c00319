// The dialogs of `cardhall dev`: a new table, the next deal, and the play as a test.

import { button, field, form, h, select } from "../ui/dom.js";
import { download } from "../ui/download.js";
import { closeDialog, openDialog } from "../ui/notices.js";

/** @import { Ask, Game, Picture } from "./link.js" */
/** @typedef {(name: string) => string} Read */

/** A stacked deal is mostly tried several times, so the cards typed last are offered again. */
const typed = { hands: /** @type {string[]} */ ([]), stock: "" };

/** @param {Ask} ask @param {Game} game @param {Picture["seating"]} seating */
export function openNewTable(ask, game, seating) {
  const seats = game.seats.includes(seating.seats) ? seating.seats : game.usualSeats;
  const cards = h("div", { class: "dev-fields" }, cardFields(seats, typed));
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) =>
    cards.replaceChildren(...cardFields(Number(target.value), typed));
  /** @param {string} name @param {number} value */
  const number = (name, value) => h("input", { name, value, type: "number", min: 0 });
  const submit = async (/** @type {Read} */ read) => {
    const chosen = game.options.map(({ name }) => [name, read(`option ${name}`)]);
    const count = Number(read("seats"));
    const { refusal } = await ask({
      do: "start",
      seats: count,
      dealer: Number(read("dealer")),
      seed: Number(read("seed")),
      options: Object.fromEntries(chosen.filter(([, value]) => value)),
      ...Object.assign(typed, cardsIn(read, count)),
    });
    if (!refusal) closeDialog();
  };
  const counts = game.seats.map(
    (count) => /** @type {[string, string]} */ ([`${count}`, `${count}`]),
  );
  const settings = h(
    "div",
    { class: "dev-fields across" },
    field("Seats", select(counts, `${seats}`, { name: "seats", onchange })),
    field("Dealer", number("dealer", seating.dealer)),
    field("Seed", number("seed", seating.seed)),
    game.options.map(({ name, help, usual }) => {
      const value = seating.options[name] ?? "";
      return field(
        name,
        h("input", { name: `option ${name}`, value, placeholder: usual, title: help }),
      );
    }),
  );
  openDialog("New table", dealForm(submit, settings, cards));
}

/** @param {Ask} ask @param {number} seats */
export function openNextDeal(ask, seats) {
  const submit = async (/** @type {Read} */ read) => {
    const { refusal } = await ask({ do: "deal", ...cardsIn(read, seats) });
    if (!refusal) closeDialog();
  };
  openDialog("Next round", dealForm(submit, ...cardFields(seats, { hands: [], stock: "" })));
}

/** @param {Ask} ask @param {Game} game */
export async function openTest(ask, game) {
  const { test } = await ask({ do: "test" });
  if (!test) return;
  const save = () => download(`test_${game.name}_scene.py`, [test]);
  openDialog("The play as a test", [
    h("pre", { class: "dev-code", tabindex: 0 }, test),
    button("Save the file", save, { class: "button primary" }),
  ]);
}

/** @param {(read: Read) => unknown} submit @param {HTMLElement[]} fields */
const dealForm = (submit, ...fields) =>
  form(
    submit,
    { class: "dev-fields" },
    fields,
    h("small", {}, "Name cards, such as AS TD, to stack the deck. With none, it is shuffled."),
    h("button", { class: "button primary" }, "Deal"),
  );

/** @param {number} seats @param {typeof typed} cards */
const cardFields = (seats, { hands, stock }) => [
  ...Array.from({ length: seats }, (_, seat) =>
    field(`Seat ${seat}'s hand`, h("input", { name: `hand ${seat}`, value: hands[seat] ?? "" })),
  ),
  field("Stock, from the top", h("input", { name: "stock", value: stock })),
];

/** @param {Read} read @param {number} seats */
const cardsIn = (read, seats) => ({
  hands: Array.from({ length: seats }, (_, seat) => read(`hand ${seat}`)),
  stock: read("stock"),
});
