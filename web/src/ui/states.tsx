import { CircleAlert, type IconNode } from "lucide";
import type { ComponentChildren } from "preact";
import type { Query } from "../api/use-api";
import { sentence } from "../format";
import { useRoute } from "../route";
import { Icon } from "./icon";

export function Empty({
  icon = CircleAlert,
  title,
  children,
}: {
  icon?: IconNode;
  title: string;
  children?: ComponentChildren;
}) {
  return (
    <div class="empty">
      <Icon of={icon} />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Loading() {
  return (
    <div class="loading" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

/** Shows a query's answer, or why there is none. An answer that could not be refreshed says so. */
export function Answer<T>({ to, children }: { to: Query<T>; children(data: T): ComponentChildren }) {
  const { data = to.previous, error } = to;
  if (data !== undefined) {
    return (
      <>
        {error && error.status !== 0 && <p class="outdated">Not refreshed: {error.message}.</p>}
        {children(data)}
      </>
    );
  }
  if (!error) return <Loading />;
  const title =
    error.status === 404 ? "Not found" : error.passing ? "No answer yet; trying again" : "The server refused this";
  return (
    <div class="failure" role="alert">
      <Empty title={title}>
        <Cause text={error.message} />
      </Empty>
    </div>
  );
}

/** The server's guess at a mistyped uid becomes a link. */
function Cause({ text }: { text: string }) {
  const route = useRoute();
  const [, lead, uid] = /^(.*; did you mean )"?(\w+:\/\/.*?)"?\?$/s.exec(text) ?? [];
  if (!lead || !uid) return sentence(text);
  return (
    <>
      {sentence(lead)}
      <a href={route.with({ uid })}>{uid}</a>?
    </>
  );
}
