// JSON whose numbers keep their digits. One that JavaScript would change stays raw text, which JSON.stringify restores.

import type { Json, JsonObject } from "./types";

// TypeScript's library lacks these.
declare global {
    interface JSON {
        parse(text: string, reviver: (key: string, value: unknown, context: { source: string }) => unknown): any;
        rawJSON(text: string): Json;
        isRawJSON(value: unknown): boolean;
    }
}

/** A double holds any 15 digits. */
const LONG_NUMBER = /\d[\d.]{15}/;

function parse(text: string, matters: (key: string, source: string) => boolean) {
    return JSON.parse(text, (key, value, { source }) =>
        typeof value === "number" && String(value) !== source && matters(key, source) ? JSON.rawJSON(source) : value,
    );
}

/** For what the visitor typed: even 1.10 is sent as it is. */
export function parseExactly(text: string): Json {
    return parse(text, () => true);
}

/** The API's own long numbers are seconds, which the pages compute with. A reviver is slow, and seldom needed. */
export function parseAnswer(text: string) {
    if (!LONG_NUMBER.test(text)) return JSON.parse(text);
    return parse(text, (key, source) => LONG_NUMBER.test(source) && !/^(duration|late)_seconds$/.test(key));
}

export function isObject(value: Json | undefined): value is JsonObject {
    return typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON(value);
}

export function isEmpty(value: Json): boolean {
    return value === null || (typeof value === "object" && Object.keys(value).length === 0);
}
