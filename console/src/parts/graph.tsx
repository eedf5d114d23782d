import { graphlib, layout } from "@dagrejs/dagre";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

export interface GraphNode {
  id: string;
  width: number;
  height: number;
  content: ComponentChildren;
  /** Classes: `endpoint`, `faulty`, `chosen`, `idle`. */
  look?: string;
  address?: string;
}

export interface GraphEdge {
  from: string;
  to: string;
  label?: string;
  look?: "flowing" | "faulty" | "aside";
}

interface Point {
  x: number;
  y: number;
}

// The library gets numbers for names, since it keeps them as the keys of plain objects.
function arrange(nodes: GraphNode[], edges: GraphEdge[], labelWidth: number) {
  const numbers = new Map(nodes.map(({ id }, index) => [id, String(index)]));
  const graph = new graphlib.Graph({ multigraph: true });
  const ranker = nodes.length > 60 ? "tight-tree" : "network-simplex";
  graph.setGraph({ rankdir: "LR", ranker, nodesep: 14, edgesep: 8, ranksep: 36, marginx: 20, marginy: 20 });
  for (const [index, { width, height }] of nodes.entries()) graph.setNode(String(index), { width, height });
  const ends = edges.map(({ from, to }, index) => ({
    v: numbers.get(from) ?? "",
    w: numbers.get(to) ?? "",
    name: String(index),
  }));
  for (const end of ends) graph.setEdge(end, { width: labelWidth, height: 14, labelpos: "c" });
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const places: (Point & { width: number })[] = nodes.map((_, index) => graph.node(String(index)));
  const routes = ends.map((end) => {
    const { points, x, y }: Point & { points: Point[] } = graph.edge(end);
    return {
      id: end.name,
      from: places[Number(end.v)],
      to: places[Number(end.w)],
      bends: points.slice(1, -1),
      x,
      y,
    };
  });
  return { width, height, places, routes };
}

// From side to side, and level at every point, so that an arrow meets its node head on.
function curveOf({ from, to, bends }: ReturnType<typeof arrange>["routes"][number], stretch: number): string {
  if (!from || !to) return "";
  const towards = Math.sign(to.x - from.x) || 1;
  const points = [
    { x: from.x * stretch + (towards * from.width) / 2, y: from.y },
    ...bends.map(({ x, y }) => ({ x: x * stretch, y })),
    { x: to.x * stretch + ((from === to ? 1 : -towards) * to.width) / 2, y: to.y },
  ];
  const steps = points.map(({ x, y }, index) => {
    const last = points[index - 1];
    return last ? `C${(last.x + x) / 2},${last.y} ${(last.x + x) / 2},${y} ${x},${y}` : `M${x},${y}`;
  });
  return steps.join("");
}

/** Boxes and arrows from left to right. It is laid out again only when its shape changes, not its figures. */
export function Graph(props: { label: string; nodes: GraphNode[]; edges: GraphEdge[]; labelWidth?: number }) {
  const { label, nodes, edges, labelWidth = 1 } = props;
  const shape = JSON.stringify([nodes.map(({ id }) => id), edges.map(({ from, to }) => [from, to])]);
  // biome-ignore lint/correctness/useExhaustiveDependencies: `shape` stands for the nodes and the edges
  const { width, height, places, routes } = useMemo(() => arrange(nodes, edges, labelWidth), [shape]);

  const frame = useRef<HTMLElement>(null);
  const [room, setRoom] = useState(width);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setRoom(entry.contentRect.width));
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);
  // Spare room goes to the edges. Short of room it shrinks as far as is legible, and then scrolls.
  const fit = (room - 1) / width;
  const stretch = Math.min(Math.max(fit, 1), 1.2);
  const zoom = Math.min(Math.max(fit, 0.75), 1);
  const focus =
    places[
      Math.max(
        0,
        nodes.findIndex(({ look }) => look?.includes("chosen")),
      )
    ];
  useLayoutEffect(() => {
    if (focus)
      frame.current?.scrollTo(
        focus.x * zoom - frame.current.clientWidth / 2,
        focus.y * zoom - frame.current.clientHeight / 2,
      );
  }, [focus, zoom]);

  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys scroll it
    <figure class="graph" aria-label={label} tabIndex={0} ref={frame}>
      <div style={{ width: `${width * stretch}px`, height: `${height}px`, zoom: String(zoom) }}>
        <svg width={width * stretch} height={height} aria-hidden="true">
          <marker
            id="arrow"
            viewBox="0 0 8 8"
            refX="8"
            refY="4"
            markerWidth="7"
            markerHeight="7"
            markerUnits="userSpaceOnUse"
            orient="auto"
          >
            <path d="M0 0l8 4-8 4z" />
          </marker>
          {routes.map((route, index) => (
            <path
              key={route.id}
              class={`edge ${edges[index]?.look ?? ""}`}
              d={curveOf(route, stretch)}
              marker-end="url(#arrow)"
            />
          ))}
          {routes.map(({ id, x, y }, index) => (
            <text key={id} class={edges[index]?.look} x={x * stretch} y={y}>
              {edges[index]?.label}
            </text>
          ))}
        </svg>
        {nodes.map((node, index) => {
          const { x = 0, y = 0 } = places[index] ?? {};
          const Box = node.address ? "a" : "div";
          const style = {
            left: `${x * stretch - node.width / 2}px`,
            top: `${y - node.height / 2}px`,
            width: `${node.width}px`,
            height: `${node.height}px`,
          };
          return (
            <Box key={node.id} class={`node ${node.look ?? ""}`} style={style} href={node.address}>
              {node.content}
            </Box>
          );
        })}
      </div>
    </figure>
  );
}
