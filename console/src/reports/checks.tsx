import type { Check } from "../../generated/api";
import { Card } from "../parts/layout";
import { Badge } from "../parts/marks";
import { Notice } from "../parts/states";
import { Table } from "../parts/table";

export function AbortNotice({ reason }: { reason?: string }) {
  return reason ? <Notice tone="warning">It did not finish: {reason}</Notice> : null;
}

/** Those that did not pass come first. */
export function Checks({ checks }: { checks: Check[] }) {
  if (checks.length === 0) return null;
  const passes = (check: Check) => Number(check.verdict === "pass");
  return (
    <Card title="Checks">
      <Table
        rows={checks.toSorted((one, other) => passes(one) - passes(other))}
        columns={[
          { title: "Result", cell: ({ verdict }) => <Badge>{verdict}</Badge> },
          { title: "Check", cell: ({ name }) => name },
          {
            title: "Subject",
            cell: ({ subject }) => (
              <span class="clipped" title={subject}>
                {subject}
              </span>
            ),
          },
          { title: "Found", look: "prose", cell: ({ details }) => details.join("\n") },
        ]}
      />
    </Card>
  );
}
