import { expect, test } from "vitest";
import { z } from "zod";
import { describeSource, webSourceConfig } from "../../../src/watches/collect/config.ts";

const url = "https://me:s3cret@status.example:8443/s3cret?token=s3cret";

test("a source has defaults, and a name with no secret", () => {
  const source = webSourceConfig.parse({ feed: url });
  expect(source).toEqual({ feed: url, headers: {}, timeout: 10_000 });
  expect(describeSource(source)).toBe("feed status.example:8443");
});

test.each([
  [{}, "", "must have exactly one of feed, page and json"],
  [{ feed: url, page: url }, "", "must have exactly one of feed, page and json"],
  [{ page: "file:///s3cret" }, "page", "must be an http or https URL"],
  [{ page: url, path: "s3cret" }, "path", "is only for a json source"],
  ...["s3cret..a", "s3cret[*]", "$.s3cret", ""].map((path) => [{ json: url, path }, "path", "must be keys and list"]),
])("%j is refused, and no value is repeated", (given, field, message) => {
  const { issues } = webSourceConfig.safeParse(given).error;
  expect(issues.map((issue) => [issue.path.join("."), issue.message])).toEqual([
    [field, expect.stringContaining(message)],
  ]);
  expect(JSON.stringify(issues)).not.toContain("s3cret");
});

test("it has a JSON Schema", () => {
  const schema = z.toJSONSchema(webSourceConfig, { io: "input", unrepresentable: "any" });
  expect(Object.keys(schema.properties)).toEqual(["feed", "page", "json", "path", "headers", "timeout"]);
  expect(schema.additionalProperties).toBe(false);
});
