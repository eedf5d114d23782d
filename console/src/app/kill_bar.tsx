import type { Run } from "../../generated/api";
import { addressOf, pathOf } from "../parts/address";
import { Icon } from "../parts/icon";
import { call } from "./client";
import { useAction } from "./resource";

const addressOfRun = ({ id, kind }: Run) =>
  kind === "external" ? addressOf(["pipelines"], { run: id }) : addressOf([kind, id]);

/** On every page while a run is open. One click kills, and nothing asks again. */
export function KillBar({ runs }: { runs: Run[] }) {
  const { run: act, problem } = useAction();
  const several = runs.length > 1;
  return (
    <section class="kill-bar" aria-label="Open test runs">
      <div>
        <b>{several ? `${runs.length} test runs are open` : "A test run is open"}</b>
        <ul>
          {runs.map((run) => (
            <li key={run.id}>
              <a href={addressOfRun(run)}>{run.id}</a>
              {several && (
                <button
                  type="button"
                  aria-label={`Kill ${run.id}`}
                  onClick={() => act(() => call("POST", pathOf("runs", run.id, "kill")))}
                >
                  Kill
                </button>
              )}
            </li>
          ))}
        </ul>
        <button type="button" class="danger" onClick={() => act(() => call("POST", "kill"))}>
          <Icon name="stop" />
          {several ? "Kill all" : "Kill"}
        </button>
      </div>
      {problem}
    </section>
  );
}
