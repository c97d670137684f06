import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { setUp } from "./support/browser.js";
import { MANUAL_CLOCK } from "./support/quotad.js";

test("a refusal leads to its reason, and a signal to what it reduces", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK, expected: /400.*explain/ });
    const reduce = { signal: "lag", at: 100, to: 2 };
    await quotad.limit("users/*", "1000/sec");
    await quotad.limit("users/alice", { amount: 60, per: "min", reduce });
    await quotad.call("PUT", "/v1/signals/lag", { value: 4321, source: "rs1" });
    await quotad.admitted({ user: "alice" }, 9);
    for (const count of [100, 900]) await quotad.admitted({ user: `user${count}` }, count);
    await page.visit();

    await page.row("alice").getByRole("link", { name: "7", exact: true }).click();
    await page.see("Refused now: a limit has no room");
    await page.see("There is room again in 30 s.");
    await page.see("A limit is reduced, since lag is at 4,321.");
    await page.see("a more specific subject supplies this level: users/alice");
    await page.field("User").fill("user900");
    await page.see("Little or nothing is left of request_number 1,000/sec of users/*.");
    await quotad.set("users/job", { limits: { background_number: "1/day", concurrency: 2 } });
    await quotad.admitted({ user: "job", background: true }, 1);
    await page.field("User").fill("job");
    await page.see("of users/job, which holds back only background requests.");
    await page.see("all free", page.row("concurrency"));
    await page.field("User").fill("bob");
    await page.see(/^Admitted now$/);
    await page.field("Table").fill("a:b:c");
    await page.locator(".notice.bad").filter({ hasText: "table" }).waitFor();

    await page.visit("signals");
    await page.see("users/alice", page.row("4,321"));

    await page.visit("quotas");
    await page.see("100 of 1,000 left", page.row("users/*"));
    await page.row("users/*").getByRole("link", { name: "emptiest of 2" }).click();
    await page.see("900 of 1,000 left", page.row("user100"));
});

test("the files come with a strict policy, which the browser enforces", async (t) => {
    const { quotad, page } = await setUp(t);
    for (const path of ["/", "/web/main.js", "/web/styles/theme.css", "/web/icon.svg"]) {
        const { headers } = await fetch(quotad.url + path);
        const policy = headers.get("Content-Security-Policy");
        assert.match(policy, /^default-src 'none';.*frame-ancestors 'none'/);
        assert.doesNotMatch(policy, /unsafe|\*|:/);
        assert.equal(headers.get("X-Content-Type-Options"), "nosniff");
    }
    for (const path of ["/web/replies.d.ts", "/web/core", "/web/main.js%00", "/web/..%2Froutes.c"])
        assert.equal((await fetch(quotad.url + path)).status, 404, path);

    await page.visit();
    await assert.rejects(
        page.evaluate(() => Reflect.set(document.body, "innerHTML", "<b>")),
        /TrustedHTML/,
    );
    await page.see("Live");
    assert.match(page.faults.splice(0).join(), /Trusted/, "a violation counts as a fault");
});

test("the dashboard knows the engine's limit types", async () => {
    const { UNITS } = await import("../../api/web/core/types.js");
    const header = readFileSync(new URL("../../quota/model/type.h", import.meta.url), "utf8");
    const units = { COUNT: "count", BYTES: "bytes", CAPACITY: "CU", MS: "ms", SLOTS: "slots" };
    const rows = [...header.matchAll(/X\(\w+, +"(\w+)", +(\w+),/g)];
    assert.deepEqual(
        Object.entries(UNITS),
        rows.map(([, type, unit]) => [type, units[unit]]),
    );
});

test("a suggested limit is round, no more than was asked, and never 0", async () => {
    const { suggestLimit } = await import("../../api/web/core/suggestion.js");
    const rows = [
        ["request_number", 1349, "1300/sec"],
        ["request_number", 7.9, "7/sec"],
        ["request_number", 0.5, "30/min"],
        ["request_number", 0.001, "3/hour"],
        ["request_number", 0, "1/min"],
        ["read_size", 55.5 * 2 ** 20, "55M/sec"],
        ["read_size", 1.9 * 2 ** 20, "1900K/sec"],
        ["read_size", 999, "990/sec"],
    ];
    for (const [type, perSecond, expected] of rows) {
        const { amount, per } = suggestLimit(type, perSecond);
        assert.equal(`${amount}/${per}`, expected);
    }
});

test("a pattern matches its names and no others, and says a shared start once", async () => {
    const { patternOf } = await import("../../api/web/core/subject.js");
    assert.equal(patternOf(["user10", "user11", "user2"]), "user(?:1(?:0|1)|2)");

    const names = ["a", "ab", "a.c", "a|b", "(", "\\", "😀", "😁x"];
    const pattern = new RegExp(`^${patternOf(names)}$`, "u");
    const others = ["", "b", "abc", "a.", "😁", "😀x"];
    assert.deepEqual(
        [...names, ...others].filter((name) => pattern.test(name)),
        names,
    );
});
