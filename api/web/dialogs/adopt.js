// Gives a subject a limit that was suggested for it, on trial or in force.
import { h } from "../core/dom.js";
import { rate } from "../core/format.js";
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

    /** A write sets all of a type's periods, so the others are repeated. */
    async function draft() {
        const chosen = layer.value === "shadow" ? "shadow" : "limits";
        const seen = await readQuota(path);
        const kept = (seen?.[chosen]?.[type] ?? []).filter(({ per }) => per !== limit.per);
        // The history adds up all servers, so a bucket for each would let a multiple through.
        const body = { [chosen]: { [type]: [...kept, { ...limit, scope: "cluster" }] } };
        write = { method: "PATCH", path, seen, body, comment: comment.value };
        return write;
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
        preview: async () => previewImpact(await draft()),
        async submit() {
            const saved = await writeQuota(write, false);
            announceRevision(`Gave ${readable(path)} ${words}`, saved.revision);
        },
    });
}
