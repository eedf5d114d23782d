import type { ComparisonReport } from "../../generated/api";
import { count, counted, percent } from "../parts/format";
import { Card, type Tile, Tiles } from "../parts/layout";
import { Table } from "../parts/table";
import { AbortNotice, Checks } from "./checks";
import { Differences } from "./differences";
import { SpeedCard } from "./speed";

function Suppressed({ report: { rules, noise = [] } }: { report: ComparisonReport }) {
  const rows = [
    ...rules.map(({ rule, ...rest }) => ({
      ...rest,
      why: `the rule “${rule}”${rest.suppressed ? "" : ", never used"}`,
    })),
    ...noise.map(({ varied, ...rest }) => ({
      ...rest,
      why: `noise: it varied ${counted(varied, "time")} between the primary's passes`,
    })),
  ];
  if (rows.length === 0) return null;
  return (
    <Card title="Not counted">
      <Table
        rows={rows}
        columns={[
          {
            title: "Path",
            cell: ({ path }) => (
              <code class="clipped" title={path}>
                {path}
              </code>
            ),
          },
          { title: "Because of", look: "prose", cell: ({ why }) => why },
          { title: "Differences", figure: ({ suppressed }) => count(suppressed) },
        ]}
      />
    </Card>
  );
}

/** The report of `weir mirror` or `weir diff`. */
export function ComparisonView({ report }: { report: ComparisonReport }) {
  const mirrors = report.kind === "mirror";
  const noun = mirrors ? "event" : "record";
  const fault = (label: string, value: number): Tile => ({
    label,
    value: count(value),
    note: value > 0 ? percent(value / report.compared) : undefined,
    bad: value > 0,
  });
  return (
    <>
      <AbortNotice reason={report.reason} />
      <Tiles
        tiles={[
          { label: "Compared", value: count(report.compared), note: `${noun}s` },
          fault("Changed", report.changed),
          fault("Missing", report.missing),
          fault("Extra", report.extra),
          fault("Duplicated", report.duplicated),
        ]}
      />
      <Differences
        differences={report.differences}
        compared={report.compared}
        noun={noun}
        sides={mirrors ? ["Primary", "Candidate"] : ["A, expected", "B, actual"]}
      />
      <Checks checks={report.checks.filter(({ subject }) => subject !== "differences")} />
      <SpeedCard speeds={report.speed ?? []} />
      <Suppressed report={report} />
    </>
  );
}
