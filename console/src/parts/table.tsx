import type { ComponentChildren } from "preact";
import { changed, useAddress } from "./address";
import { count } from "./format";

type Cell<Row> = (row: Row, index: number) => ComponentChildren;

/** It has a `cell`, or a `figure`, which is set to the right. */
export interface Column<Row> {
  title: string;
  cell?: Cell<Row>;
  figure?: Cell<Row>;
  /** `wide` takes the room that is left and cuts its text short; `prose` wraps instead. */
  look?: "wide" | "prose";
}

export function Table<Row>(props: { rows: Row[]; columns: Column<Row>[]; id?: (row: Row) => string }) {
  const { rows, columns, id } = props;
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map(({ title, look, figure }) => (
              <th key={title} scope="col" class={figure ? "number" : look}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={id?.(row) ?? index}>
              {columns.map(({ title, look, cell, figure }) => (
                <td key={title} class={figure ? "number" : look}>
                  {(figure ?? cell)?.(row, index)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A link that the whole of its row follows. */
export function RowLink({ to, children }: { to: string; children: string }) {
  return (
    <a class="row-link" href={to} title={children}>
      {children}
    </a>
  );
}

export const pageSize = 50;

/** Moves through a list by the address's `offset`. */
export function Pager({ total }: { total: number }) {
  const { query } = useAddress();
  const offset = Number(query.offset) || 0;
  if (total <= pageSize && offset === 0) return null;
  const step = (label: string, to: number, possible: boolean) => (
    <button type="button" disabled={!possible} onClick={() => location.assign(changed({ offset: to }))}>
      {label}
    </button>
  );
  return (
    <footer>
      <span class="quiet">
        {count(Math.min(offset + 1, total))} to {count(Math.min(offset + pageSize, total))} of {count(total)}
      </span>
      {step("Previous", Math.max(0, offset - pageSize), offset > 0)}
      {step("Next", offset + pageSize, offset + pageSize < total)}
    </footer>
  );
}
