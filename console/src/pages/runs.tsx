// What the pages of load tests and of mirror jobs share.

import type { ComponentChildren } from "preact";
import type { Run, RunPage } from "../../generated/api";
import { Await, useResource } from "../app/resource";
import { addressOf, pathOf, useAddress, withQuery } from "../parts/address";
import { moment } from "../parts/format";
import { Page } from "../parts/layout";
import { Badge, Moment } from "../parts/marks";
import { Notice } from "../parts/states";
import { type Column, RowLink } from "../parts/table";

export function RunBadge({ state, summary, report }: Run) {
  const verdict = (summary ?? report)?.verdict;
  if (state === "open") return <Badge>running</Badge>;
  return <Badge>{state === "closed" && verdict ? verdict : state}</Badge>;
}

export const useRuns = (kind: Run["kind"]) =>
  useResource<RunPage>(withQuery("runs", { kind, offset: useAddress().query.offset }));

export const useRun = (id: string) => useResource<Run>(pathOf("runs", id), 1000);

export const runColumns: Column<Run>[] = [
  { title: "Run", look: "wide", cell: ({ kind, id }) => <RowLink to={addressOf([kind, id])}>{id}</RowLink> },
  { title: "Result", cell: RunBadge },
  { title: "Started", cell: ({ opened_ms }) => <Moment time={opened_ms} /> },
];

interface Props {
  id: string;
  parent: { title: string; address: string };
  actions?: (run: Run) => ComponentChildren;
  children: (run: Run) => ComponentChildren;
}

export function RunFrame({ id, parent, actions, children }: Props) {
  const resource = useRun(id);
  const run = resource.data;
  return (
    <Page
      title={id}
      parent={parent}
      badge={run && <RunBadge {...run} />}
      about={run && `Started ${moment(run.opened_ms)}`}
      actions={run && actions?.(run)}
    >
      {run?.state === "expired" && !run.report && (
        <Notice tone="warning">Its process stopped renewing the run, and left no report.</Notice>
      )}
      <Await resource={resource}>{children}</Await>
    </Page>
  );
}
