import assert from "node:assert/strict";
import { test } from "node:test";
import { setUp, tabTo, until } from "./support/browser.js";
import { HOSTILE, MANUAL_CLOCK } from "./support/quotad.js";

test("by keyboard alone: find the noisy tenant, throttle them, undo a bad change", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK });
    await quotad.limit("users/shop", "500/sec");
    await quotad.limit("users/shop", "5/sec");
    await quotad.admitted({ user: "shop" }, 20);
    for (let second = 0; second < 3; second++) {
        await quotad.admitted({ user: "noisy" }, 100);
        await quotad.advance(1000);
    }
    await page.visit();

    await tabTo(page, page.button("Throttle for an hour: noisy"));
    assert.deepEqual(await page.rowNames(), ["noisy", "shop"]);
    await page.keyboard.press("Enter");
    assert.equal(await page.field("Limit").inputValue(), "50", "half of 100 a second");
    await page.keyboard.press("Enter");
    await page.see("override, 60 min left", page.row("noisy"));
    assert.equal(
        await page.locator(":focus").ariaSnapshot(),
        `- 'button "Throttle for an hour: noisy"': Throttle for an hour`,
    );
    const onTwoServers =
        (await quotad.admitted({ user: "noisy", server: "rs1" }, 40)) +
        (await quotad.admitted({ user: "noisy", server: "rs2" }, 40));
    assert.equal(onTwoServers, 50);
    const { entries } = await quotad.get("/v1/audit?subject=users/noisy");
    assert.equal(entries[0].comment, "Top talker at 100/sec of request_number");
    assert.equal(entries[0].after.until, "2040-01-01T01:00:03Z");

    await tabTo(page, page.button("Undo revision 2"));
    await page.keyboard.press("Enter");
    await page.see("5/sec → 500/sec", page.dialog);
    await page.keyboard.press("Enter");
    await page.see("Undid revision 2 (revision 4)");
    assert.equal((await quotad.get("/v1/quotas/users/shop")).limits.request_number[0].amount, 500);

    await quotad.advance(30_000);
    await page.see("override, 60 min left");
    await quotad.advance(20 * 60_000);
    await quotad.admitted({ user: "noisy" }, 1);
    await page.see("override, 40 min left");
});

test("a throttle keeps the quota and the rest of an override, and can be undone", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK });
    const before = await quotad.set("tables/shop:orders", {
        limits: { write_number: "7/sec" },
        override: { limits: { write_size: "1M/sec" }, for: "5m", replace: true },
    });
    await quotad.admitted({ user: "a", table: "shop:orders", read_bytes: 10 << 20 }, 10);
    await page.visit("?by=table&type=read_size");
    await page.button("Throttle for an hour: shop:orders").click();
    await page.see(
        "It already has an override until 2040-01-01 00:05:00 UTC: write_size 1 MiB/sec",
    );
    await page.button("Tenth").click();
    await page.button("Throttle").click();
    await page.see("Throttled shop:orders for 1 hour: 10 MiB/sec");

    const [{ limits, override }] = await quotad.quotas();
    assert.deepEqual(limits, before.limits);
    assert.deepEqual(override.limits.write_size, before.override.limits.write_size);
    assert.equal(override.replace, true);

    await page.button("Undo").click();
    await page.see("→ none", page.dialog);
    await page.button("Undo", page.dialog).click();
    await page.see("Undid revision 2");
    assert.deepEqual(await quotad.quotas(), [{ ...before, revision: 3 }]);
});

test("awkward names stay text, and reach the right subject", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK });
    const names = [HOSTILE, "a/b\\..%2F?x=1&y#z+ (é😀"];
    for (const user of names) await quotad.admitted({ user, server: user }, 4);
    await quotad.call("PUT", `/v1/signals/${encodeURIComponent(HOSTILE)}`, {
        value: 1,
        source: HOSTILE,
    });
    await page.visit();

    for (const user of names) {
        await page.button(`Throttle for an hour: ${user}`).click();
        await page.button("Block").click();
        await page.field("Comment").fill(user);
        await page.button("Throttle").click();
        await page.see(`Throttled ${user} for 1 hour: blocked`);
        assert.equal(await quotad.admitted({ user }, 1), 0);
        assert.equal((await quotad.get("/v1/audit?order=desc")).entries[0].comment, user);
    }
    await page.field("By").selectOption("server");
    await page.getByRole("columnheader", { name: "server" }).waitFor();
    await page.button(`Throttle for an hour: ${names[1]}`).click();
    await page.button("Throttle").click();
    await page.see("override, 60 min left", page.row(names[1]));

    await page.field("By").selectOption("user");
    await page.row(names[1]).getByRole("link", { name: "blocked" }).click();
    await page.see("no room");
    assert.equal((await page.rowNames()).length, 1);

    const user = encodeURIComponent(HOSTILE);
    for (const view of [
        "",
        "quotas",
        `explain?user=${user}`,
        "signals",
        `audit?subject=users/${user}`,
    ]) {
        await page.visit(view);
        await page.see(HOSTILE, page.getByRole("main"));
        assert.equal(await page.locator("img").count(), 1, "only the logo");
    }
});

test("the charts follow real traffic, and a refresh keeps the focus", async (t) => {
    const { quotad, page } = await setUp(t);
    await quotad.limit("users/refused", "0/sec");
    await quotad.admitted({ user: "first" }, 10);
    await page.visit("?charts=live");
    await page.button("Throttle for an hour: first").focus();

    const figure = async (name) =>
        Number((await page.locator(`.panel.${name} strong`).textContent()).replaceAll(",", ""));
    await until("three refusals to each admission", async () => {
        await Promise.all([
            quotad.admitted({ user: "second" }, 10),
            quotad.admitted({ user: "refused" }, 30),
        ]);
        const [admitted, refused] = [await figure("admitted"), await figure("refused")];
        return admitted > 0 && Math.abs(refused / admitted - 3) < 0.3;
    });
    assert.ok((await page.locator(".panel .line").count()) >= 2);
    await until("a new leader", async () => (await page.rowNames())[0] === "second");
    assert.equal(
        await page.locator(":focus").getAttribute("aria-label"),
        "Throttle for an hour: first",
    );
});
