// The package registries that every sandbox may reach. docs/sandbox.md says why some others are left out.
import type { Endpoint } from "./hosts.ts";

/** Only what installing needs. Where a registry takes uploads on a host of their own, that host is left out. */
const HOSTNAMES = [
  "registry.npmjs.org",
  "registry.yarnpkg.com",
  "repo.yarnpkg.com",
  "npm.jsr.io",
  "pypi.org",
  "files.pythonhosted.org",
  "index.crates.io",
  "static.crates.io",
  "proxy.golang.org",
  "sum.golang.org",
  "repo.maven.apache.org",
  "repo1.maven.org",
  "plugins.gradle.org",
  "plugins-artifacts.gradle.org",
  "rubygems.org",
  "index.rubygems.org",
  "api.nuget.org",
  "repo.hex.pm",
];

export const USUAL_REGISTRIES: readonly Endpoint[] = HOSTNAMES.map((hostname) => ({ hostname, port: 443 }));
