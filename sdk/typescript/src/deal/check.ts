// Holding a round's proof against the receipt: "Checking a proof" in docs/deal.md.

import { equals } from "@bufbuild/protobuf";
import { isCard } from "../cards.js";
import {
  type Deal,
  type DealProof,
  DealSchema,
  LogHeadSchema,
} from "../gen/cardhall/v1/deal_pb.js";
import { Contradiction, type Receipt, type RoundReceipt } from "../gen/cardhall/v1/receipt_pb.js";
import * as algorithm from "./algorithm.js";
import { lacking, same, sameCards } from "./compare.js";
import type { KnownGame, ListedGame } from "./games.js";
import { isBorneOut, statementIn } from "./signature.js";

const VERDICTS = ["proved", "partly proved", "unproved", "mismatch"] as const;
const [, PARTLY, UNPROVED, MISMATCH] = VERDICTS;
const MAX_SEATS = 64;
const MAX_CARDS = 4096;

/** From the best to the worst. docs/deal.md says what each means. */
export type Verdict = (typeof VERDICTS)[number];

export interface DealCheck {
  round: number;
  verdict: Verdict;
  /** Sentences: in a mismatch what is wrong, and otherwise what was not checked. */
  notes: string[];
}

/** The hall's proof is not of the deal that it showed. Save the receipt. */
export class DealMismatch extends Error {
  override name = "DealMismatch";

  constructor(
    readonly check: DealCheck,
    readonly receipt: Receipt,
  ) {
    super([`The deal of round ${check.round} does not match its proof.`, ...check.notes].join(" "));
  }
}

type Findings = Generator<[Verdict, string], void>;
type Proof = DealProof & { deal: Deal };

const CHANGED: Partial<Record<Contradiction, string>> = {
  [Contradiction.SECRET_HASH]: "the hash of the round's secret",
  [Contradiction.DEAL]: "the deal",
  [Contradiction.HEAD]: "the round's last record",
  [Contradiction.SEAT]: "your table or seat",
};

/** Checks `kept`, one of the receipt's rounds. No proof means that the hall did not give it. */
export function checkDeal(
  receipt: Receipt,
  kept: RoundReceipt,
  proof: DealProof | undefined,
  game: KnownGame | ListedGame,
): DealCheck {
  const found = [...findings(receipt, kept, proof, game)];
  if (proof && !found.some(([kind]) => kind === MISMATCH)) {
    found.push(...ofTheSignature(receipt, kept, proof));
  }
  const verdict = VERDICTS[Math.max(0, ...found.map(([kind]) => VERDICTS.indexOf(kind)))];
  const notes = found.filter(([kind]) => verdict !== MISMATCH || kind === MISMATCH);
  return { round: kept.round, verdict, notes: notes.map(([, note]) => note) };
}

/** One verdict for many rounds. It is "proved" only if every one of them was. */
export function overallVerdict(checks: readonly DealCheck[]): Verdict | undefined {
  const verdicts = new Set(checks.map(({ verdict }) => verdict));
  if (verdicts.has(MISMATCH)) return MISMATCH;
  return verdicts.size > 1 ? PARTLY : checks[0]?.verdict;
}

function* findings(
  receipt: Receipt,
  kept: RoundReceipt,
  proof: DealProof | undefined,
  game: KnownGame | ListedGame,
): Findings {
  for (const what of kept.contradictions) {
    yield [MISMATCH, `The hall changed ${CHANGED[what] ?? "a value"} after showing it.`];
  }
  if (receipt.test) yield [UNPROVED, "This is a test table, whose decks may be stacked."];
  if (!proof) return yield [UNPROVED, "The hall did not give its proof."];
  if (proof.round !== kept.round) return yield [MISMATCH, `The proof is of round ${proof.round}.`];
  if (!isWellFormed(receipt, proof)) {
    return yield [MISMATCH, "The proof is not of a deal that this table could have."];
  }
  if (!kept.deal) yield [PARTLY, "You saw nothing of the round while it was played."];
  else if (!equals(DealSchema, kept.deal, proof.deal)) {
    yield [MISMATCH, "The proof's deal is not the one shown before play."];
  }
  if (kept.head && !(proof.head && equals(LogHeadSchema, kept.head, proof.head))) {
    yield [MISMATCH, "The round's last record is not the one that you were shown."];
  }
  const isWhole = proof.secret.length > 0;
  const cards = isWhole ? proof.order : proof.openings.map(({ card }) => card);
  if (!cards.every(isCard)) {
    return yield [MISMATCH, "The proof names something that is not a card."];
  }
  yield* (isWhole ? ofTheWholeDeck : ofOpenings)(receipt, kept, proof, game);
}

/** A signature that fails later would make an honest receipt look made up. */
function* ofTheSignature(receipt: Receipt, kept: RoundReceipt, proof: DealProof): Findings {
  if (!proof.signed) return;
  const said = statementIn(proof.signed);
  if (!said) yield [MISMATCH, "The hall's signature does not hold."];
  else if (!isBorneOut(said, receipt, kept, proof)) {
    yield [MISMATCH, "The hall signed another round than the one that it showed."];
  }
}

function isWellFormed(receipt: Receipt, proof: DealProof): proof is Proof {
  const { playing = [], handSize = 0, handSizes = [] } = proof.deal ?? {};
  const size = (proof.secret.length > 0 ? proof.order : proof.commitments).length;
  return (
    playing.length > 0 &&
    new Set(playing).size === playing.length &&
    playing.every((seat) => seat < receipt.seats) &&
    receipt.seats <= MAX_SEATS &&
    (handSizes.length === 0 ||
      (handSizes.length === playing.length && Math.max(...handSizes) === handSize)) &&
    playing.reduce((sum, _, at) => sum + (handSizes[at] ?? handSize), 0) <= size &&
    size <= MAX_CARDS
  );
}

function* ofTheWholeDeck(
  receipt: Receipt,
  kept: RoundReceipt,
  proof: Proof,
  game: KnownGame | ListedGame,
): Findings {
  const { secret, order, entropies } = proof;
  if (kept.secretHash.length === 0) {
    yield [UNPROVED, "You came too late to see the hash of its secret."];
  } else if (!same(algorithm.secretHash(secret), kept.secretHash)) {
    yield [MISMATCH, "The secret is not the one whose hash was shown."];
  }
  if (!(yield* ofEntropies(receipt, kept, entropies))) return;
  const seed = algorithm.shuffleSeed(secret, receipt.tableId, kept.round, entropies);
  if (!receipt.test && !same(algorithm.shuffle(seed, order), order)) {
    yield [MISMATCH, "The order is not the one that the shuffle gives."];
  }
  if (!same(algorithm.deckHash(secret, order), proof.deal.deckHash)) {
    yield [MISMATCH, "The order does not give the deck's hash."];
  }
  if ("listedDeck" in game) yield* ofAListedDeck(game.listedDeck, order);
  else if (!sameCards(game.deck(receipt, kept.round), order)) {
    yield [MISMATCH, "The deck is not the game's deck."];
  }
  yield* ofCards(receipt, kept, proof, new Map(order.entries()));
}

/** More seats often take more copies of the usual deck. */
function* ofAListedDeck(usual: readonly string[], order: string[]): Findings {
  const copies = usual.length > 0 ? Math.ceil(order.length / usual.length) : 0;
  if (!sameCards(Array(copies).fill(usual).flat(), order)) {
    yield [PARTLY, "The game is not known here, so the deck's make-up was not checked."];
  }
}

/** Returns whether they can seed a shuffle. */
function* ofEntropies(
  receipt: Receipt,
  kept: RoundReceipt,
  entropies: Uint8Array[],
): Generator<[Verdict, string], boolean> {
  const sizesFit = entropies.every(({ length }) => [0, algorithm.ENTROPY_BYTES].includes(length));
  if (entropies.length !== receipt.seats || !sizesFit) {
    yield [MISMATCH, "The proof does not have one entropy, or none, for each seat."];
    return false;
  }
  if (kept.seatsWithoutPlayers.some((seat) => entropies[seat]?.length)) {
    yield [MISMATCH, "The shuffle took entropy from a seat that had no player."];
  }
  if (kept.entropy.length === 0 || !same(entropies[receipt.seat] ?? [], kept.entropy)) {
    yield kept.entropyAcknowledged
      ? [MISMATCH, "The hall took your entropy, and left it out of the shuffle."]
      : [UNPROVED, "No entropy of yours went into the shuffle."];
  }
  return true;
}

function* ofOpenings(
  receipt: Receipt,
  kept: RoundReceipt,
  proof: Proof,
  game: KnownGame | ListedGame,
): Findings {
  const { commitments } = proof;
  if ("deck" in game && !game.privateHands) {
    yield [MISMATCH, "The hall kept the secret, though this game keeps no hands private."];
  }
  yield [PARTLY, "Hands stay private, so the shuffle was not checked."];
  if (!same(algorithm.hashOfCommitments(commitments), proof.deal.deckHash)) {
    yield [MISMATCH, "The commitments do not give the deck's hash."];
  }
  if ("deck" in game && game.deck(receipt, kept.round).length !== commitments.length) {
    yield [MISMATCH, "The deck is not the game's deck."];
  }
  const opened = new Map<number, string>();
  for (const { position, card, salt } of proof.openings) {
    if (!same(algorithm.commitment(salt, card), commitments[position] ?? [])) {
      return yield [MISMATCH, `Position ${position} was not committed to ${card}.`];
    }
    opened.set(position, card);
  }
  if (new Set(opened.values()).size < opened.size) yield [MISMATCH, "The deck holds a card twice."];
  yield* ofCards(receipt, kept, proof, opened);
}

function* ofCards(
  receipt: Receipt,
  kept: RoundReceipt,
  { deal }: Proof,
  faces: Map<number, string>,
): Findings {
  const dealtTo = (seat: number) =>
    algorithm
      .handPositions(deal, seat)
      .map((position) => faces.get(position) ?? "")
      .sort();
  const dealt = dealtTo(receipt.seat);
  if (dealt.includes("")) {
    yield [MISMATCH, "The proof does not open your hand."];
  } else if (kept.hand.length > 0 && !sameCards(kept.hand, dealt)) {
    yield [MISMATCH, `The order gives you ${dealt.join(" ")}, which is not the hand you got.`];
  } else if (dealt.length > 0 && kept.hand.length + kept.otherHands.length === 0 && kept.deal) {
    yield [PARTLY, "You did not see your hand as it was dealt."];
  }
  for (const { seat, cards } of kept.otherHands.slice(0, MAX_SEATS)) {
    if (!sameCards(cards, dealtTo(seat))) {
      yield [MISMATCH, `The order does not give seat ${seat} the hand that you saw.`];
    }
  }
  if (lacking(kept.seen, faces.values()).length > 0) {
    yield [MISMATCH, "You were shown a card that the proof does not have."];
  }
}
