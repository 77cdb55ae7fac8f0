// Chooses a process by name. The server does the searching, so there may be any number of them.

import { useEffect, useId, useRef, useState } from "preact/hooks";
import { withQuery } from "../api/client";
import { useResource } from "../api/resource";
import type { Page, Process } from "../api/types";
import { terms } from "../text/terms";
import { Tag } from "./State";
import { t } from "./texts";
import { Clipped } from "./Values";
import "./controls.css";
import "./picker.css";

const SUGGESTIONS = 20;
const TYPING_MS = 150;

/** A null search asks nothing. Gives only the answer to this very search. */
function useSuggestions(search: string | null) {
    const [asked, setAsked] = useState(search);
    useEffect(() => {
        const timer = setTimeout(() => setAsked(search), search ? TYPING_MS : 0);
        return () => clearTimeout(timer);
    }, [search]);
    const isDue = search !== null && search === asked;
    return useResource<Page<Process>>(isDue ? withQuery("processes", { search, limit: SUGGESTIONS }) : null, null);
}

interface Props {
    value: string;
    /** Called with a suggestion, or with what was typed once it is entered or left. */
    onChange: (process: string) => void;
}

export function ProcessPicker({ value, onChange }: Props) {
    const id = useId();
    const list = useRef<HTMLUListElement>(null);
    const [draft, setDraft] = useState<string | null>(null);
    const [isOpen, setOpen] = useState(false);
    const [active, setActive] = useState(-1);
    const { data, error } = useSuggestions(isOpen ? (draft ?? "") : null);
    const items = data?.items ?? [];

    useEffect(() => void list.current?.children[active]?.scrollIntoView({ block: "nearest" }), [active]);

    function close(chosen: string | null) {
        setDraft(null);
        setOpen(false);
        setActive(-1);
        if (chosen !== null && chosen !== value) onChange(chosen);
    }

    function type(text: string) {
        setDraft(text);
        setOpen(true);
        setActive(-1);
    }

    function press(event: KeyboardEvent) {
        if (event.isComposing) return;
        const onlyMatch = draft && items.length === 1 ? items[0] : undefined;
        if (event.key === "ArrowDown" && !isOpen) setOpen(true);
        else if (event.key === "ArrowDown") setActive(Math.min(active + 1, items.length - 1));
        else if (event.key === "ArrowUp") setActive(Math.max(active - 1, -1));
        else if (event.key === "Enter" && isOpen) close((items[active] ?? onlyMatch)?.process ?? draft);
        else if (event.key === "Escape" && isOpen) close(null);
        else return;
        event.preventDefault();
    }

    const note = error?.message ?? (!data ? t.loading : data.next !== null ? t.typeMore : !items.length && t.noProcess);
    return (
        <div class="field picker">
            <label class="field-label" for={id}>
                {terms.process}
            </label>
            <input
                id={id}
                name="process"
                type="text"
                role="combobox"
                autocomplete="off"
                autocapitalize="off"
                spellcheck={false}
                aria-autocomplete="list"
                aria-expanded={isOpen}
                aria-controls={`${id}-list`}
                aria-activedescendant={items[active] && `${id}-${active}`}
                placeholder={t.searchByName}
                value={draft ?? value}
                onInput={(event) => type(event.currentTarget.value)}
                onClick={() => setOpen(true)}
                onKeyDown={press}
                onBlur={() => close(draft)}
            />
            {/* A press in here must not take the focus, which would close it before the click. */}
            <div class="picker-popup" hidden={!isOpen} onMouseDown={(event) => event.preventDefault()}>
                <ul ref={list} id={`${id}-list`} role="listbox" aria-label={terms.processes} tabindex={-1}>
                    {items.map(({ process, enabled }, index) => (
                        <li
                            key={process}
                            id={`${id}-${index}`}
                            role="option"
                            aria-selected={index === active}
                            onClick={() => close(process)}
                        >
                            <Clipped text={process} />
                            {!enabled && <Tag>{terms.disabled}</Tag>}
                        </li>
                    ))}
                </ul>
                {note && (
                    <p class="muted small" role="status">
                        {note}
                    </p>
                )}
            </div>
        </div>
    );
}
