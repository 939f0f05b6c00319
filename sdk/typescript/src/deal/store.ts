// Keeping receipts and their verdicts across reloads.

import { fromJson, toJson } from "@bufbuild/protobuf";
import { type Receipt, ReceiptSchema } from "../gen/cardhall/v1/receipt_pb.js";
import type { DealCheck } from "./check.js";

const PREFIX = "cardhall.";
const INDEX = "receipts";
const RECEIPTS_KEPT = 20;

/** `localStorage`, or anything with these three of its methods. */
export type ReceiptStorage = Pick<Storage, "getItem" | "setItem" | "removeItem">;

export interface SavedReceipt {
  /** Its name in the storage. */
  key: string;
  receipt: Receipt;
  checks: DealCheck[];
}

export const keyOf = ({ tableId, seat }: Receipt, version: number) =>
  `receipt.${tableId}.${seat}.${version}`;

/** One player's receipts of one table, newest first. One that is damaged is left out. */
export function savedReceipts(
  storage: ReceiptStorage,
  playerId: string,
  tableId: string,
): SavedReceipt[] {
  const keys = keysIn(storage).filter((key) => key.startsWith(`receipt.${tableId}.`));
  return keys.flatMap((key) => {
    try {
      const saved = JSON.parse(storage.getItem(PREFIX + key) ?? "");
      // Those that release 0.1.0 saved name nobody.
      if ((saved.playerId ?? playerId) !== playerId) return [];
      const receipt = fromJson(ReceiptSchema, saved.receipt);
      receipt.rounds.sort((a, b) => a.round - b.round);
      return receipt.tableId === tableId ? [{ key, receipt, checks: [...saved.checks] }] : [];
    } catch {
      return [];
    }
  });
}

export function save(storage: ReceiptStorage, playerId: string, sitting: SavedReceipt) {
  const { key, receipt, checks } = sitting;
  try {
    const keys = keysIn(storage);
    if (!keys.includes(key)) {
      keys.unshift(key);
      for (const old of keys.splice(RECEIPTS_KEPT)) storage.removeItem(PREFIX + old);
      storage.setItem(PREFIX + INDEX, JSON.stringify(keys));
    }
    const saved = { playerId, receipt: toJson(ReceiptSchema, receipt), checks };
    storage.setItem(PREFIX + key, JSON.stringify(saved));
  } catch {
    // A full storage is no reason to stop a match, and the table still has the receipt.
  }
}

/** Gives a guest's receipts to the account that has taken them in. */
export function handOver(storage: ReceiptStorage, guestId: string, playerId: string) {
  for (const key of keysIn(storage)) {
    try {
      const saved = JSON.parse(storage.getItem(PREFIX + key) ?? "");
      if (saved.playerId !== guestId) continue;
      storage.setItem(PREFIX + key, JSON.stringify({ ...saved, playerId }));
    } catch {
      // A damaged receipt or a full storage does not undo the link.
    }
  }
}

function keysIn(storage: ReceiptStorage): string[] {
  try {
    return JSON.parse(storage.getItem(PREFIX + INDEX) ?? "[]").map(String);
  } catch {
    return [];
  }
}
