import type { Flag, FlagDefinition, FlagList, Revision } from "../../generated/api";
import { call } from "../app/client";
import { Await, useAction, useResource } from "../app/resource";
import { addressOf, pathOf, useAddress } from "../parts/address";
import { Confirm } from "../parts/confirm";
import { count, milliseconds, percent } from "../parts/format";
import { spell } from "../parts/json";
import { Card, Page } from "../parts/layout";
import { Badge, Faults, Meter, Moment, Swatch } from "../parts/marks";
import { Empty } from "../parts/states";
import { Pager, pageSize, RowLink, Table } from "../parts/table";
import { describeOutcome, describeRules, isEnabled, ShareBar, targetingOf } from "./targeting";

function State({ definition }: Revision) {
  return isEnabled(definition) ? <Badge tone="good">enabled</Badge> : <Badge>disabled</Badge>;
}

export function FlagsPage() {
  const list = useResource<FlagList>("flags");
  return (
    <Page title="Flags" about="Who gets which variant">
      <Await resource={list}>
        {({ flags }) =>
          flags.length === 0 ? (
            <Empty title="No flags" command="weir flag set new-pipeline --percent 5">
              A flag sends a share of the keys, or named ones, another way.
            </Empty>
          ) : (
            <section class="card">
              <Table
                rows={flags}
                id={({ name }) => name}
                columns={[
                  {
                    title: "Flag",
                    look: "wide",
                    cell: ({ name }) => <RowLink to={addressOf(["flags", name])}>{name}</RowLink>,
                  },
                  { title: "State", cell: ({ current }) => <State {...current} /> },
                  { title: "Share", cell: ({ current }) => <ShareBar definition={current.definition} /> },
                  { title: "Targeting", cell: ({ current }) => describeRules(current.definition) },
                  { title: "Version", figure: ({ current }) => current.version },
                  { title: "Changed", figure: ({ current }) => <Moment time={current.time_ms} /> },
                ]}
              />
            </section>
          )
        }
      </Await>
    </Page>
  );
}

function Variants({ flag, definition }: { flag: Flag; definition: FlagDefinition }) {
  const shares = isEnabled(definition) ? targetingOf(definition).shares : undefined;
  const names = [...new Set([...Object.keys(definition.variants), ...flag.variants.map(({ name }) => name)])];
  const rows = names.map((name) => ({ ...flag.variants.find((one) => one.name === name), name }));
  const note =
    flag.variants.length > 0
      ? "in production, since its pipelines started"
      : "no pipeline with this flag has run in the last hour";
  return (
    <Card title="Variants compared" note={note}>
      <Table
        rows={rows}
        columns={[
          {
            title: "Variant",
            look: "wide",
            cell: ({ name }, index) => (
              <>
                <Swatch index={index} /> <b>{name}</b>{" "}
                {name === definition.defaultVariant && <Badge>default</Badge>}
              </>
            ),
          },
          {
            title: "Value",
            cell: ({ name }) => <code class="clipped">{spell(definition.variants[name], 0)}</code>,
          },
          {
            title: "Share",
            cell: ({ name }) => <Meter share={shares ? (shares.get(name) ?? 0) : Number.NaN} />,
          },
          { title: "Records", figure: ({ records }) => count(records) },
          { title: "Rejected", figure: ({ errors }) => <Faults value={errors} /> },
          { title: "Error rate", figure: ({ errors = 0, records = 0 }) => percent(errors / records) },
          { title: "p50", figure: ({ latency_ms }) => milliseconds(latency_ms?.p50) },
          { title: "p99", figure: ({ latency_ms }) => milliseconds(latency_ms?.p99) },
        ]}
      />
    </Card>
  );
}

function Rules({ definition }: { definition: FlagDefinition }) {
  const { rules, otherwise } = targetingOf(definition);
  const rows = rules.map(({ keys, condition, outcome }) => ({
    outcome,
    when: (
      <div class="ids">
        {keys && "The key is"}{" "}
        {(keys ?? [spell(condition, 0)]).map((text) => (
          <code key={text}>{text}</code>
        ))}
      </div>
    ),
  }));
  rows.push({ when: <div>{rules.length > 0 ? "Any other key" : "Any key"}</div>, outcome: otherwise });
  return (
    <Card
      title="Targeting"
      note={
        isEnabled(definition) ? "the first that matches decides" : "not in force while the flag is disabled"
      }
    >
      <Table
        rows={rows}
        columns={[
          { title: "If", look: "prose", cell: ({ when }) => when },
          { title: "Then", look: "prose", cell: ({ outcome }) => describeOutcome(outcome) },
        ]}
      />
    </Card>
  );
}

function History({ history }: { history: Revision[] }) {
  const offset = Number(useAddress().query.offset) || 0;
  return (
    <Card title="History">
      <Table
        rows={history.toReversed().slice(offset, offset + pageSize)}
        id={({ version }) => String(version)}
        columns={[
          { title: "Version", figure: ({ version }) => version },
          { title: "Changed", cell: ({ time_ms }) => <Moment time={time_ms} /> },
          { title: "Reason", look: "prose", cell: ({ reason }) => reason },
          { title: "Share", cell: ({ definition }) => <ShareBar definition={definition} /> },
          { title: "Targeting", cell: ({ definition }) => describeRules(definition) },
        ]}
      />
      <Pager total={history.length} />
    </Card>
  );
}

export function FlagPage({ name }: { name: string }) {
  const flag = useResource<Flag>(pathOf("flags", name));
  const { run, busy, problem } = useAction();
  const current = flag.data?.history.at(-1);
  const target = current && flag.data?.history[current.previous - 1];
  return (
    <Page
      title={name}
      parent={{ title: "Flags", address: addressOf(["flags"]) }}
      badge={current && <State {...current} />}
      about={current && `Version ${current.version}`}
      actions={
        current &&
        target && (
          <Confirm
            action="Roll back"
            question={`Roll ${name} back to version ${target.version}?`}
            disabled={busy}
            onConfirm={() =>
              run(() => call("POST", pathOf("flags", name, "rollback"), { version: current.version }))
            }
          >
            <ShareBar definition={target.definition} />
            <p class="quiet">
              Targeting: {describeRules(target.definition)}. Running pipelines follow at once.
            </p>
          </Confirm>
        )
      }
    >
      {problem}
      <Await resource={flag}>
        {(data) =>
          current && (
            <>
              <Variants flag={data} definition={current.definition} />
              <Rules definition={current.definition} />
              <History history={data.history} />
            </>
          )
        }
      </Await>
    </Page>
  );
}
