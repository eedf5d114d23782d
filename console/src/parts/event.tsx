import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { indented } from "./json";
import { Facts } from "./layout";

interface Props {
  summary: ComponentChildren;
  body: string | null | undefined;
  facts: Record<string, ComponentChildren>;
}

/** One line, which opens to show a record's body and what came with it. */
export function EventLine({ summary, body, facts }: Props) {
  const [open, setOpen] = useState(false);
  return (
    <details class="event" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && (
        <div class="columns">
          <pre>{body == null ? <span class="quiet">no body</span> : indented(body)}</pre>
          <Facts facts={facts} />
        </div>
      )}
    </details>
  );
}
