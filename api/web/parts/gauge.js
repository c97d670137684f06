// Bars: a share of something, and how full a bucket is.
import { h, svg } from "../core/dom.js";
import { quantity } from "../core/format.js";
import { server } from "../core/server.js";
import { muted } from "./blocks.js";

const LOW_SHARE = 0.25;
const EMPTY_SHARE = 0.05;

/**
 * Only a picture: the figure must stand beside it.
 * @type {(share: number, tone: import("./blocks.js").Tone) => SVGElement}
 */
export function bar(share, tone) {
    const width = `${(100 * Math.min(1, Math.max(0, share))).toFixed(1)}%`;
    return svg(
        "svg",
        { class: `bar ${tone}`, "aria-hidden": "true" },
        svg("rect", { width, height: "100%" }),
    );
}

/** @type {(balance: number, burst: number) => number} */
export const shareLeft = (balance, burst) => (burst > 0 ? balance / burst : 0);

/** @type {(type: string, balance: number, burst: number) => HTMLElement} */
export function gauge(type, balance, burst) {
    const share = shareLeft(balance, burst);
    const tone = share < EMPTY_SHARE ? "bad" : share < LOW_SHARE ? "warn" : "good";
    let text = `${quantity(type, balance)} of ${quantity(type, burst)} left`;
    if (balance < 0) text = `${quantity(type, -balance)} in debt`;
    else if (burst === 0) text = "no room";
    else if (balance >= burst) text = type === "concurrency" ? "all free" : "full";
    return h("span", { class: "gauge" }, bar(share, tone), h("span", {}, text));
}

/**
 * A gauge that says whose it is, where there are several nodes. A node without Redis has only its
 * share of a cluster limit's burst.
 * @param {{type: string, balance: number, burst: number, shares?: number, node?: string}} bucket
 */
export function bucketGauge({ type, balance, burst, shares = 1, node }) {
    const whole = Math.floor(burst / shares);
    const hasPeers = server.followers.length > 0 || shares > 1;
    const where = hasPeers && node && balance < whole && `on ${node}`;
    const remark = [where, shares > 1 && `1 of ${shares} shares`].filter(Boolean).join(", ");
    return h("span", { class: "fullness" }, gauge(type, balance, whole), remark && muted(remark));
}
