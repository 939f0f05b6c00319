// Answers test_agreement.py: one job, named as the argument, with JSON in and JSON out.

import { text } from "node:stream/consumers";
import { fromJson, toBinary, toJson } from "@bufbuild/protobuf";
import * as sdk from "@cardhall/client";
import * as algorithm from "./node_modules/@cardhall/client/dist/deal/algorithm.js";
import {
  newReceipt,
  noteProof,
  noteView,
} from "./node_modules/@cardhall/client/dist/deal/receipt.js";
import { DeltaReader } from "./node_modules/@cardhall/client/dist/deltas.js";

const bytes = (hex) => Uint8Array.from(Buffer.from(hex, "hex"));
const hex = (data) => Buffer.from(data).toString("hex");

const JOBS = {
  deal(vector) {
    const { table_id, round, playing, hand_size } = vector;
    const deal = { playing, handSize: hand_size };
    const secret = bytes(vector.secret);
    const seed = algorithm.shuffleSeed(secret, table_id, round, vector.entropies.map(bytes));
    const order = algorithm.shuffle(seed, vector.deck);
    const hand = (seat) => algorithm.handPositions(deal, seat).map((at) => order[at]);
    return {
      secret_hash: hex(algorithm.secretHash(secret)),
      seed: hex(seed),
      order,
      deck_hash: hex(algorithm.deckHash(secret, order)),
      hands: Object.fromEntries(playing.map((seat) => [seat, hand(seat)])),
    };
  },

  positions: (deal) => deal.playing.map((seat) => algorithm.handPositions(deal, seat)),

  draw({ seed, n, values }) {
    const below = algorithm.randomStream(bytes(seed));
    return values.map(() => below(n));
  },

  watch(deltas) {
    const reader = new DeltaReader();
    let receipt;
    const views = deltas.map(([table, you]) => {
      const message = reader.apply({ table: bytes(table), you: bytes(you) });
      const view = sdk.readView(message);
      if (view.seat !== undefined) {
        receipt ??= newReceipt(view, view.seat);
        noteView(receipt, view);
      }
      return hex(toBinary(sdk.ViewSchema, message));
    });
    return { views, receipt: receipt && sdk.receiptToJson(receipt) };
  },

  check({ saved, proof, listedDeck }) {
    const receipt = sdk.receiptFromJson(saved);
    const game = listedDeck ? { listedDeck } : sdk.BUILT_IN_GAMES[receipt.game];
    const given = proof ? fromJson(sdk.DealProofSchema, proof) : undefined;
    return sdk.checkDeal(receipt, receipt.rounds[0], given, game).verdict;
  },

  keep({ saved, proof }) {
    const receipt = sdk.receiptFromJson(saved);
    noteProof(receipt, receipt.rounds[0], fromJson(sdk.DealProofSchema, proof));
    return sdk.receiptToJson(receipt);
  },

  game({ name, ...table }) {
    const game = sdk.BUILT_IN_GAMES[name];
    return [game.deck(table, 1).sort(), Boolean(game.privateHands)];
  },

  read({ typed, choices }) {
    try {
      const offered = choices.map((choice) => fromJson(sdk.ChoiceSchema, choice));
      return toJson(sdk.MoveSchema, sdk.readMove(typed, offered));
    } catch (error) {
      if (error instanceof sdk.NotationError) return null;
      throw error;
    }
  },
};

const cases = JSON.parse(await text(process.stdin));
console.log(JSON.stringify(cases.map(JOBS[process.argv[2]])));
