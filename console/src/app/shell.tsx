import type { ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import type { Status } from "../../generated/api";
import { FilePage, FilesPage } from "../pages/files";
import { FlagPage, FlagsPage } from "../pages/flags";
import { IncidentPage, IncidentsPage } from "../pages/incidents";
import { LoadComparisonPage } from "../pages/load_comparison";
import { LoadTestPage, LoadTestsPage } from "../pages/load_tests";
import { MirrorJobPage, MirrorJobsPage } from "../pages/mirror_jobs";
import { PipelinePage } from "../pages/pipeline";
import { PipelinesPage } from "../pages/pipelines";
import { addressOf, useAddress } from "../parts/address";
import { Brand, Icon, type IconName } from "../parts/icon";
import { Page } from "../parts/layout";
import { Empty, Notice } from "../parts/states";
import { setTheme, useDark } from "../parts/theme";
import { KillBar } from "./kill_bar";
import { useResource } from "./resource";
import { SignIn } from "./sign_in";

export const themeKey = "weir.theme";

interface Section {
  path: IconName;
  title: string;
  /** Given the segments of the address that follow the section's. */
  view: (name?: string, more?: string) => ComponentChildren;
}

const sections: Section[] = [
  {
    path: "pipelines",
    title: "Pipelines",
    view: (name, tab) => (name ? <PipelinePage name={name} tab={tab} /> : <PipelinesPage />),
  },
  {
    path: "load",
    title: "Load tests",
    view: (id, other) => {
      if (id && other) return <LoadComparisonPage key={other} first={id} second={other} />;
      return id ? <LoadTestPage id={id} /> : <LoadTestsPage />;
    },
  },
  {
    path: "mirror",
    title: "Mirror jobs",
    view: (id) => (id ? <MirrorJobPage id={id} /> : <MirrorJobsPage />),
  },
  { path: "flags", title: "Flags", view: (name) => (name ? <FlagPage name={name} /> : <FlagsPage />) },
  { path: "files", title: "Files", view: (id) => (id ? <FilePage id={id} /> : <FilesPage />) },
  {
    path: "incidents",
    title: "Incidents",
    view: (id) => (id ? <IncidentPage id={id} /> : <IncidentsPage />),
  },
];

function ThemeButton() {
  const other = useDark() ? "light" : "dark";
  const change = () => {
    localStorage.setItem(themeKey, other);
    setTheme(other);
  };
  return (
    <button type="button" onClick={change}>
      <Icon name="theme" />
      {other === "dark" ? "Dark" : "Light"} theme
    </button>
  );
}

function Sidebar({ current, store }: { current?: Section; store?: string }) {
  return (
    <aside class="sidebar">
      <Brand />
      <nav aria-label="Sections">
        {sections.map((section) => (
          <a
            key={section.path}
            href={addressOf([section.path])}
            aria-current={section === current ? "page" : undefined}
          >
            <Icon name={section.path} />
            {section.title}
          </a>
        ))}
      </nav>
      <ThemeButton />
      <p class="quiet" title={store}>
        State store{" "}
        <span class="path">
          <bdi>{store ?? "…"}</bdi>
        </span>
      </p>
    </aside>
  );
}

/** A view that cannot be drawn must not take the kill button with it. */
function Boundary({ children }: { children: ComponentChildren }) {
  const [error] = useErrorBoundary((thrown) => reportError(thrown));
  return error ? (
    <Page title="This page could not be drawn">
      <Notice tone="bad">{String(error)}</Notice>
    </Page>
  ) : (
    children
  );
}

export function Shell() {
  const [path = "pipelines", name, more] = useAddress().segments;
  const status = useResource<Status>("status", 1000);
  const section = sections.find((one) => one.path === path);
  const place = `${path}/${name}`;

  // The keyboard follows a link to another page, as it would if the page were loaded.
  const main = useRef<HTMLElement>(null);
  const lastPlace = useRef(place);
  useEffect(() => {
    if (lastPlace.current === place) return;
    lastPlace.current = place;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [place]);

  if (status.error?.status === 401) return <SignIn />;
  const open = status.data?.open_runs ?? [];
  return (
    <div class="shell">
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <Sidebar current={section} store={status.data?.store} />
      <main ref={main} tabIndex={-1}>
        {open.length > 0 && <KillBar runs={open} />}
        <Boundary key={place}>
          {section?.view(name, more) ?? (
            <Page title="Not found">
              <Empty title="There is no page at this address" />
            </Page>
          )}
        </Boundary>
      </main>
    </div>
  );
}
