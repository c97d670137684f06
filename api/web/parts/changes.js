// What a write changed: each limit or setting, before and after.
import { h } from "../core/dom.js";
import { instant, plural, rate, terms } from "../core/format.js";
import { isPath, readable } from "../core/subject.js";
import { layerBadge, muted, name } from "./blocks.js";
import { subjectLink } from "./tenant_link.js";

/** @type {(change: Change, value: unknown, exactly?: boolean) => string} */
function describe({ layer, type }, value, exactly = false) {
    if (value === null) return "none";
    if (exactly || layer === "settings" || typeof value !== "object")
        return typeof value === "string" ? value : JSON.stringify(value);
    const limit = /** @type {Limit} */ (value);
    const parts = [rate({ type, ...limit }), ...terms(type, limit)];
    if (limit.until) parts.push(`until ${instant(limit.until)}`);
    if (limit.replace) parts.push("replacing");
    return parts.join(", ");
}

/** @param {Change} change */
function difference(change) {
    if (change.layer === "usage") return ["buckets refilled"];
    // Rounding can hide a small change.
    const exactly = describe(change, change.before) === describe(change, change.after);
    /** @type {(tag: "del" | "ins", value: unknown) => HTMLElement} */
    const side = (tag, value) =>
        value === null ? muted("none") : h(tag, {}, describe(change, value, exactly));
    const arrow = h("span", { class: "muted", role: "img", "aria-label": "became" }, " → ");
    return [side("del", change.before), arrow, side("ins", change.after)];
}

/** @type {(change: Change, hasLink: boolean) => HTMLElement} */
const line = (change, hasLink) =>
    h(
        "li",
        {},
        h(
            "span",
            { class: "inline" },
            hasLink && isPath(change.subject)
                ? subjectLink(change.subject)
                : name(readable(change.subject)),
            change.layer !== "usage" && muted(change.type),
            layerBadge(change.layer),
        ),
        h("span", {}, difference(change)),
    );

/**
 * `rest` counts those that are left out. Links are for a view: in a dialog they would lead nowhere.
 * @type {(changes: Change[], rest: number, hasLinks?: boolean) => HTMLElement}
 */
export function changeList(changes, rest, hasLinks = false) {
    return h(
        "ul",
        { class: "changes" },
        changes.map((change) => line(change, hasLinks)),
        rest !== 0 && h("li", {}, muted(`and ${plural(rest, "more change")}`)),
    );
}
