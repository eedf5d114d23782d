import type { Run } from "../../generated/api";
import { Await } from "../app/resource";
import { addressOf, useAddress } from "../parts/address";
import { Chart } from "../parts/chart";
import { Select } from "../parts/filters";
import { change, count, type Figure, milliseconds, percent, rate } from "../parts/format";
import { Card, Page } from "../parts/layout";
import { Moment, Swatch } from "../parts/marks";
import { Empty } from "../parts/states";
import { Table } from "../parts/table";
import { momentsOf, type Stage, stagesOf } from "../reports/stages";
import { loadReportOf, loadTests } from "./load_tests";
import { RunBadge, useRun } from "./runs";

interface Measure {
  name: string;
  of: (stage: Stage) => Figure;
  spell: (value: Figure) => string;
  /** The sign of a change for the better. */
  better: number;
}

const measures: Measure[] = [
  { name: "Events", of: (stage) => stage.count, spell: count, better: 0 },
  { name: "Conversion", of: (stage) => stage.count / stage.expected, spell: percent, better: 1 },
  { name: "Rate", of: (stage) => stage.rate, spell: rate, better: 1 },
  { name: "p50", of: (stage) => stage.p50, spell: milliseconds, better: -1 },
  { name: "p99", of: (stage) => stage.p99, spell: milliseconds, better: -1 },
  { name: "Errors", of: (stage) => stage.errors, spell: count, better: -1 },
];

const letters = ["A", "B"];

function Change({ measure, before, after }: { measure: Measure; before: Figure; after: Figure }) {
  const share = before === after && before != null ? 0 : (after ?? Number.NaN) / (before ?? Number.NaN) - 1;
  const gain = Math.abs(share) >= 0.05 ? Math.sign(share) * measure.better : 0;
  return (
    <span class={gain > 0 ? "good" : gain < 0 ? "bad" : "quiet"}>
      {share === Infinity ? "new" : change(share)}
    </span>
  );
}

function Timelines({ runs, stage }: { runs: Run[]; stage: string }) {
  const sides = runs.map(
    ({ samples = [] }) =>
      new Map(
        momentsOf(samples).map(({ second, stages }) => [second, stages.find(({ name }) => name === stage)]),
      ),
  );
  const x = [...new Set(sides.flatMap((side) => [...side.keys()]))].sort((one, other) => one - other);
  if (x.length === 0) return null;
  const seriesOf = (figure: "rate" | "p99") =>
    sides.map((side, index) => ({
      label: letters[index] ?? "",
      values: x.map((second) => side.get(second)?.[figure] ?? null),
    }));
  return (
    <div class="columns">
      <Card title="Rate" note={stage}>
        <Chart label="Rate" along="seconds" x={x} series={seriesOf("rate")} spell={rate} />
      </Card>
      <Card title="Latency" note={`p99 of ${stage}`}>
        <Chart label="Latency" along="seconds" x={x} series={seriesOf("p99")} spell={milliseconds} />
      </Card>
    </div>
  );
}

function Comparison({ runs }: { runs: Run[] }) {
  const { query } = useAddress();
  const [before, after] = runs.map(loadReportOf).map((report) => report && stagesOf(report));
  if (!before || !after) return <Empty title="Only load tests that have ended can be compared" />;
  const names = [...new Set([...before, ...after].map(({ name }) => name))];
  const stage = names.find((name) => name === query.stage) ?? names.at(-1) ?? "";
  const figure = (stages: Stage[], measure: Measure) =>
    stages.filter(({ name }) => name === stage).map(measure.of)[0];
  return (
    <>
      <div class="columns">
        {runs.map((run, index) => (
          <section key={run.id} class="card">
            <header>
              <Swatch index={index} /> <b>{letters[index]}</b>
              <a class="clipped" href={addressOf(["load", run.id])}>
                {run.id}
              </a>
              <RunBadge {...run} />
              <span class="controls quiet">
                <Moment time={run.opened_ms} />
              </span>
            </header>
          </section>
        ))}
      </div>
      <Card
        title="Figures"
        actions={
          <Select label="Stage" parameter="stage" value={stage} options={names.map((name) => [name, name])} />
        }
      >
        <Table
          rows={measures}
          columns={[
            { title: "Measure", look: "wide", cell: ({ name }) => name },
            { title: "A", figure: (measure) => measure.spell(figure(before, measure)) },
            { title: "B", figure: (measure) => measure.spell(figure(after, measure)) },
            {
              title: "From A to B",
              figure: (measure) => (
                <Change measure={measure} before={figure(before, measure)} after={figure(after, measure)} />
              ),
            },
          ]}
        />
      </Card>
      <Timelines runs={runs} stage={stage} />
    </>
  );
}

export function LoadComparisonPage({ first, second }: { first: string; second: string }) {
  const [one, other] = [useRun(first), useRun(second)];
  const both = { data: one.data && other.data && [one.data, other.data], error: one.error ?? other.error };
  return (
    <Page title="Two runs compared" parent={loadTests}>
      <Await resource={both}>{(runs) => <Comparison runs={runs} />}</Await>
    </Page>
  );
}
