import type { Diagnosis, IncidentPage as Incidents } from "../../generated/api";
import { Await, useResource } from "../app/resource";
import { addressOf, pathOf, useAddress, withQuery } from "../parts/address";
import { count } from "../parts/format";
import { Page } from "../parts/layout";
import { Badge, Faults, Moment } from "../parts/marks";
import { Empty } from "../parts/states";
import { Pager, RowLink, Table } from "../parts/table";
import { DiagnosisView, headline, lengthOf, periodOf } from "../reports/diagnosis";

export function IncidentsPage() {
  const page = useResource<Incidents>(withQuery("incidents", { offset: useAddress().query.offset }));
  return (
    <Page title="Incidents" about="Failing and slow requests, traced to their causes">
      <Await resource={page}>
        {({ total, incidents }) =>
          total === 0 ? (
            <Empty title="No incidents" command="weir diagnose --calls calls.csv --metrics metrics.csv">
              An incident is kept whenever a diagnosis finds a cause, in files or live.
            </Empty>
          ) : (
            <section class="card">
              <Table
                rows={incidents}
                id={({ id }) => id}
                columns={[
                  {
                    title: "Likeliest cause",
                    look: "wide",
                    cell: ({ id, causes }) => (
                      <RowLink to={addressOf(["incidents", id])}>{headline(causes[0])}</RowLink>
                    ),
                  },
                  { title: "State", cell: ({ state }) => <Badge>{state}</Badge> },
                  { title: "Diagnosis", cell: ({ name }) => name },
                  { title: "Began", cell: ({ since }) => <Moment time={since} /> },
                  { title: "Duration", figure: lengthOf },
                  { title: "Causes", figure: ({ causes }) => count(causes.length) },
                  { title: "Failed traces", figure: ({ failed_traces }) => <Faults value={failed_traces} /> },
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

export function IncidentPage({ id }: { id: string }) {
  const incident = useResource<Diagnosis>(pathOf("incidents", id));
  const { data } = incident;
  return (
    <Page
      title={data ? headline(data.causes[0]) : id}
      parent={{ title: "Incidents", address: addressOf(["incidents"]) }}
      badge={data?.state && <Badge>{data.state}</Badge>}
      about={data && periodOf(data)}
    >
      <Await resource={incident}>{(diagnosis) => <DiagnosisView diagnosis={diagnosis} />}</Await>
    </Page>
  );
}
