// Times as a player's own clock showed them. The hall does not know their zone: the agent asks.

import { millis } from "../sdk.js";

/** @typedef {{seconds: bigint, nanos: number}} Stamp */

const DAY_MS = 86_400_000;

export const ownZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

export class Zone {
  /** @param {string} name Such as "Europe/Berlin" or "new york". */
  constructor(name) {
    const typed = name.trim().replaceAll(" ", "_");
    const isNamed = (/** @type {string} */ known) =>
      known.toLowerCase().endsWith(`/${typed.toLowerCase()}`);
    const timeZone = Intl.supportedValuesOf("timeZone").find(isNamed) ?? (typed || undefined);
    try {
      this.name = new Intl.DateTimeFormat("en-GB", { timeZone }).resolvedOptions().timeZone;
    } catch {
      throw new Error(`There is no time zone “${name}”. One looks like Europe/Berlin.`);
    }
  }

  /** @param {Stamp | undefined} at */
  day = (at) => this.#format(millis(at), { dateStyle: "medium" });
  /** @param {Stamp | undefined} at */
  clock = (at) => this.#format(millis(at), { timeStyle: "medium" });
  /** @param {Stamp | undefined} at */
  dayAndClock = (at) => `${this.day(at)}, ${this.clock(at)}`;
  /** @param {Stamp | undefined} at */
  tenths = (at) => `${this.clock(at)}.${Math.floor((at?.nanos ?? 0) / 1e8)}`;

  /**
   * When the clocks showed a time such as "2026-12-25T21:00". Where they were changed, a time has
   * two readings, and the range takes the wider.
   * @param {string} from
   * @param {string} to Its whole minute is in the range.
   */
  range(from, to) {
    const stamp = (/** @type {number} */ ms) => ({ seconds: BigInt(ms / 1000) });
    return {
      startTime: from ? stamp(Math.min(...this.#readings(from))) : undefined,
      endTime: to ? stamp(Math.max(...this.#readings(to)) + 60_000) : undefined,
    };
  }

  /** @param {string} time */
  #readings(time) {
    const shown = Date.parse(`${time}Z`);
    if (Number.isNaN(shown)) throw new Error(`“${time}” is not a time.`);
    const both = [shown - DAY_MS, shown + DAY_MS].map((near) => shown - this.#offsetAt(near));
    const real = both.filter((ms) => ms + this.#offsetAt(ms) === shown);
    return real.length > 0 ? real : both;
  }

  /** @param {number} ms */
  #offsetAt(ms) {
    const named = this.#format(ms, { timeZoneName: "longOffset" });
    const [, sign, hours = 0, minutes = 0] = named.match(/GMT([-+−])(\d+):(\d+)/) ?? [];
    return (sign === "+" ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  }

  /** @param {number} ms @param {Intl.DateTimeFormatOptions} options */
  #format(ms, options) {
    return new Date(ms).toLocaleString("en-GB", { timeZone: this.name, ...options });
  }
}
