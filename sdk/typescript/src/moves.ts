// Making a move out of a turn's choices.

import type { Choice } from "./gen/cardhall/v1/game_pb.js";
import type { MoveInit } from "./table.js";

/**
 * Any legal move, for a bot or a test: of a judged choice, a suggestion.
 * `random` is as `Math.random`.
 */
export function randomMove(choices: readonly Choice[], random = Math.random): MoveInit {
  function pick<Item>(items: readonly Item[], count: number): Item[] {
    const rest = [...items];
    return items.slice(0, count).map(() => rest.splice(Math.floor(random() * rest.length), 1)[0]);
  }
  const [choice] = pick(choices, 1);
  if (!choice) throw new RangeError("There is no move to make: it is not this seat's turn.");
  if (choice.judged) return pick(choice.suggestions, 1)[0];
  const { verb, cards, positions, suits, targets, words, minAmount = 0n, maxAmount = 0n } = choice;
  const spare = Math.max(choice.maxCount - choice.count, 0);
  const count = choice.count + (spare && Math.floor(random() * (spare + 1)));
  return {
    verb,
    cards: pick(cards, count),
    positions: pick(positions, count),
    amount: minAmount + BigInt(Math.floor(random() * Number(maxAmount - minAmount + 1n))),
    suit: pick(suits, 1)[0],
    target: pick(targets, 1)[0],
    word: pick(words, 1)[0],
  };
}
