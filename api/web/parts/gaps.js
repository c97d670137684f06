// Says what a reply from the history lacks, so that a part is never taken for the whole.
import { h } from "../core/dom.js";
import { instant } from "../core/format.js";
import { coverageNotes } from "./coverage.js";

/** @type {Record<string, string>} */
const REASONS = {
    expired: "no longer keeps",
    folded: "has folded the lighter names of",
    lost: "lost part of",
    unavailable: "did not answer for",
    left: "has left, and with it its part of",
    doubled: "began as a copy of another, and repeats its use of",
};
const MOST_NAMED = 3;

/** @param {Extent[]} extents */
export function gapsNote(...extents) {
    /** @type {Map<string, Gap>} */
    const widest = new Map();
    for (const gap of extents.flatMap(({ missing }) => missing)) {
        const key = `${gap.node}\n${gap.reason}`;
        const { from, to } = widest.get(key) ?? gap;
        widest.set(key, {
            ...gap,
            from: from < gap.from ? from : gap.from,
            to: to > gap.to ? to : gap.to,
        });
    }
    if (widest.size === 0) return coverageNotes({ isLocal: extents[0].isLocal })[1];
    const sentences = [...widest.values()].map(({ node, reason, from, to }) =>
        reason === "unavailable"
            ? `Node ${node} did not answer, and is left out.`
            : `Node ${node} ${REASONS[reason]} ${instant(from)} to ${instant(to)}.`,
    );
    const rest = sentences.length - MOST_NAMED;
    return h(
        "p",
        { class: "footnote warn gaps" },
        h("strong", {}, "These figures are not whole. "),
        sentences.slice(0, MOST_NAMED).join(" "),
        rest > 0 && ` And ${rest} more.`,
    );
}
