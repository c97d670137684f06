// The overview's charts: everyone's recorded traffic, or this node's rates as the page sees them.
import { h, render } from "../core/dom.js";
import { number } from "../core/format.js";
import { isHistoryOff, MEASURES, readSeries, SPANS, stepsOf, sum } from "../core/history.js";
import { getFromAllNodes } from "../core/nodes.js";
import { isFollower, server, watchServer } from "../core/server.js";
import { samples } from "../core/traffic.js";
import { card, cardHead, muted } from "../parts/blocks.js";
import { barChart, liveChart, panel } from "../parts/chart.js";
import { choice } from "../parts/choice.js";
import { gapsNote } from "../parts/gaps.js";
import { keepDrawing, liveArea } from "../parts/live.js";

const EVERY_MS = 5000;
const CHOICES = { hour: "last hour", day: "last 24 hours", live: "live, by the second" };
/** The history is by name, so a chart of everyone costs a row for each user and step. */
const MOST_PAGES = 6;
const HEAVIEST = 10;

/** @typedef {import("../core/history.js").Series} Series */
/** @typedef {import("../core/history.js").Span} Span */
/** @typedef {Series & {names?: number}} Traffic `names` counts them if it is not of everyone */

/** @type {[import("../parts/chart.js").Outcome, string][]} */
const OUTCOMES = [
    ["admitted", "Admitted"],
    ["refused", "Refused"],
    ["shadowed", "Would be refused"],
    ["degraded", "Decided without Redis"],
];

/** @type {(span: Span, signal: AbortSignal) => Promise<Traffic | null>} */
async function ofHeaviest(span, signal) {
    const query = { window: span === SPANS.hour ? "1h" : "1d", limit: HEAVIEST };
    /** @type {Top[]} */
    const tops = await Promise.all(
        ["total", "refused"].map((order) => getFromAllNodes("v1/top", { ...query, order }, signal)),
    );
    const names = new Set(tops.flatMap(({ top }) => top.map(({ name }) => name)));
    const each = await Promise.all([...names].map((one) => readSeries("user", one, span, signal)));
    if (each.length === 0) return null;
    return { ...each[0], rows: each.flatMap(({ rows }) => rows), names: names.size };
}

/** @param {import("../parts/chart.js").Outcome} outcome */
function liveRate(outcome) {
    const latest = samples.at(-1);
    return latest ? number(Math.round(latest[outcome])) : "–";
}

const hasPeers = () => server.followers.length > 0 || isFollower();
const rateUnit = () => muted(hasPeers() ? "checks/sec now, on this node" : "checks/sec now");

function livePanels() {
    const seen = OUTCOMES.filter(([one], at) => at < 2 || samples.some((sample) => sample[one]));
    const panels = seen.map(([outcome, title]) =>
        panel(outcome, title, liveRate(outcome), rateUnit(), liveChart(title, outcome)),
    );
    return [h("div", { class: "panels" }, panels)];
}

/** @param {Traffic} traffic */
function recordedPanels(traffic) {
    const { step, words } = traffic.span;
    const whose = server.followers.length > 0 ? ", all nodes" : "";
    /** @type {(at: number, label: string, figure: (row: Totals) => number) => HTMLElement} */
    function recorded(at, label, figure) {
        const [outcome, title] = OUTCOMES[at];
        const values = stepsOf(traffic, figure);
        // The live rate is only this node's, which beside followers may be none of the traffic.
        const [latest, unit] = whose
            ? [number(values[values.length - 1]), muted(`${label} so far this ${step}`)]
            : [liveRate(outcome), rateUnit()];
        return panel(
            outcome,
            title,
            latest,
            unit,
            barChart(traffic, { label, type: "request_number", values }),
            h(
                "p",
                { class: "legend" },
                `By the ${step}: ${number(sum(values))} ${label} in the ${words}${whose}`,
            ),
        );
    }
    const panels = [
        recorded(0, "operations", MEASURES.request_number.of),
        recorded(1, "checks", (row) => row.refused),
    ];
    const rare = OUTCOMES.slice(2).filter(([outcome]) => samples.at(-1)?.[outcome]);
    const remarks = [
        ...rare.map(
            ([outcome, title]) =>
                `${title}: ${liveRate(outcome)} checks/sec${hasPeers() ? " on this node" : ""}. `,
        ),
        traffic.names !== undefined &&
            `There are too many users to add up, so each ${step} shows only the ` +
                `${traffic.names} who were admitted or refused the most.`,
    ];
    return [
        h("div", { class: "panels" }, panels),
        remarks.some(Boolean) && h("p", { class: "footnote" }, remarks),
        gapsNote(traffic),
    ];
}

/** @type {(area: HTMLElement, span: Span | undefined, signal: AbortSignal) => void} */
function keepCharting(area, span, signal) {
    /** @type {(() => import("../core/dom.js").Child) | null} */
    let picture = null;
    let areTooMany = false;

    /** @returns {Promise<Traffic | null>} null if only the live rates can be had */
    async function read() {
        if (!span || isHistoryOff()) return null;
        const all = areTooMany ? null : await readSeries("user", null, span, signal, MOST_PAGES);
        if (all?.next === null) return all;
        areTooMany = true;
        return ofHeaviest(span, signal);
    }

    keepDrawing(area, EVERY_MS, signal, async () => {
        const traffic = await read().catch((error) => {
            picture = null;
            throw error;
        });
        picture = traffic ? () => recordedPanels(traffic) : livePanels;
        return picture();
    });
    // The rates change with each heartbeat, and the history more slowly.
    watchServer(() => picture && render(area, picture()), signal);
}

/** @type {(signal: AbortSignal) => HTMLElement} */
export function trafficCard(signal) {
    const area = liveArea();
    const form = choice("Charts", "charts", CHOICES, signal, (span, turn) =>
        keepCharting(area, SPANS[span], turn),
    );
    watchServer(() => (form.hidden = isHistoryOff()), signal);
    return card(cardHead("Traffic", form), area);
}
