// Choosing an amount: a button each if there are few, and otherwise a slider.

import { numberIn } from "../sdk.js";
import { button, form, h } from "../ui/dom.js";
import { capital, figure } from "../ui/words.js";
import { labelOf } from "./picks.js";

/** @import { Choice, View } from "../sdk.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Picker } from "./picker.js" */

/** Up to this many amounts are a button each; more take a slider. */
const MOST_AMOUNT_BUTTONS = 18;
const SLIDER_STEPS = 100;

/** @param {Choice} choice */
export const hasFewAmounts = ({ minAmount, maxAmount }) =>
  minAmount !== undefined && Number(maxAmount) - Number(minAmount) < MOST_AMOUNT_BUTTONS;

/** @param {View} view @param {Picker} picker @param {Choice[]} group @param {Child} caption */
export const amountControl = (view, picker, group, caption) =>
  hasFewAmounts(group[0])
    ? amountButtons(picker, group, allInAmount(view), caption)
    : amountForm(picker, group[0], allInAmount(view));

/**
 * The amount that stakes all of the player's chips, in a game whose facts tell it.
 * @param {View} view
 */
function allInAmount({ facts, seat }) {
  const behind = numberIn(facts, "chips behind", seat);
  return behind && behind + (numberIn(facts, "bet", seat) ?? 0);
}

/** @param {string} text What a number's field holds. */
const amountIn = (text) => BigInt(Math.trunc(Number(text)));

/**
 * One row for all of a verb's ranges. An amount between them is shown, but disabled.
 * @param {Picker} picker
 * @param {Choice[]} group
 * @param {number | undefined} allIn
 * @param {Child} caption
 */
function amountButtons(picker, group, allIn, caption) {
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
      () => choice && picker.answer(choice, { amount: BigInt(amount) }),
      {
        class: "button token",
        "aria-label":
          isLone || amount === allIn ? undefined : `${capital(group[0].verb)} ${amount}`,
        disabled: !choice || !picker.hasPicksFor(choice),
      },
    );
  });
  return h(
    "div",
    { class: "tokens", role: "group", "aria-label": labelOf(group[0]) },
    span > 1 && caption,
    buttons,
  );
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
    (read) => picker.answer(choice, { amount: amountIn(read("amount")) }),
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
    h(
      "button",
      { class: "button primary", disabled: !picker.hasPicksFor(choice) },
      Number(amount) === allIn ? "Go all in" : labelOf(choice),
    ),
  );
}
