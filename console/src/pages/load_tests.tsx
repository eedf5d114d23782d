import { useState } from "preact/hooks";
import type { Plan, PlanList, Run, RunPage, Started } from "../../generated/api";
import { call } from "../app/client";
import { Await, useAction, useResource } from "../app/resource";
import { addressOf, pathOf } from "../parts/address";
import { Confirm } from "../parts/confirm";
import { count, duration, milliseconds, rate } from "../parts/format";
import { Icon } from "../parts/icon";
import { Card, Page } from "../parts/layout";
import { Faults } from "../parts/marks";
import { Empty } from "../parts/states";
import { type Column, Pager, Table } from "../parts/table";
import { LoadView } from "../reports/load";
import { RunFrame, runColumns, useRuns } from "./runs";

export const loadTests = { title: "Load tests", address: addressOf(["load"]) };

export const loadReportOf = ({ report }: Run) => (report?.kind === "load" ? report : undefined);

function Plans() {
  const list = useResource<PlanList>("plans", 5000);
  const { run, busy, problem } = useAction();
  const start = async ({ name }: Plan) => {
    const started = await call<Started>("POST", pathOf("plans", name, "runs"));
    location.assign(addressOf(["load", started.run]));
  };
  const button = (plan: Plan) => (
    <Confirm
      action="Start"
      icon="start"
      question={`Start ${plan.name}?`}
      disabled={busy || !!plan.error}
      onConfirm={() => run(() => start(plan))}
    >
      <p class="quiet">
        It sends test events for {duration(plan.seconds)}, to the same machines that serve production. You can
        kill it at any time.
      </p>
    </Confirm>
  );
  return (
    <>
      {problem}
      <Card title="Saved plans">
        <Await resource={list}>
          {({ plans }) =>
            plans.length === 0 ? (
              <Empty title="No saved plans" command="weir console plans/">
                The console can start only the plans, or the folders of plans, that it is started with.
              </Empty>
            ) : (
              <Table
                rows={plans}
                id={({ name }) => name}
                columns={[
                  { title: "Plan", cell: ({ name, file }) => <b title={file}>{name}</b> },
                  {
                    title: "Sends to the twin of",
                    look: "prose",
                    cell: ({ targets, error }) =>
                      error ? <span class="bad">{error}</span> : <code>{targets?.join(", ")}</code>,
                  },
                  { title: "Length", figure: ({ seconds }) => duration(seconds) },
                  { title: "", figure: button },
                ]}
              />
            )
          }
        </Await>
      </Card>
    </>
  );
}

function Runs({ total, runs }: RunPage) {
  const [picked, setPicked] = useState<Run[]>([]);
  const isPicked = (run: Run) => picked.some(({ id }) => id === run.id);
  const toggle = (run: Run) =>
    setPicked(isPicked(run) ? picked.filter(({ id }) => id !== run.id) : [...picked.slice(-1), run]);
  const compare = () => {
    const ids = picked.toSorted((one, other) => one.opened_ms - other.opened_ms).map(({ id }) => id);
    location.assign(addressOf(["load", ...ids]));
  };
  const pick: Column<Run> = {
    title: "",
    cell: (run) => (
      <input
        type="checkbox"
        aria-label={`Compare ${run.id}`}
        disabled={!run.summary}
        checked={isPicked(run)}
        onChange={() => toggle(run)}
      />
    ),
  };
  if (total === 0) {
    return (
      <Card title="Runs">
        <Empty title="No load tests" command="weir load PLAN">
          Every test that uses this state store shows here. <code>weir init load</code> writes a plan.
        </Empty>
      </Card>
    );
  }
  return (
    <Card
      title="Runs"
      note="tick two to compare them"
      actions={
        <button type="button" class="primary" disabled={picked.length < 2} onClick={compare}>
          Compare
        </button>
      }
    >
      <Table
        rows={runs}
        id={({ id }) => id}
        columns={[
          pick,
          ...runColumns,
          { title: "Sent", figure: ({ summary }) => count(summary?.sent) },
          { title: "Rate", figure: ({ summary }) => rate(summary?.rate) },
          { title: "Send p99", figure: ({ summary }) => milliseconds(summary?.send_latency_ms?.p99) },
          { title: "Errors", figure: ({ summary }) => <Faults value={summary?.errors} /> },
        ]}
      />
      <Pager total={total} />
    </Card>
  );
}

export function LoadTestsPage() {
  const page = useRuns("load");
  return (
    <Page title={loadTests.title} about="Test traffic on production's machines, kept apart from its data">
      <Plans />
      <Await resource={page}>{(data) => <Runs {...data} />}</Await>
    </Page>
  );
}

export function LoadTestPage({ id }: { id: string }) {
  const lanes = ({ state }: Run) =>
    state === "open" && (
      <a class="button" href={addressOf(["pipelines"], { run: id })}>
        <Icon name="pipelines" />
        See it in the pipelines
      </a>
    );
  return (
    <RunFrame id={id} parent={loadTests} actions={lanes}>
      {(run) => <LoadView report={loadReportOf(run)} samples={run.samples ?? []} />}
    </RunFrame>
  );
}
