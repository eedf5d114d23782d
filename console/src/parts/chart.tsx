import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { duration, type Figure, microseconds, timeOfDay } from "./format";
import { Swatch, seriesColour } from "./marks";
import { useDark } from "./theme";

export interface Series {
  label: string;
  values: (number | null)[];
  /** Its place among the colours, if not its place in the chart. */
  colour?: number;
  dashed?: boolean;
}

const horizontals = {
  /** Epoch seconds. */
  time: { spell: (value: number) => timeOfDay(value * 1000), scale: { time: true } },
  seconds: { spell: duration, scale: { time: false } },
  /** On a logarithmic scale. */
  microseconds: {
    spell: microseconds,
    scale: { time: false, distr: 3 },
  },
} satisfies Record<string, { spell: (value: number) => string; scale: uPlot.Scale }>;

interface ChartProps {
  label: string;
  along: keyof typeof horizontals;
  x: number[];
  series: Series[];
  spell: (value: Figure) => string;
  height?: number;
}

// A canvas knows nothing of CSS variables.
function resolved(element: HTMLElement, colour: string): string {
  element.style.color = colour;
  return getComputedStyle(element).color;
}

function optionsFor(element: HTMLElement, { along, series, spell, height = 170 }: ChartProps): uPlot.Options {
  const horizontal = horizontals[along];
  const axis: uPlot.Axis = {
    font: `11px ${getComputedStyle(element).fontFamily}`,
    stroke: resolved(element, "var(--quiet)"),
    ticks: { show: false },
    grid: { stroke: resolved(element, "var(--line-faint)"), width: 1 },
  };
  const labels = (write: (value: number) => string) => (_: uPlot, ticks: (number | null)[]) =>
    ticks.map((tick) => (tick === null ? "" : write(tick)));
  const steps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400, 864000];
  return {
    width: element.clientWidth,
    height,
    padding: [10, 28, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false } },
    scales: {
      x: { ...horizontal.scale, range: (_, low, high) => (low < high ? [low, high] : [low - 1, high + 1]) },
      y: { range: (_, low, high) => uPlot.rangeNum(Math.min(0, low), high > 0 ? high : 9, 0.1, true) },
    },
    axes: [
      {
        ...axis,
        size: 26,
        grid: { show: false },
        values: labels(horizontal.spell),
        ...(along === "microseconds" ? { space: 30 } : { space: 80, incrs: steps }),
      },
      { ...axis, size: 68, space: 32, values: labels(spell) },
    ],
    series: [
      {},
      ...series.map(({ colour, dashed }, index): uPlot.Series => {
        const stroke = resolved(element, seriesColour(colour ?? index));
        // The first is filled, so that it still shows where the next lies on it.
        const filled = index === 0 || along === "microseconds";
        return {
          stroke,
          width: 1.5,
          spanGaps: true,
          dash: dashed ? [4, 4] : undefined,
          fill: filled ? stroke.replace(")", ", 0.1)") : undefined,
          points: { show: (plot) => !dashed && plot.data[0].length < 12, size: 4, fill: stroke },
        };
      }),
    ],
  };
}

/** Lines over time or over a range. The legend gives the values under the pointer, or those the arrow keys pick. */
export function Chart(props: ChartProps) {
  const { label, along, x, series, spell } = props;
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const [pointed, setPointed] = useState<number | null>(null);
  const shape = JSON.stringify([useDark(), along, series.map(({ colour, dashed }) => [colour, dashed])]);

  // biome-ignore lint/correctness/useExhaustiveDependencies: `shape` stands for all that the options use
  useLayoutEffect(() => {
    const element = holder.current;
    if (!element) return;
    const options = optionsFor(element, props);
    options.hooks = { setCursor: [(self) => setPointed(self.cursor.idx ?? null)] };
    const made = new uPlot(options, [x, ...series.map(({ values }) => values)], element);
    plot.current = made;
    const observer = new ResizeObserver(() =>
      made.setSize({ width: element.clientWidth, height: made.height }),
    );
    observer.observe(element);
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [shape]);
  useLayoutEffect(() => plot.current?.setData([x, ...series.map(({ values }) => values)]), [x, series]);

  const index = pointed ?? (along === "microseconds" ? -1 : x.length - 1);
  const place = x[index];
  const pointAt = (value?: number) =>
    plot.current?.setCursor({ left: value === undefined ? -10 : plot.current.valToPos(value, "x"), top: 0 });
  const step = (event: KeyboardEvent) => {
    const next = x[index + (event.key === "ArrowRight" ? 1 : -1)];
    if (/^Arrow(Left|Right)$/.test(event.key) && next !== undefined) pointAt(next);
  };
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys move through its values
    <figure class="chart" aria-label={label} tabIndex={0} onKeyDown={step} onBlur={() => pointAt()}>
      <div ref={holder} />
      <figcaption>
        {series.map((one, position) => (
          <span key={one.label} title={one.label}>
            <Swatch index={one.colour ?? position} dashed={one.dashed} />
            <span>{one.label}</span>
            {place !== undefined && <b>{spell(one.values[index])}</b>}
          </span>
        ))}
        {pointed !== null && place !== undefined && <time>at {horizontals[along].spell(place)}</time>}
      </figcaption>
    </figure>
  );
}
