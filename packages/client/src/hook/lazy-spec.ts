import type { CommandSpec } from "#effects";

interface Stub {
  program: string;
  load(): CommandSpec;
}

const FORWARD: ProxyHandler<Stub> = {
  get: (stub, key) => (key === "program" ? stub.program : Reflect.get(stub.load(), key)),
  has: (stub, key) => Reflect.has(stub.load(), key),
  ownKeys: (stub) => Reflect.ownKeys(stub.load()),
  getOwnPropertyDescriptor: (stub, key) => Reflect.getOwnPropertyDescriptor(stub.load(), key),
};

/** Acts as a command spec, and loads it only when more than its program's name is asked for. */
export function lazySpec(program: string, load: () => CommandSpec): object {
  return new Proxy({ program, load }, FORWARD);
}
