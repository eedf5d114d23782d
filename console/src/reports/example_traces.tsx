import type { Cause, ExampleTrace } from "../../generated/api";
import { changed, useAddress } from "../parts/address";
import { count, counted, microseconds } from "../parts/format";
import { Card, Choices } from "../parts/layout";
import { Badge } from "../parts/marks";
import { Empty } from "../parts/states";
import { Table } from "../parts/table";

function Waterfall({ trace: { calls }, cause }: { trace: ExampleTrace; cause: Cause }) {
  const start = Math.min(...calls.map((call) => call.start_us));
  const length = Math.max(1, ...calls.map((call) => call.start_us + call.duration_us - start));
  const share = (time: number) => `${(time / length) * 100}%`;
  return (
    <Table
      rows={calls}
      columns={[
        {
          title: "Call",
          cell: ({ service, host, method, depth }) => (
            <span class="call" style={{ paddingLeft: `${Math.min(depth, 10) * 14}px` }}>
              <span class="clipped" title={`${service} ${method}`}>
                {service} <span class="quiet">{method}</span>
              </span>
              {service === cause.service && host === cause.host && <Badge tone="bad">cause</Badge>}
            </span>
          ),
        },
        {
          title: "Host",
          cell: ({ host }) => (
            <span class="clipped brief quiet" title={host ?? undefined}>
              {host}
            </span>
          ),
        },
        {
          title: "Result",
          cell: ({ failed, code }) => (
            <span class={failed ? "clipped bad" : "quiet"}>{failed ? code || "failed" : "ok"}</span>
          ),
        },
        {
          title: `Over ${microseconds(length)}`,
          look: "wide",
          cell: ({ start_us, duration_us, failed }) => (
            <div
              class={failed ? "span bad" : "span active"}
              style={{ marginLeft: share(start_us - start), width: share(duration_us) }}
            />
          ),
        },
        { title: "Took", figure: ({ duration_us }) => microseconds(duration_us) },
      ]}
    />
  );
}

export function ExampleTraces({ cause }: { cause: Cause }) {
  const { query } = useAddress();
  const id = cause.examples.find((example) => example === query.trace) ?? cause.examples[0];
  if (id === undefined) return null;
  const trace = cause.example_traces?.find((one) => one.id === id);
  const choices = cause.examples.map((example) => ({
    label: <code title={example}>{example.length > 12 ? `${example.slice(0, 8)}…` : example}</code>,
    address: changed({ trace: example }),
    current: example === id,
  }));
  const part =
    trace &&
    trace.calls.length < trace.all_calls &&
    ` · ${count(trace.calls.length)} of ${counted(trace.all_calls, "call")}`;
  return (
    <Card
      title="Example traces"
      note={
        <>
          <code>{id}</code>
          {part}
        </>
      }
      actions={<Choices label="Trace" look="chips" choices={choices} />}
    >
      {trace ? (
        <Waterfall trace={trace} cause={cause} />
      ) : (
        <Empty title="Its calls were not kept">Look for its id in your tracing system.</Empty>
      )}
    </Card>
  );
}
