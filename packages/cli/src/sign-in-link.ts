import { Gateway, localToken } from "./gateway-client.ts";

export interface SignInLink {
  url: string;
  expiresAt: string;
}

export function requestLink(gateway: Gateway, also?: string): Promise<SignInLink> {
  return gateway.json("POST", "/v1/sign-in-links", { body: { also } });
}

/** Whoever holds the state folder is both its approver and its operator. */
export async function localLink(): Promise<SignInLink> {
  return requestLink(await Gateway.local("approver"), await localToken("operator"));
}
