// Import, export, and a month's usage as CSV.
import { messageOf, requestReply } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { quantity } from "../core/format.js";
import { timeOf } from "../core/history.js";
import { scopeTenants } from "../core/scope.js";
import { isFollower, nowMs, server, watchServer } from "../core/server.js";
import { LEVELS } from "../core/subject.js";
import { openImport } from "../dialogs/import.js";
import { card, cardHead, muted, notice } from "../parts/blocks.js";
import { button, field, input, select, writeButton } from "../parts/controls.js";

const DOWNLOAD_TIMEOUT_MS = 300_000;
const SAVE_MS = 60_000;
/** As many as the server keeps days for. */
const MONTHS = 25;
const STEPS = { month: "the month", day: "each day" };

const monthName = new Intl.DateTimeFormat("en", {
    month: "long",
    year: "numeric",
    timeZone: "UTC",
});

/**
 * A link could not send the token, so the page reads the file and hands it to the browser.
 * @type {(outcome: HTMLElement, file: string, path: string, query: import("../core/api.js").Query)
 *     => Promise<void>}
 */
async function download(outcome, file, path, query) {
    if (outcome.querySelector("progress")) return;
    render(outcome, h("progress", { "aria-label": `Fetching ${file}` }));
    try {
        const call = { query, timeoutMs: DOWNLOAD_TIMEOUT_MS };
        const { text, headers } = await requestReply("GET", path, call);
        const blob = new Blob([text]);
        const href = URL.createObjectURL(blob);
        h("a", { href, download: file }).click();
        setTimeout(() => URL.revokeObjectURL(href), SAVE_MS);
        const done = `Downloaded ${file}, ${quantity("read_size", blob.size)}.`;
        const others = path === "v1/history" && isFollower() && "all but this follower";
        const missing = others || headers.get("Quotad-Missing");
        const doubt = `${done} It is not whole. Missing: ${missing}.`;
        render(outcome, missing ? notice("warn", doubt) : notice("good", done));
    } catch (error) {
        render(outcome, notice("bad", messageOf(error)));
    }
}

const outcomeArea = () => h("div", { class: "optional", role: "status" });

/** @param {AbortSignal} signal */
export function transferCard(signal) {
    const outcome = outcomeArea();
    /** @type {(label: string, file: string, format: string) => HTMLElement} */
    const exporter = (label, file, format) =>
        button(label, () => download(outcome, file, "v1/export", { format }));
    const buttons = h("div", { class: "toolbar" });
    const offer = () => [
        writeButton("Import a file", openImport, { class: "primary" }),
        exporter("Export as JSON", "quotas.json", "json"),
        exporter("Export for HBase", "quotas.rb", "hbase"),
    ];
    watchServer(() => render(buttons, offer()), signal);
    const words = muted(
        "An export has one quota a line, which suits Git. An import takes an export, a set_quota ",
        "script or the output of list_quotas. It shows its changes first, and is all or nothing.",
    );
    return card(
        cardHead("Import and export"),
        h("div", { class: "card-body stack" }, h("p", {}, words), buttons, outcome),
    );
}

/** @type {(month: string, later: number) => string} */
function monthAfter(month, later) {
    const date = new Date(`${month}-01T00:00:00Z`);
    return timeOf(date.setUTCMonth(date.getUTCMonth() + later)).slice(0, 7);
}

/** @type {(choice: HTMLSelectElement, signal: AbortSignal) => void} */
function offerMonths(choice, signal) {
    watchServer(() => {
        const zone = server.me?.time_zone ?? "UTC";
        const present = new Date(nowMs()).toLocaleDateString("sv", { timeZone: zone }).slice(0, 7);
        if (choice.options[0]?.value === present) return;
        const months = Array.from({ length: MONTHS }, (_, at) => monthAfter(present, -at));
        const options = months.map((value, at) =>
            h("option", { value }, monthName.format(new Date(value)), at === 0 && ", so far"),
        );
        choice.replaceChildren(...options);
    }, signal);
}

/** @type {(query: Record<string, string>, signal: AbortSignal) => HTMLElement} */
export function reportCard(query, signal) {
    const outcome = outcomeArea();
    const month = select([]);
    const by = select(LEVELS, query.by ?? scopeTenants().at(0)?.level);
    const name = input({ value: query.name, placeholder: "All of them" });
    const step = select(STEPS, query.name ? "day" : "month");
    offerMonths(month, signal);
    const form = h(
        "form",
        { class: "card-body stack" },
        h(
            "div",
            { class: "grid-fields" },
            field("Month", month),
            field("A row for", step),
            field("By", by),
            field("Name", name),
        ),
        h("div", { class: "toolbar" }, h("button", {}, "Download CSV")),
        outcome,
    );
    form.addEventListener("submit", (event) => {
        event.preventDefault();
        void download(outcome, `usage-${month.value}-by-${by.value}.csv`, "v1/history", {
            format: "csv",
            by: by.value,
            name: name.value.trim(),
            step: step.value,
            from: `${month.value}-01`,
            to: `${monthAfter(month.value, 1)}-01`,
            nodes: !isFollower() && "all",
        });
    });
    return card(cardHead("A month's usage"), form);
}
