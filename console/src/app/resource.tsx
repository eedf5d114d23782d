import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { parseExactly } from "../parts/json";
import { Empty, Loading, Notice } from "../parts/states";
import { fetchText, type Refusal } from "./client";

export interface Resource<Data> {
  data?: Data;
  /** Of the last request. `data` is then what came before it. */
  error?: Refusal;
}

const actions = new EventTarget();

/** Asks for `path` again and again, and at once after any action. Data stays until new data comes. */
export function useResource<Data>(path: string, everyMs = 2000): Resource<Data> {
  const [text, setText] = useState<string>();
  const [error, setError] = useState<Refusal>();
  useEffect(() => {
    let timer = 0;
    let latest = 0;
    const ask = async () => {
      clearTimeout(timer);
      const own = ++latest;
      const answer = await fetchText("GET", path).catch((refusal: Refusal) => refusal);
      if (own !== latest) return;
      setError(typeof answer === "string" ? undefined : answer);
      if (typeof answer === "string") setText(answer);
      timer = setTimeout(ask, everyMs);
    };
    ask();
    actions.addEventListener("done", ask);
    return () => {
      ++latest;
      clearTimeout(timer);
      actions.removeEventListener("done", ask);
    };
  }, [path, everyMs]);
  return { data: useMemo(() => (text === undefined ? text : (parseExactly(text) as Data)), [text]), error };
}

export const refreshAll = () => actions.dispatchEvent(new Event("done"));

/** Something that changes state. `problem` is a notice of why the last try failed. */
export function useAction() {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  const run = async (work: () => Promise<unknown>) => {
    setBusy(true);
    setError(undefined);
    await work().catch((refusal: Refusal) => setError(sentence(refusal.message)));
    setBusy(false);
    refreshAll();
  };
  return { run, busy, problem: error && <Notice tone="bad">{error}</Notice> };
}

const sentence = (text: string) =>
  text.replace(/^(there|this|it|the) /, (word) => word[0]?.toUpperCase() + word.slice(1));

/** A view's loading and error states, around what it shows of its data. */
export function Await<Data>(props: {
  resource: Resource<Data>;
  children: (data: Data) => ComponentChildren;
}) {
  const { data, error } = props.resource;
  if (data !== undefined) {
    return (
      <>
        {error && <Notice tone="bad">What you see may be out of date. {sentence(error.message)}</Notice>}
        {props.children(data)}
      </>
    );
  }
  if (!error) return <Loading />;
  return (
    <div role="alert">
      <Empty title={error.status === 404 ? "Not found" : "This could not be loaded"}>
        {sentence(error.message)}
      </Empty>
    </div>
  );
}
