import type { Component, Pipeline } from "../../generated/api";
import { Await } from "../app/resource";
import { addressOf, useAddress } from "../parts/address";
import { Search } from "../parts/filters";
import { compact, count, counted, milliseconds, rate } from "../parts/format";
import { Graph, type GraphEdge, type GraphNode } from "../parts/graph";
import { Card, Page } from "../parts/layout";
import { Faults } from "../parts/marks";
import { Empty } from "../parts/states";
import { RowLink, Table } from "../parts/table";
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

function pipelineNode(pipeline: Pipeline, run: string): GraphNode {
  const flow = laneOf(pipeline, run)?.flow;
  const running = isRunning(pipeline);
  return {
    id: `pipeline ${pipeline.name}`,
    width: 176,
    height: 76,
    look: !running || !flow ? "idle" : flow.error_rate > 0 ? "faulty" : "",
    address: addressOf(["pipelines", pipeline.name], { run }),
    content: (
      <>
        <b title={pipeline.name}>{pipeline.name}</b>
        <strong>{throughput(pipeline, flow)}</strong>
        <span class="quiet">
          {running ? `lag ${compact(flow?.lag)}` : "stopped"} ·{" "}
          {flow?.errors ? <Troubles flow={flow} /> : "no errors"}
        </span>
      </>
    ),
  };
}

function endpointNode(id: string, { kind, url, role }: Component, run: string): GraphNode {
  const content = (
    <>
      <span class="quiet">{run && role !== "source" ? `the twin of ${kind}` : kind}</span>
      <span class="path" title={url}>
        <bdi>{withoutScheme(url)}</bdi>
      </span>
    </>
  );
  return { id, width: 164, height: 42, look: "endpoint", content };
}

/** Pipelines meet at the endpoints that they share. A channel joins two directly. */
function Workflow({ pipelines, run }: { pipelines: Pipeline[]; run: string }) {
  const nodes = new Map<string, GraphNode>();
  const edges: GraphEdge[] = [];
  const readers = new Map(
    pipelines
      .filter(({ components }) => components[0]?.kind === "channel")
      .map(({ name, components }) => [components[0]?.address, `pipeline ${name}`]),
  );
  for (const pipeline of pipelines) {
    const node = pipelineNode(pipeline, run);
    nodes.set(node.id, node);
    for (const component of pipeline.components) {
      const { role, kind, name, address } = component;
      if (role === "step" || (role === "source" && kind === "channel")) continue;
      const reader = readers.get(address);
      const id = reader ?? (address ? `endpoint ${address}` : `${name} of ${node.id}`);
      if (!reader) nodes.set(id, endpointNode(id, component, run));
      const flow = laneOf(pipeline, run)?.components.find((one) => one.name === name)?.flow;
      edges.push({
        ...(role === "source" ? { from: id, to: node.id } : { from: node.id, to: id }),
        label: flow && isRunning(pipeline) ? throughput(pipeline, flow) : undefined,
        look: role === "dead_letters" ? "aside" : flow?.rate ? "flowing" : undefined,
      });
    }
  }
  return <Graph label="Workflow" nodes={[...nodes.values()]} edges={edges} labelWidth={40} />;
}

function PipelineTable({ pipelines, run }: { pipelines: Pipeline[]; run: string }) {
  const rows = pipelines.map((pipeline) => {
    const flow = laneOf(pipeline, run)?.flow;
    return { pipeline, name: pipeline.name, flow, live: isRunning(pipeline) ? flow : undefined };
  });
  const letters = ({ name, dead_letters }: Pipeline) =>
    dead_letters > 0 ? (
      <a href={addressOf(["pipelines", name, "dead-letters"])}>{count(dead_letters)}</a>
    ) : (
      <Faults value={0} />
    );
  return (
    <Table
      rows={rows}
      id={({ name }) => name}
      columns={[
        {
          title: "Pipeline",
          look: "wide",
          cell: ({ name }) => <RowLink to={addressOf(["pipelines", name], { run })}>{name}</RowLink>,
        },
        { title: "State", cell: ({ pipeline }) => PipelineBadge(pipeline) },
        { title: "Processes", figure: ({ pipeline }) => pipeline.processes.length },
        { title: "Rate", figure: ({ live }) => rate(live?.rate) },
        { title: "Lag", figure: ({ live }) => count(live?.lag) },
        { title: "p99", figure: ({ live }) => milliseconds(live?.latency_ms.p99) },
        { title: "Received", figure: ({ flow }) => count(flow?.records) },
        { title: "Errors", figure: ({ flow }) => <Faults value={flow?.errors} /> },
        { title: "Dead letters", figure: ({ pipeline }) => letters(pipeline) },
      ]}
    />
  );
}

function Overview({ pipelines }: { pipelines: Pipeline[] }) {
  const run = useLane();
  const search = useAddress().query.search?.toLowerCase() ?? "";
  if (pipelines.length === 0) {
    return (
      <Empty title="No pipeline is running" command="weir run pipeline.yaml">
        Every pipeline that uses this state store shows here. <code>weir init</code> writes one.
      </Empty>
    );
  }
  const found = pipelines.filter(({ name }) => name.toLowerCase().includes(search));
  const shown = found.toSorted((one, other) => Number(isRunning(other)) - Number(isRunning(one)));
  const live = shown.filter(isRunning);
  const drawn = live.length > 0 && !search ? live : shown;
  return (
    <>
      <Card
        title="Workflow"
        note={run ? `the lane of ${run}` : "production"}
        actions={<Search label="Search pipelines" />}
      >
        {drawn.length > 0 ? <Workflow pipelines={drawn} run={run} /> : <Empty title="No pipeline matches" />}
      </Card>
      {shown.length > 0 && (
        <Card title={counted(shown.length, "pipeline")}>
          <PipelineTable pipelines={shown} run={run} />
        </Card>
      )}
    </>
  );
}

export function PipelinesPage() {
  const list = usePipelines();
  return (
    <Page
      title="Pipelines"
      about="What is running, and what has stopped in the last hour"
      actions={<LaneChoices pipelines={list.data?.pipelines ?? []} />}
    >
      <Await resource={list}>{({ pipelines }) => <Overview pipelines={pipelines} />}</Await>
    </Page>
  );
}
