// Which page a path shows. navigation/links.ts writes what this reads.

import type { JSX } from "preact";
import { PageHeader } from "../components/Layout";
import { links } from "../navigation/links";
import { BackfillPage } from "../pages/backfills/BackfillPage";
import { BackfillsPage } from "../pages/backfills/BackfillsPage";
import { NewBackfillPage } from "../pages/backfills/NewBackfillPage";
import { OverviewPage } from "../pages/overview/OverviewPage";
import { ProcessPage } from "../pages/process/ProcessPage";
import { ProcessesPage } from "../pages/processes/ProcessesPage";
import { RunPage } from "../pages/run/RunPage";
import { RunsPage } from "../pages/runs/RunsPage";
import { terms } from "../text/terms";
import { t } from "./texts";

// An id of 15 digits still fits a number exactly.
const ROUTES: [RegExp, (argument: string) => JSX.Element][] = [
    [/^\/$/, () => <OverviewPage />],
    [/^\/processes\/?$/, () => <ProcessesPage />],
    [/^\/processes\/(.+)$/s, (name) => <ProcessPage name={name} />],
    [/^\/runs\/?$/, () => <RunsPage />],
    [/^\/runs\/(\d{1,15})$/, (id) => <RunPage runId={Number(id)} />],
    [/^\/backfills\/?$/, () => <BackfillsPage />],
    [/^\/backfills\/new$/, () => <NewBackfillPage />],
    [/^\/backfills\/(\d{1,15})$/, (id) => <BackfillPage backfillId={Number(id)} />],
];

function decode(path: string): string {
    try {
        return decodeURIComponent(path);
    } catch {
        return path;
    }
}

export function pageAt(path: string): JSX.Element {
    for (const [pattern, page] of ROUTES) {
        const match = pattern.exec(path);
        if (match) return page(decode(match[1] ?? ""));
    }
    return (
        <PageHeader title={t.notFound} crumbs={[{ label: terms.overview, href: links.overview() }]}>
            {t.notFoundHint}
        </PageHeader>
    );
}
