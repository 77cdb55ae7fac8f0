// The version that the URL asks for.

import type { ProcessDetail } from "../../api/types";
import { useQuery } from "../../navigation/location";

/** The current one, unless the URL has a number. The API says so if there is no such version. */
export function useVersion(process: ProcessDetail): number {
    const asked = useQuery().get("version") ?? "";
    return /^[1-9]\d{0,8}$/.test(asked) ? Number(asked) : process.version;
}
