// Reads what all the nodes have recorded: totals by time, and refusals.
import { getFromAllNodes } from "./nodes.js";
import { nowMs, server } from "./server.js";

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;
const PAGE_SIZE = 500;

/** @typedef {{words: string, step: string, stepMs: number, steps: number}} Span */

/** @type {Record<string, Span>} */
export const SPANS = {
    hour: { words: "last hour", step: "minute", stepMs: MINUTE_MS, steps: 60 },
    day: { words: "last 24 hours", step: "hour", stepMs: HOUR_MS, steps: 24 },
    month: { words: "last 30 days", step: "day", stepMs: DAY_MS, steps: 30 },
};

/**
 * The types of limit that the history has a figure for.
 * @type {Record<string, {label: string, of: (row: Totals) => number}>}
 */
export const MEASURES = {
    request_number: { label: "operations", of: (row) => row.reads + row.writes },
    read_number: { label: "reads", of: (row) => row.reads },
    write_number: { label: "writes", of: (row) => row.writes },
    request_size: { label: "bytes", of: (row) => row.read_bytes + row.write_bytes },
    read_size: { label: "bytes read", of: (row) => row.read_bytes },
    write_size: { label: "bytes written", of: (row) => row.write_bytes },
    request_handler_usage_ms: { label: "handler time", of: (row) => row.handler_ms },
};

/** With a scope the status is closed, and the server's own refusal says it instead. */
export const isHistoryOff = () => server.status !== null && !server.status.history;

/** @param {number} ms */
export const timeOf = (ms) => new Date(ms).toISOString();

/**
 * Follows a list's cursor for at most so many pages. If `next` is not null, rows are left unread.
 * @type {<Row>(list: "history" | "refusals", query: import("./api.js").Query, mostPages: number,
 *     signal: AbortSignal) => Promise<Extent & {rows: Row[]}>}
 */
export async function readRecord(list, query, mostPages, signal) {
    /** @type {never[]} */
    const rows = [];
    for (let pages = 1, after = null; ; pages++) {
        /** @type {Extent & Record<typeof list, never[]>} */
        const page = await getFromAllNodes(
            `v1/${list}`,
            { ...query, page_size: PAGE_SIZE, after },
            signal,
        );
        rows.push(...page[list]);
        after = page.next;
        if (after === null || pages === mostPages) return { ...page, rows };
    }
}

/** @typedef {Extent & {rows: Totals[], span: Span, fromMs: number, toMs: number}} Series */

/**
 * A name's totals, or everyone's, for each step of a span that ends with the present step.
 * @type {(by: Level, name: string | null, span: Span, signal: AbortSignal, mostPages?: number) =>
 *     Promise<Series>}
 */
export async function readSeries(by, name, span, signal, mostPages = 1) {
    const { step, stepMs, steps } = span;
    // The server's days, and in some time zones its hours, do not begin when UTC's do.
    const now = nowMs();
    const guessMs = now - (now % stepMs) - (steps - 1) * stepMs;
    const query = { by, name, step, from: timeOf(guessMs) };
    /** @type {Extent & {rows: Totals[]}} */
    const record = await readRecord("history", query, mostPages, signal);
    const shiftMs = record.rows.length > 0 ? Date.parse(record.rows[0].start) % stepMs : 0;
    const toMs = now - ((now - shiftMs) % stepMs) + stepMs;
    const fromMs = toMs - steps * stepMs;
    const rows = record.rows.filter(({ start }) => Date.parse(start) > fromMs - stepMs / 2);
    return { ...record, rows, span, fromMs, toMs };
}

/**
 * Adds up a figure for each step, oldest first.
 * @type {(series: Series, figure: (row: Totals) => number) => number[]}
 */
export function stepsOf({ rows, span, fromMs }, figure) {
    const values = Array(span.steps).fill(0);
    for (const row of rows) {
        // Rounding takes up the hour by which daylight saving moves a day.
        const at = Math.round((Date.parse(row.start) - fromMs) / span.stepMs);
        values[Math.min(at, span.steps - 1)] += figure(row);
    }
    return values;
}

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);
