// Chooses part of a DAG: some tasks, and whether those before or after them come along.

import { useMemo, useState } from "preact/hooks";
import type { Task } from "../api/types";
import { Button } from "../components/Button";
import { Checkbox, SelectField } from "../components/Field";
import { layeredOrder, successors } from "../graph/order";
import { terms } from "../text/terms";
import { t } from "./startTexts";
import "./start.css";

const SCOPES = ["only", "downstream", "upstream"] as const;

export type Scope = (typeof SCOPES)[number];

interface Props {
    tasks: Task[];
    /** Empty is all. */
    value: string[];
    scope: Scope;
    onChange: (tasks: string[], scope: Scope) => void;
}

function reach(tasks: Task[], chosen: string[], scope: Scope): Set<string> {
    const reached = new Set(chosen);
    if (scope === "only") return reached;
    const neighbours = new Map(
        scope === "upstream"
            ? tasks.map(({ task, after }) => [task, after] as const)
            : [...successors(tasks)].map(([name, next]) => [name, next.map(({ task }) => task)] as const),
    );
    // The loop also visits what it adds.
    for (const name of reached) for (const other of neighbours.get(name) ?? []) reached.add(other);
    return reached;
}

export function TasksField({ tasks, value, scope, onChange }: Props) {
    const [search, setSearch] = useState("");
    const ordered = useMemo(() => layeredOrder(tasks).map(({ task }) => task), [tasks]);
    const shown = ordered.filter((name) => name.toLowerCase().includes(search.toLowerCase()));
    const chosen = new Set(value);
    const reached = reach(tasks, value, scope);
    const choose = (names: string[]) => onChange([...new Set(names)], scope);

    return (
        <fieldset class="field-group">
            <legend class="field-label">{terms.tasks}</legend>
            <details class="task-picker">
                <summary>
                    <span class="nowrap">
                        {value.length ? t.someTasks(reached.size, tasks.length) : t.allTasks(tasks.length)}
                    </span>
                    <bdi class="truncate muted">{value.join(", ")}</bdi>
                    <span class="task-picker-prompt push nowrap">{t.choose}</span>
                </summary>
                <div class="task-picker-tools row">
                    <input
                        type="search"
                        aria-label={t.findTask}
                        placeholder={t.findTask}
                        value={search}
                        onInput={(event) => setSearch(event.currentTarget.value)}
                        // Enter would submit the form, and run every task.
                        onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
                    />
                    {search && shown.length > 1 && (
                        <Button onClick={() => choose([...value, ...shown])}>{t.chooseShown(shown.length)}</Button>
                    )}
                    <Button disabled={!value.length} onClick={() => choose([])}>
                        {t.clear}
                    </Button>
                </div>
                <div class="task-picker-list">
                    {shown.map((name) => (
                        <div key={name} class={reached.has(name) ? "is-reached" : undefined}>
                            <Checkbox
                                label={name}
                                value={chosen.has(name)}
                                onChange={(isOn) =>
                                    choose(isOn ? [...value, name] : value.filter((other) => other !== name))
                                }
                            />
                        </div>
                    ))}
                    {shown.length === 0 && <p class="muted">{t.noTask}</p>}
                </div>
            </details>
            {value.length > 0 && (
                <SelectField
                    label={t.scope}
                    value={scope}
                    options={SCOPES.map((scope) => [scope, t[scope]])}
                    onChange={(scope) => onChange(value, scope)}
                />
            )}
        </fieldset>
    );
}
