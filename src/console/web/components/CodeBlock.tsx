// Text to read exactly and to copy: SQL, a script, JSON.

import { useRef, useState } from "preact/hooks";
import { Button } from "./Button";
import { toast } from "./Feedback";
import { t } from "./texts";
import "./code.css";

export function CodeBlock({ text }: { text: string }) {
    const block = useRef<HTMLPreElement>(null);
    const [copied, setCopied] = useState<string>();

    async function copy() {
        try {
            await navigator.clipboard.writeText(text);
            setCopied(text);
        } catch {
            // Browsers give no clipboard to a page that came from another host by plain HTTP.
            if (block.current) getSelection()?.selectAllChildren(block.current);
            toast(t.selected);
        }
    }

    return (
        <div class="code-block">
            <pre ref={block}>{text}</pre>
            <Button
                kind="quiet"
                icon={copied === text ? "check" : "copy"}
                label={copied === text ? t.copied : t.copy}
                onClick={copy}
            />
        </div>
    );
}
