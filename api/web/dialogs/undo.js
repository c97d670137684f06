// Undoes one revision, after showing what that would change.
import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { muted } from "../parts/blocks.js";
import { changeList } from "../parts/changes.js";
import { commentInput, field } from "../parts/controls.js";
import { announceWrite } from "../parts/toast.js";
import { openDialog } from "./dialog.js";

const MOST_CHANGES = 12;

/**
 * Says that a write went through, and offers to undo it.
 * @type {(message: string, revision: number) => void}
 */
export const announceRevision = (message, revision) =>
    announceWrite(`${message} (revision ${revision}).`, () => openUndo(revision));

/** @param {number} revision */
export function openUndo(revision) {
    const comment = commentInput(`Undo revision ${revision}`);
    /** @type {(dryRun: boolean) => Promise<Reverted>} */
    const revert = (dryRun) =>
        request("POST", "v1/revert", {
            query: { dry_run: dryRun },
            headers: { "X-Comment": comment.value },
            body: { revision },
        });

    openDialog({
        title: `Undo revision ${revision}`,
        content: [
            h(
                "p",
                {},
                "This makes a new revision with these changes, and leaves later ones alone.",
            ),
            field("Comment", comment),
        ],
        action: "Undo",
        async preview() {
            const { changes, change_count, warnings } = await revert(true);
            const shown = changes.slice(0, MOST_CHANGES);
            const outcome = changeList(shown, change_count - shown.length);
            return {
                warnings,
                outcome: change_count > 0 ? outcome : muted("Nothing would change."),
            };
        },
        async submit() {
            const done = await revert(false);
            if (done.revision === null) announceWrite("There was nothing left to undo.");
            else announceRevision(`Undid revision ${revision}`, done.revision);
        },
    });
}
