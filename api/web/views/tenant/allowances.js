// What is left of each of a tenant's limits, and when it renews.
import { linkTo } from "../../core/address.js";
import { pathTo, readAllowances } from "../../core/allowances.js";
import { h } from "../../core/dom.js";
import { instant, left, number, when } from "../../core/format.js";
import { limitsOf } from "../../core/quotas.js";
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

/**
 * A node without Redis has only its share of a cluster limit's burst.
 * @type {(bucket: {type: string, balance: number, burst: number, scope?: string, shares?: number,
 *     node?: string, server: string | null}) => (HTMLElement | false)[]}
 */
function whatIsLeft({ type, balance, burst, scope, shares, node, server: named }) {
    const whole = Math.floor(burst / (shares ?? 1));
    const isOneNode = node && (shares || (server.followers.length > 0 && scope !== "cluster"));
    const places = [named, isOneNode && `node ${node}`].filter(Boolean).join(", ");
    const isNoted = places !== "" && (Boolean(shares) || balance < whole);
    return [
        gauge(type, balance, whole),
        isNoted && muted(shares ? "the share of " : "on ", name(places)),
    ];
}

/** @type {(limit: Explained) => Child} */
function renewal(limit) {
    const fullInMs = limit.wait_ms;
    if (limit.blocked)
        return limit.until ? `When the override ends, ${instant(limit.until)}` : muted("Never");
    if (!limit.per) return muted("As slots are freed");
    const isFixed = limit.window === "fixed";
    if (!fullInMs || fullInMs < SHORT_WAIT_MS)
        return muted(isFixed ? `At the start of each ${limit.per}` : "Continuously");
    // A wait stops at an override's end, and the page's clock may be a heartbeat behind.
    if (limit.until && nowMs() + fullInMs >= Date.parse(limit.until) - SHORT_WAIT_MS)
        return `The override ends first, ${when(fullInMs, nowMs())}`;
    return `${isFixed ? "Whole again" : "Continuously; full"} ${when(fullInMs, nowMs())}`;
}

/** @type {(limit: Rate & {layer: string, subject: string, reduction?: boolean}) => string} */
const keyOf = ({ subject, layer, type, per, reduction }) =>
    [subject, layer, type, per, reduction || ""].join("\n");

/** @type {(allowance: Allowance) => Row} */
function ownRow({ limit, server: named, servers }) {
    const { remaining: balance, burst = limit.amount } = limit;
    return {
        key: keyOf(limit),
        limit,
        subject: limit.subject,
        remark: limit.until && muted(left(limit.until, nowMs())),
        left: [
            ...whatIsLeft({ ...limit, balance, burst, server: named }),
            servers > 1 && balance < burst && muted(`(emptiest of ${number(servers)} servers)`),
        ],
        renews: renewal(limit),
    };
}

/** @type {(limit: Rate) => Child} */
const cycle = ({ amount, per }) =>
    muted(amount === 0 ? "Never" : per ? `Each ${per}` : "As slots are freed");

/** @type {(bucket: Bucket) => Row} */
const otherRow = (bucket) => ({
    key: [keyOf(bucket), bucket.holder, bucket.server, bucket.node].join("\n"),
    limit: bucket,
    subject: bucket.subject,
    remark: bucket.subject.includes("/*") && bucket.holder && muted("for ", name(bucket.holder)),
    left: whatIsLeft(bucket),
    renews: cycle(bucket),
});

/**
 * The limits of narrower rules that have no bucket, which is what becomes of a full one.
 * @type {(tenant: Tenant, rules: Quota[], buckets: Bucket[]) => Row[]}
 */
const unusedRows = (tenant, rules, buckets) =>
    rules
        .filter(({ subject }) => subject !== pathTo(tenant))
        .flatMap((quota) =>
            limitsOf(quota).map(({ limit, ...rest }) => ({
                ...limit,
                ...rest,
                subject: quota.subject,
            })),
        )
        .filter((limit) => !buckets.some((bucket) => keyOf(bucket) === keyOf(limit)))
        .map((limit) => ({
            key: keyOf(limit),
            limit,
            subject: limit.subject,
            remark: null,
            left: gauge(limit.type, limit.burst ?? limit.amount, limit.burst ?? limit.amount),
            renews: cycle(limit),
        }));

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
    const { own, suspended, others, usage, rules } = await readAllowances(tenant, signal);
    const narrower = [
        ...distinct(others).map(otherRow),
        ...(usage.next === null ? unusedRows(tenant, rules.quotas, others) : []),
    ];
    const rows = [
        ...own.map(ownRow),
        ...suspended.filter(({ reason }) => reason !== "displaced").map(suspendedRow),
        ...narrower.slice(0, MOST_OTHERS),
    ];
    const listing = table("Allowances", rows, (row) => row.key, [
        { title: "Limit", cell: (row) => limitLabel(row.limit, row.remark) },
        { title: "Set by", cell: (row) => subjectLink(row.subject) },
        { title: "Left", kind: "wide", cell: (row) => h("span", { class: "inline" }, row.left) },
        { title: "Renews", kind: "wide", cell: (row) => row.renews },
    ]);
    const hasUnlistedPlan = rules.quotas.some(
        ({ subject, plan }) =>
            plan && subject !== pathTo(tenant) && !others.some((one) => one.subject === subject),
    );
    const isCut =
        hasUnlistedPlan ||
        usage.next !== null ||
        rules.next !== null ||
        narrower.length > MOST_OTHERS;
    return [
        rows.length > 0 ? listing : empty(`No limit is in force for this ${tenant.level} itself.`),
        isCut &&
            h("p", { class: "footnote" }, "It has more limits or buckets than are shown here."),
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
