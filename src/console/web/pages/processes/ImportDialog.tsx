// Defines a process from a file. Its text is sent unparsed, since JavaScript would round a long number.

import { useRef, useState } from "preact/hooks";
import type { Imported } from "../../api/types";
import { Notice } from "../../components/Feedback";
import { Field } from "../../components/Field";
import { links } from "../../navigation/links";
import { navigate } from "../../navigation/location";
import { OperationDialog } from "../../operations/OperationDialog";
import { t } from "./texts";

/** The console's limit on a request's body. */
const MAX_MB = 32;

async function read(file: File): Promise<{ text?: string; fault?: string }> {
    if (file.size > MAX_MB * 1024 * 1024) return { fault: t.tooLarge(MAX_MB) };
    try {
        const text = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
        return text.trim() ? { text } : { fault: t.emptyFile };
    } catch {
        return { fault: t.unreadable };
    }
}

export function ImportDialog({ onClose }: { onClose: () => void }) {
    const [{ text, fault }, setContent] = useState<{ text?: string; fault?: string }>({});
    const chosen = useRef<File>(undefined);

    async function choose(file?: File) {
        chosen.current = file;
        setContent({});
        const content = file ? await read(file) : {};
        if (chosen.current === file) setContent(content);
    }

    return (
        <OperationDialog<Imported>
            title={t.importTitle}
            confirm={t.import}
            path="processes"
            body={text ?? null}
            onDone={({ process }) => navigate(links.process(process))}
            onClose={onClose}
        >
            <p>{t.importEffect}</p>
            <Field label={t.file}>
                <input
                    class="processes-file"
                    type="file"
                    name="document"
                    accept=".json,application/json"
                    onChange={(event) => choose(event.currentTarget.files?.[0])}
                />
            </Field>
            {fault && <Notice tone="failure">{fault}</Notice>}
        </OperationDialog>
    );
}
