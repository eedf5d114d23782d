"""Three small HTTP services, front -> orders -> stock, instrumented with the OpenTelemetry SDK.

    instrumented_shop.py OTLP_URL FAULT

It sends healthy requests and then some with the fault, flushes the exporters and ends. It runs on the Python
of the servers' environment, which has the SDK.

The SDK reads a clock that counts only this process's work and the injected delays. So the spans are those of
a machine with nothing else to do, however busy the real one is.
"""

import http.client
import http.server
import sys
import threading
import time

from opentelemetry import propagate
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode

OTLP_URL, FAULT = sys.argv[1:]
faulty = threading.Event()
clock_offset_ns = time.time_ns()


def quiet_clock_ns():
    return clock_offset_ns + time.process_time_ns()


def wait(seconds):
    global clock_offset_ns
    time.sleep(seconds)
    clock_offset_ns += round(seconds * 1e9)


for module_name, module in sys.modules.items():
    if module_name.startswith("opentelemetry.sdk.") and hasattr(module, "time_ns"):
        module.time_ns = quiet_clock_ns


def record_status(span, status):
    span.set_attribute("http.response.status_code", status)
    if status >= 500:
        span.set_status(StatusCode.ERROR)


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        service, parent = self.server, propagate.extract(self.headers)
        with service.tracer.start_as_current_span(f"GET {self.path}", parent, SpanKind.SERVER) as span:
            cpu_before = time.thread_time()
            status = service.work()
            service.cpu_time.add(time.thread_time() - cpu_before)
            record_status(span, status)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


class Service(http.server.HTTPServer):
    def __init__(self, name, callee=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.name, self.callee, self.served = name, callee, 0
        resource = Resource({"service.name": name, "host.name": f"{name}-1"})
        self.traces = TracerProvider(resource=resource)
        self.traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(f"{OTLP_URL}/v1/traces")))
        self.tracer = self.traces.get_tracer(name)
        reader = PeriodicExportingMetricReader(OTLPMetricExporter(f"{OTLP_URL}/v1/metrics"))
        self.metrics = MeterProvider([reader], resource)
        self.cpu_time = self.metrics.get_meter(name).create_counter("process.cpu.time", "s")
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def work(self):
        self.served += 1
        fault = (FAULT, self.name) if faulty.is_set() else None
        if fault == ("error", "stock") or (fault == ("retry", "stock") and self.served % 2):
            return 503
        if fault == ("delay", "orders"):
            wait(0.3)
        if fault == ("cpu", "stock"):
            until = time.thread_time() + 0.3
            while time.thread_time() < until:
                pass
        if self.callee is None:
            return 200
        attempts = 2 if FAULT == "retry" else 1
        return 200 if any(self.call() == 200 for _ in range(attempts)) else 500

    def call(self):
        with self.tracer.start_as_current_span("GET", kind=SpanKind.CLIENT) as span:
            headers = {}
            propagate.inject(headers)
            status = get(self.callee, headers)
            record_status(span, status)
            return status


def get(service, headers):
    connection = http.client.HTTPConnection(*service.server_address)
    connection.request("GET", f"/{service.name}/{service.served}", headers=headers)
    status = connection.getresponse().status
    connection.close()
    return status


def main():
    stock = Service("stock")
    orders = Service("orders", stock)
    front = Service("front", orders)
    for number in range(68):
        if number == 60:
            faulty.set()
        get(front, {})
        if FAULT == "cpu":
            stock.metrics.force_flush()
    for service in [stock, orders, front]:
        service.traces.shutdown()
        service.metrics.shutdown()


main()
