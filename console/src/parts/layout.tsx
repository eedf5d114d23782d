import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";

interface PageProps {
  title: string;
  /** The list that this page is an entry of. */
  parent?: { title: string; address: string };
  badge?: ComponentChildren;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, parent, badge, about, actions, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · weir`;
  }, [title]);
  return (
    <div class="page">
      <header class="page-head">
        <div>
          <div class="page-title">
            {parent && <a href={parent.address}>{parent.title}</a>}
            <h1>{title}</h1>
            {badge}
          </div>
          {about && <p class="quiet">{about}</p>}
        </div>
        {actions && <div class="controls">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

interface CardProps {
  title: string;
  note?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, note, actions, children }: CardProps) {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {note && <span class="quiet">{note}</span>}
        {actions && <div class="controls">{actions}</div>}
      </header>
      {children}
    </section>
  );
}

export interface Tile {
  label: string;
  value: string;
  note?: string;
  bad?: boolean;
}

/** A page's headline figures. */
export function Tiles({ tiles }: { tiles: Tile[] }) {
  return (
    <dl class="tiles">
      {tiles.map(({ label, value, note, bad }) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>
            <strong class={bad ? "bad" : undefined}>{value}</strong> <span class="quiet">{note}</span>
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** Those without a value are left out. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  const known = Object.entries(facts).filter(([, value]) => value);
  return (
    <dl class="facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export interface Choice {
  label: ComponentChildren;
  address: string;
  current: boolean;
}

/** Links of which one is the present view. */
export function Choices(props: { label: string; look: "tabs" | "chips" | "list"; choices: Choice[] }) {
  return (
    <nav class={props.look} aria-label={props.label}>
      {props.choices.map(({ label, address, current }) => (
        <a key={address} href={address} aria-current={current ? "true" : undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}
