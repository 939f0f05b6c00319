// What a check must know of a game, and cannot take from the proof that it is checking.

import type { Receipt } from "../gen/cardhall/v1/receipt_pb.js";

export interface KnownGame {
  /** A round's cards, in any order. */
  deck(table: Pick<Receipt, "seats" | "options" | "rulesVersion">, round: number): string[];
  /** Whether the hall may keep the secret, and open only the cards that a player saw. */
  privateHands?: boolean;
}

/** A game of which nothing is known but the usual deck that the hall lists for everyone. */
export interface ListedGame {
  listedDeck: readonly string[];
}

export const STANDARD_PACK: readonly string[] = [..."23456789TJQKA"].flatMap((rank) =>
  [..."CDHS"].map((suit) => rank + suit),
);

const onePack = () => [...STANDARD_PACK];

function memoryPairs({ options }: Pick<Receipt, "options">) {
  const [columns, rows] = (options.grid ?? "").split("x").map(Number);
  const pairs = Array.from(
    { length: Math.min((columns * rows) / 2, STANDARD_PACK.length) },
    (_, n) => "AKQJT98765432"[n % 13] + "SHCD"[n % 4],
  );
  return [...pairs, ...pairs];
}

/** The games whose decks are checked without the hall's word. Any other's is as `ListGames` has it. */
export const BUILT_IN_GAMES: Readonly<Record<string, KnownGame>> = {
  crazy_eights: { deck: ({ seats }) => (seats < 6 ? onePack() : [...onePack(), ...onePack()]) },
  hearts: { deck: onePack },
  holdem: { deck: onePack, privateHands: true },
  memory: { deck: memoryPairs },
  oh_hell: { deck: onePack },
};
