// The gateway's calls as types, and as bytes. All is read from the protos, so a new call needs no
// line here.

import { create, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { bytesToHex, randomBytes } from "@noble/hashes/utils.js";
import { Code, HallError } from "./errors.js";
import type { AccountService } from "./gen/cardhall/v1/accounts_pb.js";
import { ClientFrameSchema, type ServerFrame } from "./gen/cardhall/v1/gateway_pb.js";
import type { LobbyService } from "./gen/cardhall/v1/lobby_pb.js";
import type { ReplayService } from "./gen/cardhall/v1/replay_pb.js";
import type { View } from "./gen/cardhall/v1/view_pb.js";

const MAX_FRAME_BYTES = 16 * 1024;

export type AnyRequest = NonNullable<MessageInitShape<typeof ClientFrameSchema>["request"]>;
export type AnyAnswer = ServerFrame["answer"];

type Methods = (typeof AccountService)["method"] &
  (typeof LobbyService)["method"] &
  (typeof ReplayService)["method"];
type RequestName = NonNullable<AnyRequest["case"]>;

/** The calls that are answered many times. */
export type StreamName = RequestName &
  {
    [Name in keyof Methods]: Methods[Name]["methodKind"] extends "server_streaming" ? Name : never;
  }[keyof Methods];

/** The calls that are answered once. Signing in and watching are the SDK's own work. */
export type CallName = Exclude<
  RequestName,
  StreamName | "authenticate" | "cancel" | `watch${string}`
>;

export type RequestOf<Name extends RequestName> = Extract<AnyRequest, { case: Name }>["value"];

/** A call to a table gives a view, or nothing if an open `Table` has brought that view already. */
export type AnswerTo<Name extends RequestName> = Name extends AnyAnswer["case"]
  ? Extract<AnyAnswer, { case: Name }>["value"]
  : Name extends "getView"
    ? View
    : View | undefined;

/** Calls that share one, and are alike in all else, count once. */
export const newRequestId = (): string => bytesToHex(randomBytes(16));

/** The request, with a random `requestId` if it takes one and has none, so that it can be resent. */
export function repeatable(name: RequestName, value: object): AnyRequest {
  const takesId = ClientFrameSchema.field[name]?.message?.field.requestId;
  const hasId = "requestId" in value && value.requestId;
  const filled = takesId && !hasId ? { ...value, requestId: newRequestId() } : value;
  return { case: name, value: filled } as AnyRequest;
}

/** Refuses here what would make the gateway close the socket, each time that it was resent. */
export function encode(id: number, request: AnyRequest): Uint8Array<ArrayBuffer> {
  const bad = (sentence: string) => new HallError(Code.INVALID_ARGUMENT, "BAD_REQUEST", sentence);
  if (!ClientFrameSchema.field[request.case as RequestName]?.message) {
    throw bad(`There is no call named ${JSON.stringify(request.case)}.`);
  }
  let frame: Uint8Array<ArrayBuffer>;
  try {
    frame = toBinary(ClientFrameSchema, create(ClientFrameSchema, { id, request }));
  } catch (error) {
    throw bad(`The request cannot be sent: ${error instanceof Error ? error.message : error}.`);
  }
  if (frame.length > MAX_FRAME_BYTES) throw bad(`A request has at most ${MAX_FRAME_BYTES} bytes.`);
  return frame;
}
