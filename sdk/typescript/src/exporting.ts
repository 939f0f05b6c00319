// A player's export of their own data.

import { create, merge, toJsonString } from "@bufbuild/protobuf";
import {
  type ExportPlayerResponse,
  ExportPlayerResponseSchema,
} from "./gen/cardhall/v1/accounts_pb.js";

export async function merged(parts: AsyncIterable<ExportPlayerResponse>) {
  const whole = create(ExportPlayerResponseSchema);
  for await (const part of parts) merge(ExportPlayerResponseSchema, whole, part);
  return whole;
}

/** The file that `cardhall admin export-player` writes. */
export const exportToJson = (data: ExportPlayerResponse): string =>
  toJsonString(ExportPlayerResponseSchema, data, {
    useProtoFieldName: true,
    alwaysEmitImplicit: true,
    prettySpaces: 2,
  });
