// Where the visitor is. Everything after the URL's "#" is ours, so the server has one page to serve.

import { type Query, withQuery } from "../common/query";
import { Store, useStore } from "../common/store";

export interface Place {
    /** Still percent-encoded. */
    path: string;
    query: URLSearchParams;
}

function read(): Place {
    const [path, ...query] = location.hash.slice(1).split("?");
    return { path: path || "/", query: new URLSearchParams(query.join("?")) };
}

export const place = new Store(read());
addEventListener("hashchange", () => (place.value = read()));

export function useQuery(): URLSearchParams {
    return useStore(place).query;
}

/** The link to this page with some parameters changed. Null removes one. */
export function here(changes: Query): string {
    return withQuery(`#${place.value.path}`, { ...Object.fromEntries(place.value.query), ...changes });
}

/** `replace` is for what Back should not step through, such as typing or moving a selection. */
export function navigate(link: string, { replace = false } = {}): void {
    if (replace) location.replace(link);
    else location.assign(link);
    place.value = read();
}
