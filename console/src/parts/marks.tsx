// Small signs that sit in a line of text or a cell.

import { count, moment, percent } from "./format";

export type Tone = "good" | "bad" | "warning" | "active" | "plain";

const tones: Record<string, Tone> = {
  pass: "good",
  running: "active",
  fail: "bad",
  open: "bad",
  inconclusive: "warning",
  aborted: "warning",
  killed: "warning",
  expired: "warning",
};

export function Badge({ children, tone }: { children: string; tone?: Tone }) {
  return <span class={`badge ${tone ?? tones[children] ?? "plain"}`}>{children}</span>;
}

/** A count of things that should not happen. */
export function Faults({ value }: { value: number | undefined }) {
  return <span class={value ? "bad" : "quiet"}>{count(value)}</span>;
}

export function Moment({ time }: { time: number | string }) {
  const exact = new Date(time).toJSON();
  return (
    <time dateTime={exact} title={exact}>
      {moment(time)}
    </time>
  );
}

export function Meter({ share, tone = "active" }: { share: number; tone?: Tone }) {
  const width = Number.isFinite(share) ? Math.min(share, 1) * 100 : 0;
  return (
    <span class="meter">
      <span class="track">
        <span class={tone} style={{ width: `${width}%` }} />
      </span>
      <span>{percent(share)}</span>
    </span>
  );
}

/** The colour of the series, variant or side with this place in its list. */
export const seriesColour = (index: number) => `var(--series-${index % 6})`;

export function Swatch({ index, dashed }: { index: number; dashed?: boolean }) {
  return <span class={dashed ? "swatch dashed" : "swatch"} style={{ color: seriesColour(index) }} />;
}
