// Query strings, for the API's URLs and the pages' alike.

export type Query = Record<string, string | number | boolean | null | undefined>;

/** Leaves out what is null, undefined or empty. */
export function withQuery(path: string, query: Query = {}): string {
    const pairs = Object.entries(query)
        .filter(([, value]) => value != null && value !== "")
        .map(([name, value]) => `${encodeURIComponent(name)}=${encodeURIComponent(String(value))}`);
    return pairs.length ? `${path}?${pairs.join("&")}` : path;
}
