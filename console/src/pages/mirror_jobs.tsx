import type { Run } from "../../generated/api";
import { Await } from "../app/resource";
import { addressOf } from "../parts/address";
import { count, counted } from "../parts/format";
import { Page } from "../parts/layout";
import { Faults, Meter } from "../parts/marks";
import { Empty } from "../parts/states";
import { Pager, Table } from "../parts/table";
import { ComparisonView } from "../reports/comparison";
import { RunFrame, runColumns, useRuns } from "./runs";

const title = "Mirror jobs";

export function MirrorJobsPage() {
  const page = useRuns("mirror");
  return (
    <Page title={title} about="The same real events, through an old and a new version">
      <Await resource={page}>
        {({ total, runs }) =>
          total === 0 ? (
            <Empty title="No mirror jobs" command="weir mirror PLAN">
              Every job that uses this state store shows here. <code>weir init mirror</code> writes a plan.
            </Empty>
          ) : (
            <section class="card">
              <Table
                rows={runs}
                id={({ id }) => id}
                columns={[
                  ...runColumns,
                  {
                    title: "Compared",
                    figure: ({ summary, progress }) => count(summary?.compared ?? progress?.done),
                  },
                  { title: "Changed", figure: ({ summary }) => <Faults value={summary?.changed} /> },
                  { title: "Missing", figure: ({ summary }) => <Faults value={summary?.missing} /> },
                  { title: "Extra", figure: ({ summary }) => <Faults value={summary?.extra} /> },
                ]}
              />
              <Pager total={total} />
            </section>
          )
        }
      </Await>
    </Page>
  );
}

function Job({ report, progress, state }: Run) {
  if (report && report.kind !== "load") return <ComparisonView report={report} />;
  if (state !== "open") return <Empty title="There is no report" command="weir mirror PLAN --resume RUN" />;
  if (!progress)
    return <Empty title="Choosing the events">The differences show when the job has ended.</Empty>;
  return (
    <Empty title={`Compared ${count(progress.done)} of ${counted(progress.events, "event")}`}>
      <Meter share={progress.done / progress.events} />
    </Empty>
  );
}

export function MirrorJobPage({ id }: { id: string }) {
  return (
    <RunFrame id={id} parent={{ title, address: addressOf(["mirror"]) }}>
      {Job}
    </RunFrame>
  );
}
