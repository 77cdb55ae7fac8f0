// The parts of a definition, under the names that they have in SQL, so that a new action needs nothing here.

import type { ComponentChildren } from "preact";
import { isEmpty, isObject } from "../../api/json";
import type { Json, JsonObject } from "../../api/types";
import { CodeBlock } from "../../components/CodeBlock";
import { Facts } from "../../components/Layout";
import { ProcessLink } from "../../components/Values";
import { formatDuration } from "../../text/format";

const CODE = new Set(["script", "query", "body", "condition", "pre", "post"]);
const SECONDS = new Set(["retry_interval", "delay", "timeout", "warn_after", "deadline", "every"]);
/** These come before the other values, the last one first. */
const LEADING = ["task", "process", "url", "type"];
/** Their keys are the user's, and mean nothing to us. */
const FREE_FORM = new Set(["params", "headers", "conf"]);

function plain(value: Json): string {
    return typeof value === "string" ? value : JSON.stringify(value);
}

/** An interval on the calendar, as PostgreSQL would read it; null if it is none. */
function formatShift({ months, days, microseconds }: JsonObject): string | null {
    const parts = [
        months && `${months} months`,
        days && `${days} days`,
        microseconds && `${Number(plain(microseconds)) / 1e6} seconds`,
    ];
    return parts.filter(Boolean).join(" ") || null;
}

function shown(name: string, value: Json): ComponentChildren {
    if (name === "process" && typeof value === "string") return <ProcessLink process={value} />;
    if (name === "shift" && isObject(value)) return formatShift(value);
    if (SECONDS.has(name) && typeof value === "number") return value ? formatDuration(value) : "0";
    return Array.isArray(value) ? value.map(plain).join(", ") : plain(value);
}

export function Section({ title, children }: { title: string; children: ComponentChildren }) {
    return (
        <section class="definition-section">
            <h3>{title}</h3>
            {children}
        </section>
    );
}

export function Values({ title, values }: { title: string; values: Json | undefined }) {
    if (!isObject(values) || isEmpty(values)) return null;
    return (
        <Section title={title}>
            <Facts facts={Object.entries(values).map(([name, value]) => [name, <code>{plain(value)}</code>])} />
        </Section>
    );
}

/** Code comes first, then single values, then the parts that have parts. */
export function Definition({ value, omit = [] }: { value: JsonObject; omit?: string[] }) {
    const code: ComponentChildren[] = [];
    const facts: [string, ComponentChildren][] = [];
    const nested: ComponentChildren[] = [];

    for (const [name, part] of Object.entries(value).sort(
        ([a], [b]) => LEADING.indexOf(b) - LEADING.indexOf(a) || a.localeCompare(b),
    )) {
        if (omit.includes(name) || isEmpty(part)) continue;
        const items = Array.isArray(part) ? part : [part];
        if (CODE.has(name))
            code.push(
                <Section title={name}>
                    {items.map((text) => (
                        <CodeBlock text={plain(text).replace(/^\n+/, "")} />
                    ))}
                </Section>,
            );
        else if (FREE_FORM.has(name)) nested.push(<Values title={name} values={part} />);
        else if (name !== "shift" && items.every(isObject))
            nested.push(
                <Section title={name}>
                    {items.map((item) => (
                        <Definition value={item} />
                    ))}
                </Section>,
            );
        else if (name === "otherwise") nested.push(<Facts facts={[[name, shown(name, part)]]} />);
        else facts.push([name, shown(name, part)]);
    }
    return (
        <div class="definition">
            {code}
            {facts.length > 0 && <Facts facts={facts} />}
            {nested}
        </div>
    );
}
