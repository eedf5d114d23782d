"""SQS as a source and a sink, and files that arrive by its notifications. The service is an emulator."""

import contextlib
import http.client
import http.server
import json
import signal
import threading

import pytest

from tests.servers.aws import Queue
from tests.support import lake
from tests.support.converting import duckdb
from tests.support.lake import as_lines, as_parquet, counts, events, ingest, notification, reports
from tests.support.program import read_lines, write_lines
from tests.support.waiting import wait_until


@contextlib.contextmanager
def in_front_of(aws, answer):
    """A URL that passes requests on, unless `answer(request, body)` gives a status and a body of its own."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def handle(self):
            with contextlib.suppress(ConnectionError):  # either side may end during a long poll
                super().handle()

        def serve(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if own := answer(self, body):
                status, content = own
                headers = {"Content-Length": len(content), "Content-Type": "application/x-amz-json-1.0"}
            else:
                with contextlib.closing(http.client.HTTPConnection("127.0.0.1", aws.port)) as server:
                    server.request(self.command, self.path, body, dict(self.headers))
                    reply = server.getresponse()
                    status, content, headers = reply.status, reply.read(), dict(reply.getheaders())
            self.send_response_only(status)
            for name, value in (headers | {"Connection": "close"}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_HEAD = do_PUT = do_POST = serve

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def action(request):
    return request.headers.get("X-Amz-Target", "").removeprefix("AmazonSQS.")


def test_messages_pass_from_queue_to_queue_with_their_attributes(weir, aws):
    source, sink = aws.queue(), aws.queue()
    for i in range(25):
        source.send({"n": i}, trace=f"t{i}")
    source.send("{broken")
    running = weir.start("run", weir.pipeline(source.endpoint(), sink.endpoint())).wait_until_ready()
    wait_until(source.is_empty, "the messages to be deleted", 60)
    assert running.stop() == 0
    taken = {
        json.loads(m["Body"])["n"]: m["MessageAttributes"]["trace"]["StringValue"] for m in sink.take_all()
    }
    assert taken == {i: f"t{i}" for i in range(25)}
    assert [letter["body"] for letter in weir.dead_letters()] == ["{broken"]


def test_a_fifo_queue_keeps_equal_records_and_their_order(weir, aws):
    queue = aws.queue(".fifo", FifoQueue="true")
    records = [{"n": i // 2} for i in range(24)]
    too_long = {"n": "x" * 2**20}
    source = write_lines(weir.folder / "in.jsonl", [*records[:5], too_long, *records[5:]]).name
    weir.run("run", weir.pipeline(source, queue.endpoint()), expect=3)
    assert [json.loads(message["Body"]) for message in queue.take_all()] == records


def test_no_message_overtakes_a_failed_one_of_its_fifo_group(weir, aws):
    queue, taken, failed = aws.queue(".fifo", FifoQueue="true"), [], []

    def fail_the_very_first(request, body):
        if action(request) != "SendMessageBatch":
            return None
        entries = json.loads(body)["Entries"]
        failures = (
            [] if failed else [{"Id": entries.pop(0)["Id"], "SenderFault": False, "Code": "InternalError"}]
        )
        failed.extend(failures)
        taken.extend(json.loads(entry["MessageBody"]) for entry in entries)
        return 200, json.dumps(
            {"Successful": [{"Id": entry["Id"]} for entry in entries], "Failed": failures}
        ).encode()

    records = [{"group": n % 2, "n": n} for n in range(6)]
    source = write_lines(weir.folder / "in.jsonl", records).name
    with in_front_of(aws, fail_the_very_first) as url:
        weir.run("run", weir.pipeline(source, queue.endpoint(endpoint=url, key=".group")))
    assert failed
    assert [[record["n"] for record in taken if record["group"] == group] for group in (0, 1)] == [
        [0, 2, 4],
        [1, 3, 5],
    ]


def test_batch_calls_hold_ten_and_their_failed_entries_are_tried_again(weir, aws):
    source, sink, sizes, failed = aws.queue(), aws.queue(), [], set()

    def fail_the_first_of_each(request, body):
        if action(request) not in ("SendMessageBatch", "DeleteMessageBatch"):
            return None
        entries = json.loads(body)["Entries"]
        sizes.append(len(entries))
        if action(request) in failed:
            return None
        failed.add(action(request))
        failures = [{"Id": entry["Id"], "SenderFault": False, "Code": "InternalError"} for entry in entries]
        return 200, json.dumps({"Successful": [], "Failed": failures}).encode()

    for i in range(25):
        source.send({"n": i})
    with in_front_of(aws, fail_the_first_of_each) as url:
        pipeline = weir.pipeline(
            source.endpoint(endpoint=url, visibility_timeout="1h"), sink.endpoint(endpoint=url)
        )
        weir.start("run", pipeline)
        wait_until(source.is_empty, "the messages to be deleted", 60)
    assert sorted(json.loads(message["Body"])["n"] for message in sink.take_all()) == list(range(25))
    assert (len(failed), max(sizes)) == (2, 10)


def test_receiving_waits_for_deleting(weir, aws):
    """The emulator hands out messages too slowly to show it, so these are made up in front of it."""
    waiting, refused, deleted, healed = list(range(1000)), [], [], threading.Event()
    taking = threading.Lock()

    def answer(request, body):
        if action(request) == "ReceiveMessage":
            with taking:
                some, waiting[:] = waiting[:10], waiting[10:]
            messages = [{"MessageId": str(n), "ReceiptHandle": str(n), "Body": str(n)} for n in some]
            return (200, json.dumps({"Messages": messages}).encode()) if some else None
        if action(request) != "DeleteMessageBatch":
            return None
        if not healed.is_set():
            refused.append(request)
            return 503, b"{}"
        entries = json.loads(body)["Entries"]
        deleted.extend(int(entry["ReceiptHandle"]) for entry in entries)
        return 200, json.dumps({"Successful": [{"Id": entry["Id"]} for entry in entries]}).encode()

    with in_front_of(aws, answer) as url:
        source = aws.queue().endpoint(endpoint=url, visibility_timeout="1h")
        weir.start("run", weir.pipeline(source, "out.jsonl"))
        wait_until(lambda: len(refused) > 32, "several rounds of deletes", 60)
        assert waiting
        healed.set()
        wait_until(lambda: len(deleted) == 1000, "the messages to be deleted", 60)
    assert sorted(read_lines(weir.folder / "out.jsonl")) == sorted(deleted) == list(range(1000))


def test_a_missing_queue_is_named_and_a_bystander_takes_nothing(weir, aws):
    missing = {"url": "sqs://missing", "endpoint": aws.url}
    assert "no such queue" in weir.run("run", weir.pipeline(missing, "-"), expect=1).stderr
    refusal = weir.run("map", ".", json.dumps(aws.queue().endpoint()), expect=2).stderr
    assert "would take its messages" in refusal


@pytest.mark.parametrize("way", ["direct", "sns", "raw sns"])
def test_files_arrive_by_notification_and_outputs_in_their_bucket_are_skipped(weir, aws, way):
    bucket, queue = aws.bucket(), aws.queue()
    rule = {"Events": ["s3:ObjectCreated:*"]}
    configuration = {"QueueConfigurations": [rule | {"QueueArn": queue.arn}]}
    if way != "direct":
        topic = aws.sns.create_topic(Name=queue.name)["TopicArn"]
        raw = {"RawMessageDelivery": "true"} if way == "raw sns" else {}
        aws.sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=queue.arn, Attributes=raw)
        configuration = {"TopicConfigurations": [rule | {"TopicArn": topic}]}
    aws.s3.put_bucket_notification_configuration(Bucket=bucket, NotificationConfiguration=configuration)
    aws.s3.put_object(Bucket=bucket, Key="in/a.parquet", Body=as_parquet(events("a", 100)))
    if way == "raw sns":  # the emulator's S3 cannot publish to such a subscription
        aws.sns.publish(TopicArn=topic, Message=json.dumps(notification(bucket, "in/a.parquet")))
    source = queue.endpoint(archive=f"s3://{bucket}/bronze/", reports=f"s3://{bucket}/status/")
    sink = {"url": f"s3://{bucket}/events/", "endpoint": aws.url, "format": "parquet"}
    weir.start("run", weir.pipeline(source, sink, [lake.VALIDATE]))
    wait_until(lambda: aws.keys(bucket, "status/") and queue.is_empty(), "the report", 60)
    assert [key.split("/")[0] for key in aws.keys(bucket)] == ["bronze", "events", "in", "status"]
    assert {letter["code"] for letter in weir.dead_letters()} == {"INVALID_TIMESTAMP"}


def test_notifications_of_every_kind(weir, aws):
    bucket, queue = aws.bucket(), aws.queue()
    odd, climbing = "in/a b+c%20é=.jsonl", "x/../../../../up.jsonl"
    for key in (odd, "replaced.jsonl"):
        aws.s3.put_object(Bucket=bucket, Key=key, Body=as_lines(events("old", 10)))
    aws.s3.put_object(Bucket=bucket, Key="replaced.jsonl", Body=as_lines(events("new", 20)))
    queue.send({"Service": "Amazon S3", "Event": "s3:TestEvent", "Bucket": bucket})
    queue.send(notification(bucket, odd, "gone.jsonl", "folder/", climbing, version="2.9"))
    queue.send(notification(bucket, "replaced.jsonl", "replaced.jsonl"))
    queue.send(notification(bucket, odd, name="ObjectRemoved:Delete"))
    queue.send(notification(bucket, odd, version="3.0"))
    queue.send({"hello": 1})
    running = weir.start("run", weir.pipeline(queue.endpoint(**lake.PLACES), "seen.jsonl"))
    wait_until(queue.is_empty, "the messages to be deleted", 60)
    rows = {name: report["rows"] for name, report in reports(weir).items()}
    assert rows == {f"s3://{bucket}/{odd}": 10, f"s3://{bucket}/replaced.jsonl": 20}
    assert len(read_lines(weir.folder / "seen.jsonl")) == 30
    assert "gone.jsonl was removed" in running.stderr
    reasons = sorted(letter["reason"] for letter in weir.dead_letters())
    assert len(reasons) == 2
    assert "no Records" in reasons[0]
    assert 'eventVersion is "3.0"' in reasons[1]


def test_messages_stay_hidden_while_they_wait_and_go_back_on_a_stop(weir, aws):
    bucket, queue, extended, release = aws.bucket(), aws.queue(), [], threading.Event()

    def stall_downloads(request, body):
        if action(request) == "ChangeMessageVisibilityBatch":
            extended.append([entry["VisibilityTimeout"] for entry in json.loads(body)["Entries"]])
        if request.command == "GET":
            release.wait(120)

    for name in "abcd":
        aws.s3.put_object(Bucket=bucket, Key=f"{name}.jsonl", Body=as_lines(events(name, 10)))
    queue.send(notification(bucket, "a.jsonl"))
    with in_front_of(aws, stall_downloads) as url:
        source = queue.endpoint(endpoint=url, visibility_timeout="6s", files_at_once=2)
        running = weir.start("run", ingest(weir, source))
        wait_until(lambda: extended, "the first file to be held", 60)
        queue.send(notification(bucket, "b.jsonl", "c.jsonl", "d.jsonl"))
        wait_until(lambda: any(call[:2] == [6, 6] for call in extended), "both messages to be extended", 60)
        assert running.stop() == 0
        release.set()
    assert extended[-1][:2] == [0, 0]
    assert (queue.counts(), lake.lake_files(weir)) == ((2, 0), [])


def test_stalled_downloads_hold_up_no_other_file(weir, aws):
    bucket, queue, stalled, release = aws.bucket(), aws.queue(), set(), threading.Event()

    def stall(request, _):
        if request.command == "GET" and "/slow" in request.path:
            stalled.add(request.path)
            release.wait(120)

    def send(name):
        aws.s3.put_object(Bucket=bucket, Key=name, Body=as_lines(events(name, 10)))
        queue.send(notification(bucket, name))

    with in_front_of(aws, stall) as url:
        send("slow1.jsonl")
        send("slow2.jsonl")
        weir.start("run", ingest(weir, queue.endpoint(endpoint=url, files_at_once=1)))
        wait_until(lambda: len(stalled) == 2, "both downloads to stall", 60)
        send("quick.jsonl")
        assert list(wait_until(lambda: reports(weir), "a report", 60)) == [f"s3://{bucket}/quick.jsonl"]
        release.set()
        wait_until(lambda: len(reports(weir)) == 3, "the other reports", 60)


def test_each_customer_has_its_role_and_its_bucket_for_reports(weir, aws):
    queue, (locked, closed, good), seen = aws.queue(), [aws.bucket() for _ in range(3)], []

    def refuse_two_customers(request, body):
        if b"Action=AssumeRole" in body:
            seen.append(body.decode())
        elif request.path.startswith(f"/{locked}/") or (request.command, request.path.split("/")[1]) == (
            "PUT",
            closed,
        ):
            return 403, b""
        elif request.path.startswith(f"/{good}/"):
            seen.append((request.command, "X-Amz-Security-Token" in request.headers))
        return None

    for bucket in (locked, closed, good):
        aws.s3.put_object(Bucket=bucket, Key="a.jsonl", Body=as_lines(events(bucket, 10)))
        queue.send(notification(bucket, "a.jsonl"))
    with in_front_of(aws, refuse_two_customers) as url:
        source = queue.endpoint(
            endpoint=url,
            files_at_once=1,
            customer_role='"arn:aws:iam::123456789012:role/\\(.bucket)"',
            external_id="weir-ingest",
            reports={"url": "s3://unused/status/", "bucket": ".bucket"},
        )
        weir.start("run", ingest(weir, source))
        wait_until(lambda: aws.keys(good, "status/") and sum(queue.counts()) == 2, "the third customer", 60)
    assert aws.keys(good, "status/") == [f"status/{good}/a.jsonl.report.json"]
    assert any(f"role%2F{good}" in call and "ExternalId=weir-ingest" in call for call in seen)
    assert {call for call in seen if isinstance(call, tuple)} == {
        ("HEAD", True),
        ("GET", True),
        ("PUT", True),
    }


def test_a_flag_passes_notifications_on_unread_to_the_old_pipeline_the_new_one_or_both(weir, aws):
    arrivals, old, new = (aws.queue() for _ in range(3))
    weir.run("flag", "set", "v2", "--variants", "old,new,both", "--variant", "new", "--key", "moved")
    weir.run("flag", "set", "v2", "--variant", "both", "--key", "tried")
    customer = '(.Message // empty | fromjson) // . | .Records[0].s3.bucket.name // ""'
    flag = {"name": "v2", "key": customer, "default": "old", "compare": {"run": "trial"}}
    sinks = [old.endpoint(when='$variant != "new"'), new.endpoint(when='$variant == "new"')]
    router = weir.pipeline(arrivals.endpoint(), sinks, [{"flag": flag}], test_lane=True)
    running = weir.start("run", router).wait_until_ready()
    weir.run("lane", "open", "trial")

    # None of these buckets exists, so nothing can have read the files.
    sent = {name: notification(name, "a b.jsonl") for name in ("stays", "moved", "tried")}
    sent["wrapped"] = {"Type": "Notification", "Message": json.dumps(sent["moved"])}
    sent["test"] = {"Event": "s3:TestEvent"}
    for message in sent.values():
        arrivals.send(message)
    compared = Queue(aws, f"{new.name}_test")
    wait_until(lambda: arrivals.is_empty() and not compared.is_empty(), "all to be passed on", 60)
    assert running.stop() == 0
    for queue, names in [
        (old, ["stays", "tried", "test"]),
        (new, ["moved", "wrapped"]),
        (compared, ["tried"]),
    ]:
        bodies = [json.loads(message["Body"]) for message in queue.take_all()]
        assert sorted(bodies, key=str) == sorted((sent[name] for name in names), key=str)


def test_a_test_run_uses_twin_queues(weir, aws):
    source, sink = aws.queue(), aws.queue()
    weir.start("run", weir.pipeline(source.endpoint(), sink.endpoint(), test_lane=True)).wait_until_ready()
    weir.run("lane", "open", "r1")
    source_twin, sink_twin = Queue(aws, f"{source.name}_test"), Queue(aws, f"{sink.name}_test")
    source_twin.send({"n": 1})
    source.send({"n": 2}, **{"load-test-id": "r1"})
    wait_until(lambda: sink_twin.counts() == (2, 0), "both test records", 60)
    assert sink.is_empty()
    weir.run("kill", "r1", expect=None)  # a slow machine may not confirm it in time
    weir.run("lane", "purge", "r1")
    assert sink_twin.is_empty()


def test_each_row_lands_once_through_duplicates_two_instances_and_kills(weir, aws):
    bucket, queue = aws.bucket(), aws.queue()
    files = {f"{i}.parquet" if i % 2 else f"{i}.jsonl": events(i, 5000) for i in range(24)}
    for key, records in files.items():
        aws.s3.put_object(Bucket=bucket, Key=key, Body=(as_lines if "json" in key else as_parquet)(records))
    pipeline = ingest(weir, queue.endpoint(visibility_timeout="3s"))

    # The instances share no state, so only the names of their outputs keep them from repeating rows.
    def start(number):
        return weir.start("run", pipeline, env={"XDG_STATE_HOME": str(weir.folder / f"state-{number}")})

    instances, keys = [start(0), start(1)], list(files)
    for turn in range(4):
        before = len(lake.lake_files(weir))
        for key in keys[turn * 6 : turn * 6 + 6] * 2:
            queue.send(notification(bucket, key))
        wait_until(lambda before=before: len(lake.lake_files(weir)) > before, "work to be under way", 120)
        instances[turn % 2].stop(signal.SIGKILL)
        instances[turn % 2] = start(turn + 2)
    wait_until(queue.is_empty, "every notification to be acknowledged", 180)

    assert lake.landed_keys(weir) == lake.valid_keys(
        [event for records in files.values() for event in records]
    )
    query = (
        f"SELECT _file, count(*) n, count(DISTINCT _row) d, count(code) bad FROM {lake.table(weir, 'silver')}"
    )
    silver = {row["_file"]: (row["n"], row["d"], row["bad"]) for row in duckdb(f"{query} GROUP BY 1")}
    assert silver == {f"s3://{bucket}/{key}": (5000, 5000, 500) for key in files}
    wanted = (5000, 4500, 500, {"INVALID_TIMESTAMP": 500})
    assert {name: counts(report) for name, report in reports(weir).items()} == dict.fromkeys(silver, wanted)
