import type { Cause, Curve, Diagnosis } from "../../generated/api";
import { changed, useAddress } from "../parts/address";
import { Chart, type Series } from "../parts/chart";
import { compact, count, counted, duration, type Figure, moment, percent, rate } from "../parts/format";
import { Card, Choices, Tiles } from "../parts/layout";
import { Empty } from "../parts/states";
import { Table } from "../parts/table";
import { CauseGraph, kindOf } from "./cause_graph";
import { ExampleTraces } from "./example_traces";

type Culprit = Pick<Cause, "service" | "host" | "kind">;

const placeOf = ({ service, host }: Omit<Culprit, "kind">) =>
  host && host !== service ? `${service} on ${host}` : service;

export function headline(cause?: Culprit): string {
  if (!cause) return "No cause found";
  return `${kindOf(cause).replace(/^./, (letter) => letter.toUpperCase())} in ${placeOf(cause)}`;
}

export const periodOf = ({ since, until }: Diagnosis) =>
  since && until && `From ${moment(since)} to ${moment(until)}`;

export const lengthOf = ({ since = "", until = "" }: Pick<Diagnosis, "since" | "until">) =>
  duration((Date.parse(until) - Date.parse(since)) / 1000);

function Metric({ curve: { name, points, usual, per_second } }: { curve: Curve }) {
  const isShare = name.startsWith("% of calls");
  const series: Series[] = [
    {
      label: isShare ? name.replaceAll("_", " ") : name,
      values: points.map(([, value]) => value),
      colour: 1,
    },
  ];
  if (usual !== null)
    series.push({ label: "usual", values: points.map(() => usual), colour: 0, dashed: true });
  const share = (value: Figure) => percent(value == null ? value : value / 100);
  const spell = isShare ? share : per_second ? rate : compact;
  return (
    <Chart
      label={name}
      along="time"
      x={points.map(([time]) => time / 1000)}
      series={series}
      spell={spell}
      height={130}
    />
  );
}

function Evidence({ cause }: { cause: Cause }) {
  const curves = (cause.metrics ?? []).filter(({ points }) => points.length > 0);
  return (
    <div class="evidence">
      <h3>Evidence</h3>
      <ul>
        {cause.evidence.map((line) => (
          <li key={line}>{line}</li>
        ))}
      </ul>
      {curves.length > 0 && <h3>{curves.length > 1 ? "The metrics" : "The metric"} behind it</h3>}
      <div class="columns">
        {curves.map((curve) => (
          <Metric key={curve.name} curve={curve} />
        ))}
      </div>
    </div>
  );
}

function Causes({ causes, chosen }: { causes: Cause[]; chosen: Cause }) {
  return (
    <Card title="Ranked causes" note="the likeliest first">
      <div class="split">
        <Choices
          label="Causes"
          look="list"
          choices={causes.map((cause, index) => ({
            address: changed({ cause: index }),
            current: cause === chosen,
            label: (
              <>
                <span class="rank">{index + 1}</span>
                <span class="stacked">
                  <b title={placeOf(cause)}>{placeOf(cause)}</b>
                  <span class="quiet">
                    {kindOf(cause)} · {counted(cause.traces, "trace")} · score {count(cause.score)}
                    {cause.tentative && " · tentative"}
                  </span>
                </span>
              </>
            ),
          }))}
        />
        <Evidence cause={chosen} />
      </div>
    </Card>
  );
}

export function DiagnosisView({ diagnosis }: { diagnosis: Diagnosis }) {
  const { causes, retried, failed_traces } = diagnosis;
  const chosen = causes[Number(useAddress().query.cause)] ?? causes[0];
  return (
    <>
      <Tiles
        tiles={[
          { label: "Failed traces", value: count(failed_traces), bad: failed_traces > 0 },
          { label: "Calls read", value: count(diagnosis.calls) },
          { label: "Services affected", value: count(diagnosis.graph.nodes.length) },
          { label: "Causes", value: count(causes.length) },
          { label: "Duration", value: lengthOf(diagnosis) },
        ]}
      />
      {chosen ? (
        <>
          <CauseGraph diagnosis={diagnosis} chosen={chosen} />
          <Causes causes={causes} chosen={chosen} />
          <ExampleTraces cause={chosen} />
        </>
      ) : (
        <Empty title="Nothing stands out">No service fails or is slow more often than chance explains.</Empty>
      )}
      {retried.length > 0 && (
        <Card title="Retried with success" note="these failures count for no cause">
          <Table
            rows={retried}
            columns={[
              { title: "Service", look: "wide", cell: placeOf },
              { title: "Calls", figure: ({ calls }) => count(calls) },
            ]}
          />
        </Card>
      )}
    </>
  );
}
