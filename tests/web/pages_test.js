import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { ready, setUp, signIn, startFollower, until } from "./support/browser.js";
import { HOSTILE, MANUAL_CLOCK } from "./support/quotad.js";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

const cardOf = (page, title) =>
    page.locator(".card").filter({ has: page.getByRole("heading", { name: title, exact: true }) });
const finder = (page) => page.getByRole("combobox", { name: "Find a tenant" });
const heading = (page, name) => page.getByRole("heading", { level: 1, name }).waitFor();
const tabs = (page) => page.locator("#navigation a").allTextContents();
const bars = (scope) => scope.locator(".step title").allTextContents();

async function downloaded(page, label) {
    const [download] = await Promise.all([
        page.waitForEvent("download"),
        page.button(label).click(),
    ]);
    return readFileSync(await download.path(), "utf8");
}

const choose = (page, text) =>
    page
        .field("File: an export, or HBase text")
        .setInputFiles({ name: "quotas.json", mimeType: "text/plain", buffer: Buffer.from(text) });

test("a tenant's page answers a support call", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK });
    await quotad.set("plans/gold", { limits: { request_number: ["100/min", "1000/month"] } });
    await quotad.set("servers/*", {
        limits: { request_number: { amount: 5000, per: "sec", fair: "user" } },
    });
    await quotad.limit("users/alice/namespaces/shut", "0/sec");
    const trial = { request_number: { amount: 900, per: "min", burst: 950 } };
    await quotad.set("users/alice", { plan: "gold", shadow: trial }, "Upgraded by sales");
    await quotad.limit("users/alice/tables/t", "7/day");
    assert.equal(await quotad.admitted({ user: "alice" }, 60), 60);
    await quotad.advance(26 * HOUR);
    assert.equal(await quotad.admitted({ user: "alice" }, 130), 100);
    await quotad.advance(MINUTE);
    assert.equal(await quotad.admitted({ user: "alice" }, 105), 100);
    await quotad.advance(9 * MINUTE);
    assert.equal(await quotad.admitted({ user: "alice", table: "t" }, 2), 2);

    await page.visit("tenant?user=alice");
    await page.see("Last at 02:01 UTC", cardOf(page, "Refused in the last hour"));
    await page.see("gold", cardOf(page, "Plan"));
    await page.see("5,000/sec", cardOf(page, "Fair share"));
    const [hour, day, month] = [0, 1, 2].map((at) => page.locator(".panel").nth(at));
    await page.see("Limit of 100/min", hour);
    await page.see("Even pace for 1,000/month", month);
    assert.ok((await bars(hour)).includes("02:00 UTC: 100 operations, 30 refused"));
    assert.equal((await bars(day)).at(-1), "02:00 UTC: 202 operations, 35 refused");
    assert.equal((await bars(month)).at(-2), "2040-01-01: 60 operations");

    await page.field("Show").selectOption("peak");
    await page.see("at peak", hour);
    assert.ok((await bars(month)).includes("2040-01-02: 100 operations/sec at peak, 35 refused"));
    assert.match(page.url(), /user=alice&show=peak$/);

    const allowances = cardOf(page, "Allowances");
    await page.see("740 of 1,000 left", allowances);
    await page.see("2040-02-01 00:00 UTC", allowances);
    await page.see("5 of 7 left", allowances);
    await page.see("no room", page.row("users/alice/namespaces/shut"));
    const spell = cardOf(page, "Refusals").locator("tbody tr");
    assert.match(await spell.innerText(), /Today 02:00\s+to 02:01.*100\/min.*plans\/gold\s+35/s);
    await page.see("Upgraded by sales");

    await page.button("Apply request_number 120/min").click();
    await page.see("takes the place of all of the limit 900/min, burst 950.", page.dialog);
    await page.button("Apply").click();
    await until("the shadow limit", async () => {
        if (await page.getByText("press Apply again").isVisible())
            await page.button("Apply").click();
        return page.getByText("Gave users/alice").isVisible();
    });
    const { shadow, plan } = await quotad.get("/v1/quotas/users/alice");
    assert.deepEqual([plan, shadow.request_number[0].amount], ["gold", 120]);
});

test("a tenant's page is true of a raised limit, and of none", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK });
    await quotad.set("users/raised", {
        limits: { request_number: "10/hour" },
        override: { limits: { request_number: "50/hour" }, for: "10m", replace: true },
    });
    await quotad.limit("users/free", "unlimited");
    await quotad.set("plans/small", { limits: { request_number: "1/sec" } });
    await quotad.set("users/free/tables/t", { plan: "small" });
    await quotad.admitted({ user: "raised" }, 30);

    await page.visit("tenant?user=raised");
    await page.see("It has limits of its own.", cardOf(page, "Plan"));
    await page.see("The override ends first, in 10 min", page.row("20 of 50 left"));
    await page.button("Throttle").click();
    await page.see("The throttle ends by itself.", page.dialog);
    await page.button("Cancel").click();
    await page.visit("tenant?user=free");
    await page.see("It has more limits or buckets than are shown here.");
    await page.see("No limit of this type", cardOf(page, "Use"));
});

test("a tenant's page and the overview's charts cover all nodes, or say so", async (t) => {
    const { quotad, page } = await setUp(t);
    await quotad.limit("tables/shop:orders", "10/day");
    const follower = await startFollower(quotad);
    t.after(() => follower.remove());
    assert.equal(await follower.admitted({ user: "bob", table: "shop:orders" }, 13), 10);
    await quotad.admitted({ user: "eve" }, 5);

    await page.visit();
    await page.see("15 operations in the last hour, all nodes");
    await page.visit("tenant?table=shop:orders");
    await page.see("0 of 10 left", cardOf(page, "Allowances"));
    await page.see("node east", cardOf(page, "Allowances"));
    await page.see("full in 24 h", cardOf(page, "Allowances"));
    await page.see("10/day", cardOf(page, "Refusals"));

    await quotad.call("PUT", "/v1/quotas/users/ida?wait=5s", {
        limits: {
            write_number: "20/day",
            read_number: { amount: 60, per: "day", scope: "cluster" },
        },
    });
    await quotad.admitted({ user: "ida", server: "rs1", writes: 1 }, 2);
    await follower.admitted({ user: "ida", server: "rs2", writes: 1 }, 5);
    await page.visit("tenant?user=ida");
    await page.see(/^15 of 20 left\s*on rs2, node east\s*\(emptiest of 2 servers\)$/);
    await page.see("full in 6 h", page.row("write_number"));
    await page.see(/^full$/, page.row("read_number"));
    await follower.admitted({ user: "ida" }, 4);
    await page.see(/^26 of 30 left\s*the share of node east$/);
    await follower.stop();
    await page.see("These figures are not whole", cardOf(page, "Use"));
    await ready(await follower.start());
});

test("with too many users to add up, the overview says whom it charts", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK });
    const crowd = Array.from({ length: 1000 }, (_, at) => ({ user: `u${at}` }));
    for (let minutes = 0; minutes < 4; minutes++) {
        await quotad.call("POST", "/v1/check", crowd);
        await quotad.advance(MINUTE);
    }
    await quotad.admitted({ user: "whale" }, 500);
    await page.visit();
    await page.see("There are too many users to add up");
    assert.equal((await bars(page.locator(".panel").first())).at(-1), "00:04 UTC: 500 operations");
});

test("without a history, the pages say so and show the rest", async (t) => {
    const { quotad, page } = await setUp(t, { flags: ["--history", "off"] });
    await quotad.limit("users/*", "10/day");
    await quotad.admitted({ user: "alice" }, 4);
    await page.visit();
    await page.getByRole("img", { name: /^Admitted: at most/ }).waitFor();
    await page.visit("tenant?user=alice");
    await page.see("This server keeps no history");
    await page.see("6 of 10 left");
});

test("the search box finds any tenant, by keyboard", async (t) => {
    const { quotad, page } = await setUp(t);
    await quotad.limit("groups/Analysts", "5/sec");
    await quotad.limit("plans/anaconda", "5/sec");
    await quotad.admitted({ user: HOSTILE, table: "orders" }, 1);
    await quotad.admitted({ user: "ana" }, 1);
    await page.visit();
    await page.see("Live");

    await page.keyboard.press("/");
    await page.keyboard.type("ana");
    const options = page.locator("#found").getByRole("option");
    await options.first().waitFor();
    assert.deepEqual(await options.allTextContents(), [
        "ana user",
        "Analysts group",
        "anaconda plan",
    ]);
    await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    await heading(page, "Analysts group");

    const leads = {
        "<img": `${HOSTILE} user`,
        orders: "default:orders table",
        "users/x": "x user",
    };
    for (const [text, title] of Object.entries(leads)) {
        await finder(page).fill(text);
        await page.keyboard.press("Enter");
        await heading(page, title);
    }
    await finder(page).fill("nobody");
    await page.see("No tenant with a quota or any traffic has such a name.");
});

test("plans are listed with their holders", async (t) => {
    const { quotad, page } = await setUp(t);
    await quotad.limit("groups/before", "1/sec");
    await quotad.limit("servers/after", "1000/sec");
    await quotad.limit("plans/free", "10/sec");
    await quotad.set("plans/gold%20plus", { limits: { request_number: "500/sec" }, weight: 3 });
    const quotas = Array.from({ length: 30 }, (_, at) => ({
        subject: `users/u${at + 10}`,
        plan: "gold plus",
    }));
    await quotad.call("POST", "/v1/import", { quotas });

    await page.visit("plans");
    await page.see("No holders", cardOf(page, "free"));
    assert.deepEqual(await page.locator(".plan h2").allTextContents(), ["free", "gold plus"]);
    await page.getByRole("link", { name: "and more" }).click();
    await page.see("weight 3");
    await page.button("Next").click();
    await page.getByRole("link", { name: "users/u39" }).click();
    await heading(page, "u39 user");
    await page.see("gold plus", cardOf(page, "Plan"));
});

test("an empty server shows how to set a first limit", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK });
    await page.visit();
    await page.see(`${quotad.url}/v1/quotas/users/*`);
    await page.button("Set a first limit").click();
    await page.field("Amount").fill("3");
    await page.button("Save").click();
    await page.getByText("There are no limits yet").waitFor({ state: "detached" });
    assert.equal(await quotad.admitted({ user: "anyone" }, 5), 3);
});

test("settings, import, export and a month's usage need no curl", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK, expected: /400.*import/ });
    await quotad.limit("users/old", "100/sec");
    await quotad.admitted({ user: "=old" }, 3);
    await quotad.advance(32 * 24 * HOUR);
    await quotad.admitted({ user: "=old" }, 9);
    await page.visit("settings");

    await page.button("Change settings").click();
    await page.field("Enforcement").selectOption("observe");
    await quotad.call("PATCH", "/v1/settings", { exceed_reserve_percent: 25 });
    await page.see("For every tenant", page.dialog);
    await page.button("Save").click();
    await page.see("Saved the settings");
    const { enforcement, exceed_reserve_percent } = await quotad.get("/v1/settings");
    assert.deepEqual([enforcement, exceed_reserve_percent], ["observe", 25]);

    await page.button("Import a file").click();
    await choose(page, "subject,limit\nusers/a,5/sec\n");
    await page.see("CSV", page.dialog);
    await choose(page, '{"quotas": [{"subject": "users/new", "limits": {"read_number": "5/s"}}]}');
    await page.getByLabel("Also delete").check();
    await page.see("It would make 2 changes: 1 new, 1 removed");
    assert.equal((await quotad.quotas())[0].subject, "users/old");
    const held = {};
    await page.route(/v1\/import\?prune/, (route) => (held.route = route));
    await page.button("Import").click();
    await page.getByRole("progressbar", { name: /^Importing/ }).waitFor();
    await (await until("the import", () => held.route)).continue();
    await page.see("Imported 2 changes");

    const exported = JSON.parse(await downloaded(page, "Export as JSON"));
    assert.deepEqual(exported, await quotad.get("/v1/export"));
    assert.deepEqual(
        exported.quotas.map(({ subject }) => subject),
        ["users/new"],
    );
    assert.match(await downloaded(page, "Export for HBase"), /set_quota .*USER => 'new'/);
    await page.field("Month").selectOption("2040-01");
    const [, ...rows] = (await downloaded(page, "Download CSV")).trim().split("\r\n");
    assert.deepEqual(rows, ["'=old,2040-01-01T00:00:00Z,3,0,300,0,0,0,3"]);
});

test("a token with a scope goes by the server's clock and time zone", async (t) => {
    const tokens = ["ann admin ann-secret-0123456789", "al reader al-secret-0123456789 users/al"];
    const flags = [...MANUAL_CLOCK, "--time-zone", "America/New_York"];
    const { quotad, page } = await setUp(t, { flags, tokens, expected: /401/ });
    await quotad.limit("users/al", "10/month");
    await quotad.admitted({ user: "al" }, 15);
    await quotad.advance(2 * HOUR);
    await quotad.admitted({ user: "al" }, 3);
    await page.visit();
    await signIn(page, tokens[1]);
    await page.see(/^3$/, cardOf(page, "Refused in the last hour"));
    await page.see("in 3 h, at 05:00 UTC", cardOf(page, "Allowances"));
    await page.visit("settings");
    assert.equal(await page.field("Month").inputValue(), "2039-12");
});

test("a token with a scope gets its own page, and asks no route that is closed", async (t) => {
    const tokens = ["ann admin ann-secret-0123456789", "lead admin lead-secret-0123456789"];
    const { quotad, page } = await setUp(t, { tokens, expected: /401/ });
    await quotad.limit("plans/team", "1000/day");
    await quotad.set("namespaces/shop", { plan: "team" });
    await quotad.limit("users/banker", "5/day");
    await quotad.admitted({ user: "banker", table: "bank:loans" }, 9);
    await quotad.admitted({ user: "bob", table: "shop:orders" }, 40);
    await page.visit();
    await page.field("Token").fill("lead-secret-0123456789");
    await page.keyboard.press("Enter");
    await page.see("banker");

    /** A read that is under way as the token changes is rightly refused. */
    async function change(line, sign) {
        const { length } = page.faults;
        quotad.writeTokens([tokens[0], line]);
        quotad.process.kill("SIGHUP");
        await heading(page, sign);
        page.faults.push(...page.faults.splice(length).filter((fault) => !fault.includes("403")));
    }

    await change(`${tokens[1]} namespaces/shop`, "shop namespace");
    await page.see("960 of 1,000 left");
    await page.see("Its quota is your ceiling");
    await page.see("Revision 2");
    await page.field("By").selectOption("user");
    await page.see("No user that is wholly within your token's scope has used");
    await page.field("By").selectOption("table");
    assert.equal(await page.getByRole("button", { name: /^Undo/ }).count(), 0);
    await page.getByRole("link", { name: "shop:orders" }).first().click();
    assert.ok(await page.button("Set a quota").isEnabled());
    const own = ["Overview", "Quotas", "Buckets", "Explain", "Audit", "Export"];
    assert.deepEqual(await tabs(page), own);
    const others = ["signals", "nodes", "plans", "plans?plan=team", "tenant?user=bob"];
    for (const view of ["", "quotas", "buckets", "explain", "audit", "settings", ...others]) {
        await page.visit(view);
        await page.locator("[aria-busy]").first().waitFor({ state: "detached" });
        assert.doesNotMatch(await page.locator("main").innerText(), /bank|Loading/, view);
        assert.equal(await page.locator("main .notice.bad").count(), 0, view);
    }
    await finder(page).fill("bank");
    await page.see("No tenant with");

    await page.visit("settings");
    await heading(page, "Export");
    await change("lead reader lead-secret-0123456789", "Settings");
    await page.see("Read only.");
    assert.ok(await page.button("Import a file").isDisabled());
    await page.visit();
    await change("lead reader lead-secret-0123456789 users/banker", "banker user");
    await page.see("0 of 5 left");
    await page.see("5/day", cardOf(page, "Refusals"));
});
