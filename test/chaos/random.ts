export type Random = () => number;

/** Park and Miller's generator: the same seed gives the same plan. */
export function seeded(seed: number): Random {
  let state = (seed * 7919 + 104_729) % 2_147_483_647;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

export function pick<Item>(random: Random, items: Item[]): Item {
  return items[Math.floor(random() * items.length)];
}

export function shuffled<Item>(random: Random, items: Item[]): Item[] {
  const left = [...items];
  return items.map(() => left.splice(Math.floor(random() * left.length), 1)[0]);
}
