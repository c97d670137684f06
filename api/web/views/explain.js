// "Why was this refused?": the answer that a check would get now, and each limit behind it.
import { linkTo } from "../core/address.js";
import { h } from "../core/dom.js";
import { left, quantity, unspell, when } from "../core/format.js";
import { getFromAllNodes } from "../core/nodes.js";
import { nowMs, server } from "../core/server.js";
import { badge, card, cardHead, empty, heading, limitLabel, muted } from "../parts/blocks.js";
import { checkbox, field, input, ticked } from "../parts/controls.js";
import { coverageNotes } from "../parts/coverage.js";
import { bucketGauge } from "../parts/gauge.js";
import { filters, keepDrawing, liveArea } from "../parts/live.js";
import { table } from "../parts/table.js";
import { subjectLink } from "../parts/tenant_link.js";
import { verdicts } from "../parts/verdict.js";

const EVERY_MS = 1000;
/** A check needs a user, also to ask about a table. This one stands for any without a quota. */
const ANYONE = "quotad-dashboard";
const NAMES = {
    user: "User",
    group: "Group",
    table: "Table",
    namespace: "Namespace",
    server: "Server",
    region: "Region",
};
const WORK = {
    reads: "Reads",
    writes: "Writes",
    scans: "Scans",
    read_bytes: "Bytes read",
    write_bytes: "Bytes written",
    handler_ms: "Handler ms",
};
const FLAGS = { atomic: "Atomic", background: "Background", hold: "Holds a ticket" };

/** @param {Explained} limit */
const keyOf = (limit) =>
    [limit.subject, limit.held_by, limit.layer, limit.type, limit.per, limit.reduction].join("\n");

/** @param {Explained} limit */
const limitOf = (limit) =>
    limitLabel(
        limit,
        limit.reduced && !limit.reduction && badge("warn", "reduced"),
        limit.until && muted(left(limit.until, nowMs())),
        !!limit.share && muted(`fair share ${quantity(limit.type, limit.share)}/${limit.per}`),
    );

/** @param {Explained} limit */
function room({ blocked, wait_ms, layer, type, until }) {
    const tone = layer === "shadow" ? "plain" : "bad";
    if (blocked) return badge(tone, until ? when(Date.parse(until) - nowMs(), nowMs()) : "never");
    if (!wait_ms) return badge("good", "now");
    return badge(tone, type === "concurrency" ? "when a slot is freed" : when(wait_ms, nowMs()));
}

/** @param {Explained} limit */
function balance(limit) {
    const burst = limit.burst ?? limit.amount;
    return bucketGauge({ ...limit, burst, balance: limit.remaining });
}

/** @type {import("../parts/table.js").Column<Explained>[]} */
const SHARED_COLUMNS = [
    {
        title: "Quota",
        cell: ({ subject, held_by }) => [
            subjectLink(subject),
            held_by && muted(" held by ", subjectLink(held_by)),
        ],
    },
    { title: "Limit", kind: "wide", cell: limitOf },
];

/** @param {Explained[]} limits */
const inForce = (limits) =>
    table("Limits in force", limits, keyOf, [
        ...SHARED_COLUMNS,
        { title: "Balance", kind: "wide", cell: balance },
        { title: "Has room", cell: room },
    ]);

/** @param {Explained[]} limits */
const passedOver = (limits) =>
    table("Passed over", limits, keyOf, [
        ...SHARED_COLUMNS,
        {
            title: "Because",
            kind: "wide",
            cell: ({ detail, by }) => h("span", {}, detail, by ? [": ", subjectLink(by)] : null),
        },
    ]);

/** @param {Record<string, string>} values */
function omissionHint(values) {
    const missing = ["user", "group", "table", "server"].filter((level) => !values[level]);
    const by = Object.keys(NAMES).find((level) => values[level]) ?? "user";
    const href = linkTo("buckets", { by, match: "exact", name: values[by] });
    const levels = new Intl.ListFormat("en-GB", { type: "disjunction" }).format(missing);
    return (
        missing.length > 0 &&
        h(
            "p",
            { class: "muted" },
            !values.user && "This is for a user who has no quota of their own. ",
            `If the request named a ${levels}, enter it too: each may have limits and buckets. Or `,
            h("a", { href }, `see this ${by}'s buckets on every server`),
            ".",
        )
    );
}

/**
 * @type {(values: Record<string, string>, signal: AbortSignal) =>
 *     Promise<import("../core/dom.js").Child>}
 */
async function draw(values, signal) {
    if (!Object.keys(NAMES).some((key) => values[key] && key !== "region"))
        return empty("Enter the user, or the table, whose request was refused.");
    const check = {
        ...values,
        user: values.user || ANYONE,
        read_bytes: unspell(values.read_bytes),
        write_bytes: unspell(values.write_bytes),
    };
    /** @type {(work: object) => Promise<Explanation>} */
    const ask = (work) => getFromAllNodes("v1/explain", { ...check, ...work }, signal);
    // The write goes first, since asking brings a node's view of its counters in Redis up to date.
    const write = Object.keys(WORK).some((key) => values[key]) ? null : await ask({ writes: 1 });
    const asked = await ask({});
    const { limits, passed_over } = asked;
    const isAdmitted = [asked, write].every((one) => one?.answer?.allowed ?? true);
    const hasPeers = server.followers.length > 0;
    return [
        ...verdicts(asked, write),
        (isAdmitted || !values.user) && omissionHint(values),
        card(
            cardHead("Limits in force", hasPeers && muted("Each on the node with the least room")),
            limits.length > 0 ? inForce(limits) : empty("No limit covers this request."),
            coverageNotes(asked),
        ),
        passed_over.length > 0 && card(cardHead("Passed over"), passedOver(passed_over)),
    ];
}

/** @type {import("../main.js").View} */
export function explain(query, signal) {
    const area = liveArea();
    area.classList.add("stack");
    /** @param {Record<string, string>} labels */
    const inputs = (labels) =>
        Object.entries(labels).map(([key, label]) =>
            field(label, input({ name: key, value: query[key] })),
        );
    const flags = Object.entries(FLAGS).map(([key, label]) =>
        ticked(checkbox(key in query, key), label),
    );
    const work = h(
        "details",
        { open: Object.keys({ ...WORK, ...FLAGS }).some((key) => key in query) },
        h("summary", {}, "The request's work (a read and a write are tried, unless you say)"),
        h("div", { class: "fields" }, inputs(WORK)),
        h("div", { class: "fields" }, flags),
    );
    const form = filters(
        [h("div", { class: "fields" }, inputs(NAMES)), work],
        signal,
        (values, turn) => keepDrawing(area, EVERY_MS, turn, () => draw(values, turn)),
    );
    return [
        heading(
            "Why was this refused?",
            "Describe a request to see the answer that it would get now. Nothing is charged.",
        ),
        card(form),
        area,
    ];
}
