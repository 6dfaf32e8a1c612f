import { HoldpointError } from "#protocol";
import { Gateway, localToken } from "./gateway-client.ts";

export interface SignInLink {
  url: string;
  expiresAt: string;
}

export function requestLink(gateway: Gateway, also?: string): Promise<SignInLink> {
  return gateway.json("POST", "/v1/sign-in-links", { body: { also } });
}

/** Whoever holds the state folder is both its approver and its operator, or whichever has not been revoked. */
export async function localLink(): Promise<SignInLink> {
  const [approver, operator] = await Promise.all([Gateway.local("approver"), Gateway.local("operator")]);
  const orElse =
    (gateway: Gateway) =>
    (error: unknown): Promise<SignInLink> =>
      error instanceof HoldpointError && ["unauthenticated", "forbidden"].includes(error.code)
        ? requestLink(gateway)
        : Promise.reject(error);
  return requestLink(approver, await localToken("operator"))
    .catch(orElse(operator))
    .catch(orElse(approver));
}
