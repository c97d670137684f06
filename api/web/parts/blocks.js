// The pieces that views are laid out with.
import { h } from "../core/dom.js";
import { rate } from "../core/format.js";
import { readable } from "../core/subject.js";

/** @typedef {import("../core/dom.js").Child} Child */
/** @typedef {"plain" | "good" | "warn" | "bad"} Tone */

/** @type {(title: string, summary: string, ...actions: Child[]) => HTMLElement} */
export const heading = (title, summary, ...actions) =>
    h(
        "div",
        { class: "heading" },
        h("div", {}, h("h1", {}, title), h("p", {}, summary)),
        ...actions,
    );

/** @type {(...children: Child[]) => HTMLElement} */
export const card = (...children) => h("section", { class: "card" }, ...children);

/** @type {(title: string, ...extras: Child[]) => HTMLElement} */
export const cardHead = (title, ...extras) =>
    h("div", { class: "card-head" }, h("h2", {}, title), ...extras);

/** @type {(...children: Child[]) => HTMLElement} */
export const empty = (...children) => h("p", { class: "empty" }, ...children);

/** @type {(...children: Child[]) => HTMLElement} */
export const muted = (...children) => h("span", { class: "muted" }, ...children);

/** @type {(tone: Tone, text: string) => HTMLElement} */
export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);

/** @type {(tone: Tone, ...children: Child[]) => HTMLElement} */
export const notice = (tone, ...children) => h("div", { class: `notice ${tone}` }, ...children);

/**
 * A user's text, kept from reordering the words around it.
 * @param {string} text
 */
export const name = (text) => h("bdi", { class: "name" }, text);

/**
 * Ordinary limits have no badge.
 * @param {string} layer
 */
export const layerBadge = (layer) =>
    (layer === "override" && badge("warn", layer)) || (layer === "shadow" && badge("plain", layer));

/**
 * @type {(limit: Rate & {layer: string, reduction?: boolean}, ...remarks: Child[]) => HTMLElement}
 */
export const limitLabel = (limit, ...remarks) =>
    h(
        "span",
        { class: "inline" },
        muted(limit.type),
        h("strong", {}, rate(limit)),
        layerBadge(limit.layer),
        limit.reduction && badge("warn", "reduction"),
        ...remarks,
    );

/**
 * The query that finds a subject in the lists of quotas and buckets.
 * @param {string} path
 */
export const searchFor = (path) => ({ name: readable(path) });
