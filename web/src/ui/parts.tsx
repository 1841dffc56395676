import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import type { Node, Unknown } from "../api/shapes";
import { useStatus } from "../api/status";
import { ago, type Tone } from "../format";
import { href } from "../route";
import { fieldName, kindOf, nameOf, type Role, splitColumn } from "../uid";
import { useFirst } from "./controls";
import { Badge } from "./icon";

export function useTitle(...parts: (string | undefined)[]): void {
  const title = [...parts, "Watershed"].filter(Boolean).join(" · ");
  useEffect(() => {
    document.title = title;
  }, [title]);
}

export const roleOf = (node: Node): Role => node.type.toLowerCase() as Role;

interface Named {
  id: string;
  kind?: string;
  label?: string;
}

/** A dataset, job or field by its sign and name. A field is followed by its dataset. */
export function Name({ id, kind, label }: Named) {
  const [entity, path] = splitColumn(id);
  const guess = kindOf(id);
  return (
    <span class="name" title={id}>
      <Badge kind={kind ?? guess.kind} role={guess.role} />
      <bdi class="clip">{path === undefined ? label || nameOf(id) : fieldName(path)}</bdi>
      {path !== undefined && <bdi class="clip aside">{nameOf(entity)}</bdi>}
    </span>
  );
}

export function NodeLink({ id, kind, label }: Named) {
  // Some lists mix uids with the names of sources.
  if (!id.includes("://")) return <bdi class="clip">{id}</bdi>;
  return (
    <a class="node-link" href={href("graph", { uid: id })}>
      <Name id={id} kind={kind} label={label} />
    </a>
  );
}

/** By the server's clock, as the browser's may be wrong. */
export function Ago({ at }: { at: number }) {
  const { now } = useStatus();
  if (!at) return <span class="muted">never</span>;
  const time = new Date(at);
  return (
    <time dateTime={time.toISOString()} title={time.toLocaleString()}>
      {ago(now - at)}
    </time>
  );
}

interface Titled {
  title: ComponentChildren;
  aside?: ComponentChildren;
  children?: ComponentChildren;
}

export function Sheet({ title, aside, children }: Titled) {
  return (
    <section class="sheet">
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Heading({ title, aside, children }: Titled) {
  return (
    <header class="heading">
      <div>
        <h1>{title}</h1>
        {children && <p>{children}</p>}
      </div>
      {aside && <div class="controls">{aside}</div>}
    </header>
  );
}

export function Tile({
  label,
  value,
  tone,
  children,
}: {
  label: string;
  value: ComponentChildren;
  tone?: Tone;
  children?: ComponentChildren;
}) {
  return (
    <div class="tile">
      <span class="muted">{label}</span>
      <strong class={value === "unknown" ? "unknown" : tone && `text-${tone}`}>{value}</strong>
      {children && <small>{children}</small>}
    </div>
  );
}

/** The server's hints quote commands in backticks. */
export function Prose({ text }: { text: string }) {
  return <>{text.split("`").map((part, i) => (i % 2 ? <code key={part}>{part}</code> : part))}</>;
}

export function List<T>({
  of,
  first = 8,
  children,
}: {
  of: T[];
  first?: number;
  children(item: T): ComponentChildren;
}) {
  const [shown, more] = useFirst(of, first);
  return (
    <>
      <ul class="list">
        {shown.map((item, i) => (
          <li key={i}>{children(item)}</li>
        ))}
      </ul>
      {more}
    </>
  );
}

export function Unknowns({ of }: { of: Unknown[] }) {
  return (
    <List of={of}>
      {({ id, reason }) => (
        <div class="stack">
          <NodeLink id={id} />
          <small>{reason}</small>
        </div>
      )}
    </List>
  );
}
