// The limits that a tenant is held to, and what is left of each on any node.
import { get } from "./api.js";
import { getFromAllNodes } from "./nodes.js";
import { pathOf } from "./subject.js";

const MOST_BUCKETS = 200;
const MOST_RULES = 10;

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
 * @property {Explained} limit where it has the least room. Its wait is the time until it is whole.
 * @property {string | null} server the one whose bucket that is
 * @property {number} servers how many have a bucket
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

/**
 * Explain covers every node, but only one of the servers that checks name. So the buckets, which
 * are emptiest first, say which of those to ask about.
 * @type {(tenant: Tenant, limits: Explained[], buckets: Bucket[], signal: AbortSignal) =>
 *     Promise<Allowance[]>}
 */
async function onEmptiestServers(tenant, limits, buckets, signal) {
    const places = limits.map((limit) => [
        ...new Set(buckets.filter((one) => isBucketOf(limit, one)).map((one) => one.server)),
    ]);
    const asked = [...new Set(places.flatMap(([server]) => server ?? []))];
    const replies = await Promise.all(
        asked.map((server) => explainTenant(tenant, signal, { ...OVERSIZE_WORK, server })),
    );
    return limits.map((limit, at) => {
        const server = places[at][0] ?? null;
        const there = server === null ? [] : replies[asked.indexOf(server)].limits;
        const found = there.find((other) => isSameLimit(other, limit));
        return { limit: found ?? limit, server, servers: places[at].length };
    });
}

/**
 * `others` are the buckets of a user's rules for one table or namespace, and of all the users'
 * rules for a table or namespace. `rules` are the first quotas that name the tenant.
 * @type {(tenant: Tenant, signal: AbortSignal) => Promise<{own: Allowance[], suspended:
 *     Explained[], others: Bucket[], usage: UsagePage, rules: QuotaPage}>}
 */
export async function readAllowances(tenant, signal) {
    const { level, name } = tenant;
    /** @type {[Explanation, UsagePage, QuotaPage]} */
    const [explanation, usage, rules] = await Promise.all([
        explainTenant(tenant, signal, OVERSIZE_WORK),
        getFromAllNodes("v1/usage", { [level]: name, page_size: MOST_BUCKETS }, signal),
        get("v1/quotas", { [level]: name, page_size: MOST_RULES }, signal),
    ]);
    const byBalance = usage.usage
        .filter((bucket) => !bucket.dormant)
        .sort((a, b) => a.balance / a.burst - b.balance / b.burst);
    const limits = explanation.limits.filter((limit) => limit.level === level);
    return {
        own: await onEmptiestServers(tenant, limits, byBalance, signal),
        suspended: explanation.passed_over.filter((limit) => limit.level === level),
        others: byBalance.filter((bucket) => !limits.some((limit) => isBucketOf(limit, bucket))),
        usage,
        rules,
    };
}
