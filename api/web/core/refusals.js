// A tenant's latest refusals, gathered into spells: runs of minutes with the same cause.
import { pathTo } from "./allowances.js";
import { DAY_MS, HOUR_MS, MINUTE_MS, readRecord, timeOf } from "./history.js";
import { nowMs } from "./server.js";
import { namesOf } from "./subject.js";

/** The server keeps refusals for a day longer. */
export const REFUSAL_DAYS = 7;
const MOST_PAGES = 8;
/** Refusals with no longer a pause between them are one spell. */
const PAUSE_MS = 5 * MINUTE_MS;

/** @typedef {import("./allowances.js").Tenant} Tenant */
/** @typedef {Refusal & {fromMs: number, toMs: number}} Spell */

/**
 * Latest first.
 * @type {(rows: Refusal[]) => Spell[]}
 */
function spellsOf(rows) {
    /** @type {Spell[]} */
    const spells = [];
    /** @type {Map<string, Spell>} */
    const latest = new Map();
    for (const row of rows) {
        const cause = JSON.stringify([row.reason, row.shadow, row.limit]);
        const fromMs = Date.parse(row.start);
        let spell = latest.get(cause);
        if (!spell || fromMs - spell.toMs > PAUSE_MS) {
            spell = { ...row, count: 0, fromMs, toMs: fromMs };
            latest.set(cause, spell);
            spells.push(spell);
        }
        spell.count += row.count;
        spell.toMs = fromMs + MINUTE_MS;
    }
    return spells.sort((a, b) => b.toMs - a.toMs || b.count - a.count);
}

/**
 * Refusals are recorded by user. Another tenant's are those by a limit that names it.
 * @type {(tenant: Tenant, refusal: Refusal) => boolean}
 */
function concerns(tenant, { limit }) {
    if (tenant.level === "user") return true;
    if (!limit) return false;
    const names = namesOf(limit.subject);
    if (tenant.level === "namespace" && names.table?.startsWith(`${tenant.name}:`)) return true;
    return limit.subject === pathTo(tenant) || names[tenant.level] === tenant.name;
}

/**
 * The list runs from the oldest. So if a week's rows are too many, this reads the day before the
 * latest refusal, or else its hour. `total` is of the whole week, whatever the cause.
 * @type {(tenant: Tenant, signal: AbortSignal) => Promise<{spells: Spell[], total: number, extent:
 *     Extent, isNarrowed: boolean}>}
 */
export async function readRefusals(tenant, signal) {
    const { level, name } = tenant;
    const weekMs = nowMs() - REFUSAL_DAYS * DAY_MS;
    /** @type {Extent & {rows: Totals[]}} */
    const hours = await readRecord("history", { by: level, name, from: timeOf(weekMs) }, 1, signal);
    const refused = hours.rows.filter((row) => row.refused > 0);
    const total = refused.reduce((count, row) => count + row.refused, 0);
    if (total === 0 && level !== "user")
        return { spells: [], total, extent: hours, isNarrowed: false };

    const latest = refused.at(-1) ?? hours.rows.at(-1);
    const lastMs = latest ? Date.parse(latest.start) : nowMs();
    const starts = [weekMs, Math.max(weekMs, lastMs - DAY_MS), lastMs];
    const to = level === "user" ? null : timeOf(lastMs + HOUR_MS);
    for (let at = 0; ; at++) {
        const isLast = at === starts.length - 1;
        const query = { user: level === "user" && name, from: timeOf(starts[at]), to };
        /** @type {Extent & {rows: Refusal[]}} */
        const extent = await readRecord("refusals", query, isLast ? MOST_PAGES : 2, signal);
        if (extent.next !== null && !isLast) continue;
        const spells = spellsOf(extent.rows.filter((row) => concerns(tenant, row)));
        return { spells, total, extent, isNarrowed: at > 0 };
    }
}
