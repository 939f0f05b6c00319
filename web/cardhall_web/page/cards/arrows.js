// Moving between the cards of a hand or grid with the arrow keys.

/**
 * @param {number} columns
 * @returns {(event: KeyboardEvent & {currentTarget: HTMLElement}) => void}
 */
export function arrowKeys(columns) {
  /** @type {Record<string, number>} */
  const steps = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns };
  return (event) => {
    if (!(event.key in steps) || event.altKey) return;
    event.preventDefault();
    const cards = [...event.currentTarget.querySelectorAll("button")];
    cards[
      cards.indexOf(/** @type {HTMLButtonElement} */ (event.target)) + steps[event.key]
    ]?.focus();
  };
}
