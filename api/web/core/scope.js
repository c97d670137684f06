// Which tenants a token with a scope may see. The server decides; this only spares a request that
// it would refuse.
import { isCeiling, isScoped, server } from "./server.js";
import { LEVELS, namesOf, segmentOf } from "./subject.js";

/** @typedef {import("./allowances.js").Tenant} Tenant */

/**
 * The tenants that the scope names whole. A user's rule for one table is only a part of that user.
 * @returns {Tenant[]}
 */
export const scopeTenants = () =>
    (server.me?.scope ?? []).flatMap((path) => {
        const names = namesOf(path);
        const [level, inner] = LEVELS.filter((one) => names[one]);
        return inner ? [] : { level, name: names[level] ?? "" };
    });

/** @param {Tenant} tenant */
export const isInScope = ({ level, name }) =>
    !isScoped() ||
    isCeiling(segmentOf(level, name)) ||
    (level === "table" && isCeiling(segmentOf("namespace", name.split(":")[0])));
