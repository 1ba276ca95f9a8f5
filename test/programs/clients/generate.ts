import { cpSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../support/scratch.ts";
import { linesOf, start } from "./programs.ts";

const NEW_SERVICE = `syntax = "proto3";
package turnbox.v1;
service EchoService {
  rpc Echo(Echoed) returns (Echoed) { option idempotency_level = NO_SIDE_EFFECTS; }
  rpc Shout(Echoed) returns (Echoed);
}
message Echoed {}
`;

function copyOfProject() {
  const cwd = scratch();
  const templates = readdirSync(".").filter((name) => name.startsWith("buf."));
  for (const name of [...templates, "proto", "third_party", "gen", "scripts"]) {
    cpSync(name, join(cwd, name), { recursive: true });
  }
  symlinkSync(resolve("node_modules"), join(cwd, "node_modules"));
  const generate = (...args) => start([process.execPath, "scripts/generate.mjs", ...args], {}, { cwd });
  return { cwd, generate };
}

test("--check names what is added, changed and removed, and TypeScript installs nothing", async () => {
  const { cwd, generate } = copyOfProject();
  const folder = join(cwd, "gen/ts/turnbox/v1");
  rmSync(join(folder, "errors_pb.ts"));
  for (const name of ["records_pb.ts", "old_pb.ts", "by-hand.ts"]) writeFileSync(join(folder, name), "");
  const changes = [
    "added gen/ts/turnbox/v1/errors_pb.ts",
    "changed gen/ts/turnbox/v1/records_pb.ts",
    "removed gen/ts/turnbox/v1/old_pb.ts",
  ];
  expect(await generate("ts", "--check").ended).toMatchObject({ code: 1, stdout: `${changes.join("\n")}\n` });
  expect(await linesOf(generate("ts"))).toEqual(changes);
  expect(await generate("ts", "--check").ended).toMatchObject({ code: 0, stdout: "" });
  expect([join(folder, "by-hand.ts"), join(cwd, ".tools")].map(existsSync)).toEqual([true, false]);
});

test("a new service reaches every language, and goes with its file", async () => {
  const { cwd, generate } = copyOfProject();
  const read = (file) => readFileSync(join(cwd, "gen", file), "utf8");
  writeFileSync(join(cwd, "proto/turnbox/v1/echo.proto"), NEW_SERVICE);
  const changes = await linesOf(generate());
  expect(read("ts/turnbox/v1/echo_pb.ts")).toContain("EchoService");
  expect(read("go/turnbox/v1/echo_grpc.pb.go")).toContain("NewEchoServiceClient");
  expect(read("python/turnbox/v1/__init__.py")).toContain("EchoServiceStub");
  const [{ name: retried }] = JSON.parse(read("go/turnbox/service_config.json")).methodConfig;
  expect(retried.filter(({ service }) => service === "turnbox.v1.EchoService")).toMatchObject([{ method: "Echo" }]);

  rmSync(join(cwd, "proto/turnbox/v1/echo.proto"));
  expect((await linesOf(generate())).sort()).toEqual(changes.map((line) => line.replace("added", "removed")).sort());
});

test.each(["go", "python"])("%s has no copy of buf/validate or google/rpc to clash with a user's", (language) => {
  const files = readdirSync(join("gen", language), { recursive: true }).filter((name) => /\.(go|py)$/.test(name));
  expect(files.filter((name) => !name.startsWith("turnbox/"))).toEqual([]);
  expect(files.filter((name) => /buf.validate/.test(readFileSync(join("gen", language, name), "utf8")))).toEqual([]);
});
