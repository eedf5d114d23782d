// How figures are spelled. One that was not measured is a dash.

export type Figure = number | null | undefined;

export const nothing = "–";

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const shortened = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3, notation: "compact" });
const clockFace = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" } as const;
const clock = new Intl.DateTimeFormat("en-US", clockFace);
const calendar = new Intl.DateTimeFormat("en-US", { month: "short", day: "numeric", ...clockFace });
const withYear = new Intl.DateTimeFormat("en-US", {
  year: "numeric",
  month: "short",
  day: "numeric",
  ...clockFace,
});

const spelling = (spell: (value: number) => string) => (value: Figure) =>
  value == null || !Number.isFinite(value) ? nothing : spell(value);

export const count = spelling(grouped.format);
export const compact = spelling(shortened.format);
export const rate = spelling((value) => `${(value < 100 ? threeDigits : grouped).format(value)}/s`);

export const milliseconds = spelling((value) => {
  if (value >= 1000) return `${threeDigits.format(value / 1000)} s`;
  if (value >= 1 || value === 0) return `${threeDigits.format(value)} ms`;
  return value >= 0.001 ? `${threeDigits.format(value * 1e3)} µs` : `${threeDigits.format(value * 1e6)} ns`;
});

export const microseconds = spelling((value) => milliseconds(value / 1000));

export const duration = spelling((seconds) => {
  if (seconds < 60) return `${threeDigits.format(seconds)} s`;
  const whole = Math.round(seconds);
  const [large, small] = whole < 3600 ? ["min", "s"] : ["h", "min"];
  const units = whole < 3600 ? whole : Math.round(whole / 60);
  return `${Math.floor(units / 60)} ${large}${units % 60 === 0 ? "" : ` ${units % 60} ${small}`}`;
});

/** A share that is nearly whole is never rounded up to look it. */
export const percent = spelling((share) =>
  share >= 0.99 && share < 1 ? `${Math.floor(share * 1e4) / 100}%` : `${threeDigits.format(share * 100)}%`,
);

export const change = spelling((share) => {
  const tenths = Math.round(share * 1000);
  return tenths === 0 ? "0%" : `${tenths > 0 ? "+" : "−"}${threeDigits.format(Math.abs(tenths) / 10)}%`;
});

export const bytes = spelling((value) => {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(value, 1)) / 3));
  return `${threeDigits.format(value / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
});

export const counted = (value: number, noun: string) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** In the reader's time zone, like the next. */
export const timeOfDay = spelling(clock.format);
export function moment(time: number | string): string {
  const date = new Date(time);
  return spelling((date.getFullYear() === new Date().getFullYear() ? calendar : withYear).format)(
    date.getTime(),
  );
}

export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
