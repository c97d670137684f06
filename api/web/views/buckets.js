// Every live bucket, those that tenants have under a default among them.
import { number } from "../core/format.js";
import { getFromAllNodes } from "../core/nodes.js";
import { levelOf } from "../core/subject.js";
import { badge, card, empty, heading, limitLabel, muted } from "../parts/blocks.js";
import { coverageNotes } from "../parts/coverage.js";
import { bucketGauge } from "../parts/gauge.js";
import { filters, liveArea } from "../parts/live.js";
import { keepPaging } from "../parts/pager.js";
import { searchFields, searchQuery } from "../parts/search.js";
import { table } from "../parts/table.js";
import { subjectLink, tenantLink } from "../parts/tenant_link.js";

const EVERY_MS = 2000;
const PAGE_SIZE = 50;

/** @param {Bucket} b */
const keyOf = (b) =>
    [b.subject, b.holder, b.server, b.layer, b.type, b.per, b.reduction, b.node].join("\n");

/** @param {Bucket} bucket */
const limitOf = (bucket) =>
    limitLabel(
        bucket,
        bucket.overflow && badge("bad", "shared overflow"),
        bucket.source && muted("from ", subjectLink(bucket.source)),
    );

/** @param {Bucket} bucket */
const balance = (bucket) =>
    bucket.dormant ? muted("not in force: its signal has cleared") : bucketGauge(bucket);

/** @type {(level: Level, text: string | null) => HTMLElement} */
const optionalName = (level, text) => (text ? tenantLink(level, text) : muted("–"));

/** @param {Bucket[]} usage */
const listing = (usage) =>
    table("Buckets", usage, keyOf, [
        { title: "Quota", cell: (bucket) => subjectLink(bucket.subject) },
        { title: "Holder", cell: (bucket) => optionalName(levelOf(bucket.subject), bucket.holder) },
        { title: "Server", cell: (bucket) => optionalName("server", bucket.server) },
        { title: "Limit", kind: "wide", cell: limitOf },
        { title: "Balance", kind: "wide", cell: balance },
        { title: "Refusals", kind: "number", cell: (bucket) => number(bucket.refusals) },
    ]);

/**
 * @type {(values: Record<string, string>, after: string | null, signal: AbortSignal) =>
 *     Promise<Page & {content: import("../core/dom.js").Child}>}
 */
async function drawPage(values, after, signal) {
    const query = { ...searchQuery(values), after, page_size: PAGE_SIZE };
    /** @type {UsagePage} */
    const page = await getFromAllNodes("v1/usage", query, signal);
    const list = page.usage.length > 0 ? listing(page.usage) : empty("No such bucket is in use.");
    return { next: page.next, content: [list, ...coverageNotes(page)] };
}

/** @type {import("../main.js").View} */
export function buckets(query, signal) {
    const area = liveArea();
    const form = filters(searchFields(query), signal, (values, search) =>
        keepPaging(area, EVERY_MS, search, (after, turn) => drawPage(values, after, turn), "pages"),
    );
    return [
        heading("Buckets", "What is left for each holder. A bucket that is not listed is full."),
        card(form, area),
    ];
}
