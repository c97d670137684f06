// The quotas, a page at a time, with how full each limit's bucket is.
import { linkTo } from "../core/address.js";
import { get } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { left, number, quantity, rate, terms } from "../core/format.js";
import { limitsOf } from "../core/quotas.js";
import { isCeiling, isScoped, nowMs, watchServer } from "../core/server.js";
import { isPlan, readable } from "../core/subject.js";
import { readUsage } from "../core/usage.js";
import { openEditor } from "../dialogs/editor.js";
import { liftButton } from "../dialogs/lift.js";
import { badge, card, empty, heading, layerBadge, muted, searchFor } from "../parts/blocks.js";
import { writeButton } from "../parts/controls.js";
import { coverageNotes } from "../parts/coverage.js";
import { bucketGauge, gauge, shareLeft } from "../parts/gauge.js";
import { filters, liveArea } from "../parts/live.js";
import { keepPaging } from "../parts/pager.js";
import { searchFields, searchQuery } from "../parts/search.js";
import { table } from "../parts/table.js";
import { subjectLink } from "../parts/tenant_link.js";

const EVERY_MS = 2000;
const PAGE_SIZE = 25;

/** @typedef {import("../core/usage.js").Usage} Usage */
/** @typedef {ReturnType<typeof limitsOf>[number]} Entry */
/** @typedef {Signal["reduces"]} Reduced */

/** @type {(quotas: Quota[], signal: AbortSignal) => Promise<Reduced>} */
async function readReduced(quotas, signal) {
    if (isScoped() || !quotas.flatMap(limitsOf).some(({ limit }) => limit.reduce)) return [];
    /** @type {{signals: Signal[]}} */
    const { signals } = await get("v1/signals", {}, signal);
    return signals.flatMap(({ reduces }) => reduces);
}

/** @param {Bucket} bucket */
const shareOf = ({ balance, burst, shares = 1 }) => shareLeft(balance * shares, burst);

/**
 * The buckets that hold a limit's tenants back, emptiest first.
 * @type {(entry: Entry, usage?: Usage) => Bucket[]}
 */
const bucketsOf = ({ layer, type, limit }, usage) =>
    (usage?.buckets ?? [])
        .filter((b) => b.layer === layer && b.type === type && (b.per || undefined) === limit.per)
        .filter((bucket) => !bucket.dormant)
        .sort((a, b) => shareOf(a) - shareOf(b));

/**
 * Of several buckets, the emptiest. The server drops those that are full.
 * @type {(path: string, entry: Entry, usage?: Usage) => import("../core/dom.js").Child}
 */
function fullness(path, entry, usage) {
    const own = bucketsOf(entry, usage);
    const burst = entry.limit.burst ?? entry.limit.amount;
    /** @param {string} words */
    const link = (words) => h("a", { href: linkTo("buckets", searchFor(path)) }, words);

    if (isPlan(path)) return muted("for each holder");
    if (own.length === 0)
        return usage?.isComplete ? gauge(entry.type, burst, burst) : link("see buckets");
    const count = own.filter((bucket) => !bucket.reduction).length;
    const among = `emptiest of ${usage?.isComplete ? "" : "the first "}${number(count)}`;
    return [bucketGauge(own[0]), (count > 1 || !usage?.isComplete) && link(among)];
}

/** @type {(quota: Quota, entry: Entry, reduced: Reduced, usage?: Usage) => HTMLElement} */
function limitLine({ subject, override }, entry, reduced, usage) {
    const { layer, type, limit } = entry;
    const remarks = terms(type, limit);
    if (layer === "override" && override) remarks.push(left(override.until, nowMs()));
    const isSuspended = layer === "limits" && override?.replace && type in override.limits;
    // A bucket also tells of a signal that only another node has, but an idle limit has no bucket.
    const isReduced =
        bucketsOf(entry, usage).some((bucket) => bucket.reduction) ||
        reduced.some(
            (one) =>
                one.subject === subject &&
                one.layer === layer &&
                one.type === type &&
                one.per === limit.per,
        );
    return h(
        "li",
        {},
        muted(type),
        h(
            "span",
            { class: "inline" },
            h("strong", {}, rate({ type, ...limit })),
            layerBadge(layer),
            isSuspended && badge("plain", "suspended"),
            isReduced &&
                limit.reduce &&
                badge("warn", `reduced to ${quantity(type, limit.reduce.to)}`),
            remarks.length > 0 && muted(remarks.join(", ")),
        ),
        h(
            "span",
            { class: "fullness" },
            isSuspended ? muted("the override takes its place") : fullness(subject, entry, usage),
        ),
    );
}

/** @type {(quota: Quota, reduced: Reduced, usage?: Usage) => HTMLElement} */
function limitList(quota, reduced, usage) {
    const { subject, plan, weight, bypass } = quota;
    const href = linkTo("buckets", searchFor(subject));
    return h(
        "ul",
        { class: "limits" },
        limitsOf(quota).map((entry) => limitLine(quota, entry, reduced, usage)),
        plan &&
            h(
                "li",
                {},
                muted("plan"),
                h("span", {}, subjectLink(`plans/${plan}`, plan)),
                h("span", { class: "fullness" }, h("a", { href }, "see buckets")),
            ),
        !!weight && h("li", {}, muted("weight"), h("strong", {}, number(weight))),
        bypass && h("li", {}, h("span", {}, badge("plain", "bypass"))),
    );
}

/** @param {Quota} quota */
function actions(quota) {
    if (isCeiling(quota.subject)) return muted("your ceiling");
    const label = `Edit ${readable(quota.subject)}`;
    return [
        quota.override && liftButton(quota),
        writeButton("Edit", () => openEditor(quota), { "aria-label": label }),
    ];
}

/**
 * @type {(values: Record<string, string>, after: string | null, signal: AbortSignal) =>
 *     Promise<Page & {content: import("../core/dom.js").Child}>}
 */
async function drawPage(values, after, signal) {
    /** @type {QuotaPage} */
    const { quotas, next } = await get(
        "v1/quotas",
        { ...searchQuery(values), after, page_size: PAGE_SIZE },
        signal,
    );
    if (quotas.length === 0) {
        const words = values.name ? "No quota matches." : "There are no quotas.";
        return { next, content: empty(words) };
    }
    const usage = await readUsage(
        quotas.map((quota) => quota.subject),
        signal,
    );
    const reduced = await readReduced(quotas, signal);
    const content = table("Quotas", quotas, (quota) => quota.subject, [
        { title: "Subject", cell: (quota) => subjectLink(quota.subject) },
        {
            title: "Limits, and what is left of them",
            kind: "wide",
            cell: (quota) => limitList(quota, reduced, usage.found.get(quota.subject)),
        },
        { title: "Actions", kind: "actions", cell: actions },
    ]);
    return { next, content: [content, ...coverageNotes(usage)] };
}

/** @type {import("../main.js").View} */
export function quotas(query, signal) {
    const area = liveArea();
    const form = filters(searchFields(query), signal, (values, search) =>
        keepPaging(area, EVERY_MS, search, (after, turn) => drawPage(values, after, turn), "pages"),
    );
    const actions = h("div");
    const adder = () => writeButton("New quota", () => openEditor(null), { class: "primary" });
    watchServer(() => render(actions, adder()), signal);
    return [
        heading(
            "Quotas",
            "At each level, the most specific subject that has limits supplies them all.",
            actions,
        ),
        card(form, area),
    ];
}
