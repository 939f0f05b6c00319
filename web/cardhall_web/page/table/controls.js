// The prompt and the buttons for a turn's choices, and for optional moves.

import { SUIT_NAMES, shortName } from "../cards/codes.js";
import { suitIcon } from "../cards/face.js";
import { button, h } from "../ui/dom.js";
import { capital, counted } from "../ui/words.js";
import { amountControl, hasFewAmounts } from "./amounts.js";
import { keyOf } from "./picker.js";
import { isFixed, labelOf, mostPicks, nextPart } from "./picks.js";

/** @import { Choice } from "../sdk.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Picker } from "./picker.js" */
/** @import { Scene } from "./zones.js" */

/** @param {Scene} scene @param {Picker} picker */
export function prompt({ view, nameOf }, picker) {
  const choice = promptedBy(picker);
  const { target } = picker.parts;
  const asked =
    choice &&
    (target === undefined
      ? choice.label || `${capital(choice.verb)} ${things(choice)}`.trim()
      : `${labelOf(choice)} ${nameOf(target)}`);
  if (view.prompt && target === undefined) {
    // Any other label is on a button, or says no more than the verb.
    const isOnlyHere =
      choice?.label && !choice.maxGroups && choice.label.toLowerCase() !== choice.verb;
    return `Your turn: ${view.prompt}${isOnlyHere ? ` (${asked})` : ""}`;
  }
  return asked ? `Your turn: ${asked}` : "Your turn";
}

/**
 * Why some things are barred, or how to go on.
 * @param {Picker} picker
 */
export function advice({ draft, choices }) {
  if (draft?.maxGroups) return `Each ${groupName(draft)} has a number. Tap a card to take it out.`;
  return choices.find(({ barred }) => barred)?.barred ?? "";
}

/** @param {Scene} scene @param {Picker} picker */
export function controls(scene, picker) {
  const { draft, choices } = picker;
  if (!draft) return controlsFor(scene, picker, choices);
  const mayAdd = picker.picks.length > 0 && picker.groups.length < draft.maxGroups;
  const isOnlyWay = draft.maxGroups > 0 && choices.length === 1 && choices[0] === draft;
  return [
    nextStep(scene, picker, [draft]),
    draft.maxGroups > 0 &&
      button(`Add ${groupName(draft)}`, () => picker.addGroup(), {
        key: "group",
        disabled: !mayAdd,
      }),
    suggestButton(picker, draft),
    !isOnlyWay && button("Back", () => picker.startAgain(), { key: "back" }),
  ];
}

/**
 * They have a place of their own, so that no button moves when one comes or goes.
 * @param {Scene} scene
 * @param {Picker} picker
 */
export function offerControls(scene, picker) {
  const buttons = picker.draft ? [] : controlsFor(scene, picker, picker.offers);
  const props = { class: "offers", role: "group", "aria-label": "Optional moves" };
  return buttons.length > 0 && h("div", props, buttons);
}

/** @param {Scene} scene @param {Picker} picker @param {Choice[]} choices */
function controlsFor(scene, picker, choices) {
  const { lead, fitting, picks } = picker;
  /** The prompt speaks for a choice of one card, until that is picked. */
  const isShown = (/** @type {Choice} */ choice) => {
    if (mostPicks(choice) === 0 || choice.maxGroups || isFixed(choice)) return true;
    if (choice.suggestions.length > 0) return true;
    const isPrompted = choice.verb === lead?.verb && choice.count === 1 && mostPicks(choice) === 1;
    return fitting.includes(choice) && (picks.length > 0 || !isPrompted);
  };
  const isRange = (/** @type {Choice} */ choice) =>
    nextPart(choice, {}) === "amount" && hasFewAmounts(choice) && !choice.maxGroups;
  const sets = Map.groupBy(choices.filter(isShown), (choice) =>
    isRange(choice) ? keyOf(choice) : choice,
  );
  return [...sets.values()].flatMap((set) => {
    const [choice] = set;
    if (choice.maxGroups)
      return button(`${capital(choice.verb)}…`, () => picker.begin(choice), {
        key: keyOf(choice),
        class: "button plain",
      });
    return [suggestButton(picker, choice), nextStep(scene, picker, set)].filter(Boolean);
  });
}

/**
 * The control for what the move must name next, or else the button that sends it.
 * @param {Scene} scene
 * @param {Picker} picker
 * @param {Choice[]} set One choice, or several that differ only in their amounts.
 */
function nextStep(scene, picker, set) {
  const [choice] = set;
  const disabled = !picker.hasPicksFor(choice);
  /** @param {Child} label @param {import("./picks.js").Parts} part */
  const naming = (label, part, props = {}) =>
    button(label, () => picker.answer(choice, part), { class: "button token", disabled, ...props });
  const caption = choice !== promptedBy(picker) && h("span", { class: "caption" }, labelOf(choice));
  /** @param {Child[]} children */
  const row = (...children) =>
    h(
      "div",
      { class: "tokens", role: "group", "aria-label": labelOf(choice), key: keyOf(choice) },
      ...children,
    );
  switch (nextPart(choice, picker.parts)) {
    case "target":
      return row(
        choice.targets.map((target) =>
          naming(
            `${labelOf(choice)} ${scene.nameOf(target)}`,
            { target },
            { class: "button aimed" },
          ),
        ),
      );
    case "word":
      return row(
        caption,
        choice.words.map((word) => naming(capital(word), { word })),
      );
    case "suit":
      return row(
        caption,
        choice.suits.map((suit) =>
          naming(suitIcon(suit), { suit }, { "aria-label": capital(SUIT_NAMES[suit]) }),
        ),
      );
    case "amount":
      return amountControl(scene.view, picker, set, caption);
    default: {
      const style = mostPicks(choice) > 0 || choice.maxGroups ? "button primary" : "button plain";
      return naming(sendLabel(picker, choice), {}, { key: keyOf(choice), class: style });
    }
  }
}

/** @param {Picker} picker @param {Choice} choice */
function sendLabel(picker, choice) {
  const { picks } = picker;
  if (choice.maxGroups) {
    const isLoose = picks.length > 0 && picks.length <= mostPicks(choice);
    const named = isLoose ? picks.map(({ code }) => shortName(code)) : [];
    const none = choice.count === 0 && choice.maxCount > 0 && picks.length === 0;
    return none ? capital(choice.verb) : [labelOf(choice), ...named].join(" ");
  }
  if (isFixed(choice))
    return choice.label || [labelOf(choice), ...choice.cards.map(shortName)].join(" ");
  if (choice.count < 2 || mostPicks(choice) > choice.count) return labelOf(choice);
  const progress = `${picks.length} of ${choice.count}`;
  return choice === promptedBy(picker) || !choice.label
    ? `${capital(choice.verb)} ${progress}`
    : `${choice.label} (${progress})`;
}

/** @param {Picker} picker @param {Choice} choice */
const suggestButton = (picker, choice) =>
  choice.suggestions.length > 0 &&
  button("Suggest", () => picker.suggest(choice), { key: `suggest ${choice.verb}` });

/**
 * The choice whose label the prompt shows.
 * @param {Picker} picker
 */
function promptedBy({ draft, lead, choices }) {
  if (choices.length === 0) return undefined;
  const [first] = choices;
  const isOneQuestion = choices.every(
    (each) => keyOf(each) === keyOf(first) && (each.suits.length > 0 || hasFewAmounts(each)),
  );
  return draft ?? lead ?? (isOneQuestion ? first : undefined);
}

/** @param {Choice} choice */
function things(choice) {
  if (mostPicks(choice) > choice.count) return "some cards";
  return choice.count === 1 ? "a card" : choice.count ? counted(choice.count, "card") : "";
}

/** @param {Choice} choice */
const groupName = ({ groupLabel }) => groupLabel.toLowerCase() || "group";
