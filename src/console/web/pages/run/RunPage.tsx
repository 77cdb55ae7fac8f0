import { PageHeader } from "../../components/Layout";
import { terms } from "../../text/terms";

export function RunPage({ runId }: { runId: number }) {
    return <PageHeader title={`${terms.run} #${runId}`} />;
}
