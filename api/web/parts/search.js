// The search form that the lists of quotas and of buckets share.
import { isPath, LEVELS, literal, namesOf, readable } from "../core/subject.js";
import { field, input, select } from "./controls.js";

const MATCHES = { contains: "contains", exact: "is exactly", regex: "matches regex" };
const PLACES = { name: "any name", ...Object.fromEntries(LEVELS.map((level) => [level, level])) };

/**
 * `q` is a subject's path.
 * @param {Record<string, string>} query
 */
export function searchFields({ by, match, q = "", name = readable(q) }) {
    const placeholder = "a name, or a subject such as users/alice";
    return [
        field("Search by", select(PLACES, by, "by")),
        field("Match", select(MATCHES, match, "match")),
        field("Name", input({ type: "search", name: "name", value: name, placeholder }), "grow"),
    ];
}

/** @type {(values: Record<string, string>) => import("../core/api.js").Query} */
export function searchQuery({ by, match, name }) {
    if (!name) return {};
    if (isPath(name) && match === "contains") {
        const { plan, ...names } = /** @type {Names & {plan?: string}} */ (namesOf(name));
        return { ...names, name: plan };
    }
    if (match === "exact") return { [by]: name };
    return { [by]: match === "regex" ? name : `(?i).*${literal(name)}.*`, regex: true };
}
