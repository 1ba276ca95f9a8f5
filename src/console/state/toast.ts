import { signal } from "@preact/signals";

const SHOWN_MS = 5000;

export const toast = signal("");

let timer: ReturnType<typeof setTimeout> | undefined;

/** Tells how something went, on the screen and to a screen reader. */
export function announce(text: string): void {
  toast.value = text;
  clearTimeout(timer);
  timer = setTimeout(() => {
    toast.value = "";
  }, SHOWN_MS);
}
