// Rebuilding whole views from the frames of one `watch_deltas`.

import { create, fromBinary } from "@bufbuild/protobuf";
// The package's entry for Node brings in worker threads, and this one runs everywhere.
import { inflateSync } from "fflate/browser";
import type { Delta } from "./gen/cardhall/v1/gateway_pb.js";
import {
  SeatViewSchema,
  TableViewSchema,
  type View,
  ViewSchema,
} from "./gen/cardhall/v1/view_pb.js";

const WINDOW_BYTES = 32 * 1024;

export class DeltaReader {
  // Kept as they came, since a view that is serialized again may differ.
  #table: Uint8Array = new Uint8Array();
  #you: Uint8Array = new Uint8Array();

  /** The view that the delta leads to. */
  apply(delta: Delta): View {
    this.#table = patch(this.#table, delta.table);
    this.#you = patch(this.#you, delta.you);
    return create(ViewSchema, {
      table: fromBinary(TableViewSchema, this.#table),
      you: this.#you.length > 0 ? fromBinary(SeatViewSchema, this.#you) : undefined,
    });
  }
}

const patch = (before: Uint8Array, delta: Uint8Array) =>
  delta.length > 0 ? inflateSync(delta, { dictionary: before.subarray(-WINDOW_BYTES) }) : before;
