// What is left of each of a tenant's limits, and when it renews.
import { linkTo } from "../../core/address.js";
import { readAllowances } from "../../core/allowances.js";
import { h } from "../../core/dom.js";
import { instant, left, number, when } from "../../core/format.js";
import { nowMs, server } from "../../core/server.js";
import { card, cardHead, empty, limitLabel, muted, name } from "../../parts/blocks.js";
import { coverageNotes } from "../../parts/coverage.js";
import { gauge } from "../../parts/gauge.js";
import { keepDrawing, liveArea } from "../../parts/live.js";
import { table } from "../../parts/table.js";
import { subjectLink } from "../../parts/tenant_link.js";

const EVERY_MS = 2000;
const MOST_OTHERS = 8;
/** A wait that is over before the next refresh is not worth a figure. */
const SHORT_WAIT_MS = EVERY_MS;

/** @typedef {import("../../core/allowances.js").Tenant} Tenant */
/** @typedef {import("../../core/allowances.js").Allowance} Allowance */
/** @typedef {import("../../core/dom.js").Child} Child */
/** @typedef {{limit: Rate & {layer: string}, subject: string, remark: Child, left: Child, renews:
 *     Child, key: string}} Row */

/** @param {Bucket} bucket */
function whereIs(bucket) {
    const node = server.followers.length > 0 && (bucket.scope !== "cluster" || bucket.shares);
    const places = [bucket.server, node && `node ${bucket.node}`].filter(Boolean).join(", ");
    return places && muted(bucket.shares ? "the share of " : "on ", name(places));
}

/** @param {Allowance} allowance */
function whatIsLeft({ limit, buckets }) {
    const [emptiest] = buckets;
    if (!emptiest) return gauge(limit.type, limit.remaining, limit.burst ?? limit.amount);
    if (emptiest.balance >= emptiest.burst)
        return gauge(limit.type, emptiest.burst, emptiest.burst);
    const isShared = emptiest.scope === "cluster" && !emptiest.shares;
    return [
        gauge(limit.type, emptiest.balance, emptiest.burst),
        whereIs(emptiest),
        !isShared && buckets.length > 1 && muted(`(emptiest of ${number(buckets.length)})`),
    ];
}

/** @type {(allowance: Allowance) => Child} */
function renewal({ limit, fullInMs }) {
    if (limit.blocked)
        return limit.until ? `When the override ends, ${instant(limit.until)}` : muted("Never");
    if (!limit.per) return muted("As slots are freed");
    const isFixed = limit.window === "fixed";
    if (!fullInMs || fullInMs < SHORT_WAIT_MS)
        return muted(isFixed ? `At the start of each ${limit.per}` : "Continuously");
    return `${isFixed ? "Whole again" : "Continuously; full"} ${when(fullInMs, nowMs())}`;
}

/** @type {(limit: Rate & {layer: string, subject: string, reduction?: boolean}) => string} */
const keyOf = ({ subject, layer, type, per, reduction }) =>
    [subject, layer, type, per, reduction].join("\n");

/** @type {(allowance: Allowance) => Row} */
const ownRow = (allowance) => ({
    key: keyOf(allowance.limit),
    limit: allowance.limit,
    subject: allowance.limit.subject,
    remark: allowance.limit.until && muted(left(allowance.limit.until, nowMs())),
    left: whatIsLeft(allowance),
    renews: renewal(allowance),
});

/** @type {(bucket: Bucket) => Row} */
const otherRow = (bucket) => ({
    key: [keyOf(bucket), bucket.holder, bucket.server, bucket.node].join("\n"),
    limit: bucket,
    subject: bucket.subject,
    remark: bucket.subject.includes("/*") && bucket.holder && muted("for ", name(bucket.holder)),
    left: [gauge(bucket.type, bucket.balance, bucket.burst), whereIs(bucket)],
    renews: muted(bucket.per ? `Each ${bucket.per}` : "As slots are freed"),
});

/** @type {(limit: Explained) => Row} */
const suspendedRow = (limit) => ({
    key: `not ${keyOf(limit)}`,
    limit,
    subject: limit.subject,
    remark: null,
    left: muted(`Not in force: ${limit.detail}`),
    renews: muted("–"),
});

/**
 * Every node lists its view of a bucket that they share.
 * @param {Bucket[]} buckets emptiest first
 */
const distinct = (buckets) =>
    buckets.filter(
        (bucket, at) =>
            buckets.findIndex((b) => keyOf(b) === keyOf(bucket) && b.holder === bucket.holder) ===
            at,
    );

/** @type {(tenant: Tenant, signal: AbortSignal) => Promise<Child>} */
async function draw(tenant, signal) {
    const { own, suspended, others, usage } = await readAllowances(tenant, signal);
    const narrower = distinct(others);
    const rows = [
        ...own.map(ownRow),
        ...suspended.filter(({ reason }) => reason !== "displaced").map(suspendedRow),
        ...narrower.slice(0, MOST_OTHERS).map(otherRow),
    ];
    const listing = table("Allowances", rows, (row) => row.key, [
        { title: "Limit", cell: (row) => limitLabel(row.limit, row.remark) },
        { title: "Set by", cell: (row) => subjectLink(row.subject) },
        { title: "Left", kind: "wide", cell: (row) => h("span", { class: "inline" }, row.left) },
        { title: "Renews", kind: "wide", cell: (row) => row.renews },
    ]);
    const isCut = usage.next !== null || narrower.length > MOST_OTHERS;
    return [
        rows.length > 0 ? listing : empty(`No limit is in force for this ${tenant.level} itself.`),
        isCut && h("p", { class: "footnote" }, "It has more buckets than are shown here."),
        ...coverageNotes(usage),
    ];
}

/** @type {(tenant: Tenant, signal: AbortSignal) => HTMLElement} */
export function allowancesCard(tenant, signal) {
    const area = liveArea();
    keepDrawing(area, EVERY_MS, signal, () => draw(tenant, signal));
    const search = { by: tenant.level, match: "exact", name: tenant.name };
    const all = h("a", { href: linkTo("buckets", search) }, "All buckets");
    return card(cardHead("Allowances", all), area);
}
