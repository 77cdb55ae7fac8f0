// The declared parameters of a process, as fields. Text stays text unless the visitor says that it is JSON.

import { useId, useState } from "preact/hooks";
import { parseExactly } from "../api/json";
import type { Json, JsonObject } from "../api/types";
import { Button } from "../components/Button";
import { t } from "./startTexts";
import "./start.css";

interface Draft {
    text: string;
    isJson: boolean;
}

function draftOf(value: Json): Draft {
    if (value === null || typeof value === "string") return { text: value ?? "", isJson: false };
    return { text: JSON.stringify(value), isJson: true };
}

/** Undefined if it should be JSON and is not. */
function read({ text, isJson }: Draft): Json | undefined {
    try {
        return isJson ? parseExactly(text) : text;
    } catch {
        return undefined;
    }
}

/** `edit` is undefined while the parameter is as declared. */
function Param({
    name,
    declared,
    edit,
    onEdit,
}: {
    name: string;
    declared: Json;
    edit?: Draft;
    onEdit: (edit?: Draft) => void;
}) {
    const id = useId();
    const original = draftOf(declared);
    const draft = edit ?? original;
    const isInvalid = read(draft) === undefined;

    function change(part: Partial<Draft>) {
        const next = { ...draft, ...part };
        onEdit(next.text === original.text && next.isJson === original.isJson ? undefined : next);
    }

    const control = {
        id,
        value: draft.text,
        spellcheck: false,
        autocomplete: "off",
        "aria-invalid": isInvalid,
        "aria-describedby": isInvalid ? `${id}-fault` : undefined,
        onInput: (event: { currentTarget: { value: string } }) => change({ text: event.currentTarget.value }),
    };
    return (
        <div class={edit ? "param is-changed" : "param"}>
            <label for={id}>{name}</label>
            {original.text.includes("\n") ? <textarea rows={3} {...control} /> : <input {...control} />}
            <select
                aria-label={t.kindOf(name)}
                value={draft.isJson ? "json" : "text"}
                onChange={(event) => change({ isJson: event.currentTarget.value === "json" })}
            >
                <option value="text">{t.text}</option>
                <option value="json">JSON</option>
            </select>
            <Button kind="quiet" icon="retry" label={t.reset(name)} disabled={!edit} onClick={() => onEdit()} />
            {isInvalid && (
                <span id={`${id}-fault`} class="param-fault small">
                    {t.notJson}
                </span>
            )}
        </div>
    );
}

/** Reports only what was changed, since a declared value may be a template and a given one never is. Null is invalid. */
export function ParamsField({
    declared,
    onChange,
}: {
    declared: JsonObject;
    onChange: (changed: JsonObject | null) => void;
}) {
    const [edits, setEdits] = useState(new Map<string, Draft>());
    const params = Object.entries(declared);

    function update(name: string, edit?: Draft) {
        const next = new Map(edits);
        if (edit) next.set(name, edit);
        else next.delete(name);
        setEdits(next);

        const changed: [string, Json][] = [];
        for (const [name, draft] of next) {
            const value = read(draft);
            if (value === undefined) return onChange(null);
            changed.push([name, value]);
        }
        onChange(Object.fromEntries(changed));
    }

    if (params.length === 0) return null;
    return (
        <fieldset class="field-group">
            <legend class="field-label">{t.params}</legend>
            <div class="params">
                {params.map(([name, value]) => (
                    <Param
                        key={name}
                        name={name}
                        declared={value}
                        edit={edits.get(name)}
                        onEdit={(edit) => update(name, edit)}
                    />
                ))}
            </div>
        </fieldset>
    );
}
