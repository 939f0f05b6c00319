import type { Failure } from "./gen/cardhall/v1/table_pb.js";
import { millis } from "./time.js";

/** gRPC's status codes, as far as a hall uses them. */
export enum Code {
  CANCELLED = 1,
  INVALID_ARGUMENT = 3,
  DEADLINE_EXCEEDED = 4,
  NOT_FOUND = 5,
  ALREADY_EXISTS = 6,
  PERMISSION_DENIED = 7,
  RESOURCE_EXHAUSTED = 8,
  FAILED_PRECONDITION = 9,
  ABORTED = 10,
  UNIMPLEMENTED = 12,
  INTERNAL = 13,
  UNAVAILABLE = 14,
  DATA_LOSS = 15,
  UNAUTHENTICATED = 16,
}

/** A refusal. Branch on `reason`, and show `message` to the player. */
export class HallError extends Error {
  override name = "HallError";

  constructor(
    readonly code: Code,
    readonly reason: string,
    message: string,
    readonly metadata: Readonly<Record<string, string>> = {},
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }

  static from({ code, reason, message, metadata, retryDelay }: Failure): HallError {
    return new HallError(code, reason, message, metadata, retryDelay && millis(retryDelay));
  }

  /** The same call may succeed later. */
  get isRetryable(): boolean {
    const isUnanswered = this.code === Code.UNAVAILABLE || this.code === Code.DEADLINE_EXCEEDED;
    return isUnanswered || this.retryAfterMs !== undefined;
  }
}

export const hasReason = (error: unknown, ...reasons: string[]): error is HallError =>
  error instanceof HallError && reasons.includes(error.reason);

export const unreachable = () =>
  new HallError(Code.UNAVAILABLE, "HALL_UNREACHABLE", "The hall cannot be reached.");
