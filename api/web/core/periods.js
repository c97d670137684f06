// What a rate is per, as the server spells it: `min`, `5min`, `week` or `month`.
import { PERIODS } from "./types.js";

/** They take no multiple, and are always fixed windows. The server counts a month as 31 days. */
export const CALENDAR_PERIODS = { week: 7 * PERIODS.day, month: 31 * PERIODS.day };

/** @type {Record<string, number>} */
export const UNIT_SECONDS = { ...PERIODS, ...CALENDAR_PERIODS };

/** @param {string} per */
export function splitPeriod(per) {
    const [, multiple = "", unit = ""] = /^(\d*)(.*)$/.exec(per) ?? [];
    return { multiple, unit };
}

/** @param {string} per */
export function periodMs(per) {
    const { multiple, unit } = splitPeriod(per);
    return Number(multiple || 1) * UNIT_SECONDS[unit] * 1000;
}
