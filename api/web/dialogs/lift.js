// Ends a running override early, and leaves the rest of the quota alone.
import { hasStatus } from "../core/api.js";
import { h } from "../core/dom.js";
import { left } from "../core/format.js";
import { refresh } from "../core/poll.js";
import { overrideWords, writeQuota } from "../core/quotas.js";
import { nowMs } from "../core/server.js";
import { readable } from "../core/subject.js";
import { name } from "../parts/blocks.js";
import { commentInput, field, writeButton } from "../parts/controls.js";
import { openDialog } from "./dialog.js";
import { announceRevision } from "./undo.js";

/** @param {Quota} seen */
function openLift(seen) {
    const path = seen.subject;
    const comment = commentInput();
    /** @param {boolean} dryRun */
    const lift = (dryRun) =>
        writeQuota(
            { method: "PATCH", path, seen, body: { override: null }, comment: comment.value },
            dryRun,
        );
    openDialog({
        title: "Lift an override",
        content: [
            h(
                "p",
                {},
                name(readable(path)),
                ` has ${overrideWords(seen)}, with ${left(seen.override?.until ?? "", nowMs())}. `,
                "Its usual limits stay.",
            ),
            field("Comment", comment),
        ],
        action: "Lift",
        preview: () => lift(true),
        async submit() {
            const { revision } = await lift(false);
            announceRevision(`Lifted the override of ${readable(path)}`, revision);
        },
        explain(error) {
            if (!hasStatus(error, 412)) return null;
            refresh();
            return "The override has just ended, or someone has changed this quota. Look at it again.";
        },
    });
}

/** @param {Quota} quota one that has an override */
export const liftButton = (quota) =>
    writeButton("Lift", () => openLift(quota), {
        "aria-label": `Lift the override of ${readable(quota.subject)}`,
        "data-key": "lift",
    });
