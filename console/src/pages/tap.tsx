import { useEffect, useState } from "preact/hooks";
import type { Pipeline, Tap, TapRecord, TapRecords } from "../../generated/api";
import { call, type Refusal } from "../app/client";
import { pathOf, useAddress } from "../parts/address";
import { EventLine } from "../parts/event";
import { Select } from "../parts/filters";
import { timeOfDay } from "../parts/format";
import { Card } from "../parts/layout";
import { Empty, Notice } from "../parts/states";
import { isRunning } from "./lanes";

const mostShown = 100;

type Seen = TapRecord & { number: number; time: number };

let numbered = 0;

/** Keeps a tap open unless it is paused, and opens another if that one has run out. Newest first. */
function useTap(pipeline: string, component: string, run: string, paused: boolean) {
  const [records, setRecords] = useState<Seen[]>([]);
  const [error, setError] = useState<string>();
  useEffect(() => {
    if (paused) return;
    let wanted = true;
    const follow = async () => {
      let tap: string | undefined;
      while (wanted) {
        try {
          tap ??= (await call<Tap>("POST", pathOf("pipelines", pipeline, "taps"), { component, run })).tap;
          const taken = await call<TapRecords>("POST", pathOf("taps", tap, "take"));
          const seen = taken.records.map((record) => ({ ...record, number: ++numbered, time: Date.now() }));
          if (wanted && seen.length > 0)
            setRecords((earlier) => [...seen.toReversed(), ...earlier].slice(0, mostShown));
          setError(undefined);
        } catch (refusal) {
          const expired = tap !== undefined && (refusal as Refusal).status === 404;
          setError(expired ? undefined : (refusal as Refusal).message);
          tap = undefined;
        }
        await new Promise((resolve) => setTimeout(resolve, 500));
      }
      // If this fails, it runs out by itself.
      if (tap) await call("DELETE", pathOf("taps", tap)).catch(() => {});
    };
    follow();
    return () => {
      wanted = false;
    };
  }, [pipeline, component, run, paused]);
  return { records, error };
}

function Sample({
  pipeline,
  component,
  run,
  paused,
}: {
  pipeline: string;
  component: string;
  run: string;
  paused: boolean;
}) {
  const { records, error } = useTap(pipeline, component, run, paused);
  return (
    <>
      {error && <Notice tone="bad">{error}</Notice>}
      {records.length === 0 && (
        <Empty title={paused ? "Paused" : "Waiting for records"}>They show as they leave {component}.</Empty>
      )}
      {records.map(({ number, time, origin, key, headers, body }) => (
        <EventLine
          key={number}
          summary={
            <>
              <span class="quiet">{timeOfDay(time)}</span>
              <code class="clipped">{body?.slice(0, 400) ?? "no body"}</code>
            </>
          }
          body={body}
          facts={{
            From: origin,
            Key: key,
            Headers: Object.entries(headers)
              .map(([name, value]) => `${name}: ${value}`)
              .join("\n"),
          }}
        />
      ))}
    </>
  );
}

export function TapView({ pipeline, run }: { pipeline: Pipeline; run: string }) {
  const { query } = useAddress();
  const [paused, setPaused] = useState(false);
  const places = pipeline.components
    .filter(({ role }) => role === "source" || role === "step")
    .map(({ name }) => name);
  const component = places.find((name) => name === query.component) ?? places.at(-1);
  if (!isRunning(pipeline) || !component)
    return <Empty title="Only a running pipeline can be tapped" command="weir run FILE" />;
  const actions = (
    <>
      <Select
        label="Place"
        parameter="component"
        value={component}
        options={places.map((name) => [name, `After ${name}`])}
      />
      <button type="button" onClick={() => setPaused(!paused)}>
        {paused ? "Resume" : "Pause"}
      </button>
    </>
  );
  return (
    <Card
      title="Live sample"
      note="up to 10 records a second from each process; opening one pauses it"
      actions={actions}
    >
      <div onToggleCapture={(event) => (event.target as HTMLDetailsElement).open && setPaused(true)}>
        <Sample
          key={`${component} ${run}`}
          pipeline={pipeline.name}
          component={component}
          run={run}
          paused={paused}
        />
      </div>
    </Card>
  );
}
