import assert from "node:assert/strict";
import { test } from "node:test";
import { setUp, until } from "./support/browser.js";
import { MANUAL_CLOCK } from "./support/quotad.js";

const override = (limits, length, replace) => ({ override: { limits, for: length, replace } });

test("a new spike ranks first and is halved, in any window, and rows hold still", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK });
    for (let second = 0; second < 48; second++) {
        await quotad.admitted({ user: "steady", reads: 60 }, 1);
        if (second >= 40) await quotad.admitted({ user: "spike", reads: 200 }, 1);
        await quotad.advance(1000);
    }
    for (const window of ["1m", "1h"]) {
        await page.visit(`?window=${window}`);
        await page.see("200/sec", page.row("spike"));
        assert.deepEqual(await page.rowNames(), ["spike", "steady"]);
        await page.button("Throttle for an hour: spike").click();
        assert.equal(await page.field("Limit").inputValue(), "100");
        await page.button("Cancel").click();
    }

    await page.button("Throttle for an hour: spike").hover();
    await quotad.admitted({ user: "giant", reads: 9000 }, 1);
    await page.row("giant").waitFor();
    assert.deepEqual(await page.rowNames(), ["spike", "steady", "giant"]);
    await page.mouse.move(0, 0);
    await until("a new leader", async () => (await page.rowNames())[0] === "giant");
});

test("a throttle that would not bite, or would loosen a block, says so first", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK });
    await quotad.set("users/backup", { bypass: true });
    await quotad.admitted({ user: "backup", table: "shop:orders" }, 40);
    await quotad.admitted({ user: "meta", table: "hbase:meta" }, 50);
    await quotad.admitted({ user: "bad" }, 900);
    const blocked = await quotad.set("users/bad", override({ request_number: "0/sec" }, "1d"));
    await quotad.admitted({ user: "both" }, 1);
    await quotad.set("users/both", {
        limits: { request_number: "20/sec" },
        ...override({ request_number: "25/sec" }, "1h"),
    });

    await page.visit();
    await page.see(/^20\/sec\s*binds$/, page.row("both"));
    await page.see("25/sec", page.row("both"));
    await page.button("Throttle for an hour: meta").click();
    await page.see("Namespace hbase is exempt, and busy.", page.dialog);
    await page.button("Throttle").click();
    await page.see("Set an override on meta for 1 hour, despite 1 warning");

    await page.button("Throttle for an hour: bad").click();
    await page.see("this write loosens the override of users/bad", page.dialog);
    await page.button("Block").click();
    await page.button("Throttle").click();
    await page.see("Throttled bad for 24 h: blocked");
    assert.equal((await quotad.get("/v1/quotas/users/bad")).override.until, blocked.override.until);

    await page.field("By").selectOption("table");
    await page.see("exempt", page.row("hbase:meta"));
    await page.button("Throttle for an hour: shop:orders").click();
    await page.see("will not hold back users/backup, who has a bypass", page.dialog);
});

test("Explain tells of spent writes, and of each wait as it really ends", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK });
    const daily = { amount: 1, per: "day", window: "fixed" };
    await quotad.set("users/writer", { limits: { write_number: daily, read_size: "1M/day" } });
    await quotad.set("users/slots", { limits: { concurrency: 1 } });
    await quotad.limit("tables/busy", daily);
    await quotad.advance((21 * 60 + 31) * 60_000);
    await quotad.set("users/slowed", override({ request_number: "1/day" }, "1h"));
    await quotad.admitted({ user: "writer", writes: 1 }, 1);
    await quotad.admitted({ user: "slowed" }, 1);
    await quotad.admitted({ user: "slots", hold: true }, 1);
    await quotad.admitted({ user: "other", table: "busy" }, 2);

    await page.visit("explain?user=writer");
    await page.see("Writes are refused now");
    await page.see("Reads are admitted now");
    await page.see("in 2 h 29 min, at 2040-01-02 00:00 UTC", page.row("write_number"));
    await quotad.admitted({ user: "writer", read_bytes: 10 }, 1);
    await page.visit("explain?user=writer&read_bytes=1M");
    await page.see("The limit is read_size 1 MiB/day");
    await page.visit("explain?user=slowed");
    await page.see("There is room again in 60 min, at 22:31 UTC.");
    await page.visit("explain?user=slots&hold=true");
    await page.see("when a slot is freed", page.row("concurrency"));
    await page.visit("explain?user=free&table=t&server=rs1");
    await page.see("If the request named a group, enter it too");

    await page.visit("?by=table");
    await page.row("default:busy").getByTitle("Why?").click();
    await page.see("The limit is request_number 1/day of tables/default:busy.");
});

test("Quotas marks what is reduced or suspended, and finds any subject", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK });
    const reduced = { amount: 1000, per: "day", reduce: { signal: "lag", at: 5, to: 10 } };
    for (let at = 0; at < 10; at++) await quotad.limit(`users/r${at}`, reduced);
    await quotad.limit("servers/rs1", "9/sec");
    await quotad.set("users/vip", {
        limits: { request_number: "10/day" },
        ...override({ request_number: "50/day" }, "1h", true),
    });
    await quotad.admitted({ user: "vip" }, 20);
    await quotad.admitted({ user: "r0" }, 11);
    await quotad.call("PUT", "/v1/signals/lag", { value: 9 });
    await quotad.admitted({ user: "r0" }, 11);

    await page.visit("signals");
    await page.button("Show more").click();
    await until(
        "all ten",
        async () => (await page.getByText("request_number per day").count()) === 10,
    );
    await page.visit("quotas");
    await page.see("reduced to 10", page.row("users/r0"));
    await page.see("reduced to 10", page.row("users/r9"));
    await page.see("0 of 10 left", page.row("users/r0"));
    await page.see("suspended", page.row("users/vip"));
    await page.see("30 of 50 left", page.row("users/vip"));
    await quotad.call("PUT", "/v1/signals/lag", { value: 0 });
    await page.see("979 of 1,000 left", page.row("users/r0"));

    for (const [typed, found] of [
        ["RS", "servers/rs1"],
        ["users/vip", "users/vip"],
    ]) {
        await page.field("Name").fill(typed);
        await until(found, async () => (await page.rowNames()).join() === found);
    }
});

test("Audit counts a part as a part, marks what is undone, and keeps its place", async (t) => {
    const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK });
    await quotad.limit("users/u7/tables/t", "1/sec");
    await quotad.set("users/brief", override({ request_number: "1/sec" }, "1m"));
    await quotad.advance(86_400_000);
    await quotad.limit("users/oops", "1/sec");
    const { revision } = await quotad.get("/v1/status");
    await quotad.call("POST", "/v1/revert", { revision });
    const limits = { request_number: "1/sec" };
    const quotas = Array.from({ length: 120 }, (_, at) => ({ subject: `users/u${at}`, limits }));
    await quotad.call("POST", "/v1/import", { quotas });

    await page.visit("audit?actor=local&since=2040-01-01");
    await page.see("50 of 120 changes");
    await page.button("Verify now").click();
    await page.see(/^\d+ entries, checked/);
    await page.see("The trail verifies");
    await page.button("Next").click();
    await page.see("Page 2");
    await page.button("Next").click();
    await page.see("20 of 120 changes");
    await page.reload();
    await page.see(`undone in revision ${revision + 1}`);
    await page.see(/^ended$/);
    assert.equal(await page.field("Actor").inputValue(), "local");

    for (const subject of ["u7", "users/u7"]) {
        await page.visit(`audit?subject=${subject}`);
        await page.see("1 of 120 changes");
        await page.see("users/u7/tables/default:t");
        await page.see("Undo all 120");
    }
    await page.field("Before").fill("2040-01-01 00:00:01 UTC");
    await page.getByText("1 of 120 changes").waitFor({ state: "detached" });
    await page.see("users/u7/tables/default:t");
});
