// A modal form, open for as long as it is rendered. The browser keeps the focus inside.

import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import "./dialog.css";

interface Props {
    title: string;
    buttons: ComponentChildren;
    onSubmit?: () => void;
    onClose: () => void;
    children: ComponentChildren;
}

export function Dialog({ title, buttons, onSubmit, onClose, children }: Props) {
    const dialog = useRef<HTMLDialogElement>(null);
    const titleId = useId();

    useLayoutEffect(() => {
        const element = dialog.current;
        element?.showModal();
        // Closing it, rather than only removing it, gives the focus back to what opened it.
        return () => element?.close();
    }, []);

    function submit(event: Event) {
        event.preventDefault();
        onSubmit?.();
    }

    /** A file field's own "cancel" bubbles up to here. */
    function cancel(event: Event) {
        if (event.target === dialog.current) onClose();
    }

    return (
        <dialog ref={dialog} class="dialog" aria-labelledby={titleId} onCancel={cancel}>
            <form onSubmit={submit}>
                <h2 id={titleId}>{title}</h2>
                <div class="dialog-body stack">{children}</div>
                <footer class="row">{buttons}</footer>
            </form>
        </dialog>
    );
}
