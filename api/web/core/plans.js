// Plans, which are quotas under `plans/`.
import { get } from "./api.js";
import { namesOf } from "./subject.js";

/** @param {string} path */
export const planName = (path) => Object.values(namesOf(path))[0];

/** @type {(after: string | null, size: number, signal: AbortSignal) => Promise<QuotaPage>} */
export const readPlans = (after, size, signal) =>
    get("v1/quotas", { only_plans: true, after, page_size: size }, signal);
