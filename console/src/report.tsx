// The page that `--html` writes: one of the console's views, on data that is in the page itself.

import { render } from "preact";
import type { Diagnosis, Report, Sample } from "../generated/api";
import { Brand } from "./parts/icon";
import { parseExactly } from "./parts/json";
import { Page } from "./parts/layout";
import { Badge } from "./parts/marks";
import { ComparisonView } from "./reports/comparison";
import { DiagnosisView, headline, periodOf } from "./reports/diagnosis";
import { LoadView } from "./reports/load";

type Content = { report: Report; samples: Sample[] } | { diagnosis: Diagnosis };

const kinds = { load: "Load test", mirror: "Mirror job", diff: "Comparison" };

function Body({ content }: { content: Content }) {
  if ("diagnosis" in content) {
    const { diagnosis } = content;
    return (
      <Page title={headline(diagnosis.causes[0])} about={periodOf(diagnosis)}>
        <DiagnosisView diagnosis={diagnosis} />
      </Page>
    );
  }
  const { report, samples } = content;
  return (
    <Page title={report.name} badge={<Badge>{report.verdict}</Badge>} about={report.run}>
      {report.kind === "load" ? (
        <LoadView report={report} samples={samples} />
      ) : (
        <ComparisonView report={report} />
      )}
    </Page>
  );
}

const content = parseExactly(document.getElementById("report")?.textContent ?? "") as Content;
render(
  <div class="report">
    <header>
      <Brand />
      <span class="quiet">{"report" in content ? kinds[content.report.kind] : "Diagnosis"}</span>
    </header>
    <main>
      <Body content={content} />
    </main>
  </div>,
  document.body,
);
