// What surrounds every page. A new path gets a fresh page, scrolled to the top and holding the focus.

import { useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type ApiError, logOut } from "../api/client";
import { outages } from "../api/resource";
import type { Session } from "../api/types";
import { useStore } from "../common/store";
import { Button } from "../components/Button";
import { ErrorNotice, Notice } from "../components/Feedback";
import { Icon } from "../components/Icon";
import { links } from "../navigation/links";
import { place } from "../navigation/location";
import { terms } from "../text/terms";
import { Preferences } from "./preferences";
import { pageAt } from "./routes";
import { t } from "./texts";

const SECTIONS = ["overview", "processes", "runs", "backfills"] as const;

function Page({ path }: { path: string }) {
    const [error] = useErrorBoundary(reportError);
    return error ? (
        <Notice tone="failure">
            <strong>{t.broken}</strong> {String(error)}
        </Notice>
    ) : (
        pageAt(path)
    );
}

function Outage() {
    return <div role="status">{useStore(outages) > 0 && <div class="outage tone-warning">{t.outage}</div>}</div>;
}

export function Shell({ visitor }: { visitor: Session }) {
    const { path, query } = useStore(place);
    const main = useRef<HTMLElement>(null);
    const [logOutError, setLogOutError] = useState<ApiError>();
    const section = path.split("/")[1] || "overview";

    useLayoutEffect(() => {
        scrollTo(0, 0);
        main.current?.focus({ preventScroll: true });
        setLogOutError(undefined);
    }, [path]);
    useLayoutEffect(() => {
        const list = main.current?.querySelector(".paged-section");
        if (list) list.scrollIntoView();
        else scrollTo(0, 0);
    }, [query.get("after")]);

    return (
        <>
            <div class="masthead">
                <header class="top-bar">
                    <button class="skip button" onClick={() => main.current?.focus()}>
                        {t.skip}
                    </button>
                    <a class="brand" href={links.overview()} title={`dsched ${visitor.version}`}>
                        <img src="icon.svg" alt="" width="22" height="22" />
                        dsched
                    </a>
                    <nav aria-label={t.sections}>
                        {SECTIONS.map((name) => (
                            <a href={links[name]()} aria-current={name === section ? "page" : undefined}>
                                {terms[name]}
                            </a>
                        ))}
                    </nav>
                    <div class="row push">
                        <Preferences />
                        <span class="visitor truncate muted">
                            <Icon name="database" /> <bdi>{visitor.user}</bdi>@<bdi>{visitor.database}</bdi>
                        </span>
                        <Button
                            kind="quiet"
                            icon="logOut"
                            label={t.logOut}
                            onClick={() => logOut().catch(setLogOutError)}
                        />
                    </div>
                </header>
                <Outage />
            </div>
            <main ref={main} class="page stack" tabindex={-1}>
                {logOutError && <ErrorNotice error={logOutError} />}
                <Page key={path} path={path} />
            </main>
        </>
    );
}
