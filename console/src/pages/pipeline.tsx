import type { Component, History, Pipeline } from "../../generated/api";
import { Await, useResource } from "../app/resource";
import { addressOf, pathOf, withQuery } from "../parts/address";
import { Chart } from "../parts/chart";
import { compact, count, milliseconds, rate } from "../parts/format";
import { Graph, type GraphEdge, type GraphNode } from "../parts/graph";
import { Card, Choices, Facts, Page, Tiles } from "../parts/layout";
import { Badge } from "../parts/marks";
import { Empty } from "../parts/states";
import { DeadLetters } from "./dead_letters";
import {
  isRunning,
  LaneChoices,
  laneOf,
  PipelineBadge,
  Troubles,
  throughput,
  useLane,
  usePipelines,
  withoutScheme,
} from "./lanes";
import { TapView } from "./tap";

interface Props {
  pipeline: Pipeline;
  run: string;
}

function Components({ pipeline, run }: Props) {
  const flows = new Map(laneOf(pipeline, run)?.components.map(({ name, flow }) => [name, flow]));
  const isSink = ({ role }: Component) => role === "sink" || role === "dead_letters";
  const nodes = pipeline.components.map((component): GraphNode => {
    const { name, kind, url, role } = component;
    const twin = run && isSink(component) && kind !== "channel";
    const flow = flows.get(name);
    const tally = flow?.filtered
      ? `${compact(flow.filtered)} filtered`
      : `${compact(flow?.records ?? 0)} passed`;
    const tappable = isRunning(pipeline) && !isSink(component);
    return {
      id: name,
      width: url ? 176 : 132,
      height: 76,
      look: flow?.error_rate ? "faulty" : isRunning(pipeline) ? "" : "idle",
      address: tappable
        ? addressOf(["pipelines", pipeline.name, "tap"], { run, component: name })
        : undefined,
      content: (
        <>
          <span title={name}>
            <b>{name}</b>{" "}
            <span class="quiet">{twin ? "twin" : name.startsWith(kind) ? role.replace("_", " ") : kind}</span>
          </span>
          <strong>
            {throughput(pipeline, flow)} {url && <Troubles flow={flow} />}
          </strong>
          {role === "step" ? (
            <span class="quiet">{flow?.errors ? <Troubles flow={flow} /> : tally}</span>
          ) : (
            <span class="quiet path" title={url}>
              <bdi>{withoutScheme(url)}</bdi>
            </span>
          )}
        </>
      ),
    };
  });
  const line = pipeline.components.filter((component) => !isSink(component));
  const edges = pipeline.components.slice(1).map(({ name, role }, index): GraphEdge => {
    const from = (line[index] ?? line.at(-1))?.name ?? "";
    const flowing = flows.get(role === "sink" ? name : from)?.rate;
    return { from, to: name, look: role === "dead_letters" ? "aside" : flowing ? "flowing" : undefined };
  });
  return (
    <Card
      title="Source, steps and sinks"
      note={isRunning(pipeline) ? "what leaves each; choose one to tap it" : "what left each"}
    >
      <Graph label="Components" nodes={nodes} edges={edges} />
    </Card>
  );
}

function Timelines({ pipeline, run }: Props) {
  const history = useResource<History>(
    withQuery(pathOf("pipelines", pipeline.name, "history"), { run }),
    1000,
  );
  const moments = history.data?.moments ?? [];
  if (moments.length === 0) return null;
  const x = moments.map(({ time_ms }) => time_ms / 1000);
  const series = (label: string, figure: keyof (typeof moments)[number]) => ({
    label,
    values: moments.map((moment) => moment[figure]),
  });
  const chart = { along: "time", x, height: 140 } as const;
  return (
    <div class="columns">
      <Card title="Rate">
        <Chart
          {...chart}
          label="Rate"
          series={[series("received", "rate"), series("errors", "error_rate")]}
          spell={rate}
        />
      </Card>
      <Card title="Lag" note="records at the source">
        <Chart {...chart} label="Lag" series={[series("waiting", "lag")]} spell={compact} />
      </Card>
      <Card title="Latency" note="from arrival to delivery">
        <Chart {...chart} label="Latency" series={[series("p99", "p99_ms")]} spell={milliseconds} />
      </Card>
    </div>
  );
}

function Overview({ pipeline, run }: Props) {
  if (pipeline.components.length === 0) {
    return (
      <Empty title="It has not run in the last hour" command="weir run FILE">
        Only its dead letters are left.
      </Empty>
    );
  }
  const flow = laneOf(pipeline, run)?.flow;
  const live = isRunning(pipeline) ? flow : undefined;
  return (
    <>
      <Tiles
        tiles={[
          { label: "Rate", value: rate(live?.rate) },
          { label: "Lag", value: count(live?.lag) },
          { label: "p99 latency", value: milliseconds(live?.latency_ms.p99) },
          { label: "Received", value: count(flow?.records) },
          {
            label: "Errors",
            value: count(flow?.errors),
            note: live?.error_rate ? rate(live.error_rate) : undefined,
            bad: !!flow?.errors,
          },
        ]}
      />
      <Components pipeline={pipeline} run={run} />
      <Timelines key={run} pipeline={pipeline} run={run} />
      <Card title="Where it runs">
        <Facts
          facts={{
            File: <code>{pipeline.file}</code>,
            Processes:
              pipeline.processes.map(({ host, pid }) => `pid ${pid} on ${host}`).join(", ") || "none",
          }}
        />
      </Card>
    </>
  );
}

export function PipelinePage({ name, tab }: { name: string; tab?: string }) {
  const list = usePipelines();
  const run = useLane();
  const pipeline = list.data?.pipelines.find((one) => one.name === name);
  const letters = pipeline?.dead_letters ? <Badge tone="bad">{count(pipeline.dead_letters)}</Badge> : null;
  const tabs = [
    { path: undefined, label: "Overview" },
    { path: "dead-letters", label: <>Dead letters {letters}</> },
    { path: "tap", label: "Tap" },
  ];
  const view = () => {
    if (tab === "dead-letters") return <DeadLetters pipeline={name} />;
    if (!pipeline) return <Empty title="Not found">No pipeline of this name has run in the last hour.</Empty>;
    return tab === "tap" ? (
      <TapView pipeline={pipeline} run={run} />
    ) : (
      <Overview pipeline={pipeline} run={run} />
    );
  };
  return (
    <Page
      title={name}
      parent={{ title: "Pipelines", address: addressOf(["pipelines"], { run }) }}
      badge={pipeline && <PipelineBadge {...pipeline} />}
      actions={pipeline && tab !== "dead-letters" && <LaneChoices pipelines={[pipeline]} />}
    >
      <Choices
        label="Views"
        look="tabs"
        choices={tabs.map(({ path, label }) => ({
          label,
          address: addressOf(path ? ["pipelines", name, path] : ["pipelines", name], { run }),
          current: path === tab,
        }))}
      />
      <Await resource={list}>{view}</Await>
    </Page>
  );
}
