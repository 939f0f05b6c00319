// Writing a table's export as the file that `cardhall verify` reads.

import { toJsonString } from "@bufbuild/protobuf";
import { type ExportLine, ExportLineSchema } from "./gen/cardhall/v1/export_pb.js";

/** One line of the file, with its line end. */
export const exportLineToJson = (line: ExportLine): string =>
  `${toJsonString(ExportLineSchema, line, { useProtoFieldName: true })}\n`;
