import type { Change, Speed } from "../../generated/api";
import { useAddress } from "../parts/address";
import { Chart } from "../parts/chart";
import { Select } from "../parts/filters";
import { change, counted, microseconds, nothing, percent, rate } from "../parts/format";
import { Card } from "../parts/layout";
import { Badge } from "../parts/marks";
import { Table } from "../parts/table";

const bucketsADoubling = 4;

// With the empty buckets put back, and one more at each end.
function Distribution({ speed: { distribution = [], events } }: { speed: Speed }) {
  const buckets = new Map(
    distribution.map((one) => [Math.round(Math.log2(one.up_to_us * 1000) * bucketsADoubling), one]),
  );
  if (buckets.size === 0) return null;
  const first = Math.min(...buckets.keys()) - 1;
  const numbers = Array.from(
    { length: Math.max(...buckets.keys()) - first + 2 },
    (_, index) => first + index,
  );
  const shares = (side: "primary" | "candidate") =>
    numbers.map((number) => (buckets.get(number)?.[side] ?? 0) / events);
  return (
    <Chart
      label="Latency distribution"
      along="microseconds"
      x={numbers.map((number) => 2 ** (number / bucketsADoubling) / 1000)}
      series={[
        { label: "Primary", values: shares("primary") },
        { label: "Candidate", values: shares("candidate") },
      ]}
      spell={percent}
    />
  );
}

function rowsOf({ median, p99, throughput, error_rate }: Speed) {
  const spelled = (value?: number | null) => change(value == null ? null : value / 100);
  const row = (name: string, one: Change, primary: string, candidate: string) => ({
    name,
    primary,
    candidate,
    change: spelled(one.change_percent),
    interval:
      one.change_percent == null ? nothing : `${spelled(one.low_percent)} to ${spelled(one.high_percent)}`,
    verdict: one.verdict,
  });
  return [
    row("Median", median, microseconds(median.primary_us), microseconds(median.candidate_us)),
    row("p99", p99, microseconds(p99.primary_us), microseconds(p99.candidate_us)),
    row("Throughput", throughput, rate(throughput.primary_per_second), rate(throughput.candidate_per_second)),
    row(
      "Error rate",
      error_rate,
      percent(error_rate.primary.percent / 100),
      percent(error_rate.candidate.percent / 100),
    ),
  ];
}

export function SpeedCard({ speeds }: { speeds: Speed[] }) {
  const { query } = useAddress();
  const speed = speeds.find(({ type }) => type === query.type) ?? speeds[0];
  if (!speed) return null;
  return (
    <Card
      title="Latency distribution"
      note={`share of ${counted(speed.events, "event")}, by the time that each took`}
      actions={
        speeds.length > 1 && (
          <Select
            label="Type of event"
            parameter="type"
            value={speed.type}
            options={speeds.map(({ type }) => [type, type])}
          />
        )
      }
    >
      <Distribution speed={speed} />
      <Table
        rows={rowsOf(speed)}
        columns={[
          { title: "Measure", look: "wide", cell: ({ name }) => name },
          { title: "Primary", figure: (row) => row.primary },
          { title: "Candidate", figure: (row) => row.candidate },
          { title: "Change, turn by turn", figure: (row) => row.change },
          { title: "Confidence interval", figure: (row) => <span class="quiet">{row.interval}</span> },
          { title: "Result", cell: ({ verdict }) => <Badge>{verdict}</Badge> },
        ]}
      />
    </Card>
  );
}
