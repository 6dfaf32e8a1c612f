type Decoder = InstanceType<typeof globalThis.TextDecoder>;

/** Stands for the global in the hook. Modules make one as they load, which takes a millisecond, and seldom use it. */
export class TextDecoder {
  readonly #given: ConstructorParameters<typeof globalThis.TextDecoder>;
  #real: Decoder | undefined;

  constructor(...given: ConstructorParameters<typeof globalThis.TextDecoder>) {
    this.#given = given;
  }

  decode(...args: Parameters<Decoder["decode"]>): string {
    this.#real ??= new globalThis.TextDecoder(...this.#given);
    return this.#real.decode(...args);
  }
}
