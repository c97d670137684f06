import assert from "node:assert/strict";
import { test } from "node:test";
import { pageAt, signIn, startQuotad, until } from "./support/browser.js";
import { PASS_HOST, startNginx } from "./support/nginx.js";

async function fillNewQuota(page, name) {
    await page.button("New quota").click();
    await page.field("Name", page.dialog).fill(name);
    await page.field("Amount").fill("5");
}

test("behind an nginx prefix: names with slashes, a missing Host, a timeout, a death", async (t) => {
    const quotad = await startQuotad(t);
    const url = await startNginx(t, {
        bare: [quotad],
        q: [quotad, `${PASS_HOST} proxy_read_timeout 3s;`],
    });
    const page = await pageAt(t, url, { expected: /40[34]|412|50[24]/ });

    await page.goto(`${url}/bare/#/quotas`);
    await fillNewQuota(page, "alice");
    await page.see("proxy_set_header Host $http_host", page.dialog);

    await page.goto(`${url}/q/#/quotas`);
    for (const name of ["eve/tables/t1", "hbase/rs2@REALM"]) {
        await fillNewQuota(page, name);
        await page.button("Save").click();
        await page.dialog.waitFor({ state: "detached" });
        assert.equal(await quotad.admitted({ user: name }, 9), 5, name);
    }

    // The server takes the write, and is too slow for nginx to pass on its answer.
    await page.route(/path=/, async (route) => {
        if (!route.request().url().includes("dry_run")) quotad.process.kill("SIGSTOP");
        await route.continue();
    });
    await page.button("Edit users/eve%2Ftables%2Ft1").click();
    await page.field("Amount").fill("7");
    await page.button("Save").click();
    await page.button("Cancel").and(page.locator(":disabled")).waitFor();
    for (let presses = 0; presses < 3; presses++) await page.keyboard.press("Escape");
    await page.see("The change may have been made", page.dialog);
    await page.unrouteAll();
    quotad.process.kill("SIGCONT");
    await until("the write", async () => (await quotad.get("/v1/status")).revision === 3);
    await page.button("Save").click();
    await page.see("Your earlier attempt seems to have been made", page.dialog);
    await page.button("Cancel").click();

    await quotad.stop();
    await page.see("The server is unreachable.");
    await page.getByRole("link", { name: "Audit" }).click();
    await page.see("Waiting for the server to answer.");
    await quotad.start();
    await page.see("Revision 3");
    await page.close();
});

test("two quotads under one origin each keep their own token", async (t) => {
    const lines = ["ann admin secret-of-east-0123456789", "bob admin secret-of-west-0123456789"];
    const [east, west] = await Promise.all(lines.map((line) => startQuotad(t, { tokens: [line] })));
    const url = await startNginx(t, { east: [east], west: [west] });
    const page = await pageAt(t, url, { expected: /401/ });
    const sentWest = new Set();
    page.on("request", (request) => {
        if (request.url().includes("/west/v1/")) sentWest.add(request.headers().authorization);
    });

    for (const [at, prefix] of ["east", "west"].entries()) {
        await page.goto(`${url}/${prefix}/#/quotas`);
        await signIn(page, lines[at]);
        await page.see("There are no quotas.");
    }
    await page.goto(`${url}/east/#/quotas`);
    await page.see("There are no quotas.");
    await page.close();
    assert.deepEqual([...sentWest], [undefined, "Bearer secret-of-west-0123456789"]);
});
