import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { setUp, tabTo, until } from "./support/browser.js";
import { MANUAL_CLOCK } from "./support/quotad.js";

test("by keyboard alone: the editor shows errors and warnings before it writes", async (t) => {
    const { quotad, page } = await setUp(t, { expected: /400/ });
    await quotad.set("users/*", { limits: { read_size: "1M/sec" } });
    await page.visit("quotas");
    await tabTo(page, page.button("New quota"));
    await page.keyboard.press("Enter");
    await page.keyboard.type("..");
    await tabTo(page, page.field("Amount"));
    await page.keyboard.type("10k");
    await page.see(/"?\.\."?/, page.getByRole("alert"));

    await tabTo(page, page.field("Name", page.dialog));
    await page.keyboard.type("alice");
    await page.see("does not fit request_number", page.getByRole("alert"));
    await tabTo(page, page.field("Amount"));
    await page.keyboard.type("10");
    await page.see("displaces all the limits of users/*", page.getByRole("alert"));
    assert.equal((await quotad.get("/v1/status")).revision, 1);

    await page.keyboard.press("Enter");
    await page.see("10/sec", page.row("users/alice"));
    await quotad.limit("users/alice", "10/day");
    await quotad.admitted({ user: "alice" }, 7);
    await page.see("3 of 10 left", page.row("users/alice"));
});

test("an edit changes only what was touched", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK });
    const reduce = { signal: "lag", at: 900, to: 3, clear: 100 };
    const before = await quotad.set("users/alice", {
        bypass: true,
        limits: {
            request_number: [
                "100/sec",
                { amount: 5000, per: "day", burst: 7, scope: "cluster", window: "fixed" },
            ],
            read_number: "unlimited",
            read_size: { amount: 1_048_577, per: "min", burst: "3G", queue_ms: 250, reduce },
            write_size: { amount: "1.5G", per: "hour", reduce: { signal: "off", at: 0, to: "1K" } },
            write_number: "0/sec",
            concurrency: 4,
        },
        shadow: { request_capacity_unit: "900CU/sec" },
        override: {
            limits: { request_handler_usage_ms: "500ms/sec" },
            for: "90500ms",
            replace: true,
        },
    });
    await quotad.advance(1000);
    await page.visit("quotas");
    await page.button("Edit users/alice").click();
    await page.button("Save").click();
    await page.see("Nothing was changed.");

    await page.button("Edit users/alice").click();
    await page.field("Amount").first().fill("200");
    await page.button("Save").click();
    await page.see("Saved users/alice (revision 2)");
    Object.assign(before.limits.request_number[0], { amount: 200, burst: 200 });
    assert.deepEqual(await quotad.quotas(), [{ ...before, revision: 2 }]);
});

test("the editor overwrites nobody, and its deletion can be undone", async (t) => {
    const { quotad, page } = await setUp(t, { expected: /412|409/ });
    const amounts = async () =>
        (await quotad.quotas()).map((q) => q.limits.request_number[0].amount);
    await quotad.limit("users/alice/tables/t", "1/sec");
    await page.visit("quotas");

    await page.button("New quota").click();
    await page.field("Quota for").selectOption("a user on one table");
    await page.field("Name", page.dialog).fill("alice");
    await page.field("Table").fill("t");
    await page.field("Amount").fill("9");
    await page.button("Save").click();
    await page.see("This subject already has a quota.");
    await page.button("Load it, and drop my edit").click();
    await page.getByRole("dialog", { name: "Edit users/alice/tables/default:t" }).waitFor();

    await quotad.limit("users/alice/tables/t", "2/sec");
    await page.field("Amount").fill("3");
    await page.button("Save").click();
    await page.see("This quota has changed since you opened it");
    assert.deepEqual(await amounts(), [2]);
    assert.equal(await page.field("Amount").inputValue(), "3");
    await page.button("Load it, and drop my edit").click();
    await page.locator('input[aria-label="Amount"][value="2"]').waitFor();

    await page.button("Delete").click();
    await page.button("Delete", page.getByRole("dialog", { name: /^Delete/ })).click();
    await page.see("There are no quotas.");
    await page.button("Undo").click();
    await page.see("none → 2/sec", page.dialog);
    await page.button("Undo", page.dialog).click();
    await page.see("Undid revision 3");
    assert.deepEqual(await amounts(), [2]);

    await page.visit("audit");
    await page.button("Undo revision 1").click();
    await page.see("changed", page.getByRole("alert"));
});

test("the editor writes plans, periods, fair shares and weights, and shows the impact", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK, expected: /400/ });
    await quotad.admitted({ user: "alice", reads: 90 }, 1);
    await quotad.advance(600_000);
    await page.visit("quotas");
    const start = async (kind, name) => {
        await page.button("New quota").click();
        await page.field("Quota for").selectOption(kind);
        await page.field("Name", page.dialog).fill(name);
    };

    await start("a plan", "gold");
    await page.field("Amount").fill("50");
    await page.field("Per").fill("5");
    await page.field("Period").selectOption("min");
    await page.button("Add a limit").click();
    await page.field("Amount").last().fill("9000");
    await page.field("Period").last().selectOption("month");
    await page.field("Weight in fair limits (1 to 1,000)").fill("3");
    await page.button("Save").click();
    await page.see("9,000/month", page.row("plans/gold"));
    const { limits, weight } = await quotad.get("/v1/quotas/plans/gold");
    assert.deepEqual(
        [
            weight,
            ...limits.request_number.map(({ per, scope, window }) => `${per} ${scope} ${window}`),
        ],
        [3, "5min machine smooth", "month cluster fixed"],
    );

    await start("a user", "alice");
    await page.field("Plan", page.dialog).fill("gold");
    await page.see("over 50/5min", page.field("Impact"));
    await page.field("Impact").scrollIntoViewIfNeeded();
    await page.button("Save").click();
    await page.see("Saved users/alice");
    assert.equal(await quotad.admitted({ user: "alice" }, 60), 50);

    await start("a server", "*");
    await page.field("Amount").fill("1000");
    await page.dialog.locator("summary").click();
    await page.field("Fair shares").selectOption("by user");
    await page.button("Save").click();
    await page.see("fair by user", page.row("servers/*"));
});

test("no hurry skips a required name, a warning, a preview or a confirmation", async (t) => {
    const { quotad, page } = await setUp(t);
    const revision = async () => (await quotad.get("/v1/status")).revision;
    await quotad.set("users/*", { limits: { read_size: "1M/sec" } });
    await page.visit("quotas");

    await page.button("New quota").click();
    await page.field("Quota for").selectOption("a user on one table");
    await page.field("Name", page.dialog).fill(" ");
    await page.field("Table").fill("t");
    await page.field("Amount").fill("9");
    await page.keyboard.press("Enter");
    await page.locator('input[aria-label="Name"]:invalid:focus').waitFor();
    await page.keyboard.type("alice\n");
    await page.see("displaces all the limits of users/*");
    await page.button("Cancel").click();

    await page.button("Edit users/*").click();
    await page.button("Delete").dblclick();
    await page.button("Cancel", page.getByRole("dialog", { name: /^Delete/ })).click();
    await page.button("Cancel").click();

    let release;
    const held = new Promise((resolve) => (release = resolve));
    await page.route(/revert/, (route) => held.then(() => route.continue()).catch(() => null));
    await page.visit("audit");
    await page.button("Undo revision 1").click();
    await page.keyboard.press("Enter");
    release();
    await page.see("Read this, then press Undo again.");
    assert.equal(await revision(), 1);
    await page.keyboard.press("Enter");
    await page.see("Undid revision 1");
});

test("a change just after the editor's read is merged, and is not called a conflict", async (t) => {
    const { quotad, page } = await setUp(t, { expected: /412.*users%2Fa$/ });
    const weigh = (weight) => quotad.call("PATCH", "/v1/quotas/users/a", { weight });
    /** Someone else's write gets in just before the page's next such request. */
    const overtake = (url, weight) =>
        page.route(url, (route) => weigh(weight).then(() => route.continue()), { times: 1 });
    await quotad.limit("users/a", "5/sec");
    await page.visit("quotas");
    await page.button("Edit users/a").click();
    await overtake(/impact=/, 2);
    await page.field("Amount").fill("6");
    await page.see("Whom this would have hit");
    await page.button("Save").click();
    await page.see("Someone has changed other parts");

    await overtake(/users%2Fa$/, 3);
    await page.button("Save").click();
    await page.see("This quota changed just as you saved.");
    await page.button("Save").click();
    await page.see("Saved users/a");
    const { weight, limits } = await quotad.get("/v1/quotas/users/a");
    assert.deepEqual([weight, limits.request_number[0].amount], [3, 6]);
});

test("an edit leaves each end of an override alone, and outlives it", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK });
    const limits = { read_number: "1/sec", write_number: "1/sec" };
    await quotad.set("users/a", {
        limits: { request_number: "5/sec" },
        override: { limits, for: "1h" },
    });
    const sql = (text) =>
        execFileSync("sqlite3", [
            "-cmd",
            ".timeout 5000",
            join(quotad.folder, "data/quota.db"),
            text,
        ]).toString();
    sql("UPDATE quota SET until = '2040-01-01T00:10:00Z' WHERE type = 'read_number'");
    const ends = () => sql("SELECT until FROM quota WHERE layer = 'override' ORDER BY type");
    const before = ends();
    await page.visit("quotas");
    await page.button("Edit users/a").click();
    await page.field("Amount").first().fill("6");
    await page.button("Save").click();
    await page.see("6/sec", page.row("users/a"));
    assert.equal(ends(), before);

    await page.button("Edit users/a").click();
    await page.field("Amount").first().fill("7");
    await quotad.advance(2 * 3_600_000);
    await until("the override's removal", () => ends() === "");
    await page.locator("tbody .badge").first().waitFor({ state: "detached" });
    await page.button("Save").click();
    await page.see("7/sec", page.row("users/a"));

    await page.button("Edit users/a").click();
    await page.button("Delete").click();
    await page.button("Delete", page.getByRole("dialog", { name: /^Delete/ })).click();
    await page.see("There are no quotas.");
    await page.locator("main:focus").waitFor();
});
