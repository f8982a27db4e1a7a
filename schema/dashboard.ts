// How the dashboard's files are served, by the Worker and by `swarmdex dashboard` alike.

/** `name` is that of the text in dist/dashboard. */
export const DASHBOARD_FILES = [
  { path: "/", name: "page", type: "text/html" },
  { path: "/dashboard.js", name: "script", type: "text/javascript" },
  { path: "/dashboard.css", name: "style", type: "text/css" },
  { path: "/icon.svg", name: "icon", type: "image/svg+xml" },
] as const;

const [NONE, SELF] = [["'none'"], ["'self'"]];

/** The options of Hono's `secureHeaders`. */
export const DASHBOARD_SECURITY = {
  contentSecurityPolicy: {
    defaultSrc: NONE,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    // With no policy allowed, the browser refuses to parse any string as markup.
    requireTrustedTypesFor: ["'script'"],
    trustedTypes: NONE,
  },
  xFrameOptions: "DENY",
  // It would bind every subdomain of a custom domain, which is not this Worker's to decide.
  strictTransportSecurity: false,
};
