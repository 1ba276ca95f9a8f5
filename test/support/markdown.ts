import { readFileSync } from "node:fs";

/** The content of each fenced block of this language in a Markdown file of the project. */
export function codeBlocks(file, language) {
  const text = readFileSync(new URL(`../../${file}`, import.meta.url), "utf8");
  const blocks = [...text.matchAll(/^```(\w*)\n(.*?)^```$/gms)];
  return blocks.filter(([, named]) => named === language).map(([, , code]) => code);
}
