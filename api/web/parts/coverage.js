// Says which nodes a view's figures leave out.
import { h } from "../core/dom.js";
import { notice } from "./blocks.js";

/** @param {Coverage} coverage */
export const coverageNotes = ({ unavailable, isLocal }) => [
    !!unavailable?.length &&
        notice("warn", `These nodes did not answer, and are left out: ${unavailable.join(", ")}.`),
    isLocal &&
        h("p", { class: "footnote" }, "This is one follower's part. The primary shows all nodes."),
];
