// Keeping the keyboard's place while the table changes under it.

/**
 * Gives a function that runs a redraw. If that takes away what had the focus, or brings a turn or
 * the result, the keyboard carries on from there.
 * @param {HTMLElement} root
 */
export function keepingFocus(root) {
  /** @type {Element | null} */
  let offered = null;
  const isAdrift = () => [document.body, root].some((each) => each === document.activeElement);
  return (/** @type {() => void} */ change) => {
    const hadPlace = !isAdrift();
    change();
    const result = root.querySelector(".ending");
    const next = result ?? root.querySelector(".prompt, .farewell");
    const isCalling = next !== offered && next?.matches(".ending, .yours");
    const isWaitingAtPrompt = document.activeElement === offered;
    const mayMove = isAdrift() || isWaitingAtPrompt || (result && isCalling);
    if (next instanceof HTMLElement && mayMove && (isCalling || hadPlace))
      next.focus({ preventScroll: true });
    offered = next;
  };
}
