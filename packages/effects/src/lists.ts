/** `list.push(...more)`, with no limit on the length. */
export function append<Item>(list: Item[], more: readonly Item[]): void {
  for (let at = 0; at < more.length; at++) list.push(more[at] as Item);
}
