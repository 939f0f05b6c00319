// The hall's signature on a round: "The signature" in docs/deal.md.

import { equals, fromBinary } from "@bufbuild/protobuf";
import { hashes, verify } from "@noble/ed25519";
import { sha256, sha512 } from "@noble/hashes/sha2.js";
import {
  type DealProof,
  DealSchema,
  LogHeadSchema,
  type SignedRound,
} from "../gen/cardhall/v1/deal_pb.js";
import type { Receipt, RoundReceipt } from "../gen/cardhall/v1/receipt_pb.js";
import { type RoundStatement, RoundStatementSchema } from "../gen/cardhall/v1/statement_pb.js";
import { handHash, handSalt, signedMessage } from "./algorithm.js";
import { same } from "./compare.js";

export const saltOfHand = (proof: DealProof, seat: number): Uint8Array =>
  proof.secret.length > 0 ? handSalt(proof.secret, seat) : proof.handSalt;

/** Nothing, unless the key that it names signed it. That key may not be the hall's. */
export function statementIn(signed: SignedRound): RoundStatement | undefined {
  hashes.sha512 ??= sha512;
  try {
    const message = signedMessage(signed.statement);
    const holds = verify(signed.signature, message, signed.publicKey, { zip215: false });
    return holds ? fromBinary(RoundStatementSchema, signed.statement) : undefined;
  } catch {
    return undefined;
  }
}

/** Whether the statement is of the round that the seat was shown, and then given the proof of. */
export function isBorneOut(
  said: RoundStatement,
  receipt: Receipt,
  kept: RoundReceipt,
  proof: DealProof,
): boolean {
  const own = said.seats[receipt.seat];
  const terms = ["tableId", "game", "rulesVersion", "test"] as const;
  const options = Object.keys({ ...receipt.options, ...said.options });
  return (
    own !== undefined &&
    said.round === kept.round &&
    said.seats.length === receipt.seats &&
    terms.every((name) => said[name] === receipt[name]) &&
    options.every((name) => said.options[name] === receipt.options[name]) &&
    Boolean(said.deal && proof.deal && equals(DealSchema, said.deal, proof.deal)) &&
    Boolean(said.head && proof.head && equals(LogHeadSchema, said.head, proof.head)) &&
    (kept.secretHash.length === 0 || same(said.secretHash, kept.secretHash)) &&
    (!kept.entropyAcknowledged || same(own.entropyHash, sha256(kept.entropy))) &&
    (kept.hand.length === 0 ||
      same(own.handHash, handHash(saltOfHand(proof, receipt.seat), kept.hand)))
  );
}
