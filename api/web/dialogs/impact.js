// Whom a change would have hit last week, as the server's history tells.
import { hasStatus } from "../core/api.js";
import { h } from "../core/dom.js";
import { number, plural, quantity, rate } from "../core/format.js";
import { writeQuota } from "../core/quotas.js";
import { server } from "../core/server.js";
import { layerBadge, muted, name } from "../parts/blocks.js";

const WINDOW = "7d";
const MOST_LINES = 6;

/** @param {Impact} hit */
const line = (hit) =>
    h(
        "li",
        {},
        h("span", { class: "inline" }, name(hit.name), muted(hit.type), layerBadge(hit.layer)),
        h(
            "span",
            {},
            `over ${rate(hit)} ${hit.estimate ? "about " : ""}${plural(hit.periods_over, "time")}`,
            muted(`, at most ${quantity(hit.type, hit.busiest)}`),
        ),
    );

/** @param {Quota} tried */
function report({ impact = [], impact_count = 0, impact_notes = [] }) {
    const rest = impact_count - Math.min(impact.length, MOST_LINES);
    const where = server.followers.length > 0 ? ", on this node alone" : "";
    const none = "Nobody is known to have gone past these limits.";
    return h(
        "div",
        { class: "layer", role: "group", "aria-label": "Impact" },
        h("h3", {}, `Whom this would have hit in the last 7 days${where}`),
        impact_count === 0
            ? h("p", {}, none)
            : h(
                  "ul",
                  { class: "changes" },
                  impact.slice(0, MOST_LINES).map(line),
                  rest > 0 && h("li", {}, muted(`and ${number(rest)} more`)),
              ),
        impact_notes.length > 0 && h("p", { class: "muted note" }, impact_notes.join(" ")),
    );
}

/**
 * Gives a function that previews a write with its impact. The server reads a week of history for
 * that, so it is asked once for each edit, and not again as a comment is typed.
 * @returns {(write: import("../core/quotas.js").Write, signal: AbortSignal) =>
 *     Promise<import("./dialog.js").Preview>}
 */
export function impactPreviews() {
    let known = { edit: "", tried: /** @type {Quota | null} */ (null) };
    return async (write, signal) => {
        const edit = JSON.stringify([write.path, write.body]);
        const { warnings } = await writeQuota(write, true);
        signal.throwIfAborted();
        const setsLimits = ["limits", "shadow", "override", "plan"].some((k) => k in write.body);
        if (!setsLimits || (server.status && !server.status.history)) return { warnings };
        // The write has just passed, so what fails here is the history, which it does not need.
        const without = (/** @type {unknown} */ error) =>
            hasStatus(error, 400, 403, 409, 503) ? null : Promise.reject(error);
        const tried =
            known.edit === edit
                ? known.tried
                : await writeQuota(write, true, { impact: WINDOW }).catch(without);
        known = { edit, tried };
        const outcome = tried
            ? report(tried)
            : muted("The history cannot say whom this would hit.");
        return { warnings, outcome, isRoutine: !tried?.impact_count };
    };
}
