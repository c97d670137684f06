// Imports a file of quotas, after showing what that would change.
import { request } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { plural, quantity } from "../core/format.js";
import { muted } from "../parts/blocks.js";
import { changeList } from "../parts/changes.js";
import { checkbox, commentInput, field, input, ticked } from "../parts/controls.js";
import { announceWrite } from "../parts/toast.js";
import { openDialog } from "./dialog.js";
import { announceRevision } from "./undo.js";

const MOST_CHANGES = 8;
const MOST_MIB = 64;
const TIMEOUT_MS = 600_000;

/** @param {Reverted} reply */
function summary({ changes, change_count }) {
    if (change_count === 0) return muted("The file matches what is stored: nothing would change.");
    const added = changes.filter(({ before }) => before === null).length;
    const removed = changes.filter(({ after }) => after === null).length;
    const kinds = [
        [added, "new"],
        [changes.length - added - removed, "altered"],
        [removed, "removed"],
    ].flatMap(([count, kind]) => (count ? `${count.toLocaleString("en")} ${kind}` : []));
    const among = changes.length < change_count ? `. Of the first ${changes.length}` : "";
    // What would be lost matters most, so it is not left to the part that is cut off.
    const shown = changes
        .toSorted((a, b) => Number(b.after === null) - Number(a.after === null))
        .slice(0, MOST_CHANGES);
    return [
        h("h3", {}, `It would make ${plural(change_count, "change")}${among}: ${kinds.join(", ")}`),
        changeList(shown, change_count - shown.length),
    ];
}

export function openImport() {
    const picker = input({ type: "file", required: true });
    const prune = checkbox(false);
    const endOverrides = checkbox(false);
    const comment = commentInput();
    const progress = h("div", { class: "optional progress" });
    // The comment changes nothing, and a large file takes long to try again.
    comment.addEventListener("input", (event) => event.stopPropagation());

    /**
     * An import is one transaction, so the server can tell of no part that is done. What can be
     * shown is that it is still at work, and for how long it has been.
     * @type {(dryRun: boolean, signal?: AbortSignal) => Promise<Reverted>}
     */
    async function send(dryRun, signal) {
        const [file] = picker.files ?? [];
        const size = quantity("read_size", file.size);
        if (file.size > MOST_MIB * 2 ** 20)
            throw new Error(`The file has ${size}, and an import takes ${MOST_MIB} MiB at most.`);
        const began = performance.now();
        const deed = dryRun ? `Trying ${size}, without writing` : `Importing ${size}`;
        const words = muted();
        const line = h("p", {}, h("progress", { "aria-label": deed }), words);
        const tick = () =>
            render(words, `${deed}: ${Math.round((performance.now() - began) / 1000)} s`);
        const timer = setInterval(tick, 1000);
        tick();
        progress.replaceChildren(line);
        try {
            // A file that has changed since it was chosen fails here, and not as a lost request.
            const bytes = await file.arrayBuffer().catch(() => {
                throw new Error("The file has changed or gone. Choose it again.");
            });
            return await request("POST", "v1/import", {
                query: {
                    dry_run: dryRun,
                    prune: prune.checked,
                    overrides: endOverrides.checked && "replace",
                },
                headers: { "X-Comment": comment.value },
                body: new Blob([bytes]),
                timeoutMs: TIMEOUT_MS,
                signal,
            });
        } finally {
            clearInterval(timer);
            line.remove();
        }
    }

    openDialog({
        title: "Import quotas",
        content: [
            field("File: an export, or HBase text", picker),
            h(
                "div",
                {},
                ticked(prune, "Also delete the quotas that the file does not name"),
                ticked(endOverrides, "End the running overrides of the subjects that it changes"),
            ),
            field("Comment", comment),
            progress,
        ],
        action: "Import",
        isWide: true,
        async preview(signal) {
            const reply = await send(true, signal);
            return { warnings: reply.warnings, outcome: summary(reply) };
        },
        async submit() {
            const { revision, change_count } = await send(false);
            if (revision === null) announceWrite("Nothing was changed.");
            else announceRevision(`Imported ${plural(change_count, "change")}`, revision);
        },
    });
}
