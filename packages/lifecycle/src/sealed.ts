/** An encrypted value. A small one travels inline; a large one lies in the vault, in pieces. */
export type Sealed<Value> = ({ inline: string } | { ref: string; pieces: number }) & { readonly types?: Value };
