// Moving cards from where they were to where a new view has put them.

const TIMING = { duration: 320, easing: "cubic-bezier(.2, .8, .3, 1)" };
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

/**
 * Runs `change`, and animates what it did to the cards under `root`.
 * @param {HTMLElement} root
 * @param {() => void} change
 * @param {(code: string) => Element | null} sourceOf Where a card that was not on show came from.
 */
export function withMotion(root, change, sourceOf = () => null) {
  if (stillness.matches) return change();
  const cards = () => [...root.querySelectorAll("[data-card]")];
  const before = new Map(
    cards().map((card) => [card, { code: codeOf(card), box: card.getBoundingClientRect() }]),
  );
  change();
  const gone = new Map(
    [...before].filter(([card]) => !card.isConnected).map(([, was]) => [was.code, was.box]),
  );
  for (const card of cards()) {
    const code = codeOf(card);
    const was = before.get(card);
    if (!was) arrive(card, gone.get(code) ?? sourceOf(code)?.getBoundingClientRect());
    else if (was.code !== code)
      card.animate({ rotate: ["y 90deg", "y 0deg"] }, { duration: 180, easing: "ease-out" });
  }
}

/** @param {Element} card */
const codeOf = (card) => card.getAttribute("data-card") ?? "";

/** @param {Element} card @param {DOMRect | undefined} from */
function arrive(card, from) {
  if (!from) return card.animate({ opacity: [0, 1], translate: ["0 -14px", "0 0"] }, TIMING);
  const to = card.getBoundingClientRect();
  const x = from.x + from.width / 2 - (to.x + to.width / 2);
  const y = from.y + from.height / 2 - (to.y + to.height / 2);
  const scale = Math.min(from.height / to.height, 2);
  return card.animate({ translate: [`${x}px ${y}px`, "0 0"], scale: [scale, 1] }, TIMING);
}
