import type { Cause, Diagnosis } from "../../generated/api";
import { changed, useAddress } from "../parts/address";
import { count, counted } from "../parts/format";
import { Graph, type GraphNode } from "../parts/graph";
import { Card } from "../parts/layout";

type Edge = Diagnosis["graph"]["edges"][number];

export const kindOf = ({ kind }: { kind: string }) => kind.replaceAll("_", " ");

const edgeKey = (from?: string, to?: string) => JSON.stringify([from, to]);
const stepsOf = (cause?: Cause) =>
  (cause?.paths ?? []).flatMap(({ services }) =>
    services.slice(1).map((to, index) => edgeKey(services[index], to)),
  );

/**
 * The edges worth drawing: the main ways to the chosen cause and to the best, and then the busiest that lead
 * there, until enough services are shown. Each service is reached before any gets a second edge.
 */
function chooseEdges({ graph, causes }: Diagnosis, chosen: Cause, whole: boolean) {
  const room = whole ? graph.nodes.length : 12;
  const mostEdges = whole ? 150 : graph.edges.length <= 24 ? 24 : 0;
  const busiest = graph.edges.toSorted((one, other) => other.traces - one.traces);
  const main = new Set([chosen, ...causes.slice(0, 3)].flatMap(stepsOf));
  const edges = new Set(busiest.filter(({ from, to }) => main.has(edgeKey(from, to))));
  const services = new Set([
    ...causes.map(({ service }) => service),
    ...[...edges].flatMap(({ from, to }) => [from, to]),
  ]);
  const leadsIn = ({ from, to }: Edge) => services.has(to) && !services.has(from);
  for (let next = busiest.find(leadsIn); next && services.size < room; next = busiest.find(leadsIn)) {
    edges.add(next);
    services.add(next.from);
  }
  for (const edge of busiest) {
    if (edges.size < mostEdges && services.has(edge.from) && services.has(edge.to)) edges.add(edge);
  }
  return { services, edges: [...edges] };
}

export function CauseGraph({ diagnosis, chosen }: { diagnosis: Diagnosis; chosen: Cause }) {
  const { graph, causes } = diagnosis;
  const whole = useAddress().query.graph === "all";
  const { services, edges } = chooseEdges(diagnosis, chosen, whole);
  const traces = new Map(graph.nodes.map((node) => [node.service, node.traces]));
  const ways = new Set(stepsOf(chosen));

  const nodes = [...services].sort().map(
    (service): GraphNode => ({
      id: `service ${service}`,
      width: Math.min(Math.max(service.length * 6.8 + 28, 112), 200),
      height: 44,
      content: (
        <>
          <b title={service}>{service}</b>
          <span class="quiet">{counted(traces.get(service) ?? 0, "trace")}</span>
        </>
      ),
    }),
  );
  const leaves = causes.map(
    (cause, index): GraphNode => ({
      id: `cause ${index}`,
      width: 148,
      height: 44,
      look: cause === chosen ? "faulty chosen" : "faulty",
      address: changed({ cause: index }),
      content: (
        <>
          <b>
            {index + 1}. {kindOf(cause)}
          </b>
          <span class="quiet" title={cause.host ?? undefined}>
            {cause.host ?? cause.service}
          </span>
        </>
      ),
    }),
  );
  const partial = edges.length < graph.edges.length;
  return (
    <Card
      title="Cause graph"
      note={
        partial
          ? `${count(services.size)} of ${counted(graph.nodes.length, "service")} and ${count(edges.length)} of ${counted(graph.edges.length, "edge")}, with the traces through each`
          : "traces through each service, and from one to the next"
      }
      actions={
        (whole || partial) && (
          <a class="button" href={changed({ graph: whole ? undefined : "all" })}>
            {whole ? "Show the main ways" : "Show every service"}
          </a>
        )
      }
    >
      <Graph
        label="Cause graph"
        labelWidth={32}
        nodes={[...nodes, ...leaves]}
        edges={[
          ...edges.map(({ from, to, traces }) => ({
            from: `service ${from}`,
            to: `service ${to}`,
            label: count(traces),
            look: ways.has(edgeKey(from, to)) ? ("faulty" as const) : undefined,
          })),
          ...causes.map((cause, index) => ({
            from: `service ${cause.service}`,
            to: `cause ${index}`,
            label: count(cause.traces),
            look: cause === chosen ? ("faulty" as const) : undefined,
          })),
        ]}
      />
    </Card>
  );
}
