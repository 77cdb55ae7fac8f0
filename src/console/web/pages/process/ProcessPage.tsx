import { PageHeader } from "../../components/Layout";

export function ProcessPage({ name }: { name: string }) {
    return <PageHeader title={name} />;
}
