// Finds tenants and plans by a part of their name: among quotas, and in recent traffic.
import { get, hasStatus } from "./api.js";
import { isHistoryOff } from "./history.js";
import { getFromAllNodes } from "./nodes.js";
import { isInScope } from "./scope.js";
import { server } from "./server.js";
import { isPath, LEVELS, literal, namesOf } from "./subject.js";

const KINDS = [...LEVELS, "plan"];
const MOST_FOUND = 8;
const MOST_TALKERS = 500;
const TALKERS_LAST_MS = 20_000;

/** @typedef {{kind: Level | "plan", name: string}} Found */

/**
 * A source that is turned off, or that cannot take the text as a name, has nothing to add.
 * @param {unknown} error
 */
const nothingIfRefused = (error) => (hasStatus(error, 400, 403, 409) ? [] : Promise.reject(error));

/** @type {(path: string) => Found[]} */
const namedBy = (path) =>
    Object.entries(namesOf(path)).map(([kind, name]) => /** @type {Found} */ ({ kind, name }));

/** @type {(level: Level) => Promise<Found[]>} */
async function heaviest(level) {
    /** @type {Top} */
    const { top } = await getFromAllNodes("v1/top", {
        by: level,
        window: "1d",
        limit: MOST_TALKERS,
    });
    return top.map(({ name }) => ({ kind: level, name }));
}

/** @type {(query: import("./api.js").Query, signal: AbortSignal) => Promise<Found[]>} */
async function withQuotas(query, signal) {
    /** @type {QuotaPage} */
    const { quotas } = await get("v1/quotas", { ...query, page_size: MOST_FOUND }, signal);
    return quotas.flatMap(({ subject }) => namedBy(subject));
}

/** @type {(level: Level, name: string, signal: AbortSignal) => Promise<Found[]>} */
async function inHistory(level, name, signal) {
    if (isHistoryOff() || !isInScope({ level, name })) return [];
    const query = { by: level, name, step: "month", page_size: 1 };
    /** @type {{history: Totals[]}} */
    const { history } = await getFromAllNodes("v1/history", query, signal);
    return history.map((row) => ({ kind: level, name: row.name }));
}

/** @type {{me: string, atMs: number, found: Found[]} | null} */
let known = null;

/** The names that need no search by the server. They are read once for many keystrokes. */
async function knownNames() {
    const me = JSON.stringify(server.me);
    if (known?.me === me && performance.now() - known.atMs < TALKERS_LAST_MS) return known.found;
    const talkers = await Promise.all(LEVELS.map((by) => heaviest(by).catch(nothingIfRefused)));
    const paths = server.me?.scope ?? [];
    known = { me, atMs: performance.now(), found: [...talkers.flat(), ...paths.flatMap(namedBy)] };
    return known.found;
}

/**
 * Whole names come first, and then those that start with the text. It may be a subject's path.
 * @type {(text: string, signal: AbortSignal) => Promise<Found[]>}
 */
export async function find(text, signal) {
    const pasted = isPath(text) ? namedBy(text).filter(({ kind }) => KINDS.includes(kind)) : [];
    // A list may be cut before it reaches a name, so the text is also tried as a whole name.
    const searches = [
        withQuotas({ name: `(?i).*${literal(text)}.*`, regex: true }, signal),
        ...(pasted.length > 0 ? [] : [withQuotas({ name: text }, signal)]),
        ...(pasted.length > 0 ? [] : LEVELS.map((level) => inHistory(level, text, signal))),
    ].map((search) => search.catch(nothingIfRefused));
    const sought = text.toLowerCase();
    /** @param {Found} found */
    function rank({ name }) {
        const lower = name.toLowerCase();
        const ranks = [name === text, lower === sought, lower.endsWith(`:${sought}`)];
        return [...ranks, lower.startsWith(sought), true].indexOf(true);
    }
    const matches = (await Promise.all([knownNames(), ...searches]))
        .flat()
        .filter(({ name }) => name.toLowerCase().includes(sought))
        .sort((a, b) => rank(a) - rank(b));
    const unique = new Map([...pasted, ...matches].map((one) => [`${one.kind}/${one.name}`, one]));
    return [...unique.values()].filter(({ name }) => name !== "*").slice(0, MOST_FOUND);
}
