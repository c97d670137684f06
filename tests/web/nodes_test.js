import assert from "node:assert/strict";
import { test } from "node:test";
import { ready, setUp, startFollower, until } from "./support/browser.js";
import { Quotad, startEtcd, startRedis } from "./support/quotad.js";

test("a primary shows its follower's talkers, lag and unfinished deletions", async (t) => {
    const { quotad, page } = await setUp(t);
    const link = page.getByRole("link", { name: "Nodes" });
    await quotad.limit("users/alice", "5/sec");
    await page.visit();
    await page.see("users/alice");
    assert.equal(await link.count(), 0);

    const follower = await startFollower(quotad);
    t.after(() => follower.remove());
    await follower.admitted({ user: "remote" }, 321);
    await page.see("321", page.row("remote"));
    await link.click();
    await page.see("up to date", page.row("east"));

    await follower.stop();
    await quotad.call("DELETE", "/v1/quotas/users/alice");
    await page.see("1 revision behind", page.row("east"));
    await page.see("ineligible", page.row("users/alice"));
    await page.see("1 offline", link);

    await follower.start();
    await page.see("No deletion is waiting for a node.");
    await page.see("up to date", page.row("east"));
});

test("a follower is read only, and links to its primary", async (t) => {
    const primary = await new Quotad().start();
    t.after(() => primary.remove());
    await primary.limit("users/alice", "5/sec");
    const { quotad, page } = await setUp(t, { flags: ["--primary", primary.url] });
    await ready(quotad);
    await page.visit("quotas");
    await page.see("This node is a follower.");
    await page.getByRole("link", { name: primary.url }).waitFor();
    assert.ok(await page.button("Edit users/alice").isDisabled());
});

test("a frozen Redis brings a banner and a chart of degraded answers", async (t) => {
    const redis = await startRedis();
    t.after(() => redis.process.kill("SIGKILL"));
    const { quotad, page } = await setUp(t, { flags: ["--redis", redis.url] });
    const banner = page.getByText("Redis is out of reach.");
    const chart = page.getByRole("img", { name: /^Decided without Redis: at most [1-9]/ });
    await quotad.limit("users/alice", { amount: 100, per: "sec", scope: "cluster" });
    await until("Redis in use", async () => (await quotad.get("/v1/status")).redis.up);
    await page.visit("?charts=live");
    await page.see("Live");
    await banner.waitFor({ state: "detached" });
    assert.equal(await chart.count(), 0);

    redis.process.kill("SIGSTOP");
    await until("degraded answers", async () => {
        await quotad.admitted({ user: "alice" }, 20);
        return chart.isVisible();
    });
    await banner.waitFor();
    redis.process.kill("SIGCONT");
    await banner.waitFor({ state: "detached" });
});

test("Nodes shows the primary that etcd chose, its epoch, and the loss of etcd", async (t) => {
    const etcd = await startEtcd(t);
    const { quotad, page } = await setUp(t, { flags: ["--etcd", etcd.url, "--node-id", "main"] });
    const fact = (title) =>
        page.locator("dl div").filter({ has: page.getByText(title, { exact: true }) });
    await page.visit("nodes");
    await page.see("this node", fact("Primary"));
    await page.see("acknowledged", fact("etcd"));
    await page.see(String((await quotad.get("/v1/status")).epoch), fact("Epoch"));
    etcd.process.kill("SIGKILL");
    await page.see("etcd is out of reach.");
    await page.see("out of reach", fact("etcd"));
    await page.close();
});
