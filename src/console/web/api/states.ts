// What the API's states mean, where more than one page asks.

import type { AttemptState } from "./types";

export function hasFailed({ state }: { state: AttemptState }): boolean {
    return state === "FAILURE" || state === "LOST";
}
