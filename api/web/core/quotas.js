// Reads and writes one subject's quota.
import { get, hasStatus, request } from "./api.js";
import { rate } from "./format.js";
import { isScoped } from "./server.js";
import { isPlan, namesOf } from "./subject.js";

/** The subject goes in the query, since a proxy may decode a name's `%2F` in the path. */
const QUOTA_URL = "v1/quotas/-";

/**
 * It takes any spelling of the subject, but its 404 is logged by the browser as an error.
 * @type {(path: string, signal?: AbortSignal) => Promise<Quota | null>}
 */
export const readQuotaAt = (path, signal) =>
    get(QUOTA_URL, { path }, signal).catch((error) =>
        hasStatus(error, 404) ? null : Promise.reject(error),
    );

/** @type {(path: string, signal?: AbortSignal) => Promise<Quota | null>} */
export async function readQuota(path, signal) {
    const names = namesOf(path);
    // A token with a scope may read these by their path, but is never shown them in a list.
    if (isPlan(path) || (isScoped() && (names.server || path.endsWith("/*"))))
        return readQuotaAt(path, signal);
    // Most tenants have no quota. A list has no 404, and puts a subject first among those with its
    // names.
    /** @type {QuotaPage} */
    const page = await get("v1/quotas", { ...names, page_size: 1 }, signal);
    return page.quotas.find((quota) => quota.subject === path) ?? null;
}

/**
 * @typedef {object} Write
 * @property {"PUT" | "PATCH"} method
 * @property {string} path
 * @property {Quota | null} seen the quota that the edit started from
 * @property {boolean} [isMerged] the dialog reads the quota anew for each preview, and merges
 * @property {object} body
 * @property {string} comment
 */

/**
 * Fails with a 412 unless the quota is still as it was seen. The dry run of a merged write has no
 * such condition: a change since the read just before it is for the next preview to merge.
 * @type {(write: Write, dryRun: boolean, more?: import("./api.js").Query) => Promise<Quota>}
 */
export function writeQuota({ method, path, seen, isMerged, body, comment }, dryRun, more) {
    /** @type {Record<string, string>} */
    const condition = seen ? { "If-Match": `"${seen.revision}"` } : { "If-None-Match": "*" };
    const headers = dryRun && isMerged ? {} : condition;
    if (comment) headers["X-Comment"] = comment;
    return request(method, QUOTA_URL, { query: { path, dry_run: dryRun, ...more }, headers, body });
}

/** @type {(quota: Quota) => {layer: string, type: string, limit: Limit}[]} */
export function limitsOf(quota) {
    const layers = { override: quota.override?.limits, limits: quota.limits, shadow: quota.shadow };
    return Object.entries(layers).flatMap(([layer, types]) =>
        Object.entries(types ?? {}).flatMap(([type, limits]) =>
            limits.map((limit) => ({ layer, type, limit })),
        ),
    );
}

/** @param {Quota} quota */
export const overrideWords = (quota) =>
    limitsOf(quota)
        .filter(({ layer }) => layer === "override")
        .map(({ type, limit }) => `${type} ${rate({ type, ...limit })}`)
        .join(", ");
