import { etag } from "hono/etag";
import { secureHeaders } from "hono/secure-headers";
import icon from "../../dist/dashboard/icon.txt";
import page from "../../dist/dashboard/page.txt";
import script from "../../dist/dashboard/script.txt";
import style from "../../dist/dashboard/style.txt";
import { DASHBOARD_FILES, DASHBOARD_SECURITY } from "../../schema/dashboard.ts";
import { createRouter } from "../http/routing.ts";

const TEXTS = { page, script, style, icon };

const lockedDown = secureHeaders(DASHBOARD_SECURITY);

/** The files hold no data, so they are open. The page asks for a token and then calls the API like any client. */
export const dashboardRoutes = createRouter();

for (const { path, name, type } of DASHBOARD_FILES) {
  const headers = { "content-type": `${type}; charset=utf-8`, "cache-control": "no-cache" };
  dashboardRoutes.get(path, lockedDown, etag(), (c) => c.body(TEXTS[name], 200, headers));
}
