import { useState } from "preact/hooks";
import { Brand } from "../parts/icon";
import { call, keepToken, type Refusal } from "./client";
import { useAction } from "./resource";

export function SignIn() {
  const [text, setText] = useState("");
  const { run, problem } = useAction();
  const submit = (event: Event) => {
    event.preventDefault();
    keepToken(/\w*$/.exec(text.trim())?.[0] ?? "");
    run(() =>
      call("GET", "status").catch((refusal: Refusal) => {
        throw refusal.status === 401 ? new Error("That is not this console's token.") : refusal;
      }),
    );
  };
  return (
    <main class="sign-in">
      <form onSubmit={submit}>
        <Brand />
        <h1>This console needs its token</h1>
        <p class="quiet">
          Open the address that <code>weir console</code> printed when it started, or paste it here.
        </p>
        <input
          type="password"
          aria-label="Address or token"
          placeholder="Address or token"
          autocomplete="off"
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        {problem}
        <button type="submit" class="primary">
          Continue
        </button>
      </form>
    </main>
  );
}
