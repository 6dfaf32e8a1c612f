import { type Interceptor, type Message, plainReply, type Reply, type Send } from "../../gate/interceptor.ts";

const READ_VERB = "(?:Describe|Get|List|Lookup|Search|Query|Scan|BatchGet|Head|Select|Simulate|Validate|AssumeRole)";
/** Reads that travel as a POST: AWS's two protocols, sign-ins, and methods such as `:getIamPolicy` and `/listKeys`. */
const IN_TARGET = new RegExp(`\\.${READ_VERB}\\w*$`);
const IN_FORM = new RegExp(`(?:^|&)Action=${READ_VERB}`);
const IN_PATH = new RegExp(
  `[/:](?:${READ_VERB}(?:[A-Z]\\w*)?|(?:get|list|search)[A-Z]\\w*|search|token|login|access_tokens|generateAccessToken)/?$`,
);

function isRead({ method, url, headers, body }: Message & { url: URL }): boolean {
  const text = body?.toString() ?? "";
  const target = headers.find(([name]) => /^x-amz-target$/i.test(name))?.[1] ?? "";
  const isQuery = /graphql/i.test(url.pathname) && !/\bmutation\b/.test(text);
  return method === "POST" && (IN_TARGET.test(target) || IN_FORM.test(text) || IN_PATH.test(url.pathname) || isQuery);
}

/** A plan runs providers' code, and nobody has approved it yet. */
export class OnlyReads implements Interceptor {
  refused: string | undefined;

  takes(method: string): boolean {
    return method !== "GET" && method !== "HEAD";
  }

  async answer(request: Message & { url: URL }, send: Send): Promise<Reply> {
    if (isRead(request)) return send(request);
    this.refused ??= `${request.method} ${request.url.origin}${request.url.pathname}`;
    return plainReply(403, "A plan may only read.");
  }
}
