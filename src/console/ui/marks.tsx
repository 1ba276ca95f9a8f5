import type { VNode } from "preact";
import type { Mark, Tone } from "./words.ts";

export function Pill({ text, tone }: Mark): VNode {
  return (
    <span class={`pill ${tone}`}>
      <span>{text}</span>
    </span>
  );
}

/** A number beside a nav item. Nothing for 0. */
export function Badge({ amount, hasMore, about }: { amount: number; hasMore?: boolean; about: string }): VNode | null {
  if (amount === 0) return null;
  return (
    <span class="badge" title={about}>
      {amount.toLocaleString("en")}
      {hasMore && "+"}
      <span class="unseen"> {about}</span>
    </span>
  );
}

export function LabelText({ name, value }: { name: string; value: string }): VNode {
  return (
    <span class="label-text">
      <span class="muted">{name}</span> {value}
    </span>
  );
}

export interface Tile {
  readonly id: string;
  readonly title: string;
  readonly tone: Tone;
  readonly amount: number;
  readonly hasMore?: boolean;
}

/** Counts that also filter the list below them. An empty `chosen` is none. */
export function Tiles(props: { tiles: readonly Tile[]; chosen: string; onChoose(id: string): void }): VNode {
  const { tiles, chosen, onChoose } = props;
  return (
    <div class="tiles">
      {tiles.map(({ id, title, tone, amount, hasMore }) => (
        <button
          key={id}
          type="button"
          class={`tile ${amount > 0 ? tone : "neutral"}`}
          aria-pressed={id === chosen}
          onClick={(): void => onChoose(id === chosen ? "" : id)}
        >
          <span>{title}</span>{" "}
          <strong>
            {amount.toLocaleString("en")}
            {hasMore && "+"}
          </strong>
        </button>
      ))}
    </div>
  );
}
