import type { Difference } from "../../generated/api";
import { changed, useAddress } from "../parts/address";
import { count, counted, percent } from "../parts/format";
import { spell } from "../parts/json";
import { Card, Choices } from "../parts/layout";
import { Badge } from "../parts/marks";
import { Empty } from "../parts/states";

/** One side of an example, with the words marked that the other side does not share. */
function Side({ value, other, look }: { value: unknown; other: unknown; look: "before" | "after" }) {
  if (value === undefined) return <pre class="quiet">absent</pre>;
  const words = (of: unknown) => (of === undefined ? [] : spell(of).split(/([^\p{L}\p{N}.-])/u));
  const [own, others] = [words(value), words(other)];
  const most = Math.min(own.length, others.length);
  let start = 0;
  while (start < most && own[start] === others[start]) ++start;
  let end = 0;
  while (start + end < most && own.at(-1 - end) === others.at(-1 - end)) ++end;
  return (
    <pre class={look}>
      {own.slice(0, start).join("")}
      <mark>{own.slice(start, own.length - end).join("")}</mark>
      {own.slice(own.length - end).join("")}
    </pre>
  );
}

interface Props {
  differences: Difference[];
  compared: number;
  noun: string;
  sides: [string, string];
}

export function Differences({ differences, compared, noun, sides }: Props) {
  const { query } = useAddress();
  const chosen = differences[Number(query.difference)] ?? differences[0];
  if (!chosen) {
    return (
      <Card title="Differences">
        <Empty title="No field differs">Among the {noun}s that both sides have.</Empty>
      </Card>
    );
  }
  const types = Object.entries(chosen.types ?? {}).map(([type, events]) => `${type} ${count(events)}`);
  return (
    <Card title="Differences" note="grouped by path and kind">
      <div class="split">
        <Choices
          label="Differences"
          look="list"
          choices={differences.map((one, index) => ({
            address: changed({ difference: index }),
            current: one === chosen,
            label: (
              <>
                <code class="clipped" title={one.path}>
                  {one.path}
                </code>
                <Badge>{one.kind}</Badge>
                <b>{count(one.count)}</b>
              </>
            ),
          }))}
        />
        <div class="examples">
          <h3>
            <code>{chosen.path}</code>
          </h3>
          <p class="quiet">
            In {counted(chosen.count, noun)}, {percent(chosen.count / compared)} of those compared
            {types.length > 0 && `. By type: ${types.join(", ")}`}
          </p>
          <table>
            <thead>
              <tr>
                {["Example", ...sides].map((title) => (
                  <th key={title} scope="col">
                    {title}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {chosen.examples.map(({ key, path, expected, actual }) => (
                <tr key={key}>
                  <td>
                    <code>{key}</code>
                    {path !== chosen.path && <code class="quiet">{path}</code>}
                  </td>
                  <td>
                    <Side value={expected} other={actual} look="before" />
                  </td>
                  <td>
                    <Side value={actual} other={expected} look="after" />
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      </div>
    </Card>
  );
}
