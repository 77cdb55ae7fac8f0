// The frame of a page: its header, tabs, cards and lists of facts.

import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { t } from "./texts";
import "./layout.css";

export function useTitle(title: string): void {
    useEffect(() => void (document.title = `${title} · dsched`), [title]);
}

interface HeaderProps {
    /** Also the document's. */
    title: string;
    /** The pages above this one. */
    crumbs?: { label: string; href: string }[];
    badges?: ComponentChildren;
    actions?: ComponentChildren;
    /** A line under the title. */
    children?: ComponentChildren;
}

export function PageHeader({ title, crumbs, badges, actions, children }: HeaderProps) {
    useTitle(title);
    return (
        <header class="page-header">
            {crumbs && (
                <nav class="crumbs" aria-label={t.breadcrumbs}>
                    {crumbs.map(({ label, href }) => (
                        <span key={href}>
                            <a class="truncate" href={href}>
                                {label}
                            </a>
                        </span>
                    ))}
                </nav>
            )}
            <div class="row">
                <h1>
                    <bdi>{title}</bdi>
                </h1>
                {badges}
                {actions && <div class="row push">{actions}</div>}
            </div>
            {children && <div class="muted">{children}</div>}
        </header>
    );
}

/** Tabs are links, since each view has a URL. */
export function Tabs({
    tabs,
    current,
}: {
    tabs: { id: string; label: ComponentChildren; href: string }[];
    current: string;
}) {
    return (
        <nav class="tabs" aria-label={t.views}>
            {tabs.map(({ id, label, href }) => (
                <a key={id} href={href} aria-current={id === current ? "page" : undefined}>
                    {label}
                </a>
            ))}
        </nav>
    );
}

interface CardProps {
    title?: ComponentChildren;
    actions?: ComponentChildren;
    /** No padding, for a table or a graph. */
    flush?: boolean;
    children: ComponentChildren;
}

export function Card({ title, actions, flush, children }: CardProps) {
    return (
        <section class="card">
            {(title || actions) && (
                <header class="card-header row">
                    {title && <h2>{title}</h2>}
                    {actions && <div class="row push">{actions}</div>}
                </header>
            )}
            {flush ? children : <div class="card-body">{children}</div>}
        </section>
    );
}

/** Leaves out a fact whose value is null, undefined or false. `inline` sets them side by side. */
export function Facts({ facts, inline }: { facts: [label: string, value: ComponentChildren][]; inline?: boolean }) {
    return (
        <dl class={inline ? "facts-inline" : "facts"}>
            {facts
                .filter(([, value]) => value != null && value !== false)
                .map(([label, value]) => (
                    <div key={label}>
                        <dt>{label}</dt>
                        <dd>{value}</dd>
                    </div>
                ))}
        </dl>
    );
}
