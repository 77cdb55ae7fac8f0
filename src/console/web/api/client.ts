// Requests to the API, and who is logged in. Paths are relative, so the console works under a proxy's prefix.

import { Store } from "../common/store";
import { parseAnswer } from "./json";
import type { Failure, Session } from "./types";

export { withQuery } from "../common/query";

export const API_ROOT = "api/v1/";
const READ_TIMEOUT_MS = 60_000;

/** Undefined until the server has said; null when nobody is logged in. */
export const session = new Store<Session | null | undefined>(undefined);

// The tabs of a browser share the cookie, so a login in one changes whom the others act as.
const otherTabs = new BroadcastChannel(`session at ${location.pathname}`);
otherTabs.onmessage = ({ data }: MessageEvent<Session | null>) => (session.value = data);

export class ApiError extends Error {
    constructor(
        /** 0 if no answer came. */
        readonly status: number,
        /** Null if the answer was not the console's own, but a proxy's, say. */
        readonly failure: Failure | null,
    ) {
        super(failure?.message ?? `HTTP ${status}`);
    }

    /** The console or its database is away or busy, so asking again may work. */
    get isTransient(): boolean {
        return [0, 429, 502, 503, 504].includes(this.status);
    }
}

export function processPath(process: string, rest = ""): string {
    // A browser resolves the segments "." and "..", even when they are escaped.
    const name = /^\.\.?$/.test(process) ? `default/${process}` : process;
    return `processes/${encodeURIComponent(name)}${rest}`;
}

/** Rejects with nothing but an ApiError. */
async function request<Answer>(method: string, path: string, body?: string, signal?: AbortSignal): Promise<Answer> {
    const sentAs = session.value;
    const headers = { "X-Requested-With": "dsched", ...(body && { "Content-Type": "application/json" }) };
    const response = await fetch(API_ROOT + path, { method, headers, body, signal, cache: "no-store" }).catch(() => {
        throw new ApiError(0, null);
    });
    const answer =
        response.status === 204
            ? null
            : await response
                  .text()
                  .then(parseAnswer)
                  .catch(() => undefined);

    if (response.status === 401 && session.value === sentAs) session.value = null;
    if (!response.ok) throw new ApiError(response.status, typeof answer?.message === "string" ? answer : null);
    if (answer === undefined) throw new ApiError(0, null);
    return answer;
}

export function get<Answer>(path: string, signal: AbortSignal): Promise<Answer> {
    return request("GET", path, undefined, AbortSignal.any([signal, AbortSignal.timeout(READ_TIMEOUT_MS)]));
}

/** A string is JSON already, and is sent as it is. */
export type Body = object | string;

export function post<Answer>(path: string, body: Body, signal?: AbortSignal): Promise<Answer> {
    return request("POST", path, typeof body === "string" ? body : JSON.stringify(body), signal);
}

export async function logIn(user: string, password: string): Promise<void> {
    session.value = await post<Session>("session", { user, password });
    otherTabs.postMessage(session.value);
}

export async function logOut(): Promise<void> {
    await request("DELETE", "session");
    session.value = null;
    otherTabs.postMessage(null);
}
