import { PageHeader } from "../../components/Layout";
import { terms } from "../../text/terms";

export function NewBackfillPage() {
    return <PageHeader title={terms.backfill} />;
}
