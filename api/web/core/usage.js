// Finds the live buckets of a page of quotas. Each request makes the server walk all its buckets,
// so one asks for many subjects at once.
import { getFromAllNodes } from "./nodes.js";
import { isPlan, levelOf, namesOf, patternOf } from "./subject.js";

const MAX_PATTERN_BYTES = 1000;
const MAX_BUCKETS = 1000;

/** @typedef {{buckets: Bucket[], isComplete: boolean}} Usage */
/** @typedef {{level: Level, names: Set<string>, paths: string[]}} Batch */

/**
 * A default may have a bucket for everyone, so it shares no request.
 * @type {(batch: Batch, level: Level, name: string) => boolean}
 */
const fits = (batch, level, name) =>
    batch.level === level &&
    batch.names.has("*") === (name === "*") &&
    new Blob([patternOf([...batch.names, name])]).size <= MAX_PATTERN_BYTES;

/** @type {(paths: string[]) => Batch[]} */
function batchesOf(paths) {
    /** @type {Batch[]} */
    const batches = [];
    for (const path of paths.filter((one) => !isPlan(one))) {
        const level = levelOf(path);
        const name = namesOf(path)[level] ?? "";
        const batch = batches.find((candidate) => fits(candidate, level, name));
        batch?.names.add(name);
        batch?.paths.push(path);
        if (!batch) batches.push({ level, names: new Set([name]), paths: [path] });
    }
    return batches;
}

/** @type {(paths: string[], signal: AbortSignal) => Promise<Coverage & {found: Map<string, Usage>}>} */
export async function readUsage(paths, signal) {
    const found = new Map();
    /** @type {Coverage} */
    let coverage = {};
    for (const batch of batchesOf(paths)) {
        const filter = { [batch.level]: patternOf(batch.names) };
        /** @type {UsagePage} */
        const page = await getFromAllNodes(
            "v1/usage",
            { ...filter, regex: true, page_size: MAX_BUCKETS },
            signal,
        );
        if (!coverage.unavailable?.length)
            coverage = { unavailable: page.unavailable, isLocal: page.isLocal };
        const cutAt = page.next === null ? null : (page.usage.at(-1)?.subject ?? "");
        for (const path of batch.paths) {
            const buckets = page.usage.filter((bucket) => bucket.subject === path);
            found.set(path, { buckets, isComplete: cutAt === null || path < cutAt });
        }
    }
    return { found, ...coverage };
}
