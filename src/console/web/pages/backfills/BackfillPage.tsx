import { PageHeader } from "../../components/Layout";
import { terms } from "../../text/terms";

export function BackfillPage({ backfillId }: { backfillId: number }) {
    return <PageHeader title={`${terms.backfill} #${backfillId}`} />;
}
