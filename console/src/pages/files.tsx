import type { FilePage as Files, IngestedFile } from "../../generated/api";
import { Await, useResource } from "../app/resource";
import { addressOf, changed, pathOf, useAddress, withQuery } from "../parts/address";
import { Search, Select } from "../parts/filters";
import { bytes, count, counted, milliseconds, nothing, percent } from "../parts/format";
import { Card, Facts, Page, Tiles } from "../parts/layout";
import { Badge, Faults, Moment } from "../parts/marks";
import { Empty } from "../parts/states";
import { Pager, RowLink, Table } from "../parts/table";

function Outcome({ report: { errors, valid } }: IngestedFile) {
  if (errors.length === 0) return <Badge tone="good">valid</Badge>;
  return valid > 0 ? <Badge tone="warning">partly valid</Badge> : <Badge tone="bad">invalid</Badge>;
}

function Codes({ report: { errors } }: IngestedFile) {
  const codes = errors.map(({ code }) => code);
  return (
    <span title={codes.join(", ")}>
      <code class="clipped">{codes[0]}</code>{" "}
      {codes.length > 1 && <span class="quiet">+{codes.length - 1}</span>}
    </span>
  );
}

function FileTable({ files }: { files: IngestedFile[] }) {
  const customerOf = ({ customer }: IngestedFile) =>
    customer ? (
      <a class="clipped" href={changed({ customer, offset: undefined })}>
        {customer}
      </a>
    ) : (
      <span class="quiet">{nothing}</span>
    );
  return (
    <Table
      rows={files}
      id={({ id }) => id}
      columns={[
        {
          title: "File",
          look: "wide",
          cell: ({ id, run, report }) => (
            <>
              {run && <Badge>test</Badge>} <RowLink to={addressOf(["files", id])}>{report.file}</RowLink>
            </>
          ),
        },
        { title: "Customer", cell: customerOf },
        { title: "Status", cell: Outcome },
        { title: "Codes", cell: Codes },
        { title: "Rows", figure: ({ report }) => count(report.rows) },
        { title: "Invalid", figure: ({ report }) => <Faults value={report.invalid} /> },
        { title: "Finished", figure: ({ report }) => <Moment time={report.finished} /> },
      ]}
    />
  );
}

export function FilesPage() {
  const { search, customer, code, offset } = useAddress().query;
  const page = useResource<Files>(withQuery("files", { search, customer, code, offset }), 3000);
  return (
    <Page title="Files" about="The status report of each file ingested in the last 30 days">
      <Await resource={page}>
        {({ total, codes, files }) => {
          const options = new Map([["", "Any code"]]);
          if (code) options.set(code, code);
          for (const one of codes) options.set(one.code, `${one.code} (${count(one.files)})`);
          return (
            <section class="card">
              <header>
                <Search label="Search customers and files" />
                <Select label="Code" parameter="code" value={code ?? ""} options={[...options]} />
                {customer && (
                  <a
                    class="button"
                    href={changed({ customer: undefined, offset: undefined })}
                    title="Show every customer"
                  >
                    Customer: {customer} ×
                  </a>
                )}
                <span class="controls quiet" role="status">
                  {counted(total, "file")}
                </span>
              </header>
              {total > 0 ? (
                <FileTable files={files} />
              ) : search || customer || code ? (
                <Empty title="No file matches" />
              ) : (
                <Empty title="No files yet" command="weir init ingest">
                  A pipeline whose source has an archive or reports leaves a report here for each file.
                </Empty>
              )}
              <Pager total={total} />
            </section>
          );
        }}
      </Await>
    </Page>
  );
}

function FileReport({ report, customer, pipeline, run }: IngestedFile) {
  const share = (rows: number) => (report.rows > 0 ? percent(rows / report.rows) : undefined);
  return (
    <>
      <Tiles
        tiles={[
          { label: "Rows", value: count(report.rows) },
          { label: "Valid", value: count(report.valid), note: share(report.valid) },
          {
            label: "Invalid",
            value: count(report.invalid),
            note: share(report.invalid),
            bad: report.invalid > 0,
          },
          { label: "Size", value: bytes(report.bytes) },
          { label: "Took", value: milliseconds(Date.parse(report.finished) - Date.parse(report.started)) },
        ]}
      />
      <Card title="Errors">
        {report.errors.length === 0 ? (
          <Empty title="Every row is valid" />
        ) : (
          <Table
            rows={report.errors}
            columns={[
              {
                title: "Code",
                cell: ({ code }) => (
                  <a href={addressOf(["files"], { code })}>
                    <code>{code}</code>
                  </a>
                ),
              },
              { title: "Explanation", look: "prose", cell: ({ explanation }) => explanation },
              {
                title: `First ${report.numbered_by}s`,
                cell: ({ example_rows }) => example_rows.join(", ") || nothing,
              },
              { title: "Rows", figure: ({ rows }) => count(rows) },
            ]}
          />
        )}
      </Card>
      <Card title="About the file">
        <Facts
          facts={{
            Customer: customer && <a href={addressOf(["files"], { customer })}>{customer}</a>,
            Pipeline: pipeline,
            "Test run": run,
            Version: <code>{report.version}</code>,
            Finished: <Moment time={report.finished} />,
          }}
        />
      </Card>
    </>
  );
}

export function FilePage({ id }: { id: string }) {
  const file = useResource<IngestedFile>(pathOf("files", id), 5000);
  return (
    <Page
      title={file.data?.report.file ?? id}
      parent={{ title: "Files", address: addressOf(["files"]) }}
      badge={file.data && <Outcome {...file.data} />}
    >
      <Await resource={file}>{FileReport}</Await>
    </Page>
  );
}
