"""Makes one scenario's calls with the Python client, and prints what came back. calls.ts judges it."""

import asyncio
import os
import sys
from pathlib import Path

import grpc

import turnbox
from turnbox import v1

RUN = "r1"
ROOTS = os.environ.get("PROBE_ROOTS")
TLS = grpc.ssl_channel_credentials(Path(ROOTS).read_bytes()) if ROOTS else None


def seq_of(reply: v1.AdmitResponse | v1.WatchPendingResponse) -> str:
    return str(reply.seq) if reply.HasField("seq") else "none"


def admission(notification_id: str, payload_json: str) -> v1.AdmitRequest:
    notification = v1.Notification(id=notification_id, kind=v1.KIND_STEER, payload_json=payload_json)
    return v1.AdmitRequest(run_id=RUN, notification=notification)


def print_failure(error: grpc.RpcError) -> None:
    failure = turnbox.failure_of(error)
    print("refused", v1.ErrorReason.Name(failure.reason).removeprefix("ERROR_REASON_"), f"[{failure.path}]")


def basics(channel: grpc.Channel) -> None:
    inbox = v1.NotificationServiceStub(channel)
    watch = inbox.WatchPending(v1.WatchPendingRequest(run_id=RUN))
    print("watch", seq_of(next(watch)))
    for name in ("n1", "n2"):
        receipt = inbox.Admit(admission(name, '{"big":9223372036854775807}'))
        print("admit", v1.Decision.Name(receipt.decision).removeprefix("DECISION_"), seq_of(receipt))
    print("watch", seq_of(next(watch)))
    watch.cancel()
    for after_seq in (None, 0):
        print("pending", len(inbox.Pending(v1.PendingRequest(run_id=RUN, after_seq=after_seq)).items))
    for _ in range(2):
        delivery = inbox.Drain(v1.DrainRequest(run_id=RUN, boundary="turn-0"))
        print("drain", delivery.notifications[0].payload_json, str(delivery.duplicate).lower())
    v1.RunServiceStub(channel).ReportStatus(v1.ReportStatusRequest(run_id=RUN, status=v1.STATUS_FAILED))
    print("tick", v1.AlertServiceStub(channel).Tick(v1.TickRequest(run_id=RUN)).delivered[0].condition)
    inbox.Admit(admission("n3", "{"))


def writes(channel: grpc.Channel) -> None:
    entries = [v1.NewEntry(event_type="note", payload_json="1", source_seq=seq) for seq in (None, None, 0)]
    append = v1.AppendRequest(run_id=RUN, entries=entries)
    report = v1.ReportStatusRequest(run_id=RUN, status=v1.STATUS_RUNNING)
    v1.JournalServiceStub(channel).Append(append)
    v1.RunServiceStub(channel).ReportStatus(report)
    print("untouched", str(not append.entries[0].HasField("source_seq") and not report.report_id).lower())
    v1.AlertServiceStub(channel).CreateSilence(v1.CreateSilenceRequest(duration_ms=60_000))


def watches(channel: grpc.Channel) -> None:
    client = v1.WatchServiceStub(channel)
    outcome = client.RunWatch(v1.RunWatchRequest(name="loops")).check.outcome
    print("check", v1.CheckOutcome.Name(outcome).removeprefix("CHECK_OUTCOME_"))
    print("found", client.ListWatches(v1.ListWatchesRequest()).watches[0].findings[0].alert.evidence.quote)
    client.RunWatch(v1.RunWatchRequest(name="none"))


def restart(channel: grpc.Channel) -> None:
    delivery = v1.NotificationServiceStub(channel).Drain(v1.DrainRequest(run_id=RUN, boundary="b", wait_ms=600_000))
    print("drain", delivery.notifications[0].id)


def large(channel: grpc.Channel) -> None:
    for size in (1_000_000, 5_000_000):
        print("admit", seq_of(v1.NotificationServiceStub(channel).Admit(admission("n1", f'"{"x" * size}"'))))


async def with_asyncio() -> None:
    async with turnbox.dial_async(tls=TLS) as channel:
        inbox = v1.NotificationServiceStub(channel)
        report = v1.ReportStatusRequest(run_id=RUN, status=v1.STATUS_RUNNING)
        print("report", (await v1.RunServiceStub(channel).ReportStatus(report)).seq)
        async for state in inbox.WatchPending(v1.WatchPendingRequest(run_id=RUN)):
            print("watch", seq_of(state))
            break
        await inbox.Admit(admission("n3", "{"))


try:
    if sys.argv[1] == "asyncio":
        asyncio.run(with_asyncio())
    else:
        with turnbox.dial(tls=TLS, plaintext=bool(os.environ.get("PROBE_PLAINTEXT"))) as dialled:
            scenarios = {"basics": basics, "writes": writes, "restart": restart, "large": large, "watches": watches}
            scenarios[sys.argv[1]](dialled)
except grpc.RpcError as refusal:
    print_failure(refusal)
