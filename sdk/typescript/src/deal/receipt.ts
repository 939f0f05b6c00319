// Writing down what a seat is shown, as the message `Receipt` that `cardhall verify` reads.

import { create, equals, fromJsonString, toJsonString } from "@bufbuild/protobuf";
import {
  type Deal,
  type DealProof,
  DealSchema,
  LogHeadSchema,
} from "../gen/cardhall/v1/deal_pb.js";
import { ZoneKind } from "../gen/cardhall/v1/game_pb.js";
import {
  Contradiction,
  type Receipt,
  ReceiptSchema,
  type RoundReceipt,
  RoundReceiptSchema,
  SeenHandSchema,
} from "../gen/cardhall/v1/receipt_pb.js";
import { Phase } from "../gen/cardhall/v1/view_pb.js";
import { FACE_DOWN, type View } from "../view.js";
import { handSizeOf } from "./algorithm.js";
import { lacking, same } from "./compare.js";
import { saltOfHand } from "./signature.js";

/** The highest that is read. A receipt has format 1 until it holds a signature. */
const FORMAT = 2;

/** The text is not a receipt that this release can read. */
export class BadReceipt extends Error {
  override name = "BadReceipt";
}

/** The file that `cardhall verify --receipt` reads. */
export const receiptToJson = (receipt: Receipt): string =>
  `${toJsonString(ReceiptSchema, receipt, { useProtoFieldName: true, prettySpaces: 2 })}\n`;

export function receiptFromJson(text: string): Receipt {
  let receipt: Receipt;
  try {
    receipt = fromJsonString(ReceiptSchema, text.replace(/^\ufeff/, ""));
  } catch (error) {
    throw new BadReceipt(`That is not a receipt: ${(error as Error).message.slice(0, 200)}`);
  }
  if (receipt.format < 1 || receipt.format > FORMAT) {
    throw new BadReceipt(
      `The receipt has format ${receipt.format}, and this release reads ${FORMAT}.`,
    );
  }
  return receipt;
}

export function newReceipt({ tableId, seats, terms }: View, seat: number): Receipt {
  const { game, rulesVersion, options, test } = terms;
  const table = { tableId, seats: seats.length, game, rulesVersion, options, test };
  return create(ReceiptSchema, { format: 1, seat, ...table });
}

/** The round's record, which is put in its place if it is new. */
export function roundOf({ rounds }: Receipt, round: number): RoundReceipt {
  let at = rounds.length;
  while (at > 0 && rounds[at - 1].round > round) at--;
  if (rounds[at - 1]?.round === round) return rounds[at - 1];
  rounds.splice(at, 0, create(RoundReceiptSchema, { round }));
  return rounds[at];
}

/** Views may be skipped, but must come in order. */
export function noteView(receipt: Receipt, view: View) {
  if (view.seat !== receipt.seat || view.tableId !== receipt.tableId) {
    contradict(roundOf(receipt, view.round || 1), Contradiction.SEAT);
  }
  if (view.nextSecretHash.length > 0) {
    const coming = roundOf(receipt, view.round + 1);
    if (coming.secretHash.length === 0) coming.secretHash = view.nextSecretHash;
    if (!same(coming.secretHash, view.nextSecretHash))
      contradict(coming, Contradiction.SECRET_HASH);
    if (coming.entropy.length > 0 && same(coming.entropy, view.entropy)) {
      coming.entropyAcknowledged = true;
    }
  }
  if (!view.deal) return;
  const kept = roundOf(receipt, view.round);
  if (kept.deal) {
    if (!equals(DealSchema, kept.deal, view.deal)) contradict(kept, Contradiction.DEAL);
  } else if (view.phase === Phase.PLAYING) {
    kept.deal = view.deal;
    kept.seatsWithoutPlayers = view.seats.flatMap(({ playerId }, seat) => (playerId ? [] : [seat]));
    noteHands(kept, view, view.deal);
  }
  const atOnce = view.zones.flatMap((zone) => zone.cards).filter((code) => code !== FACE_DOWN);
  kept.seen.push(...lacking(atOnce, kept.seen));
  kept.seen.push(...lacking(new Set(cardsTold(view)), kept.seen));
}

/** Keeps the log's head and its signature, which tie the hall to the table's history. */
export function noteProof(receipt: Receipt, kept: RoundReceipt, proof: DealProof) {
  const { head = create(LogHeadSchema), signed } = proof;
  kept.head ??= head;
  if (!equals(LogHeadSchema, kept.head, head)) contradict(kept, Contradiction.HEAD);
  if (signed && !kept.signed) {
    kept.signed = signed;
    kept.handSalt = saltOfHand(proof, receipt.seat);
    receipt.format = FORMAT;
  }
}

function contradict(kept: RoundReceipt, what: Contradiction) {
  if (!kept.contradictions.includes(what)) kept.contradictions.push(what);
}

/** A view also retells the end of the round before, whose cards are not this deal's. */
const cardsTold = ({ happenings, firstHappening }: View) =>
  happenings.filter(({ number }) => number >= firstHappening).flatMap(({ cards }) => cards);

/** The seat's own hand or, where it sees only the others', theirs. */
function noteHands(kept: RoundReceipt, view: View, deal: Deal) {
  const shownOf = (seat: number) =>
    view.zones
      .filter((zone) => zone.kind === ZoneKind.HAND && zone.seat === seat)
      .map(({ cards }) => cards)
      .filter((cards) => cards.length > 0 && !cards.includes(FACE_DOWN));
  const dealtTo = (seat: number) =>
    asDealt(
      view,
      shownOf(seat).find(({ length }) => length === handSizeOf(deal, seat)),
    );
  const { seat: own = -1 } = view;
  if (shownOf(own).length > 0) kept.hand = dealtTo(own);
  else if (deal.playing.includes(own)) {
    kept.otherHands = deal.playing
      .map((seat) => create(SeenHandSchema, { seat, cards: dealtTo(seat) }))
      .filter(({ cards }) => cards.length > 0);
  }
}

/** The hand, or nothing if a card may have come into it since the deal. */
function asDealt(view: View, hand: string[] = []): string[] {
  const ownHappenings = view.message.you?.happenings ?? [];
  if (view.moves || ownHappenings.some(({ number }) => number >= view.firstHappening)) {
    const tellsAll = (view.happenings[0]?.number ?? 0) <= view.firstHappening;
    if (!tellsAll || cardsTold(view).some((code) => hand.includes(code))) return [];
  }
  return [...hand];
}
