// Enables or disables a process.

import { processPath } from "../../api/client";
import { OperationDialog } from "../../operations/OperationDialog";
import { t } from "./texts";

export function EnableDialog({ process, enable, onClose }: { process: string; enable: boolean; onClose: () => void }) {
    const verb = enable ? t.enable : t.disable;
    return (
        <OperationDialog
            title={`${verb} ${process}`}
            confirm={verb}
            danger={!enable}
            path={processPath(process, enable ? "/enable" : "/disable")}
            body={{}}
            onClose={onClose}
        >
            <p>{enable ? t.enableEffect : t.disableEffect}</p>
        </OperationDialog>
    );
}
