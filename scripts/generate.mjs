// Regenerates gen/ from proto/ with pinned plugins, which it installs under .tools/.
//
//   npm run generate                 every language
//   npm run generate -- ts           only those named: ts, go, python. TypeScript needs neither Go nor Python.
//   npm run generate -- --check      changes nothing, and fails if gen/ is stale
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, relative, resolve } from "node:path";
import { parseArgs } from "node:util";
import { serviceConfig } from "./tools/service-config.mjs";

const GO_BIN = resolve(".tools/bin");
const VENV = resolve(".tools/generate");
const VENV_BIN = join(VENV, process.platform === "win32" ? "Scripts" : "bin");
const REQUIREMENTS = "scripts/tools/requirements.txt";
const SERVICE_CONFIG = "turnbox/service_config.json";

// `generated` tells generated files from the hand-written ones beside them.
const LANGUAGES = {
  ts: { template: "buf.gen.yaml", generated: /_pb\.ts$/ },
  go: {
    template: "buf.gen.go.yaml",
    generated: /\.pb\.go$|service_config\.json$/,
    install: installGoPlugins,
    hasServiceConfig: true,
  },
  python: {
    template: "buf.gen.python.yaml",
    generated: /_pb2(_grpc)?\.pyi?$|v\d\w*.__init__\.py$|service_config\.json$/,
    install: installPythonPlugins,
    hasServiceConfig: true,
  },
};

const PATH = [resolve("node_modules/.bin"), GO_BIN, VENV_BIN, process.env.PATH].join(delimiter);

function run(program, args, cwd = ".") {
  try {
    const stdio = ["ignore", "pipe", "inherit"];
    return execFileSync(program, args, { cwd, env: { ...process.env, PATH }, stdio, maxBuffer: Infinity });
  } catch (error) {
    if (error.code !== "ENOENT") throw new Error(`failed: ${program} ${args.join(" ")}`);
    throw new Error(`${program} is not installed. \`npm run generate -- ts\` needs neither Go nor Python.`);
  }
}

const buf = (...args) => run(process.execPath, ["node_modules/@bufbuild/buf/bin/buf", ...args]);

function installGoPlugins() {
  const plugins = ["google.golang.org/protobuf/cmd/protoc-gen-go", "google.golang.org/grpc/cmd/protoc-gen-go-grpc"];
  run("go", ["build", "-o", `${GO_BIN}/`, ...plugins], "scripts/tools");
}

function installPythonPlugins() {
  const stamp = join(VENV, "installed");
  // A venv's scripts hold its path, so one that was moved is made again.
  const wanted = `${VENV}\n${readFileSync(REQUIREMENTS, "utf8")}`;
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return;
  rmSync(VENV, { recursive: true, force: true });
  run("python3", ["-m", "venv", VENV]);
  run(join(VENV_BIN, "python"), ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", REQUIREMENTS]);
  writeFileSync(stamp, wanted);
}

function filesUnder(root, folder) {
  if (!existsSync(join(root, folder))) return [];
  return readdirSync(join(root, folder), { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(root, join(entry.parentPath, entry.name)));
}

/** Generates one language under `fresh`, and lists how gen/ differs from that. */
function differences(name, fresh) {
  const { template, generated, install, hasServiceConfig } = LANGUAGES[name];
  const folder = join("gen", name);
  install?.();
  buf("generate", "--template", template, "--output", fresh);
  if (hasServiceConfig) {
    const descriptors = JSON.parse(buf("build", "proto", "--exclude-imports", "--output", "-#format=json"));
    writeFileSync(join(fresh, folder, SERVICE_CONFIG), serviceConfig(descriptors));
  }
  const wanted = filesUnder(fresh, folder);
  const isCurrent = (file) => existsSync(file) && readFileSync(file).equals(readFileSync(join(fresh, file)));
  return [
    ...wanted.filter((file) => !isCurrent(file)).map((file) => [existsSync(file) ? "changed" : "added", file]),
    ...filesUnder(".", folder)
      .filter((file) => generated.test(file) && !wanted.includes(file))
      .map((file) => ["removed", file]),
  ];
}

function generate(fresh) {
  const { values, positionals } = parseArgs({ options: { check: { type: "boolean" } }, allowPositionals: true });
  const names = positionals.length > 0 ? positionals : Object.keys(LANGUAGES);
  const unknown = names.find((name) => !Object.hasOwn(LANGUAGES, name));
  if (unknown) throw new Error(`${unknown} is not one of ${Object.keys(LANGUAGES).join(", ")}`);

  const changes = names.flatMap((name) => differences(name, fresh));
  for (const [change, file] of changes) {
    console.log(`${change} ${file}`);
    if (values.check) continue;
    if (change === "removed") rmSync(file);
    else cpSync(join(fresh, file), file);
  }
  if (values.check && changes.length > 0) throw new Error("gen/ is stale: run `npm run generate`");
}

const fresh = mkdtempSync(join(tmpdir(), "turnbox-generate-"));
try {
  generate(fresh);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  rmSync(fresh, { recursive: true });
}
