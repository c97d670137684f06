// Names that lead to their tenant's page.
import { linkTo } from "../core/address.js";
import { h } from "../core/dom.js";
import { isScoped } from "../core/server.js";
import { levelOf, namesOf, readable } from "../core/subject.js";

/** @type {(level: Level, name: string) => string} */
export const tenantAddress = (level, name) => linkTo("tenant", { [level]: name });

/**
 * `*` stands for many names, so it has no page and stays text.
 * @type {(level: Level, name: string, text?: string) => HTMLElement}
 */
export const tenantLink = (level, name, text = name) =>
    name && name !== "*"
        ? h("a", { class: "name", href: tenantAddress(level, name) }, text)
        : h("span", { class: "name" }, text);

/**
 * A subject's path. A user's rule for a table leads to the user, a plan to its holders, and a
 * default to its quota, which a token with a scope does not have in its list.
 * @type {(path: string, text?: string) => HTMLElement}
 */
export function subjectLink(path, text = readable(path)) {
    /** @type {Record<string, string | undefined>} */
    const names = namesOf(path);
    const level = levelOf(path);
    const name = names[level];
    let href = linkTo("quotas", { q: path });
    if (names.plan) href = linkTo("plans", { plan: names.plan });
    else if (name && name !== "*") href = tenantAddress(level, name);
    else if (isScoped()) return h("span", { class: "name" }, text);
    return h("a", { class: "name", href }, text);
}
