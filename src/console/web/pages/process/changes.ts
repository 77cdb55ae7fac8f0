// What differs between the exported documents of two versions.

import { isObject } from "../../api/json";
import type { Json, JsonObject } from "../../api/types";

const CONTEXT_LINES = 2;

export interface Line {
    sign: " " | "-" | "+";
    text: string;
}

export interface FieldChange {
    field: string;
    lines: Line[];
}

export interface Changes {
    options: FieldChange[];
    added: string[];
    removed: string[];
    changed: { task: string; fields: FieldChange[] }[];
}

/** By dotted name, such as "action.query". */
function fieldsOf(object: JsonObject, prefix = ""): [string, Json][] {
    return Object.entries(object).flatMap(([name, value]): [string, Json][] =>
        isObject(value) ? fieldsOf(value, `${prefix}${name}.`) : [[prefix + name, value]],
    );
}

/** One stretch, from the first line that differs to the last. That takes linear time, and most edits are one place. */
function compareLines(before: string[], after: string[]): Line[] {
    const shorter = Math.min(before.length, after.length);
    let [head, tail] = [0, 0];
    while (head < shorter && before[head] === after[head]) head++;
    while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;

    const signed = (sign: Line["sign"], texts: string[]) => texts.map((text) => ({ sign, text }));
    return [
        ...signed(" ", after.slice(Math.max(0, head - CONTEXT_LINES), head)),
        ...signed("-", before.slice(head, before.length - tail)),
        ...signed("+", after.slice(head, after.length - tail)),
        ...signed(" ", after.slice(after.length - tail).slice(0, CONTEXT_LINES)),
    ];
}

function compareFields(before: JsonObject, after: JsonObject): FieldChange[] {
    const [old, now] = [new Map(fieldsOf(before)), new Map(fieldsOf(after))];
    return [...new Set([...old.keys(), ...now.keys()])].sort().flatMap((field) => {
        const [a = null, b = null] = [old.get(field), now.get(field)];
        if (JSON.stringify(a) === JSON.stringify(b)) return [];
        // Text keeps its quotes beside a value of another type, or "1" would look like 1.
        const isText = [a, b].every((value) => value === null || typeof value === "string");
        const lines = (value: Json) =>
            value === null ? [] : isText ? String(value).split("\n") : [JSON.stringify(value)];
        return { field, lines: compareLines(lines(a), lines(b)) };
    });
}

/** The schedule is not part of a version. */
function split({ tasks, schedule, ...options }: JsonObject) {
    return { options, tasks: new Map((tasks as JsonObject[]).map((task) => [task.name as string, task])) };
}

/** Without `before`, every task is new. */
export function compare(before: JsonObject | undefined, after: JsonObject): Changes {
    const [old, now] = [split(before ?? { ...after, tasks: [] }), split(after)];
    return {
        options: compareFields(old.options, now.options),
        added: [...now.tasks.keys()].filter((task) => !old.tasks.has(task)),
        removed: [...old.tasks.keys()].filter((task) => !now.tasks.has(task)),
        changed: [...now.tasks]
            .map(([task, definition]) => ({
                task,
                fields: compareFields(old.tasks.get(task) ?? definition, definition),
            }))
            .filter(({ fields }) => fields.length > 0),
    };
}
