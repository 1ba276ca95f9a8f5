// Lets `npm start` and `npm test` work in a fresh clone: installs what the lockfile names, once, and builds.
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const STAMP = "node_modules/.turnbox-installed";

// Where GitHub cannot be reached, better-sqlite3 compiles. Node ships the headers, so node-gyp need not fetch them.
const nodePrefix = dirname(dirname(process.execPath));
const env = { ...process.env };
if (existsSync(join(nodePrefix, "include/node/node.h"))) env.npm_config_nodedir = nodePrefix;
env.JOBS ??= "max";

const node = (...args) => execFileSync(process.execPath, args, { env, stdio: ["ignore", 2, 2] });

const wanted = `${process.versions.modules} ${hash("sha256", readFileSync("package-lock.json"))}`;
if (existsSync(STAMP) && readFileSync(STAMP, "utf8") === wanted) {
  node("scripts/build.mjs");
} else {
  console.error("Installing dependencies. If SQLite has to be compiled, this takes a few minutes.");
  node(process.env.npm_execpath, "ci", "--include=dev");
  writeFileSync(STAMP, wanted);
}
