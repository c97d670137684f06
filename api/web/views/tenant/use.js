// A tenant's use over the last hour, day and month, drawn against their limits.
import { explainTenant } from "../../core/allowances.js";
import { h } from "../../core/dom.js";
import { number, quantity, rate, UNLIMITED } from "../../core/format.js";
import { MEASURES, readSeries, SPANS, stepsOf, sum } from "../../core/history.js";
import { periodMs } from "../../core/periods.js";
import { server } from "../../core/server.js";
import { card, cardHead, muted } from "../../parts/blocks.js";
import { barChart, fitsChart, panel } from "../../parts/chart.js";
import { choice } from "../../parts/choice.js";
import { gapsNote } from "../../parts/gaps.js";
import { liveArea } from "../../parts/live.js";
import { keepDrawingHistory } from "../../parts/recorded.js";

const EVERY_MS = 5000;

/**
 * A burst can meet a limit per second in a minute whose total is low, which only the peak shows.
 * @type {typeof MEASURES}
 */
const SHOWN = {
    ...MEASURES,
    peak: { label: "operations/sec at peak", of: (row) => row.peak_per_sec },
};

/** @param {string} shown */
const typeOf = (shown) => (shown === "peak" ? "request_number" : shown);

/** @typedef {import("../../core/allowances.js").Tenant} Tenant */
/** @typedef {import("../../core/history.js").Series} Series */

/**
 * The limit to draw, and its height on a chart with these steps. One that a single step could
 * reach is a ceiling. A longer one is drawn at its even pace, if the chart is about as long as it.
 * @type {(limits: Explained[], span: import("../../core/history.js").Span) =>
 *     {limit: Explained, height: number, isPace: boolean} | undefined}
 */
function tightest(limits, { stepMs, steps }) {
    const lines = limits.map((limit) => {
        const ms = periodMs(limit.per ?? "sec");
        return { limit, ms, height: (limit.amount * stepMs) / ms, isPace: ms > stepMs };
    });
    const near = lines.filter(({ ms }) => ms <= 2 * stepMs * steps);
    return (near.length > 0 ? near : lines).sort((a, b) => a.height - b.height)[0];
}

/** @type {(series: Series, shown: string, limits: Explained[]) => HTMLElement} */
function usePanel(series, shown, limits) {
    const { words, step } = series.span;
    const isPeak = shown === "peak";
    const type = typeOf(shown);
    const { label, of } = SHOWN[shown];
    const values = stepsOf(series, of);
    const refused = stepsOf(series, (row) => row.refused);
    const line = tightest(limits, isPeak ? { ...series.span, stepMs: 1000 } : series.span);
    const isDrawn = line && fitsChart(values, line.height);
    const legend = line && [
        line.limit.amount === 0
            ? "Blocked"
            : `${line.isPace ? "Even pace for" : "Limit of"} ${rate(line.limit)}`,
        line.limit.layer === "override" && " (override)",
        !isDrawn &&
            line.height !== line.limit.amount &&
            `: ${quantity(type, line.height)}/${isPeak ? "sec" : step}`,
        !isDrawn && ", off the chart",
    ];
    return panel(
        "admitted",
        `${words[0].toUpperCase()}${words.slice(1)}, by the ${step}`,
        quantity(type, isPeak ? Math.max(...values) : sum(values)),
        muted(label),
        barChart(series, { label, type, values, refused, limit: line?.height }),
        h(
            "p",
            { class: "legend" },
            h("span", { class: isDrawn && "key-limit" }, legend ?? "No limit of this type"),
            sum(refused) > 0 && h("span", { class: "key-mark" }, `${number(sum(refused))} refused`),
        ),
    );
}

/** @type {(tenant: Tenant, shown: string, signal: AbortSignal) => Promise<HTMLElement[]>} */
async function draw(tenant, shown, signal) {
    const [explanation, ...spans] = await Promise.all([
        explainTenant(tenant, signal),
        ...Object.values(SPANS).map((span) => readSeries(tenant.level, tenant.name, span, signal)),
    ]);
    const limits = explanation.limits.filter(
        (limit) =>
            limit.level === tenant.level &&
            limit.type === typeOf(shown) &&
            limit.amount !== UNLIMITED &&
            limit.layer !== "shadow",
    );
    const peak = Math.max(0, ...spans[0].rows.map((row) => row.peak_per_sec));
    const isSummed = server.followers.length > 0;
    const remarks = [
        peak > 0 && `Its busiest second of the last hour had ${isSummed ? "up to " : ""}`,
        peak > 0 && `${number(peak)} operations. `,
        isSummed && "All nodes are added up. ",
        limits.length > 0 && "Lines show the present limits",
        limits.some(({ scope }) => scope !== "cluster") &&
            "; one in machine scope holds on each server apart",
        limits.length > 0 && ".",
    ];
    const panels = spans.map((series) => usePanel(series, shown, limits));
    return [
        h("div", { class: "panels" }, panels),
        remarks.some(Boolean) && h("p", { class: "footnote" }, remarks),
        gapsNote(...spans),
    ].filter((part) => part instanceof HTMLElement);
}

/** @type {(tenant: Tenant, signal: AbortSignal) => HTMLElement} */
export function useCard(tenant, signal) {
    const area = liveArea();
    const labels = Object.entries(SHOWN).map(([type, { label }]) => [type, label]);
    const form = choice("Show", "show", Object.fromEntries(labels), signal, (shown, turn) =>
        keepDrawingHistory(area, EVERY_MS, turn, () => draw(tenant, shown, turn)),
    );
    return card(cardHead("Use", form), area);
}
