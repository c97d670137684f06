// Charts: a bar for each step of the history, or a line for the rates that the page has seen.
import { h, svg } from "../core/dom.js";
import { duration, number, quantity } from "../core/format.js";
import { DAY_MS, timeOf } from "../core/history.js";
import { HISTORY_MS, samples } from "../core/traffic.js";
import { UNITS } from "../core/types.js";
import { muted } from "./blocks.js";

const LIVE_SPANS_MS = [30_000, 60_000, 120_000, HISTORY_MS];
const SIZE = 100;
const BAR_SHARE = 0.74;
/** So that a step with any use can be told from one with none. */
const LEAST_HEIGHT = 1.5;
/** A limit that is further above the use would flatten the bars, so it is named and not drawn. */
const MOST_HEADROOM = 8;

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @typedef {import("../core/dom.js").Child} Child */
/** @typedef {import("../core/history.js").Series} Series */
/** @typedef {keyof import("../core/traffic.js").Counts} Outcome */

/**
 * The next round number, so that the scale seldom changes.
 * @type {(type: string, peak: number) => number}
 */
function ceilingOver(type, peak) {
    const unit = UNITS[type] === "bytes" ? 1024 ** Math.floor(Math.log2(peak || 1) / 10) : 1;
    const decade = unit * 10 ** Math.floor(Math.log10(Math.max(peak / unit, 1)));
    // Half of it is a tick too, and should be a whole number.
    const steps = decade < 10 ? [2, 4, 6, 8, 10] : [1.2, 1.6, 2, 3, 4, 5, 6, 8, 10];
    return decade * (steps.find((step) => step * decade >= peak * 1.03) ?? 12);
}

/** @type {(type: string, value: number) => string} */
function tick(type, value) {
    if (UNITS[type] === "bytes") return quantity(type, value);
    return compact.format(value) + (UNITS[type] === "ms" && value > 0 ? " ms" : "");
}

/** @type {(label: string, ticks: string[], times: string[], shapes: Child[]) => HTMLElement} */
function plot(label, ticks, times, shapes) {
    /** @type {(className: string, labels: string[]) => HTMLElement} */
    const axis = (className, labels) =>
        h(
            "div",
            { class: className, "aria-hidden": "true" },
            labels.map((text) => muted(text)),
        );
    const grid = `M0,0 H${SIZE} M0,${SIZE / 2} H${SIZE} M0,${SIZE} H${SIZE}`;
    const frame = { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none" };
    return h(
        "div",
        { class: "plot" },
        svg(
            "svg",
            { ...frame, role: "img", "aria-label": label },
            svg("path", { class: "grid", d: grid }),
            ...shapes,
        ),
        axis("y-axis", ticks),
        axis("x-axis", times),
    );
}

/** @type {(type: string, ceiling: number) => string[]} */
const ticksTo = (type, ceiling) => [ceiling, ceiling / 2, 0].map((value) => tick(type, value));

/** @type {(series: Series, at: number) => string} */
function stepName({ fromMs, span }, at) {
    const startMs = fromMs + at * span.stepMs;
    // Noon has the day's date in nearly every time zone.
    if (span.step === "day") return timeOf(startMs + DAY_MS / 2).slice(0, 10);
    return `${timeOf(startMs).slice(11, 16)} UTC`;
}

/** @type {(values: number[], limit: number) => boolean} */
export const fitsChart = (values, limit) => limit <= MOST_HEADROOM * Math.max(...values);

/**
 * @typedef {object} Bars
 * @property {string} label what is counted
 * @property {string} type of limit, for its unit
 * @property {number[]} values one for each step of the series
 * @property {number[]} [refused] marked under the steps that have any
 * @property {number} [limit] what a step may hold
 */

/** @type {(series: Series, bars: Bars) => HTMLElement} */
export function barChart(series, { label, type, values, refused, limit }) {
    const { steps, step, words } = series.span;
    const peak = Math.max(...values);
    const line = limit !== undefined && fitsChart(values, limit) ? limit : null;
    const ceiling = ceilingOver(type, Math.max(peak, line ?? 0));
    const slot = SIZE / steps;

    const bars = values.map((value, at) => {
        const height = value > 0 ? Math.max(LEAST_HEIGHT, (SIZE * value) / ceiling) : 0;
        const column = { x: slot * (at + (1 - BAR_SHARE) / 2), width: slot * BAR_SHARE };
        const also = refused?.[at] ? `, ${number(refused[at])} refused` : "";
        return svg(
            "g",
            { class: at === steps - 1 ? "step unfinished" : "step" },
            svg("title", {}, `${stepName(series, at)}: ${quantity(type, value)} ${label}${also}`),
            svg("rect", { class: "slot", x: slot * at, width: slot, height: SIZE }),
            svg("rect", { class: "use", ...column, y: SIZE - height, height }),
            also && svg("rect", { class: "mark", ...column, y: SIZE + 2, height: 4 }),
        );
    });
    return plot(
        `${label} in the ${words}: at most ${quantity(type, peak)} in one ${step}`,
        ticksTo(type, ceiling),
        [stepName(series, 0), stepName(series, steps / 2), "now"],
        [
            bars,
            line !== null &&
                svg("path", { class: "limit", d: `M0,${SIZE * (1 - line / ceiling)} H${SIZE}` }),
        ],
    );
}

/** Splits the samples where some are missing, so that no line is drawn across a gap. */
function unbrokenRuns() {
    const starts = samples.flatMap((one, at) => (one.fromMs === samples[at - 1]?.toMs ? [] : at));
    return starts.map((start, at) => samples.slice(start, starts[at + 1]));
}

/** @type {(label: string, outcome: Outcome) => HTMLElement} */
export function liveChart(label, outcome) {
    const endMs = samples.at(-1)?.toMs ?? 0;
    const heldMs = endMs - (samples[0]?.fromMs ?? 0);
    const spanMs = LIVE_SPANS_MS.find((span) => span >= heldMs) ?? HISTORY_MS;
    const peak = Math.max(0, ...samples.map((sample) => sample[outcome]));
    const ceiling = ceilingOver("request_number", peak);
    const x = (/** @type {number} */ ms) =>
        Math.max(0, SIZE * (1 - (endMs - ms) / spanMs)).toFixed(2);
    const y = (/** @type {number} */ value) => (SIZE * (1 - value / ceiling)).toFixed(2);
    const shapes = unbrokenRuns().flatMap((run) => {
        const start = x(run[0].fromMs);
        const points = run.map((sample) => `${x(sample.toMs)},${y(sample[outcome])}`);
        const line = `M${start},${y(run[0][outcome])} L${points.join(" ")}`;
        return [
            svg("path", { class: "area", d: `${line} V${SIZE} H${start} Z` }),
            svg("path", { class: "line", d: line }),
        ];
    });
    return plot(
        `${label}: at most ${number(peak)} a second in ${duration(spanMs)}`,
        ticksTo("request_number", ceiling),
        [`${duration(spanMs)} ago`, "now"],
        shapes,
    );
}

/**
 * A chart under its title and its one figure.
 * @type {(tone: string, title: string, figure: string, unit: Child, ...rest: Child[]) =>
 *     HTMLElement}
 */
export const panel = (tone, title, figure, unit, ...rest) =>
    h(
        "div",
        { class: `panel ${tone}` },
        h("h3", {}, title),
        h("p", { class: "figure" }, h("strong", {}, figure), unit),
        ...rest,
    );
