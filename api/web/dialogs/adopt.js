// Gives a subject a limit that was suggested for it, on trial or in force.
import { hasStatus } from "../core/api.js";
import { h } from "../core/dom.js";
import { rate, terms } from "../core/format.js";
import { readQuota, writeQuota } from "../core/quotas.js";
import { server } from "../core/server.js";
import { readable } from "../core/subject.js";
import { name, notice } from "../parts/blocks.js";
import { commentInput, field, select } from "../parts/controls.js";
import { openDialog } from "./dialog.js";
import { impactPreviews } from "./impact.js";
import { announceRevision } from "./undo.js";

const LAYERS = {
    shadow: "A shadow limit, which is reported and never refuses",
    limits: "A limit in force",
};

/** @type {(path: string, suggestion: Suggestion) => void} */
export function openAdoption(path, { type, limit }) {
    const words = `${type} ${rate({ type, ...limit })}`;
    const layer = select(LAYERS);
    const comment = commentInput("Suggested by the last 7 days");
    const previewImpact = impactPreviews();
    /** @type {import("../core/quotas.js").Write} */
    let write;

    /**
     * A write sets all of a type's periods, so the others are repeated.
     * @param {AbortSignal} signal
     */
    async function preview(signal) {
        const chosen = layer.value === "shadow" ? "shadow" : "limits";
        const seen = await readQuota(path, signal);
        const present = seen?.[chosen]?.[type] ?? [];
        const kept = present.filter(({ per }) => per !== limit.per);
        // The history adds up all servers, so a bucket for each would let a multiple through.
        const body = { [chosen]: { [type]: [...kept, { ...limit, scope: "cluster" }] } };
        write = { method: "PATCH", path, seen, isMerged: true, body, comment: comment.value };
        const found = await previewImpact(write, signal);
        const losses = present
            .filter(({ per }) => per === limit.per)
            .map((old) => [rate({ type, ...old }), ...terms(type, old)].join(", "))
            .map((old) => `This takes the place of all of the limit ${old}.`);
        return { ...found, warnings: [...losses, ...(found.warnings ?? [])] };
    }

    openDialog({
        title: "Apply a suggested limit",
        content: [
            h("p", {}, "This gives ", name(readable(path)), ` ${words}, across all servers.`),
            server.followers.length > 0 &&
                notice(
                    "warn",
                    "It fits only this node's traffic, and may be too low for all nodes.",
                ),
            field("As", layer),
            field("Comment", comment),
        ],
        action: "Apply",
        preview,
        async submit() {
            const saved = await writeQuota(write, false);
            announceRevision(`Gave ${readable(path)} ${words}`, saved.revision);
        },
        explain: (error) =>
            hasStatus(error, 412) && "Someone has just changed this quota. Try again.",
    });
}
