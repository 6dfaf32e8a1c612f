import {
  keepPreviousData,
  QueryClient,
  type UseMutationResult,
  type UseQueryResult,
  useMutation,
  useQuery,
} from "@tanstack/react-query";
import { useEffect, useState } from "react";
import type { SignInWays } from "#protocol";
import { HoldpointError } from "#protocol/errors";
import { api, type Query } from "./http.ts";

const TYPING_PAUSE_MS = 200;

// An answer must fail at once when offline. By default it would be queued, and sent at some later time.
export const queryClient = new QueryClient({
  defaultOptions: { queries: { retry: false, networkMode: "always" }, mutations: { networkMode: "always" } },
});

interface ReadOptions {
  query?: Query;
  everyMs?: number;
  /** Shows the last reply while a new version loads, so that the reader keeps their place. */
  keepsLast?: boolean;
  enabled?: boolean;
  /** Read again when this changes. */
  version?: string;
}

/** Asking again for what is missing or forbidden would make its message flicker, and record each refusal. */
export function unlessRefused(everyMs?: number): (query: { state: { error: Error | null } }) => number | undefined {
  return ({ state: { error } }) =>
    error instanceof HoldpointError && ["not_found", "forbidden", "invalid_request"].includes(error.code)
      ? undefined
      : everyMs;
}

export function useRead<Reply>(
  path: string,
  { query, everyMs, enabled, version, keepsLast }: ReadOptions = {},
): UseQueryResult<Reply> {
  return useQuery({
    queryKey: [path, query, version],
    queryFn: ({ signal }) => api<Reply>(path, { query, signal }),
    refetchInterval: unlessRefused(everyMs),
    placeholderData: keepsLast ? keepPreviousData : undefined,
    enabled,
  });
}

export interface Preview<Reply> {
  data?: Reply;
  error: Error | null;
  /** False while `data` still answers an earlier body. */
  isCurrent: boolean;
}

/** Posts to a route that changes nothing, whenever typing pauses. */
export function usePreview<Reply>(path: string, body: object | undefined, query?: Query): Preview<Reply> {
  const text = JSON.stringify(body);
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  const { data, error, isPlaceholderData, isSuccess } = useQuery({
    queryKey: [path, query, settled],
    queryFn: ({ signal }) => api<Reply>(path, { query, body: JSON.parse(settled), signal }),
    enabled: settled !== undefined,
    placeholderData: keepPreviousData,
  });
  return { data: body && data, error, isCurrent: isSuccess && !isPlaceholderData && settled === text };
}

/** Changes something, and then reads everything on the page again. */
export function useChange<Reply, Input = void>(
  change: (input: Input) => Promise<Reply>,
): UseMutationResult<Reply, Error, Input> {
  return useMutation({ mutationFn: change, onSettled: () => void queryClient.invalidateQueries() });
}

/** What a person types to reach this installation from a terminal. */
export function useProgram(): string {
  return useRead<SignInWays>("/console/sign-in").data?.program ?? "holdpoint";
}
