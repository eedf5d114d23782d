// What the pages of pipelines share.

import type { Flow, Pipeline, PipelineList } from "../../generated/api";
import { useResource } from "../app/resource";
import { changed, useAddress } from "../parts/address";
import { compact, counted } from "../parts/format";
import { Choices } from "../parts/layout";
import { Badge } from "../parts/marks";

export const usePipelines = () => useResource<PipelineList>("pipelines", 1000);

/** The run whose lane is shown. It is empty for production. */
export const useLane = () => useAddress().query.run ?? "";

export const laneOf = (pipeline: Pipeline, run: string) => pipeline.lanes.find((lane) => lane.run === run);

export const withoutScheme = (url = "") => url.replace(/^\w+:\/\//, "");

export const isRunning = (pipeline: Pipeline) => pipeline.processes.length > 0;

export const PipelineBadge = (pipeline: Pipeline) => (
  <Badge>{isRunning(pipeline) ? "running" : "stopped"}</Badge>
);

/** While a pipeline runs, its rate; afterwards, its count. */
export function throughput(pipeline: Pipeline, flow: Flow | undefined): string {
  if (!flow) return "no records";
  return isRunning(pipeline) ? `${compact(flow.rate)}/s` : counted(flow.records, "record");
}

export function LaneChoices({ pipelines }: { pipelines: Pipeline[] }) {
  const chosen = useLane();
  const open = pipelines.flatMap(({ lanes }) => lanes.map(({ run }) => run));
  const runs = [...new Set(["", ...open, chosen])];
  if (runs.length === 1) return null;
  const choices = runs.map((run) => ({
    label: run || "Production",
    address: changed({ run }),
    current: run === chosen,
  }));
  return <Choices label="Lane" look="chips" choices={choices} />;
}

export function Troubles({ flow }: { flow: Flow | undefined }) {
  return flow?.errors ? (
    <span class="bad">
      {flow.errors < 1000 ? counted(flow.errors, "error") : `${compact(flow.errors)} errors`}
    </span>
  ) : null;
}
