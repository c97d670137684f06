// A real nginx that serves quotads under prefixes, configured as its manual suggests.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { until } from "./browser.js";
import { adopt, freePort } from "./quotad.js";

export const PASS_HOST = "proxy_set_header Host $http_host;";

/** `places` gives each prefix a node, and any more directives. Returns nginx's address. */
export async function startNginx(t, places) {
    const folder = mkdtempSync(join(tmpdir(), "quotad-nginx-"));
    const port = await freePort();
    const locations = Object.entries(places).map(
        ([prefix, [node, more = ""]]) =>
            `location /${prefix}/ { proxy_pass ${node.url}/; ${more} }`,
    );
    const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
        (use) => `${use}_temp_path ${folder};`,
    );
    writeFileSync(
        join(folder, "nginx.conf"),
        `daemon off; master_process off; pid ${folder}/pid; events {}
         http { access_log off; ${paths.join(" ")}
                server { listen 127.0.0.1:${port}; location / { return 204; } ${locations.join(" ")} } }`,
    );
    const flags = ["-p", folder, "-c", "nginx.conf", "-e", join(folder, "error.log")];
    const child = adopt(spawn("nginx", flags, { stdio: "inherit" }));
    const exit = once(child, "exit");
    t.after(async () => {
        child.kill("SIGTERM");
        await exit;
        rmSync(folder, { recursive: true });
    });
    const url = `http://127.0.0.1:${port}`;
    await until("nginx", () => fetch(url).catch(() => null));
    return url;
}
