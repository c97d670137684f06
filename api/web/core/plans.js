// Plans, which are quotas under `plans/`.
import { get } from "./api.js";
import { isPlan, namesOf } from "./subject.js";

/**
 * The list of quotas has no filter for plans, but it is in the order of paths. So this is the
 * cursor that the server, which the page is a part of, would give just before the first plan.
 */
const BEFORE_PLANS = `qu.${btoa("plans/")}`;

/** @param {string} path */
export const planName = (path) => Object.values(namesOf(path))[0];

/** @type {(after: string | null, size: number, signal: AbortSignal) => Promise<QuotaPage>} */
export async function readPlans(after, size, signal) {
    /** @type {QuotaPage} */
    const page = await get("v1/quotas", { after: after ?? BEFORE_PLANS, page_size: size }, signal);
    const quotas = page.quotas.filter(({ subject }) => isPlan(subject));
    return { quotas, next: quotas.length === size ? page.next : null };
}
