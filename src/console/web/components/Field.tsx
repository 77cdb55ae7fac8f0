// Labelled form controls. Each is given its value, and reports a new one.

import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import "./controls.css";

const TYPING_MS = 250;

interface Control<Value> {
    label: string;
    hint?: ComponentChildren;
    name?: string;
    disabled?: boolean;
    value: Value;
    onChange: (value: Value) => void;
}

/** Labels a control that has no component here. */
export function Field({
    label,
    hint,
    children,
}: {
    label: string;
    hint?: ComponentChildren;
    children: ComponentChildren;
}) {
    return (
        <label class="field">
            <span class="field-label">{label}</span>
            {children}
            {hint && <span class="muted small">{hint}</span>}
        </label>
    );
}

interface TextProps extends Control<string> {
    type?: "text" | "password" | "search" | "number" | "date" | "datetime-local";
    placeholder?: string;
    autocomplete?: string;
    required?: boolean;
    min?: string | number;
    max?: string | number;
    step?: number;
}

export function TextField({ label, hint, onChange, type = "text", ...input }: TextProps) {
    // Preact's types want to know which type of input it is, only to restrict its role.
    return (
        <Field label={label} hint={hint}>
            <input
                autocomplete="off"
                autocapitalize="off"
                spellcheck={false}
                {...input}
                type={type as "text"}
                onInput={(event) => onChange(event.currentTarget.value)}
            />
        </Field>
    );
}

/** Reports its value once the typing pauses. */
export function SearchField({ value, onChange, ...rest }: TextProps) {
    const [draft, setDraft] = useState<string | null>(null);
    useEffect(() => {
        if (draft === null) return;
        const timer = setTimeout(() => {
            onChange(draft);
            setDraft(null);
        }, TYPING_MS);
        return () => clearTimeout(timer);
    }, [draft]);
    return <TextField type="search" {...rest} value={draft ?? value} onChange={setDraft} />;
}

export function SelectField<Value extends string>(
    props: Control<Value> & { options: [value: Value, label: string][] },
) {
    const { label, hint, onChange, options, ...select } = props;
    return (
        <Field label={label} hint={hint}>
            <select {...select} onChange={(event) => onChange(event.currentTarget.value as Value)}>
                {options.map(([value, text]) => (
                    <option key={value} value={value}>
                        {text}
                    </option>
                ))}
            </select>
        </Field>
    );
}

export function Checkbox({ label, hint, value, onChange, ...input }: Control<boolean>) {
    return (
        <label class="checkbox">
            <input
                type="checkbox"
                {...input}
                checked={value}
                onChange={(event) => onChange(event.currentTarget.checked)}
            />
            <span>
                {label}
                {hint && <span class="muted small">{hint}</span>}
            </span>
        </label>
    );
}
