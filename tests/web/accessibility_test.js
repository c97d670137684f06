import assert from "node:assert/strict";
import { test } from "node:test";
import axe from "axe-core";
import { PHONE, setUp } from "./support/browser.js";
import { loseExampleFollower, sendExampleTraffic, setExampleQuotas } from "./support/example.js";
import { MANUAL_CLOCK } from "./support/quotad.js";

const LOOKS = { "light, on a desk": {}, "dark, on a phone": { ...PHONE, colorScheme: "dark" } };
const VIEWS = [
    "buckets",
    "explain?user=reports",
    "signals",
    "audit",
    "nodes",
    "tenant?user=reports",
    `tenant?user=${"w".repeat(255)}`,
    "plans",
    "plans?plan=gold",
    "settings",
    "quotas",
];

async function inspect(page, what) {
    await page.locator("[aria-busy]").first().waitFor({ state: "detached" });
    const { violations } = await page.evaluate(() =>
        window.axe.run({ resultTypes: ["violations"], preload: false }),
    );
    const found = violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
    assert.deepEqual(found, [], what);
    const tooWide = await page.evaluate(() =>
        [...document.querySelectorAll("html, .card, dialog, .dialog-body")]
            .filter((element) => element.scrollWidth > element.clientWidth)
            .map((element) => `${element.localName}.${element.className}`),
    );
    assert.deepEqual(tooWide, [], what);
}

for (const [look, options] of Object.entries(LOOKS)) {
    test(`every view passes axe and fits its screen: ${look}`, async (t) => {
        const { quotad, page } = await setUp(t, { flags: MANUAL_CLOCK, ...options });
        await setExampleQuotas(quotad);
        await quotad.limit(`users/${"w".repeat(255)}`, "1/day");
        await quotad.admitted({ user: "w".repeat(255) }, 2);
        await quotad.limit("plans/gold", "500/sec");
        await quotad.set("users/checkout", { plan: "gold" });
        await sendExampleTraffic(quotad);
        await loseExampleFollower(quotad);
        await quotad.call("PATCH", "/v1/settings", { enforcement: "observe" });
        await page.visit();
        await page.evaluate(axe.source);
        await page.see("1 offline");

        await inspect(page, "overview");
        await page.button("Throttle for an hour: mailer").click();
        await inspect(page, "throttle");
        await page.getByText("It already has an override").scrollIntoViewIfNeeded();
        await page.button("Throttle").click();
        await page.see("Set an override on mailer");
        for (const view of VIEWS) {
            await page.visit(view);
            await inspect(page, view);
        }
        await page.button("Edit namespaces/shop").click();
        await inspect(page, "editor");
    });
}
