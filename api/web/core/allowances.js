// The limits that a tenant is held to, and what is left of each on any node.
import { getFromAllNodes } from "./nodes.js";
import { pathOf } from "./subject.js";

const MOST_BUCKETS = 200;

/** Explain needs a user, also to tell of a table. This one's own limits are left out. */
const ANYONE = "quotad-dashboard";

/**
 * A check that is larger than a bucket has room once that is full. So the wait that Explain gives
 * this one, which is of every type, is the time until each allowance is whole again.
 */
const HUGE = 2 ** 40;
const OVERSIZE_WORK = {
    ...{ reads: HUGE, writes: HUGE, read_bytes: 1024 * HUGE, write_bytes: 1024 * HUGE },
    ...{ handler_ms: HUGE, atomic: true, background: true },
};

/** @typedef {{level: Level, name: string}} Tenant */

/** @param {Tenant} tenant */
export const pathTo = ({ level, name }) => pathOf({ [level]: name });

/** @type {(tenant: Tenant, signal: AbortSignal, more?: import("./api.js").Query) =>
 *     Promise<Explanation>} */
export const explainTenant = ({ level, name }, signal, more) =>
    getFromAllNodes("v1/explain", { user: ANYONE, [level]: name, ...more }, signal);

/**
 * @typedef {object} Allowance
 * @property {Explained} limit
 * @property {Bucket[]} buckets emptiest first; a bucket that is not among them is full
 * @property {number | null} fullInMs of the emptiest, or null for a block or slots
 */

/** @type {(limit: Explained, bucket: Bucket) => boolean} */
const isBucketOf = (limit, bucket) =>
    bucket.subject === (limit.held_by ?? limit.subject) &&
    bucket.layer === limit.layer &&
    bucket.type === limit.type &&
    (bucket.per ?? null) === (limit.per ?? null) &&
    !bucket.reduction === !limit.reduction;

/** @type {(a: Explained, b: Explained) => boolean} */
const isSameLimit = (a, b) =>
    a.level === b.level &&
    a.subject === b.subject &&
    a.layer === b.layer &&
    a.type === b.type &&
    a.per === b.per &&
    a.reduction === b.reduction;

/** @type {(tenant: Tenant, limit: Explained, buckets: Bucket[],
 *     signal: AbortSignal) => Promise<number | null>} */
async function timeToFill(tenant, limit, buckets, signal) {
    const [emptiest] = buckets;
    if (limit.blocked || !limit.per) return null;
    let timed = limit;
    if (emptiest?.server) {
        const work = { ...OVERSIZE_WORK, server: emptiest.server };
        const { limits } = await explainTenant(tenant, signal, work);
        timed = limits.find((other) => isSameLimit(other, limit)) ?? limit;
    }
    return timed.wait_ms ?? null;
}

/**
 * `others` are the buckets of a user's rules for one table or namespace, and of all the users'
 * rules for a table or namespace.
 * @type {(tenant: Tenant, signal: AbortSignal) => Promise<{own:
 *     Allowance[], suspended: Explained[], others: Bucket[], usage: UsagePage}>}
 */
export async function readAllowances(tenant, signal) {
    const { level, name } = tenant;
    /** @type {[Explanation, UsagePage]} */
    const [explanation, usage] = await Promise.all([
        explainTenant(tenant, signal, OVERSIZE_WORK),
        getFromAllNodes("v1/usage", { [level]: name, page_size: MOST_BUCKETS }, signal),
    ]);
    const byBalance = usage.usage
        .filter((bucket) => !bucket.dormant)
        .sort((a, b) => a.balance / a.burst - b.balance / b.burst);
    const limits = explanation.limits.filter((limit) => limit.level === level);
    const own = await Promise.all(
        limits.map(async (limit) => {
            const buckets = byBalance.filter((bucket) => isBucketOf(limit, bucket));
            const fullInMs = await timeToFill(tenant, limit, buckets, signal);
            return { limit, buckets, fullInMs };
        }),
    );
    return {
        own,
        suspended: explanation.passed_over.filter((limit) => limit.level === level),
        others: byBalance.filter((bucket) => !limits.some((limit) => isBucketOf(limit, bucket))),
        usage,
    };
}
