// What a card's code looks like.

const STANDARD = /^([2-9TJQKA][CDHS]|X[RB])$/;
const OWN = /^[a-z][a-z0-9]*(-[a-z0-9]+)+$/;
const MAX_CODE_CHARACTERS = 24;

/** One of a game's own cards, such as "red-3". */
export const isOwnCard = (code: string) => code.length <= MAX_CODE_CHARACTERS && OWN.test(code);

export const isCard = (code: string) => STANDARD.test(code) || isOwnCard(code);
