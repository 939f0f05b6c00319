/** Whether two lists, or two runs of bytes, have the same items in the same order. */
export function same<Item>(one: ArrayLike<Item>, other: ArrayLike<Item>): boolean {
  return one.length === other.length && Array.from(one).every((item, at) => item === other[at]);
}

/** The cards of `wanted` that `held` does not cover, twins counted. */
export function lacking(wanted: Iterable<string>, held: Iterable<string>): string[] {
  const spare = new Map<string, number>();
  for (const code of held) spare.set(code, (spare.get(code) ?? 0) + 1);
  return [...wanted].filter((code) => {
    const count = spare.get(code) ?? 0;
    spare.set(code, count - 1);
    return count <= 0;
  });
}

export const sameCards = (one: readonly string[], other: readonly string[]) =>
  one.length === other.length && lacking(one, other).length === 0;
