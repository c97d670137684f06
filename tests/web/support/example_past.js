// Three weeks of the example shop's past, for a server with a manual clock.
const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

export const PAST_BEGINS = "2030-03-01T00:00:00Z";
export const PAST_MS = 23 * DAY + 14 * HOUR + 20 * MINUTE;

/** From 0 to 1, and the same on every run. */
const noise = (seed) => Math.abs(Math.sin(seed * 12.9898) * 43758.5453) % 1;

/** Busy by day and on weekdays, and growing. */
function acmePerMinute(ms) {
    const daylight = 1 - 0.7 * Math.cos((2 * Math.PI * (ms - 2 * HOUR)) / DAY);
    const isWeekend = [2, 3].includes(Math.floor(ms / DAY) % 7);
    return (
        22 * daylight * (isWeekend ? 0.6 : 1) * (0.7 + ms / PAST_MS / 2) * (0.7 + noise(ms) * 0.6)
    );
}

export async function setExamplePlans(quotad) {
    await quotad.limit("plans/free", ["20/min", "50000/month"]);
    await quotad.set("plans/team", { limits: { request_number: ["120/min", "1000000/month"] } });
    await quotad.set("plans/enterprise", {
        limits: { request_number: "5000/sec", write_size: "50G/day" },
        weight: 5,
    });
    await quotad.set("users/acme", { plan: "free" }, "Signed up");
    await quotad.set("users/acme", { plan: "team" }, "Upgraded, order 1182");
    await quotad.set("users/checkout", { plan: "enterprise" });
    const trials = ["globex", "hooli", "initech", "soylent", "umbrella", "wonka"];
    const quotas = trials.map((name) => ({ subject: `users/${name}`, plan: "free" }));
    await quotad.call("POST", "/v1/import", { quotas });
}

/**
 * `tenants` are rates with their checks. They are at work in the last hour, and acme throughout.
 * `setQuotas` is called as the first tenant's surge begins.
 */
export async function liveExamplePast(quotad, tenants, setQuotas) {
    const send = (checks) => quotad.call("POST", "/v1/check", checks);
    let ms = 0;
    for (; ms < PAST_MS - 80 * MINUTE; ms += 20 * MINUTE) {
        await send([{ user: "acme", reads: Math.ceil(20 * acmePerMinute(ms)), mode: "force" }]);
        await quotad.advance(20 * MINUTE);
    }
    for (; ms < PAST_MS; ms += SECOND) {
        if (PAST_MS - ms === 6 * MINUTE) await setQuotas();
        const minutesLeft = Math.ceil((PAST_MS - ms) / MINUTE);
        const isRetrying = minutesLeft > 12 && minutesLeft < 22;
        const acme = Math.floor((isRetrying ? 200 : acmePerMinute(ms)) / 60 + noise(ms + 1));
        const checks = tenants.flatMap(([rate, check], at) => {
            const swing = 0.8 + 0.4 * noise(minutesLeft + 100 * at);
            const surge = at > 0 || minutesLeft <= 6 ? 1 : 0.05;
            const work = Math.ceil(rate * swing * surge);
            const { user, table } = check;
            if (user !== "reports" || minutesLeft > 6)
                return { user, table, reads: work, mode: "force" };
            return Array(work).fill({ user, table });
        });
        await send([...checks, ...Array(acme).fill({ user: "acme" })]);
        await quotad.advance(SECOND);
    }
}
