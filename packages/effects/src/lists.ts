/** `items.flatMap(expand)`, which V8 runs several times slower than this loop. For code that every action passes. */
export function flatMap<Item, Made>(
  items: readonly Item[],
  expand: (item: Item, at: number) => readonly Made[],
): Made[] {
  const all: Made[] = [];
  items.forEach((item, at) => {
    append(all, expand(item, at));
  });
  return all;
}

/** `list.push(...more)`, with no limit on the length. */
export function append<Item>(list: Item[], more: readonly Item[]): void {
  for (let at = 0; at < more.length; at++) list.push(more[at] as Item);
}
