import { useMemo } from "preact/hooks";
import type { LoadReport, Sample } from "../../generated/api";
import { Chart } from "../parts/chart";
import { count, duration, milliseconds, nothing, rate, sum } from "../parts/format";
import { Card, type Tile, Tiles } from "../parts/layout";
import { Badge, Faults, Meter, Swatch } from "../parts/marks";
import { Empty, Notice } from "../parts/states";
import { Table } from "../parts/table";
import { AbortNotice, Checks } from "./checks";
import { highest, type Moment, momentsOf, type Stage, stagesOf } from "./stages";

function tilesOf(stages: Stage[], seconds: number | undefined, report?: LoadReport): Tile[] {
  const finished = report !== undefined && !report.reason;
  const sends = stages.filter(({ name }) => name.startsWith("send "));
  const watches = stages.filter(({ name }) => name.startsWith("watch "));
  const errors = sum(stages.map((stage) => stage.errors));
  const missing = sum(watches.map((stage) => stage.lost ?? stage.expected - stage.count));
  return [
    { label: "Sent", value: count(sum(sends.map((stage) => stage.count))), note: `in ${duration(seconds)}` },
    { label: report ? "Mean rate" : "Rate", value: rate(sum(sends.map((stage) => stage.rate ?? 0))) },
    { label: "Highest p99", value: milliseconds(highest(stages.map((stage) => stage.p99))) },
    { label: "Errors", value: count(errors), bad: errors > 0 },
    {
      label: finished ? "Lost" : report ? "Not yet received" : "On their way",
      value: watches.length > 0 ? count(missing) : nothing,
      bad: finished && missing > 0,
    },
  ];
}

function Timelines({ moments, several }: { moments: Moment[]; several: boolean }) {
  const x = moments.map(({ second }) => second);
  const seriesOf = (figure: "rate" | "p99") =>
    (moments[0]?.stages ?? []).map(({ name }, index) => ({
      label: name,
      values: moments.map(({ stages }) => stages[index]?.[figure] ?? null),
    }));
  return (
    <div class="columns">
      <Card title="Rate" note="events a second">
        <Chart label="Rate" along="seconds" x={x} series={seriesOf("rate")} spell={rate} />
      </Card>
      <Card title="Latency" note={`p99, from the planned send${several ? ", of the slowest generator" : ""}`}>
        <Chart label="Latency" along="seconds" x={x} series={seriesOf("p99")} spell={milliseconds} />
      </Card>
    </div>
  );
}

function Stages({ stages }: { stages: Stage[] }) {
  return (
    <Card title="Stages" note="conversion is the share of the expected events that got there">
      <Table
        rows={stages}
        columns={[
          {
            title: "Stage",
            look: "wide",
            cell: ({ name }, index) => (
              <span title={name}>
                <Swatch index={index} /> {name}
              </span>
            ),
          },
          {
            title: "Conversion",
            cell: (stage) => (
              <Meter
                share={stage.count / stage.expected}
                tone={stage.lost || stage.errors ? "bad" : "active"}
              />
            ),
          },
          { title: "Events", figure: (stage) => count(stage.count) },
          { title: "Expected", figure: (stage) => count(stage.expected) },
          { title: "Rate", figure: (stage) => rate(stage.rate) },
          { title: "p50", figure: (stage) => milliseconds(stage.p50) },
          { title: "p99", figure: (stage) => milliseconds(stage.p99) },
          { title: "Errors", figure: (stage) => <Faults value={stage.errors} /> },
          { title: "Duplicated", figure: (stage) => <Faults value={stage.duplicated} /> },
        ]}
      />
    </Card>
  );
}

function Findings({ report: { checks, components, limit, notes } }: { report: LoadReport }) {
  return (
    <>
      <Checks checks={checks} />
      {limit && (
        <Card
          title="Rates tried"
          note={limit.rate === null ? "none held" : `the highest that held is ${rate(limit.rate)}`}
        >
          <Table
            rows={limit.rounds}
            columns={[
              { title: "Round", figure: (_, index) => index + 1 },
              { title: "Rate", figure: (round) => rate(round.rate) },
              {
                title: "Result",
                look: "wide",
                cell: ({ held }) => <Badge tone={held ? "good" : "bad"}>{held ? "held" : "gave way"}</Badge>,
              },
            ]}
          />
        </Card>
      )}
      {components.length > 0 && (
        <Card title="Inside the pipelines" note="time since the planned send, on leaving each component">
          <Table
            rows={components}
            columns={[
              { title: "Component", look: "wide", cell: ({ name }) => name },
              { title: "Events", figure: ({ age_ms }) => count(age_ms.count) },
              { title: "p50", figure: ({ age_ms }) => milliseconds(age_ms.p50) },
              { title: "p99", figure: ({ age_ms }) => milliseconds(age_ms.p99) },
              { title: "Dead-lettered", figure: ({ dead_lettered }) => <Faults value={dead_lettered} /> },
            ]}
          />
        </Card>
      )}
      {notes.map((note) => (
        <Notice key={note} tone="warning">
          {note}
        </Notice>
      ))}
    </>
  );
}

/** Without a report, it shows the last sample. */
export function LoadView({ report, samples }: { report?: LoadReport; samples: Sample[] }) {
  const moments = useMemo(() => momentsOf(samples), [samples]);
  const last = moments.at(-1);
  const stages = report ? stagesOf(report) : last?.stages;
  if (!stages) {
    return (
      <Empty title="No figures yet">
        They come a second after the first event, once the twins are ready.
      </Empty>
    );
  }
  return (
    <>
      <AbortNotice reason={report?.reason} />
      <Tiles tiles={tilesOf(stages, report?.seconds ?? last?.second, report)} />
      {last && <Timelines moments={moments} several={samples.some(({ generator }) => generator > 0)} />}
      <Stages stages={stages} />
      {report && <Findings report={report} />}
    </>
  );
}
