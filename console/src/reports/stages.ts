// A load test's stages: its sends, reads and watches.

import type { Latency, LoadReport, Sample, Traffic } from "../../generated/api";
import { sum } from "../parts/format";

export interface Stage {
  name: string;
  count: number;
  expected: number;
  errors: number;
  rate: number | null;
  p50: number | null;
  p99: number | null;
  /** Known only of a watch, and at the end. */
  lost?: number;
  duplicated?: number;
}

export interface Moment {
  second: number;
  stages: Stage[];
}

const percentiles = ({ p50, p99 }: Latency) => ({ p50, p99 });

/** A test that was cut short is not held to what it never sent, nor to what was on its way. */
export function stagesOf(report: LoadReport): Stage[] {
  const traffic =
    (role: string) =>
    ({ name, sent, planned, errors, rate, latency_ms }: Traffic) => ({
      name: `${role} ${name}`,
      count: sent,
      expected: report.reason ? sent + errors : planned,
      errors,
      rate,
      ...percentiles(latency_ms),
    });
  const watches = report.watch.map(({ name, received, throughput, latency_ms, ...counts }) => ({
    ...counts,
    name: `watch ${name}`,
    count: received,
    lost: report.reason ? undefined : counts.lost,
    rate: throughput,
    ...percentiles(latency_ms),
  }));
  return [...report.send.map(traffic("send")), ...report.reads.map(traffic("read")), ...watches];
}

export function highest(values: (number | null)[]): number | null {
  const known = values.filter((value) => value !== null);
  return known.length === 0 ? null : Math.max(...known);
}

/** Generators' counts add up. Their percentiles do not, so those are the slowest generator's. */
export function momentsOf(samples: Sample[]): Moment[] {
  const seconds = [...Map.groupBy(samples, ({ second }) => second)];
  const generators = new Set(samples.map(({ generator }) => generator)).size;
  return seconds
    .filter(([, group]) => group.length === generators)
    .map(([second, group]) => ({
      second,
      stages: (group[0]?.points ?? []).map(({ name }, index) => {
        const parts = group.flatMap(({ points }) => points[index] ?? []);
        const total = (figure: "count" | "expected" | "errors" | "rate") =>
          sum(parts.map((part) => part[figure]));
        return {
          name,
          count: total("count"),
          expected: total("expected"),
          errors: total("errors"),
          rate: total("rate"),
          p50: highest(parts.map(({ latency_ms }) => latency_ms.p50)),
          p99: highest(parts.map(({ latency_ms }) => latency_ms.p99)),
        };
      }),
    }));
}
