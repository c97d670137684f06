// Photographs each view under live traffic: light, dark and on a phone.
import { join } from "node:path";
import { browser, openPage, PHONE } from "./support/browser.js";
import {
    loseExampleFollower,
    sendExampleTraffic,
    setExampleQuotas,
    TENANTS,
} from "./support/example.js";
import { liveExamplePast, PAST_BEGINS, setExamplePlans } from "./support/example_past.js";
import { Quotad } from "./support/quotad.js";

const TOKENS = [
    "ann admin ann-secret-0123456789",
    "shop-lead admin lead-secret-0123456789 namespaces/shop",
];
const WARM_UP_MS = 12_000;
const LOOKS = {
    light: { viewport: { width: 1280, height: 800 }, deviceScaleFactor: 1.5 },
    dark: { colorScheme: "dark" },
    phone: PHONE,
};
const IMPORTED = {
    quotas: [
        { subject: "users/reports", limits: { request_number: "200/sec" } },
        { subject: "users/hooli", plan: "team" },
    ],
};

async function setQuotas(quotad) {
    await setExampleQuotas(quotad);
    const fair = { amount: 50_000, per: "sec", fair: "user" };
    await quotad.call("PATCH", "/v1/quotas/servers/*", { limits: { request_number: fair } });
    const limits = { request_number: ["2000/sec", "5000000/hour"] };
    const why = { "X-Comment": "Spring sale" };
    await quotad.call("PATCH", "/v1/quotas/users/storefront", { limits }, why);
}

const press = (label) => (page) => page.button(label).first().click();

async function edit(page) {
    await page.button("Edit quota").click();
    await page.field("Amount").first().fill("20");
    await page.see("Whom this would have hit");
}

async function chooseFile(page) {
    await page.button("Import a file").click();
    const buffer = Buffer.from(JSON.stringify(IMPORTED));
    await page.getByLabel("File:").setInputFiles({ name: "quotas.json", mimeType: "", buffer });
    await page.see("It would make");
}

async function search(page) {
    await page.field("Find a tenant").fill("s");
    await page.locator("#found li").first().waitFor();
}

/** Each picture's view, and what is done in it first. */
const SCENES = {
    overview: [""],
    throttle: ["", press("Throttle for an hour: etl_backfill")],
    live: ["?charts=live"],
    search: ["", search],
    tenant: ["tenant?user=acme"],
    suggestion: ["tenant?user=acme", (page) => page.getByText("Apply…").nth(1).click()],
    throttled: ["tenant?user=mailer"],
    editor: ["tenant?user=reports", edit],
    quotas: ["quotas"],
    plans: ["plans"],
    plan: ["plans?plan=free"],
    buckets: ["buckets"],
    explain: ["explain?user=reports&table=shop:orders"],
    signals: ["signals"],
    audit: ["audit"],
    settings: ["settings"],
    "settings-dialog": ["settings", press("Change settings")],
    import: ["settings", chooseFile],
};

async function photograph(quotad, scenes, secret) {
    for (const [look, options] of Object.entries(LOOKS)) {
        const page = await openPage(quotad, options);
        await page.visit();
        if (secret) {
            await page.field("Token").fill(secret);
            await page.keyboard.press("Enter");
        }
        await page.waitForTimeout(2500);
        for (const [name, [view, act]] of Object.entries(scenes)) {
            await page.visit(view);
            await page.locator("[aria-busy]").first().waitFor({ state: "detached" });
            await act?.(page);
            await page.waitForTimeout(act ? 500 : 100);
            const path = join(process.argv[2], `${name}-${look}.png`);
            await page.screenshot({ path, fullPage: !act });
            await page.keyboard.press("Escape");
        }
        await page.close();
    }
}

/** Sends traffic, and keeps the manual clock in step with the real one, while `task` runs. */
async function underTraffic(quotad, task) {
    let isBusy = true;
    const traffic = (async () => {
        for (let last = Date.now(); isBusy;) {
            await sendExampleTraffic(quotad);
            await quotad.call("PUT", "/v1/signals/follower_lag", { value: 131_000, source: "rs2" });
            const now = Date.now();
            await quotad.advance(now - last);
            last = now;
        }
    })();
    try {
        await task();
    } finally {
        isBusy = false;
        await traffic;
    }
}

const quotad = await new Quotad({ flags: ["--manual-clock", PAST_BEGINS] }).start();
try {
    await photograph(quotad, { empty: [""] });
    await setExamplePlans(quotad);
    await liveExamplePast(quotad, TENANTS, () => setQuotas(quotad));
    await underTraffic(quotad, async () => {
        await new Promise((resolve) => setTimeout(resolve, WARM_UP_MS));
        await photograph(quotad, SCENES);
        await loseExampleFollower(quotad);
        await photograph(quotad, { nodes: ["nodes"] });
    });
} finally {
    await quotad.remove();
}

const guarded = await new Quotad({
    flags: ["--manual-clock", PAST_BEGINS],
    tokens: TOKENS,
}).start();
try {
    await setExamplePlans(guarded);
    await liveExamplePast(guarded, TENANTS, () => setQuotas(guarded));
    const scenes = { team: [""], "team-export": ["settings"], "team-closed": ["signals"] };
    await underTraffic(guarded, () => photograph(guarded, scenes, TOKENS[1].split(" ")[2]));
} finally {
    await browser.close();
    await guarded.remove();
}
