// The prompt and the buttons for a turn's choices.

import { SUIT_NAMES } from "../cards/codes.js";
import { suitIcon } from "../cards/face.js";
import { numberIn } from "../sdk.js";
import { button, form, h } from "../ui/dom.js";
import { capital, counted, figure } from "../ui/words.js";

/** @import { Choice, View } from "../sdk.js" */
/** @import { Scene } from "./zones.js" */
/** @import { Picker } from "./picker.js" */

/** Up to this many amounts are a button each; more take a slider. */
const MOST_AMOUNT_BUTTONS = 18;
const SLIDER_STEPS = 100;

/** @param {Picker} picker */
export function prompt(picker) {
  const choice =
    picker.fitting.find(({ count }) => count) ??
    (picker.choices.every(hasFewAmounts) && picker.choices[0]);
  if (!choice) return "Your turn";
  return `Your turn: ${choice.label || (choice.count ? `${capital(choice.verb)} ${things(choice)}` : capital(choice.verb))}`;
}

/** @param {Scene} scene @param {Picker} picker */
export function controls({ view }, picker) {
  const allIn = allInAmount(view);
  const isShown = (/** @type {Choice} */ choice) =>
    !choice.count ||
    (picker.fitting.includes(choice) && (choice.count > 1 || picker.picks.length > 0));
  const shown = picker.choices.filter(isShown);
  const few = shown.filter(hasFewAmounts);
  return [
    ...shown
      .filter((choice) => !few.includes(choice))
      .map((choice) => control(picker, choice, allIn)),
    ...[...Map.groupBy(few, ({ verb }) => verb).values()].map((group) =>
      amountButtons(picker, group, allIn),
    ),
  ];
}

/**
 * The amount that stakes all of the player's chips, in a game whose facts tell it.
 * @param {View} view
 */
function allInAmount({ facts, seat }) {
  const behind = numberIn(facts, "chips behind", seat);
  return behind && behind + (numberIn(facts, "bet", seat) ?? 0);
}

/** @param {string} text What a number's field holds. */
const wholeNumber = (text) => BigInt(Math.trunc(Number(text)));

/** @param {Choice} choice */
const things = ({ count }) => (count === 1 ? "a card" : counted(count, "card"));

/** @param {Choice} choice */
const labelOf = (choice) => choice.label || capital(choice.verb);

/** @param {Choice} choice */
const hasFewAmounts = ({ minAmount, maxAmount, suits }) =>
  minAmount !== undefined &&
  !suits.length &&
  Number(maxAmount) - Number(minAmount) < MOST_AMOUNT_BUTTONS;

/** @param {Picker} picker @param {Choice} choice */
const lacksPicks = (picker, choice) => choice.count > 0 && picker.picks.length !== choice.count;

/** @param {Picker} picker @param {Choice} choice @param {number | undefined} allIn */
function control(picker, choice, allIn) {
  if (choice.minAmount !== undefined) return amountForm(picker, choice, allIn);
  if (choice.suits.length > 0) return suitButtons(picker, choice, undefined);
  const label =
    choice.count > 1
      ? `${capital(choice.verb)} ${picker.picks.length} of ${choice.count}`
      : labelOf(choice);
  return button(label, () => picker.submit(choice), {
    key: labelOf(choice),
    class: choice.count ? "button primary" : "button plain",
    disabled: lacksPicks(picker, choice),
  });
}

/** @param {Picker} picker @param {Choice} choice @param {bigint | undefined} amount */
function suitButtons(picker, choice, amount) {
  const buttons = choice.suits.map((suit) =>
    button(suitIcon(suit), () => picker.submit(choice, { suit, amount }), {
      class: "button token",
      "aria-label": capital(SUIT_NAMES[suit]),
      disabled: lacksPicks(picker, choice),
    }),
  );
  return h("div", { class: "tokens", role: "group", "aria-label": "Name a suit" }, buttons);
}

/**
 * One row for all of a verb's ranges. An amount between them is shown, but disabled.
 * @param {Picker} picker
 * @param {Choice[]} group
 * @param {number | undefined} allIn
 */
function amountButtons(picker, group, allIn) {
  const ends = group.flatMap(({ minAmount, maxAmount }) => [Number(minAmount), Number(maxAmount)]);
  const lowest = Math.min(...ends);
  const span = Math.max(...ends) - lowest + 1;
  const offering = (/** @type {number} */ amount) =>
    group.find(
      ({ minAmount, maxAmount }) => Number(minAmount) <= amount && amount <= Number(maxAmount),
    );
  const run = (/** @type {number} */ from, /** @type {number} */ length) =>
    Array.from({ length }, (_, n) => from + n);
  const amounts =
    span <= MOST_AMOUNT_BUTTONS
      ? run(lowest, span)
      : group.flatMap((each) =>
          run(Number(each.minAmount), Number(each.maxAmount) - Number(each.minAmount) + 1),
        );
  const buttons = amounts.map((amount) => {
    const choice = offering(amount);
    const isLone = span === 1;
    const label = isLone ? `${labelOf(group[0])} ${figure(amount)}` : figure(amount);
    return button(
      amount === allIn ? `All in: ${figure(amount)}` : label,
      () => choice && picker.submit(choice, { amount: BigInt(amount) }),
      {
        class: "button token",
        "aria-label":
          isLone || amount === allIn ? undefined : `${capital(group[0].verb)} ${amount}`,
        disabled: !choice || lacksPicks(picker, choice),
      },
    );
  });
  return h("div", { class: "tokens", role: "group", "aria-label": labelOf(group[0]) }, buttons);
}

/**
 * "All in" only fills the amount in, so that no single slip of a finger stakes everything.
 * @param {Picker} picker
 * @param {Choice} choice
 * @param {number | undefined} allIn
 */
function amountForm(picker, choice, allIn) {
  const [min, max] = [Number(choice.minAmount), Number(choice.maxAmount)];
  const amount = picker.amount || `${min}`;
  // The slider is finer at its low end, where most amounts are, and stops at round numbers.
  const step = Math.round(
    SLIDER_STEPS * Math.sqrt(Math.max(Number(amount) - min, 0) / (max - min || 1)),
  );
  /** @param {number} at */
  const amountAt = (at) => {
    const rounded = Math.round(
      Number((min + (max - min) * (at / SLIDER_STEPS) ** 2).toPrecision(2)),
    );
    return at === 0 ? min : at === SLIDER_STEPS ? max : Math.min(Math.max(rounded, min), max);
  };
  return form(
    (read) => choice.suits.length || picker.submit(choice, { amount: wholeNumber(read("amount")) }),
    { class: "amount", key: `${labelOf(choice)} ${min}` },
    max === allIn &&
      button("All in", () => picker.setAmount(`${max}`), {
        key: "all in",
        "aria-pressed": Number(amount) === max,
      }),
    h("input", {
      type: "range",
      key: "slider",
      max: SLIDER_STEPS,
      value: step,
      "aria-label": `${labelOf(choice)}, from ${figure(min)} to ${figure(max)}`,
      "aria-valuetext": amount,
      oninput: (event) => picker.setAmount(`${amountAt(event.target.valueAsNumber)}`),
    }),
    h("input", {
      type: "number",
      name: "amount",
      inputmode: "numeric",
      required: true,
      min,
      max,
      value: amount,
      "aria-label": "Amount",
      oninput: (event) => picker.setAmount(event.target.value),
    }),
    choice.suits.length > 0
      ? suitButtons(picker, choice, wholeNumber(amount))
      : h(
          "button",
          { class: "button primary", disabled: lacksPicks(picker, choice) },
          Number(amount) === allIn ? "Go all in" : labelOf(choice),
        ),
  );
}
