// The server's settings, and the ways in and out for quotas and usage.
import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { isScoped } from "../core/server.js";
import { ENFORCEMENT, openSettings } from "../dialogs/settings.js";
import { badge, card, cardHead, heading, muted, name } from "../parts/blocks.js";
import { writeButton } from "../parts/controls.js";
import { keepDrawing, liveArea } from "../parts/live.js";
import { reportCard, transferCard } from "./transfer.js";

const EVERY_MS = 3000;

/** @type {(term: string, value: import("../core/dom.js").Child, meaning: string) => HTMLElement} */
const setting = (term, value, meaning) =>
    h("div", {}, h("dt", {}, term), h("dd", {}, value), h("dd", { class: "muted" }, meaning));

/** @param {Settings} now */
function listing(now) {
    const exempt = now.exempt_namespaces;
    return h(
        "dl",
        { class: "settings" },
        setting(
            "Enforcement",
            badge(now.enforcement === "on" ? "good" : "warn", now.enforcement),
            ENFORCEMENT[now.enforcement],
        ),
        setting(
            "Borrowing",
            badge(now.exceed ? "good" : "plain", now.exceed ? "on" : "off"),
            "Whether a tenant who is past a limit may use the server's idle capacity.",
        ),
        setting(
            "Reserve",
            `${now.exceed_reserve_percent}%`,
            "The share of the server's burst that is never lent.",
        ),
        setting(
            "Exempt namespaces",
            exempt.length > 0 ? name(exempt.join(", ")) : muted("none"),
            "Nothing in them is refused or charged.",
        ),
    );
}

/** @param {AbortSignal} signal */
function settingsCard(signal) {
    const area = liveArea();
    keepDrawing(area, EVERY_MS, signal, async () => {
        /** @type {Settings} */
        const now = await get("v1/settings", {}, signal);
        const changer = writeButton("Change settings", () => openSettings(now));
        return [cardHead("For every node", changer), listing(now)];
    });
    return card(area);
}

/** @type {import("../main.js").View} */
export function settings(query, signal) {
    const files = h("div", { class: "pair" }, transferCard(signal), reportCard(query, signal));
    if (isScoped()) return [heading("Export", "Each file covers only your token's scope."), files];
    const summary = "How limits are enforced, and files of quotas and usage.";
    return [heading("Settings", summary), settingsCard(signal), files];
}
