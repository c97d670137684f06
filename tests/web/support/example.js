// A small shop's quotas and traffic, with something in every view.
import { setTimeout as sleep } from "node:timers/promises";
import { startFollower } from "./browser.js";

const TICK_MS = 100;

/** Checks a second, and what they are like. */
export const TENANTS = [
    [2600, { user: "etl_backfill", table: "shop:orders", read_bytes: 40_000 }],
    [900, { user: "storefront", table: "shop:items" }],
    [520, { user: "search_indexer", table: "shop:items", background: true }],
    [310, { user: "checkout", table: "shop:orders", writes: 1 }],
    [240, { user: "reports", table: "shop:orders", scans: 1 }],
    [60, { user: "mailer", table: "crm:contacts" }],
];

export async function setExampleQuotas(quotad) {
    const reduce = { signal: "follower_lag", at: 100_000, to: 400 };
    await quotad.set("users/*", { limits: { write_size: "20M/sec" } });
    await quotad.set("namespaces/shop", {
        limits: { background_number: { amount: 2000, per: "sec", reduce } },
    });
    await quotad.set("servers/*", { limits: { request_number: "50000/sec", concurrency: 64 } });
    await quotad.set("users/storefront", {
        limits: { request_number: ["2000/sec", "100000/hour"] },
        shadow: { read_size: "10M/sec" },
    });
    await quotad.limit("users/reports", "500/sec");
    await quotad.set(
        "users/mailer",
        { override: { limits: { request_number: "100/sec" }, for: "45m" } },
        "Newsletter run",
    );
    await quotad.set(
        "users/reports",
        { limits: { request_number: "50/sec" } },
        "Tighten reporting",
    );
    await quotad.call("PUT", "/v1/signals/follower_lag", { value: 131_000, source: "rs2" });
    await quotad.call("PUT", "/v1/signals/follower_lag", { value: 2400, source: "rs1" });
}

/** Leaves a follower offline, with a deletion that it has not confirmed. */
export async function loseExampleFollower(quotad) {
    await quotad.limit("users/intern", "5/sec");
    await (await startFollower(quotad)).remove();
    await quotad.call("DELETE", "/v1/quotas/users/intern");
}

/** A tenth of a second's worth. The first tenant, who has no quota, is `surge` times as busy. */
export async function sendExampleTraffic(quotad, surge = 1) {
    const wobble = (at) => 1 + 0.12 * Math.sin(Date.now() / (450 + 170 * at));
    const send = ([rate, check], at) =>
        quotad.admitted(check, Math.ceil((rate * wobble(at) * (at ? 1 : surge) * TICK_MS) / 1000));
    await Promise.all([...TENANTS.map(send), sleep(TICK_MS)]);
}
