import type { ComponentChildren, VNode } from "preact";

interface TableProps<Row> {
  rows: readonly Row[];
  keyOf(row: Row): string;
  /** By heading. On a phone each row becomes a card, whose cells carry these as labels. */
  columns: Record<string, (row: Row) => ComponentChildren>;
  selected?: string | undefined;
}

export function Table<Row>({ rows, keyOf, columns, selected }: TableProps<Row>): VNode {
  return (
    <div class="card table">
      <table>
        <thead>
          <tr>
            {Object.keys(columns).map((heading) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={keyOf(row)} class={keyOf(row) === selected ? "selected" : undefined}>
              {Object.entries(columns).map(([heading, cell]) => (
                <td key={heading} data-label={heading}>
                  <div>{cell(row)}</div>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface PagerProps {
  cursor: string | undefined;
  next: string | null;
  linkTo(cursor: string | undefined): string;
}

/** A cursor leads only forwards, so the tab remembers from which page it reached each one. */
export function Pager({ cursor, next, linkTo }: PagerProps): VNode {
  const keyOf = (page: string): string => `swarmdex.before ${linkTo(page)}`;
  const previous = cursor && sessionStorage.getItem(keyOf(cursor));
  return (
    <p class="actions">
      {cursor && <a href={linkTo(undefined)}>First page</a>}
      {previous && <a href={previous}>Previous page</a>}
      {next && (
        <a href={linkTo(next)} onClick={() => sessionStorage.setItem(keyOf(next), linkTo(cursor))}>
          Next page
        </a>
      )}
    </p>
  );
}
