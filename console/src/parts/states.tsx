// What a view shows in place of its data.

import type { ComponentChildren } from "preact";

export function Loading() {
  return (
    <div class="loading" role="status" aria-label="Loading">
      <div />
      <div />
    </div>
  );
}

/** `command` is what fills the view. */
export function Empty(props: { title: string; command?: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <h3>{props.title}</h3>
      {props.children && <p class="quiet">{props.children}</p>}
      {props.command && <code>{props.command}</code>}
    </div>
  );
}

export function Notice({
  tone,
  children,
}: {
  tone: "good" | "bad" | "warning";
  children: ComponentChildren;
}) {
  return (
    <p class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {children}
    </p>
  );
}
