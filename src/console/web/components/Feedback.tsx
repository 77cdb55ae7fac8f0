// What stands in for data that is absent, on its way or refused, and the toast that confirms an action.

import type { ComponentChildren } from "preact";
import type { ApiError } from "../api/client";
import { type Resource, refresh } from "../api/resource";
import { Store, useStore } from "../common/store";
import { here, place } from "../navigation/location";
import type { State } from "../text/terms";
import { Button, LinkButton } from "./Button";
import { StateGlyph } from "./State";
import { t } from "./texts";
import "./feedback.css";

const TOAST_MS = 5000;

export function Empty({ children }: { children: ComponentChildren }) {
    return <div class="empty">{children}</div>;
}

export function Loading() {
    return (
        <div class="empty loading" role="status">
            {t.loading}
        </div>
    );
}

export function Notice({
    tone,
    children,
}: {
    tone: "failure" | "warning" | "running" | "neutral";
    children: ComponentChildren;
}) {
    return (
        <div class={`notice tone-${tone}`} role={tone === "failure" ? "alert" : "status"}>
            {children}
        </div>
    );
}

export function ErrorNotice({ error }: { error: ApiError }) {
    return (
        <Notice tone="failure">
            <strong>{error.status === 0 ? t.unreachable : error.message}</strong>
            {error.failure?.detail && <p>{error.failure.detail}</p>}
            {error.failure?.hint && <p>{error.failure.hint}</p>}
        </Notice>
    );
}

/** Calls `children` once there is data. It is not a component, so it must not use hooks. */
export function Loaded<Data>({
    resource,
    children,
}: {
    resource: Resource<Data>;
    children: (data: Data) => ComponentChildren;
}) {
    if (resource.data !== undefined) return <>{children(resource.data)}</>;
    if (!resource.error) return <Loading />;
    return (
        <div class="load-error">
            <ErrorNotice error={resource.error} />
            <div class="row">
                <Button icon="retry" onClick={refresh}>
                    {t.tryAgain}
                </Button>
                {/* What a cursor names may have been pruned since. */}
                {place.value.query.has("after") && <LinkButton href={here({ after: null })}>{t.firstPage}</LinkButton>}
            </div>
        </div>
    );
}

const message = new Store<{ text: string; state: State } | null>(null);
let timer: number | undefined;

export function toast(text: string, state: State = "SUCCESS"): void {
    message.value = { text, state };
    clearTimeout(timer);
    timer = setTimeout(() => (message.value = null), TOAST_MS);
}

/** Always in the document: a screen reader announces only changes to a region that it already knows. */
export function ToastRegion() {
    const shown = useStore(message);
    return (
        <div aria-live="polite">
            {shown && (
                <div class="toast">
                    <StateGlyph state={shown.state} decorative />
                    {shown.text}
                </div>
            )}
        </div>
    );
}
