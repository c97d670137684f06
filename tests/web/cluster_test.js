import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ready, setUp, startQuotad, until } from "./support/browser.js";
import { startRedis } from "./support/quotad.js";

/** A primary with its page, and the followers `east` and `west`. */
async function threeNodes(t, flags = [], options = {}) {
    const { quotad, page } = await setUp(t, { flags: [...flags, "--node-id", "main"], ...options });
    await quotad.limit("users/first", "1/sec");
    const followers = await Promise.all(
        ["east", "west"].map((id) =>
            startQuotad(t, { flags: [...flags, "--primary", quotad.url, "--node-id", id] }),
        ),
    );
    await Promise.all(followers.map(ready));
    return { quotad, page, followers, nodes: [quotad, ...followers] };
}

const caughtUp = (primary) =>
    until("followers in step", async () =>
        (await primary.get("/v1/nodes")).nodes.every((node) => node.online && node.lag === 0),
    );

/** A day's limit refills too slowly to blur the count. */
async function throttleTo60(page, warning) {
    await page.visit();
    await page.button("Throttle for an hour: noisy").click();
    await page.field("Limit").fill("60");
    await page.field("Per").selectOption("day");
    if (warning) await page.see(warning, page.dialog);
    await page.button("Throttle").click();
    await page.dialog.waitFor({ state: "detached" });
}

/** One check at a time, as a caller sends them. */
async function admittedOf(node, count) {
    let admitted = 0;
    for (let sent = 0; sent < count; sent++) admitted += await node.admitted({ user: "noisy" }, 1);
    return admitted;
}

test("three nodes without Redis: a throttle is split as it warns, and seen everywhere", async (t) => {
    const { quotad, page, followers, nodes } = await threeNodes(t);
    await followers[0].admitted({ user: "noisy" }, 500);
    await throttleTo60(
        page,
        "each of the 3 nodes admits only its share of a cluster limit: about 20 of the 60",
    );
    await caughtUp(quotad);
    assert.equal(await admittedOf(followers[0], 30), 20);

    await page.visit("quotas");
    await page.see("0 of 20 left", page.row("users/noisy"));
    await page.see("on east, 1 of 3 shares", page.row("users/noisy"));
    await page.visit("explain?user=noisy");
    await page.see("Refused now");
    await page.see("That is on east. 2 other nodes would admit it.");
    await page.see("There is no Redis");
    assert.deepEqual(await Promise.all(nodes.map((node) => admittedOf(node, 30))), [20, 0, 20]);

    await followers[1].stop();
    for (const view of ["explain?user=noisy", "quotas", "buckets", ""]) {
        await page.visit(view);
        await page.see("These nodes did not answer, and are left out: west.");
    }
    await page.button("Lift the override of users/noisy").click();
    await page.see("this write ends the override", page.dialog);
    await page.button("Lift", page.dialog).click();
    await page.see("Lifted the override of users/noisy");
    assert.equal(await admittedOf(quotad, 30), 30);
});

test("three nodes with Redis: a throttle admits what it says, at any of them", async (t) => {
    const redis = await startRedis();
    t.after(() => redis.process.kill("SIGKILL"));
    const flags = ["--redis", redis.url, "--redis-timeout", "5s"];
    const { quotad, page, followers, nodes } = await threeNodes(t, flags);
    for (const node of nodes)
        await until("Redis in use", async () => (await node.get("/v1/status")).redis.up);
    await followers[0].admitted({ user: "noisy" }, 500);
    await throttleTo60(page);
    await page.see("Throttled noisy for 1 hour: 60/day");
    await caughtUp(quotad);

    let admitted = 0;
    // A node that leased more than it used gives the rest back within a second.
    await until(
        "the whole throttle",
        async () => (admitted += await admittedOf(followers[0], 20)) >= 60,
    );
    for (const node of nodes) admitted += await admittedOf(node, 20);
    assert.equal(admitted, 60);
    await page.visit("explain?user=noisy");
    await page.see("Refused now");
    await page.visit("nodes");
    await page.see("up", page.locator("dl div").filter({ hasText: "Redis" }));
});

test("a primary's restart keeps the followers' rates, and an empty one is shown in red", async (t) => {
    const { quotad, page, followers } = await threeNodes(t, [], { expected: /net::ERR_/ });
    await followers[0].admitted({ user: "remote" }, 300);
    const { since } = await followers[0].get("/v1/top");
    await quotad.stop();
    await quotad.start();
    await caughtUp(quotad);
    const all = await quotad.get("/v1/top?nodes=all&rates=true");
    assert.ok(Date.parse(all.since) <= Date.parse(since) + 1000, `${all.since} is after ${since}`);
    assert.ok(all.top[0].rate_per_min <= 60 * all.top[0].peak_per_sec);

    await page.visit("nodes");
    await page.see("up to date", page.row("east"));
    await page.see("main", page.locator("dl div").filter({ hasText: "Primary" }));
    await quotad.stop();
    rmSync(join(quotad.folder, "data"), { recursive: true });
    await quotad.start();
    await page
        .locator(".banner.bad")
        .filter({ hasText: "This primary takes no writes." })
        .waitFor();
    await page.see("takes no writes", page.locator("dl"));
    await page.getByText("up to date").first().waitFor({ state: "detached" });
});

test("the page follows a follower's promotion", async (t) => {
    const primary = await startQuotad(t);
    await primary.limit("users/alice", "5/sec");
    const { quotad, page } = await setUp(t, {
        flags: ["--primary", primary.url],
        expected: /net::ERR_/,
    });
    await ready(quotad);
    await page.visit("quotas");
    await page.see("This is one follower's part.");
    await Promise.all([primary.stop(), quotad.stop()]);
    quotad.flags.push("--promote");
    await quotad.start();
    await page.button("Edit users/alice").and(page.locator(":enabled")).waitFor();
    assert.equal(await page.getByText(/follower/).count(), 0);
});
