"""Export requests in OTLP's JSON."""

import json

from tests.support.traffic import START_MS

JSON = {"Content-Type": "application/json"}


def attributes(values):
    def typed(value):
        return {"stringValue": value} if isinstance(value, str) else {"intValue": str(value)}

    return [{"key": key, "value": typed(value)} for key, value in values.items()]


def otlp_span(name, parent="", status=200, start_ms=START_MS):
    return {
        "traceId": "AB" * 16,
        "spanId": name * 8,
        "parentSpanId": parent * 8,
        "kind": 2,
        "startTimeUnixNano": f"{start_ms}000000",
        "endTimeUnixNano": (start_ms + 5) * 1_000_000,
        "attributes": attributes({"http.response.status_code": status}),
    }


def otlp_traces(service, *spans):
    resource = {"attributes": attributes({"service.name": service})}
    return json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]})
