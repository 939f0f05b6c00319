// One gesture does one thing.

const DOUBLE_TAP_MS = 500;
const DOUBLE_TAP_PIXELS = 28;

/**
 * A first tap changes the table, so the second of a double tap would land on whatever has slid under
 * the finger. A held key would do the same.
 * @param {AbortSignal} signal
 */
export function ignoreSecondTaps(signal) {
  /** @type {MouseEvent | undefined} */
  let first;
  /** @param {Event} event */
  const ignore = (event) => {
    event.preventDefault();
    event.stopPropagation();
  };
  /** @param {MouseEvent} tap */
  const onTap = (tap) => {
    const isByKeyboard = tap.detail === 0;
    if (isByKeyboard || tap.target instanceof HTMLInputElement) return;
    const isSecond =
      first &&
      tap.timeStamp - first.timeStamp < DOUBLE_TAP_MS &&
      Math.hypot(tap.clientX - first.clientX, tap.clientY - first.clientY) < DOUBLE_TAP_PIXELS;
    if (isSecond) ignore(tap);
    else first = tap;
  };
  const early = { capture: true, signal };
  addEventListener("click", onTap, early);
  addEventListener("keydown", (key) => key.repeat && key.key === "Enter" && ignore(key), early);
}
