// Runs a range of seeds on every core, by default 1-10000. Given one seed, it prints that seed's trace.
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { build } from "esbuild";

const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

if (isMainThread) await main(process.argv[2] ?? "1-10000");
else await work(workerData);

async function main(range) {
  const [, first, last = first] = /^(\d{1,9})(?:-(\d{1,9}))?$/.exec(range) ?? [];
  if (!(Number(first) <= Number(last))) {
    console.error("Give a seed or a range of seeds, such as 42 or 1-10000.");
    process.exit(2);
  }
  const bundle = await bundleSeeds();
  if (first === last) await replay(bundle, Number(first));
  else await runRange(bundle, Number(first), Number(last));
}

/** Node 20 cannot load TypeScript. The bundle lies where it can find the packages that it imports. */
async function bundleSeeds() {
  const cache = pathOf("../../node_modules/.cache");
  mkdirSync(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, "simulation-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  process.on("SIGINT", () => process.exit(130));
  const outfile = join(folder, "seeds.mjs");
  const options = { bundle: true, platform: "node", format: "esm", packages: "external", sourcemap: "inline" };
  await build({ ...options, entryPoints: [pathOf("seeds.ts")], outfile });
  return pathToFileURL(outfile).href;
}

async function replay(bundle, seed) {
  process.setSourceMapsEnabled(true);
  const { runSeed } = await import(bundle);
  try {
    await runSeed(seed, new Map(), console.log);
    console.log(`seed ${seed}: the guarantees hold`);
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
}

async function runRange(bundle, first, last) {
  const { addCounts } = await import(bundle);
  const stride = availableParallelism();
  const totals = new Map();
  const runShare = async (_, index) => {
    const worker = new Worker(pathOf("run.mjs"), { workerData: { bundle, first: first + index, last, stride } });
    const [counts] = await once(worker, "message");
    addCounts(totals, counts);
  };
  await Promise.all(Array.from({ length: stride }, runShare)).catch((error) => {
    console.error(error.message);
    process.exit(1);
  });
  for (const what of [...totals.keys()].sort()) console.log(`${totals.get(what).toFixed().padStart(10)}  ${what}`);
  const { user, system } = process.cpuUsage();
  const took = `${process.uptime().toFixed()} s, ${((user + system) / 1e6).toFixed()} s of CPU`;
  console.log(`seeds ${first}-${last}: the guarantees hold (${took})`);
}

async function work({ bundle, first, last, stride }) {
  const { runSeed } = await import(bundle);
  const totals = new Map();
  for (let seed = first; seed <= last; seed += stride) await runSeed(seed, totals);
  parentPort.postMessage(totals);
}
