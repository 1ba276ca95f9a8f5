import type { Embedding } from "../judge.ts";

/** From bench/similarity with all-MiniLM-L6-v2. It is safe only beside the other rules of `isRepeat`. */
export const SIMILARITY_THRESHOLD = 0.9;

export function isSimilar(a: Embedding, b: Embedding, threshold: number = SIMILARITY_THRESHOLD): boolean {
  return a.model === b.model && a.vector.length === b.vector.length && cosine(a.vector, b.vector) >= threshold;
}

export function cosine(a: readonly number[], b: readonly number[]): number {
  return dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));
}

function dot(a: readonly number[], b: readonly number[]): number {
  return a.reduce((sum, value, index) => sum + value * (b[index] as number), 0);
}
