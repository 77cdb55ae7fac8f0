// The versions of a process, beside what the selected one changed.

import { useMemo } from "preact/hooks";
import { API_ROOT, processPath, withQuery } from "../../api/client";
import { useResource } from "../../api/resource";
import type { JsonObject, Page, ProcessDetail, Version } from "../../api/types";
import { LinkButton } from "../../components/Button";
import { Empty, Loaded } from "../../components/Feedback";
import { Card } from "../../components/Layout";
import { Tag } from "../../components/State";
import { Pager, Table } from "../../components/Table";
import { Clipped, Time } from "../../components/Values";
import { links } from "../../navigation/links";
import { here, useQuery } from "../../navigation/location";
import { formatNumber } from "../../text/format";
import { terms } from "../../text/terms";
import { type Changes, compare, type FieldChange } from "./changes";
import { Section } from "./Definition";
import { t } from "./texts";
import { useVersion } from "./version";

const PAGE_SIZE = 20;

function Fields({ fields }: { fields: FieldChange[] }) {
    return (
        <>
            {fields.map(({ field, lines }) => (
                <div key={field} class="process-diff">
                    <code class="muted">{field}</code>
                    <pre>
                        {lines.map(({ sign, text }) =>
                            sign === "+" ? (
                                <ins class="tone-success">+ {text}</ins>
                            ) : sign === "-" ? (
                                <del class="tone-failure">- {text}</del>
                            ) : (
                                <span>{`  ${text}`}</span>
                            ),
                        )}
                    </pre>
                </div>
            ))}
        </>
    );
}

function ChangeList({ process, version, changes }: { process: string; version: number; changes: Changes }) {
    const { options, added, removed, changed } = changes;
    const link = (task: string, version: number) => (
        <a key={task} href={links.process(process, { tab: "graph", version, task })}>
            <bdi>{task}</bdi>
        </a>
    );
    if (!options.length && !added.length && !removed.length && !changed.length) return <Empty>{t.noChanges}</Empty>;
    return (
        <div class="stack process-changes">
            {added.length > 0 && (
                <Section title={t.added(added.length)}>
                    <div class="row">{added.map((task) => link(task, version))}</div>
                </Section>
            )}
            {removed.length > 0 && (
                <Section title={t.removed(removed.length)}>
                    <div class="row">{removed.map((task) => link(task, version - 1))}</div>
                </Section>
            )}
            {changed.length > 0 && (
                <Section title={t.changed(changed.length)}>
                    {changed.map(({ task, fields }) => (
                        <div key={task} class="definition">
                            {link(task, version)}
                            <Fields fields={fields} />
                        </div>
                    ))}
                </Section>
            )}
            {options.length > 0 && (
                <Section title={t.options}>
                    <Fields fields={options} />
                </Section>
            )}
        </div>
    );
}

function ChangesCard({ process, version }: { process: string; version: number }) {
    const path = (version: number) => withQuery(processPath(process, "/document"), { version });
    const after = useResource<JsonObject>(path(version), null);
    const before = useResource<JsonObject>(version > 1 ? path(version - 1) : null, null);
    const data = useMemo(
        () => (after.data && (before.data || version === 1) ? compare(before.data, after.data) : undefined),
        [before.data, after.data],
    );
    return (
        <Card
            title={version > 1 ? t.changesTitle(version) : t.firstVersion}
            actions={
                <LinkButton icon="download" href={API_ROOT + path(version)} download={`${process}.${version}.json`}>
                    {t.exportVersion(version)}
                </LinkButton>
            }
        >
            <Loaded resource={{ data, error: after.error ?? before.error }}>
                {(changes) => <ChangeList process={process} version={version} changes={changes} />}
            </Loaded>
        </Card>
    );
}

export function VersionsTab({ process }: { process: ProcessDetail }) {
    const name = process.process;
    const page = useResource<Page<Version>>(
        withQuery(processPath(name, "/versions"), { after: useQuery().get("after"), limit: PAGE_SIZE }),
    );
    const selected = useVersion(process);
    return (
        <div class="process-split is-even">
            <Card flush>
                <Loaded resource={page}>
                    {({ items, next }) => (
                        <>
                            <Table
                                label={t.tabs.versions}
                                rows={items}
                                rowKey={({ version }) => version}
                                isSelected={({ version }) => version === selected}
                                empty={t.noVersions}
                                columns={[
                                    {
                                        header: terms.version,
                                        cell: ({ version, is_current }) => (
                                            <>
                                                <a href={here({ version })} aria-current={version === selected}>
                                                    {t.versionTitle(version)}
                                                </a>{" "}
                                                {is_current && <Tag>{t.current}</Tag>}
                                            </>
                                        ),
                                    },
                                    { header: t.defined, cell: ({ define_time }) => <Time time={define_time} /> },
                                    {
                                        header: t.definedBy,
                                        kind: "fill",
                                        cell: ({ defined_by }) => <Clipped text={defined_by} />,
                                    },
                                    {
                                        header: terms.tasks,
                                        kind: "number",
                                        cell: ({ task_count }) => formatNumber(task_count),
                                    },
                                    {
                                        header: t.tabs.graph,
                                        cell: ({ version }) => (
                                            <a
                                                href={links.process(name, { tab: "graph", version })}
                                                aria-label={t.viewGraphOf(version)}
                                            >
                                                {t.view}
                                            </a>
                                        ),
                                    },
                                ]}
                            />
                            <Pager next={next} />
                        </>
                    )}
                </Loaded>
            </Card>
            <ChangesCard process={name} version={selected} />
        </div>
    );
}
