// A command's `-n` does not bound it: a chart or an installer may write anywhere. With no preview, the gate does.
import { AT_RUN_TIME, changesElsewhere, type Effect, EVERY, NO_NAMESPACE, UNSEEN } from "#protocol";
import { hostMatches } from "../../gate/broker.ts";
import type { Interceptor, Reply } from "../../gate/interceptor.ts";
import { failure, isRead, isReview, namespaceIn, targetOf } from "./api.ts";

const isOpen = (name: string): boolean => name === EVERY || name === UNSEEN || name.includes(AT_RUN_TIME);

/** Refuses writes to a cluster outside the namespaces that these effects name. Nothing, if they name none. */
export function onlyNamedNamespaces(effects: Effect[]): Interceptor | undefined {
  const places = effects.filter(changesElsewhere).flatMap(({ place }) => (place?.namespace ? [place] : []));
  if (places.length === 0) return undefined;
  const namedOn = ({ host }: URL): string[] =>
    places
      .filter(({ cluster }) => !cluster || hostMatches([cluster], host))
      .flatMap(({ namespace = "" }) => namespace.split(","));
  return {
    takes(method, url): boolean {
      const [target, named] = [targetOf(url.pathname), namedOn(url)];
      if (isRead(method) || !target || isReview(target) || named.length === 0) return false;
      const namespace = namespaceIn(url.pathname);
      // A new namespace is named only in the request's body.
      if (!namespace && target.resource === "namespaces" && method === "POST") return false;
      return !named.some((name) => isOpen(name) || name === (namespace ?? NO_NAMESPACE));
    },
    async answer({ url }): Promise<Reply> {
      const why = `An elevation allowed this command in ${[...new Set(namedOn(url))].join(", ")}, and this write lands outside.`;
      return failure(
        403,
        "Forbidden",
        `Holdpoint: ${why} Propose it with approval_required, so that a person decides.`,
      );
    },
  };
}
