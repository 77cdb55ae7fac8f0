import { PageHeader } from "../../components/Layout";
import { terms } from "../../text/terms";

export function BackfillsPage() {
    return <PageHeader title={terms.backfills} />;
}
