import type { DeadLetter, DeadLetterPage, Replay } from "../../generated/api";
import { call } from "../app/client";
import { Await, useAction, useResource } from "../app/resource";
import { changed, pathOf, useAddress, withQuery } from "../parts/address";
import { Confirm } from "../parts/confirm";
import { EventLine } from "../parts/event";
import { Select } from "../parts/filters";
import { count, counted, sum } from "../parts/format";
import { Card } from "../parts/layout";
import { Badge, Moment } from "../parts/marks";
import { Empty, Notice } from "../parts/states";

function ReplayNotice({ state, replayed = 0, failed_again = 0, error }: Replay) {
  if (state === "running") return <Notice tone="warning">Replaying…</Notice>;
  if (state === "failed") return <Notice tone="bad">The last replay failed: {error}</Notice>;
  return (
    <Notice tone={failed_again > 0 ? "warning" : "good"}>
      The last replay sent {counted(replayed, "dead letter")} through;{" "}
      {failed_again > 0 ? count(failed_again) : "none"} failed again.
    </Notice>
  );
}

function Letter({ letter }: { letter: DeadLetter }) {
  const { time, component, reason, code, run, key, origin, position, position_name, body, body_base64 } =
    letter;
  return (
    <EventLine
      summary={
        <>
          <span class="quiet">
            <Moment time={time} />
          </span>
          <Badge>{component}</Badge>
          {run && <Badge tone="active">test</Badge>}
          <span class="clipped">{reason}</span>
          <code class="clipped quiet">{(body ?? body_base64)?.slice(0, 200)}</code>
        </>
      }
      body={body ?? body_base64}
      facts={{
        Reason: reason,
        Code: code,
        From: origin && position_name ? `${origin}, ${position_name} ${position}` : origin,
        Key: key,
        "Test run": run,
        Encoding: body_base64 && "base64, as the body is not UTF-8",
      }}
    />
  );
}

export function DeadLetters({ pipeline }: { pipeline: string }) {
  const { component = "", after } = useAddress().query;
  const page = useResource<DeadLetterPage>(
    withQuery(pathOf("pipelines", pipeline, "dead-letters"), { component, after }),
  );
  const { run, busy, problem } = useAction();
  const replay = async () => {
    await call("POST", pathOf("pipelines", pipeline, "replay"), { component });
    location.replace(changed({ after: undefined }));
  };
  const view = ({ components, letters, next, replay: last }: DeadLetterPage) => {
    const total = sum(
      components.filter(({ name }) => !component || name === component).map((one) => one.count),
    );
    const options = new Map([["", "Any component"]]);
    if (component) options.set(component, component);
    for (const one of components) options.set(one.name, `${one.name} (${count(one.count)})`);
    const actions = (
      <>
        <Select label="Refused by" parameter="component" value={component} options={[...options]} />
        <Confirm
          action="Replay"
          question={`Replay ${counted(total, "dead letter")}?`}
          disabled={busy || total === 0 || last?.state === "running"}
          onConfirm={() => run(replay)}
        >
          <p class="quiet">
            Each goes in again where it was refused, with the pipeline's file as it is now, and on to the
            pipeline's sinks.
          </p>
        </Confirm>
      </>
    );
    return (
      <>
        {problem || (last && <ReplayNotice {...last} />)}
        <Card title={counted(total, "dead letter")} note="oldest first" actions={actions}>
          {letters.map((letter) => (
            <Letter key={letter.id} letter={letter} />
          ))}
          {letters.length === 0 && (
            <Empty title="No dead letters">
              Records that a step or a sink refuses wait here, unless the pipeline has another place for them.
            </Empty>
          )}
          {(after || next) && (
            <footer>
              <button
                type="button"
                disabled={!after}
                onClick={() => location.assign(changed({ after: undefined }))}
              >
                First
              </button>
              <button
                type="button"
                disabled={!next}
                onClick={() => location.assign(changed({ after: next }))}
              >
                Next
              </button>
            </footer>
          )}
        </Card>
      </>
    );
  };
  return <Await resource={page}>{view}</Await>;
}
