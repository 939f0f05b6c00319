// The TypeScript SDK: join a hall's tables and play. docs/typescript.md shows how.

export type { AnswerTo, CallName, RequestOf, StreamName } from "./calls.js";
export { newRequestId } from "./calls.js";
export { Client, type ClientOptions } from "./client.js";
export type { TokenSource, WebSocketClass } from "./connection.js";
export {
  checkDeal,
  type DealCheck,
  DealMismatch,
  overallVerdict,
  type Verdict,
} from "./deal/check.js";
export { BUILT_IN_GAMES, type KnownGame, type ListedGame, STANDARD_PACK } from "./deal/games.js";
export { BadReceipt, receiptFromJson, receiptToJson } from "./deal/receipt.js";
export { type ReceiptStorage, type SavedReceipt, savedReceipts } from "./deal/store.js";
export { Code, HallError } from "./errors.js";
export { exportLineToJson } from "./export.js";
export { exportToJson } from "./exporting.js";
export * from "./gen/cardhall/v1/accounts_pb.js";
export * from "./gen/cardhall/v1/deal_pb.js";
export * from "./gen/cardhall/v1/desk_pb.js";
export * from "./gen/cardhall/v1/export_pb.js";
export * from "./gen/cardhall/v1/game_pb.js";
export * from "./gen/cardhall/v1/lobby_pb.js";
export * from "./gen/cardhall/v1/receipt_pb.js";
export * from "./gen/cardhall/v1/replay_pb.js";
export type { Player as Profile } from "./gen/cardhall/v1/scoring_pb.js";
export * from "./gen/cardhall/v1/scoring_pb.js";
export type { View as ViewMessage } from "./gen/cardhall/v1/view_pb.js";
export * from "./gen/cardhall/v1/view_pb.js";
export { randomMove } from "./moves.js";
export { NotationError, readMove } from "./notation.js";
export { type CallOptions, isLive, type JoinOptions, Player, type TableOptions } from "./player.js";
export { type MoveInit, Table, type TableCallName, type Turn } from "./table.js";
export { millis } from "./time.js";
export { FACE_DOWN, handOf, numberIn, readView, type View, viewFromJson, zoneId } from "./view.js";
