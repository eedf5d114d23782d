openapi: 3.1.0
info:
  title: weir console
  version: 0.1.0
  description: >-
    What `weir console` serves over a state store. A request is refused with 403 if its Host is not one of the
    console's, or if it has an Origin other than that host. Times that end in `_ms` are epoch milliseconds.
    A list with an `offset` has 50 entries a page.
security: [{token: []}]

paths:
  /api/status:
    get:
      operationId: getStatus
      summary: The store's name, and the test runs that are open.
      responses:
        "200": {description: The status., content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/kill:
    post:
      operationId: killAll
      summary: Kill every open run.
      responses:
        "200": {$ref: "#/components/responses/Killed"}
        default: {$ref: "#/components/responses/Refusal"}

  /api/pipelines:
    get:
      operationId: listPipelines
      summary: The pipelines that are running, that stopped within the hour, or that have dead letters.
      responses:
        "200": {description: By name., content: {application/json: {schema: {$ref: "#/components/schemas/PipelineList"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/pipelines/{name}/history:
    get:
      operationId: getPipelineHistory
      summary: One lane's figures for each second of the last five minutes, since the console started.
      parameters:
        - $ref: "#/components/parameters/name"
        - {name: run, in: query, description: A test run. The default is production., schema: {type: string}}
      responses:
        "200": {description: Oldest first., content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/pipelines/{name}/dead-letters:
    get:
      operationId: listDeadLetters
      summary: Up to 50 of a pipeline's dead letters in the state store.
      parameters:
        - $ref: "#/components/parameters/name"
        - {name: component, in: query, description: Only those that it refused., schema: {type: string}}
        - {name: after, in: query, description: The `next` of the page before., schema: {type: integer, minimum: 0}}
      responses:
        "200": {description: Oldest first., content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetterPage"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/pipelines/{name}/replay:
    post:
      operationId: replayDeadLetters
      summary: Start `weir dead-letters replay` with the file that the pipeline ran from.
      description: The list of dead letters tells how it went. While one is under way, another is refused with 409.
      parameters: [{$ref: "#/components/parameters/name"}]
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {component: {type: string, description: Only those that it refused.}}}
      responses:
        "202": {description: It has begun., content: {application/json: {schema: {$ref: "#/components/schemas/Replay"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/pipelines/{name}/taps:
    post:
      operationId: openTap
      summary: Ask a running pipeline for a sample of 10 records a second from each process.
      parameters: [{$ref: "#/components/parameters/name"}]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                component: {type: string, description: "`source` or a step. The default is the last step."}
                run: {type: string, description: A test run. The default is production.}
      responses:
        "201": {description: The tap., content: {application/json: {schema: {$ref: "#/components/schemas/Tap"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/taps/{name}/take:
    post:
      operationId: takeFromTap
      summary: Take the records that have come, and keep the tap open for 5 more seconds.
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "200": {description: Oldest first., content: {application/json: {schema: {$ref: "#/components/schemas/TapRecords"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/taps/{name}:
    delete:
      operationId: closeTap
      summary: Close a tap.
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "200": {description: It is closed., content: {application/json: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Refusal"}

  /api/plans:
    get:
      operationId: listPlans
      summary: The load plans that the console was started with.
      responses:
        "200": {description: By name., content: {application/json: {schema: {$ref: "#/components/schemas/PlanList"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/plans/{name}/runs:
    post:
      operationId: startPlan
      summary: Start `weir load` with a saved plan.
      description: 409 if the console is running that plan already, and 422 if the plan cannot start.
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "201": {description: Its run is open., content: {application/json: {schema: {$ref: "#/components/schemas/Started"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/runs:
    get:
      operationId: listRuns
      summary: Test runs.
      parameters:
        - {name: kind, in: query, schema: {type: string, enum: [load, mirror, external]}}
        - $ref: "#/components/parameters/offset"
      responses:
        "200": {description: Newest first., content: {application/json: {schema: {$ref: "#/components/schemas/RunPage"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/runs/{name}:
    get:
      operationId: getRun
      summary: One run, with its figures over time and its report.
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "200": {description: The run., content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/runs/{name}/kill:
    post:
      operationId: killRun
      summary: Kill one open run.
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "200": {$ref: "#/components/responses/Killed"}
        default: {$ref: "#/components/responses/Refusal"}

  /api/flags:
    get:
      operationId: listFlags
      summary: The flags in the state store.
      responses:
        "200": {description: By name., content: {application/json: {schema: {$ref: "#/components/schemas/FlagList"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/flags/{name}:
    get:
      operationId: getFlag
      summary: A flag's history, and how its variants do in production.
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "200": {description: The flag., content: {application/json: {schema: {$ref: "#/components/schemas/Flag"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/flags/{name}/rollback:
    post:
      operationId: rollBackFlag
      summary: Do as `weir flag rollback` does.
      description: 409 if the flag is not at `version`, or has nothing to go back to.
      parameters: [{$ref: "#/components/parameters/name"}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [version], properties: {version: {type: integer, description: The version to leave.}}}
      responses:
        "200": {description: What is now in force., content: {application/json: {schema: {$ref: "#/components/schemas/Revision"}}}}
        default: {$ref: "#/components/responses/Refusal"}

  /api/files:
    get:
      operationId: listFiles
      summary: The reports on the files that were ingested in the last 30 days.
      parameters:
        - {name: search, in: query, description: A part of the customer's or the file's name., schema: {type: string}}
        - {name: customer, in: query, description: The whole of a customer's name., schema: {type: string}}
        - {name: code, in: query, description: Only the files that have this code., schema: {type: string}}
        - $ref: "#/components/parameters/offset"
      responses:
        "200": {description: Newest first., content: {application/json: {schema: {$ref: "#/components/schemas/FilePage"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/files/{name}:
    get:
      operationId: getFile
      summary: One file's report.
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "200": {description: The report., content: {application/json: {schema: {$ref: "#/components/schemas/IngestedFile"}}}}
        default: {$ref: "#/components/responses/Refusal"}

  /api/incidents:
    get:
      operationId: listIncidents
      summary: The incidents that `weir diagnose` has kept.
      parameters: [{$ref: "#/components/parameters/offset"}]
      responses:
        "200": {description: Newest first., content: {application/json: {schema: {$ref: "#/components/schemas/IncidentPage"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/incidents/{name}:
    get:
      operationId: getIncident
      summary: One incident.
      parameters: [{$ref: "#/components/parameters/name"}]
      responses:
        "200": {description: The incident., content: {application/json: {schema: {$ref: "#/components/schemas/Diagnosis"}}}}
        default: {$ref: "#/components/responses/Refusal"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: The token in the address that `weir console` prints.}
  parameters:
    name: {name: name, in: path, required: true, description: Its name or id., schema: {type: string}}
    offset: {name: offset, in: query, description: How many entries to pass over., schema: {type: integer, minimum: 0}}
  responses:
    Refusal:
      description: 400 for a bad parameter, 401 without the token, 404 for an unknown name, 503 while the store is down.
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string}}}
    Killed:
      description: The runs whose switch was pulled.
      content:
        application/json:
          schema: {type: object, required: [killed], properties: {killed: {$ref: "#/components/schemas/Texts"}}}

  schemas:
    Texts: {type: array, items: {type: string}}
    Measure: {type: [number, "null"], description: Null if nothing was measured.}
    Verdict: {type: string, enum: [pass, fail, inconclusive, aborted]}
    Latency:
      type: object
      description: In milliseconds.
      required: [count, mean, p50, p90, p95, p99, p999, max]
      properties:
        count: {type: integer}
        mean: {$ref: "#/components/schemas/Measure"}
        p50: {$ref: "#/components/schemas/Measure"}
        p90: {$ref: "#/components/schemas/Measure"}
        p95: {$ref: "#/components/schemas/Measure"}
        p99: {$ref: "#/components/schemas/Measure"}
        p999: {$ref: "#/components/schemas/Measure"}
        max: {$ref: "#/components/schemas/Measure"}
    Status:
      type: object
      required: [store, open_runs]
      properties:
        store: {type: string}
        open_runs: {type: array, items: {$ref: "#/components/schemas/Run"}}

    PipelineList:
      type: object
      required: [pipelines]
      properties:
        pipelines: {type: array, items: {$ref: "#/components/schemas/Pipeline"}}
    Pipeline:
      type: object
      required: [name, components, processes, lanes, dead_letters]
      properties:
        name: {type: string}
        file: {type: string}
        components: {type: array, description: In the order of the file., items: {$ref: "#/components/schemas/Component"}}
        processes:
          type: array
          description: Empty unless it is running.
          items: {type: object, required: [host, pid], properties: {host: {type: string}, pid: {type: integer}}}
        lanes: {type: array, description: Production's and those of open runs., items: {$ref: "#/components/schemas/Lane"}}
        dead_letters: {type: integer, description: Those in the state store.}
    Component:
      type: object
      required: [role, name, kind]
      properties:
        role: {type: string, enum: [source, step, sink, dead_letters]}
        name: {type: string}
        kind: {type: string}
        url: {type: string, description: Without credentials or a query.}
        address: {type: string, description: The same for all that read or write there.}
    Lane:
      type: object
      required: [run, flow, components]
      properties:
        run: {type: string, description: Empty for production.}
        flow: {$ref: "#/components/schemas/Flow"}
        components:
          type: array
          items: {type: object, required: [name, flow], properties: {name: {type: string}, flow: {$ref: "#/components/schemas/Flow"}}}
    Flow:
      type: object
      description: Over all processes. Counts are since they started; rates and latency are those of the last second.
      required: [records, filtered, errors, lag, rate, error_rate, latency_ms]
      properties:
        records: {type: integer, description: "Received by a source or a lane, passed by a step, or delivered by a sink."}
        filtered: {type: integer}
        errors: {type: integer, description: Failed calls and rejected records.}
        lag: {type: integer, description: Records waiting at the source.}
        rate: {type: number}
        error_rate: {type: number}
        latency_ms: {$ref: "#/components/schemas/Latency"}
    History:
      type: object
      required: [moments]
      properties:
        moments:
          type: array
          items:
            type: object
            required: [time_ms, rate, error_rate, lag, p99_ms]
            properties:
              time_ms: {type: integer}
              rate: {type: number}
              error_rate: {type: number}
              lag: {type: integer}
              p99_ms: {$ref: "#/components/schemas/Measure"}
    DeadLetterPage:
      type: object
      required: [components, letters]
      properties:
        components:
          type: array
          description: How many letters each has, on all pages.
          items: {type: object, required: [name, count], properties: {name: {type: string}, count: {type: integer}}}
        letters: {type: array, items: {$ref: "#/components/schemas/DeadLetter"}}
        next: {type: integer, description: Absent on the last page.}
        replay: {$ref: "#/components/schemas/Replay"}
    DeadLetter:
      type: object
      description: As `weir dead-letters list` prints it, but with the body cut to 16 KiB.
      additionalProperties: true
      required: [id, time, component, reason]
      properties:
        id: {type: integer}
        time: {type: string, format: date-time}
        component: {type: string}
        reason: {type: string}
        code: {type: string}
        run: {type: [string, "null"]}
        origin: {type: string}
        position: {type: integer}
        position_name: {type: string}
        key: {type: [string, "null"]}
        body: {type: [string, "null"]}
        body_base64: {type: string}
    Replay:
      type: object
      description: The last that this console started.
      required: [state]
      properties:
        state: {type: string, enum: [running, done, failed]}
        replayed: {type: integer}
        failed_again: {type: integer}
        error: {type: string}
    Tap: {type: object, required: [tap], properties: {tap: {type: string}}}
    TapRecords:
      type: object
      required: [records]
      properties:
        records: {type: array, items: {$ref: "#/components/schemas/TapRecord"}}
    TapRecord:
      type: object
      required: [origin, key, headers]
      properties:
        origin: {type: string}
        key: {type: [string, "null"]}
        headers: {type: object, additionalProperties: {type: [string, "null"]}}
        body: {type: string, description: "As JSON text, cut to 16 KiB. Absent for a tombstone."}

    PlanList:
      type: object
      required: [plans]
      properties:
        plans: {type: array, items: {$ref: "#/components/schemas/Plan"}}
    Plan:
      type: object
      required: [name, file]
      properties:
        name: {type: string}
        file: {type: string}
        seconds: {type: number}
        targets: {$ref: "#/components/schemas/Texts"}
        error: {type: string, description: Why the file cannot be run as it is now.}
    Started: {type: object, required: [run], properties: {run: {type: string}}}
    RunPage:
      type: object
      required: [total, runs]
      properties:
        total: {type: integer}
        runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
    Run:
      type: object
      required: [id, kind, state, reason, opened_ms]
      properties:
        id: {type: string}
        kind: {type: string, enum: [load, mirror, external]}
        state: {type: string, enum: [open, closed, killed, expired]}
        reason: {type: string, description: Why it was killed.}
        opened_ms: {type: integer}
        progress: {type: object, required: [done, events], properties: {done: {type: integer}, events: {type: integer}}}
        summary:
          type: object
          description: In a list, these members of its report.
          required: [name, verdict]
          properties:
            name: {type: string}
            verdict: {$ref: "#/components/schemas/Verdict"}
            sent: {type: integer}
            rate: {$ref: "#/components/schemas/Measure"}
            errors: {type: integer}
            send_latency_ms: {$ref: "#/components/schemas/Latency"}
            compared: {type: integer}
            changed: {type: integer}
            missing: {type: integer}
            extra: {type: integer}
        report: {$ref: "#/components/schemas/Report"}
        samples: {type: array, items: {$ref: "#/components/schemas/Sample"}}
    Sample:
      type: object
      description: One generator's figures. Counts are since the start; rate and latency are since its last sample.
      required: [second, generator, points]
      properties:
        second: {type: integer}
        generator: {type: integer}
        points:
          type: array
          items:
            type: object
            required: [name, count, expected, errors, rate, latency_ms]
            properties:
              name: {type: string, description: "`send`, `read` or `watch`, and its name."}
              count: {type: integer}
              expected: {type: integer}
              errors: {type: integer}
              rate: {type: number}
              latency_ms: {$ref: "#/components/schemas/Latency"}

    Report:
      oneOf: [{$ref: "#/components/schemas/LoadReport"}, {$ref: "#/components/schemas/ComparisonReport"}]
    Check:
      type: object
      required: [subject, name, verdict, details]
      properties:
        subject: {type: string}
        name: {type: string}
        verdict: {$ref: "#/components/schemas/Verdict"}
        details: {$ref: "#/components/schemas/Texts"}
    LoadReport:
      type: object
      description: As `weir load --json` prints it.
      additionalProperties: true
      required: [kind, name, run, verdict, checks, planned, sent, errors, seconds, rate, send, reads, watch, components, notes]
      properties:
        kind: {type: string, enum: [load]}
        name: {type: string}
        run: {type: string}
        verdict: {$ref: "#/components/schemas/Verdict"}
        reason: {type: string, description: Why it was aborted.}
        checks: {type: array, items: {$ref: "#/components/schemas/Check"}}
        planned: {type: integer}
        sent: {type: integer}
        errors: {type: integer}
        seconds: {type: number}
        rate: {$ref: "#/components/schemas/Measure"}
        send: {type: array, items: {$ref: "#/components/schemas/Traffic"}}
        reads: {type: array, items: {$ref: "#/components/schemas/Traffic"}}
        watch: {type: array, items: {$ref: "#/components/schemas/Watch"}}
        components:
          type: array
          items:
            type: object
            required: [name, dead_lettered, age_ms]
            properties:
              name: {type: string}
              dead_lettered: {type: integer}
              age_ms: {$ref: "#/components/schemas/Latency"}
              added_ms: {type: number}
        notes: {$ref: "#/components/schemas/Texts"}
        limit:
          type: object
          additionalProperties: true
          required: [rate, rounds]
          properties:
            rate: {$ref: "#/components/schemas/Measure"}
            rounds:
              type: array
              items: {type: object, required: [rate, held], properties: {rate: {type: number}, held: {type: boolean}}}
    Traffic:
      type: object
      additionalProperties: true
      required: [name, planned, sent, errors, rate, latency_ms]
      properties:
        name: {type: string}
        planned: {type: integer}
        sent: {type: integer}
        errors: {type: integer}
        rate: {$ref: "#/components/schemas/Measure"}
        latency_ms: {$ref: "#/components/schemas/Latency"}
    Watch:
      type: object
      additionalProperties: true
      required: [name, expected, received, lost, duplicated, errors, throughput, latency_ms]
      properties:
        name: {type: string}
        expected: {type: integer}
        received: {type: integer}
        lost: {type: integer}
        duplicated: {type: integer}
        errors: {type: integer}
        throughput: {$ref: "#/components/schemas/Measure"}
        latency_ms: {$ref: "#/components/schemas/Latency"}
    ComparisonReport:
      type: object
      description: As `weir mirror --json` and `weir diff --json` print it.
      additionalProperties: true
      required: [kind, name, verdict, checks, compared, changed, missing, extra, duplicated, differences, rules]
      properties:
        kind: {type: string, enum: [mirror, diff]}
        name: {type: string}
        run: {type: string}
        verdict: {$ref: "#/components/schemas/Verdict"}
        reason: {type: string, description: Why it was aborted.}
        checks: {type: array, items: {$ref: "#/components/schemas/Check"}}
        compared: {type: integer}
        changed: {type: integer}
        missing: {type: integer}
        extra: {type: integer}
        duplicated: {type: integer}
        differences: {type: array, items: {$ref: "#/components/schemas/Difference"}}
        rules:
          type: array
          items:
            type: object
            required: [path, rule, suppressed]
            properties: {path: {type: string}, rule: {type: string}, suppressed: {type: integer}}
        noise:
          type: array
          items:
            type: object
            required: [path, varied, suppressed]
            properties: {path: {type: string}, varied: {type: integer}, suppressed: {type: integer}}
        speed: {type: array, items: {$ref: "#/components/schemas/Speed"}}
    Difference:
      type: object
      required: [path, kind, count, examples]
      properties:
        path: {type: string}
        kind: {type: string, enum: [changed, type, missing, extra]}
        count: {type: integer}
        types: {type: object, additionalProperties: {type: integer}}
        examples:
          type: array
          items:
            type: object
            required: [key, path]
            properties: {key: {type: string}, path: {type: string}, expected: {}, actual: {}}
    Speed:
      type: object
      required: [type, events, median, p99, throughput, error_rate]
      properties:
        type: {type: string}
        events: {type: integer}
        distribution:
          type: array
          description: Four buckets to each doubling of the time. Empty ones are left out.
          items:
            type: object
            required: [up_to_us, primary, candidate]
            properties: {up_to_us: {type: number}, primary: {type: integer}, candidate: {type: integer}}
        median: {$ref: "#/components/schemas/Change"}
        p99: {$ref: "#/components/schemas/Change"}
        throughput: {$ref: "#/components/schemas/Change"}
        error_rate:
          type: object
          required: [primary, candidate, verdict]
          properties:
            primary: {$ref: "#/components/schemas/Share"}
            candidate: {$ref: "#/components/schemas/Share"}
            verdict: {$ref: "#/components/schemas/Verdict"}
    Change:
      type: object
      required: [verdict]
      properties:
        primary_us: {$ref: "#/components/schemas/Measure"}
        candidate_us: {$ref: "#/components/schemas/Measure"}
        primary_per_second: {$ref: "#/components/schemas/Measure"}
        candidate_per_second: {$ref: "#/components/schemas/Measure"}
        change_percent: {$ref: "#/components/schemas/Measure"}
        low_percent: {$ref: "#/components/schemas/Measure"}
        high_percent: {$ref: "#/components/schemas/Measure"}
        verdict: {$ref: "#/components/schemas/Verdict"}
    Share:
      type: object
      required: [percent, low_percent, high_percent]
      properties: {percent: {type: number}, low_percent: {type: number}, high_percent: {type: number}}

    FlagList:
      type: object
      required: [flags]
      properties:
        flags:
          type: array
          items: {type: object, required: [name, current], properties: {name: {type: string}, current: {$ref: "#/components/schemas/Revision"}}}
    Flag:
      type: object
      required: [name, history, variants]
      properties:
        name: {type: string}
        history: {type: array, description: Oldest first., items: {$ref: "#/components/schemas/Revision"}}
        variants:
          type: array
          description: Since the start of the processes that have the flag, or else of the last that had it.
          items:
            type: object
            required: [name, records, errors, latency_ms]
            properties:
              name: {type: string}
              records: {type: integer}
              errors: {type: integer}
              latency_ms: {$ref: "#/components/schemas/Latency"}
    Revision:
      type: object
      required: [version, previous, time_ms, reason, definition]
      properties:
        version: {type: integer}
        previous: {type: integer, description: "The version that a rollback returns to, or 0."}
        time_ms: {type: integer}
        reason: {type: string}
        definition: {$ref: "#/components/schemas/FlagDefinition"}
    FlagDefinition:
      type: object
      description: In flagd's format.
      additionalProperties: true
      required: [variants]
      properties:
        state: {type: string, enum: [ENABLED, DISABLED]}
        variants: {type: object, additionalProperties: true}
        defaultVariant: {type: [string, "null"]}
        targeting: {}

    FilePage:
      type: object
      required: [total, codes, files]
      properties:
        total: {type: integer}
        codes:
          type: array
          description: How many files have each code, whichever `code` was asked for.
          items: {type: object, required: [code, files], properties: {code: {type: string}, files: {type: integer}}}
        files: {type: array, items: {$ref: "#/components/schemas/IngestedFile"}}
    IngestedFile:
      type: object
      required: [id, pipeline, run, customer, report]
      properties:
        id: {type: string}
        pipeline: {type: string}
        run: {type: string, description: Empty for production.}
        customer: {type: string, description: "The first folder under the inbox, or the bucket that a notification names."}
        report:
          type: object
          description: As the source writes it to `reports`.
          additionalProperties: true
          required: [file, version, bytes, rows, valid, invalid, started, finished, numbered_by, errors]
          properties:
            file: {type: string}
            version: {type: string}
            bytes: {type: integer}
            rows: {type: integer}
            valid: {type: integer}
            invalid: {type: integer}
            started: {type: string, format: date-time}
            finished: {type: string, format: date-time}
            numbered_by: {type: string}
            errors:
              type: array
              items:
                type: object
                required: [code, rows, explanation, example_rows]
                properties:
                  code: {type: string}
                  rows: {type: integer}
                  explanation: {type: string}
                  example_rows: {type: array, items: {type: integer}}

    IncidentPage:
      type: object
      required: [total, incidents]
      properties:
        total: {type: integer}
        incidents:
          type: array
          items:
            type: object
            required: [id, name, state, since, until, calls, failed_traces, causes]
            properties:
              id: {type: string}
              name: {type: string}
              state: {type: string, enum: [open, closed]}
              since: {type: string, format: date-time}
              until: {type: string, format: date-time}
              calls: {type: integer}
              failed_traces: {type: integer}
              causes:
                type: array
                items:
                  type: object
                  required: [service, host, kind]
                  properties: {service: {type: string}, host: {type: [string, "null"]}, kind: {type: string}}
    Diagnosis:
      type: object
      description: As `weir diagnose --json` prints it. Only an incident has an id, a name, a state and times.
      additionalProperties: true
      required: [calls, failed_traces, causes, retried, graph]
      properties:
        id: {type: string}
        name: {type: string}
        state: {type: string, enum: [open, closed]}
        since: {type: string, format: date-time}
        until: {type: string, format: date-time}
        calls: {type: integer}
        failed_traces: {type: integer}
        causes: {type: array, description: Best first., items: {$ref: "#/components/schemas/Cause"}}
        retried:
          type: array
          items:
            type: object
            required: [service, host, calls]
            properties: {service: {type: string}, host: {type: [string, "null"]}, calls: {type: integer}}
        graph:
          type: object
          required: [nodes, edges]
          properties:
            nodes:
              type: array
              items: {type: object, required: [service, traces], properties: {service: {type: string}, traces: {type: integer}}}
            edges:
              type: array
              items:
                type: object
                required: [from, to, traces]
                properties: {from: {type: string}, to: {type: string}, traces: {type: integer}}
    Cause:
      type: object
      additionalProperties: true
      required: [service, host, kind, score, traces, since, until, evidence, examples]
      properties:
        service: {type: string}
        host: {type: [string, "null"]}
        kind: {type: string}
        score: {type: number}
        tentative: {type: boolean, description: It may be a passing oddity.}
        traces: {type: integer}
        since: {type: string, format: date-time}
        until: {type: string, format: date-time}
        evidence: {$ref: "#/components/schemas/Texts"}
        examples: {$ref: "#/components/schemas/Texts"}
        example_traces: {type: array, items: {$ref: "#/components/schemas/ExampleTrace"}}
        paths:
          type: array
          description: The five chains of services that most of its traces took.
          items:
            type: object
            required: [services, traces]
            properties: {services: {$ref: "#/components/schemas/Texts"}, traces: {type: integer}}
        metrics: {type: array, items: {$ref: "#/components/schemas/Curve"}}
    ExampleTrace:
      type: object
      required: [id, all_calls, calls]
      properties:
        id: {type: string}
        all_calls: {type: integer}
        calls:
          type: array
          description: Up to 50. Each is followed by those that it made.
          items:
            type: object
            required: [service, host, method, depth, start_us, duration_us, failed, code]
            properties:
              service: {type: string}
              host: {type: [string, "null"]}
              method: {type: string}
              depth: {type: integer}
              start_us: {type: integer, description: After the first call's.}
              duration_us: {type: integer}
              failed: {type: boolean}
              code: {type: string, description: Empty unless it failed.}
    Curve:
      type: object
      required: [name, per_second, usual, points]
      properties:
        name: {type: string}
        per_second: {type: boolean}
        usual: {$ref: "#/components/schemas/Measure"}
        points:
          type: array
          items: {type: array, prefixItems: [{type: integer}, {type: number}], minItems: 2, maxItems: 2}
