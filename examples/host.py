"""A harness host: it runs an agent and its subagents, survives a crash, and sleeps when there is nothing to do.

    python examples/host.py RUN FOLDER [--crash-at BOUNDARY]

The agent is a stand-in that obeys two messages: "delegate TASK" starts a subagent, and "finish" ends the run.
"""

import argparse
import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path

import turnbox
from turnbox import v1


@dataclass
class Checkpoint:
    """All that a lineage remembers. The turn's number and what the turn did are saved together, or not at all."""

    turn: int = 0
    todo: list[str] = field(default_factory=list)
    done: list[str] = field(default_factory=list)

    def save(self, path: Path) -> None:
        with path.with_suffix(".new").open("w", encoding="utf-8") as file:
            json.dump(asdict(self), file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, path)


class Host:
    def __init__(self, run_id: str, folder: Path, crash_at: str | None) -> None:
        channel = turnbox.dial()
        self.inbox = v1.NotificationServiceStub(channel)
        self.runs = v1.RunServiceStub(channel)
        self.run_id, self.folder, self.crash_at = run_id, folder, crash_at

    def run(self, lineage: str = "", tasks: tuple[str, ...] = ()) -> None:
        """Takes turns until the lineage ends. The main agent's lineage is the empty one."""
        path = self.folder / f"{lineage or 'main'}.json"
        state = Checkpoint(**json.loads(path.read_text("utf-8"))) if path.exists() else Checkpoint(todo=list(tasks))
        while True:
            sleeps = not (state.todo or lineage or "finish" in state.done)
            self.report(lineage, v1.STATUS_IDLE if sleeps else v1.STATUS_RUNNING)

            # The name comes from the checkpoint, so after a crash this is the same call, and gets the same answer.
            boundary = f"turn-{state.turn}"
            request = v1.DrainRequest(run_id=self.run_id, target_lineage_id=lineage, boundary=boundary)
            request.would_idle = not state.todo
            request.wait_ms = 600_000 if sleeps else 0
            for notification in self.inbox.Drain(request).notifications:
                is_message = notification.item.HasField("message")
                state.todo.append(notification.item.message.body if is_message else notification.payload_json)
            if boundary == self.crash_at:
                os._exit(70)

            if state.todo:
                if sleeps:
                    self.report(lineage, v1.STATUS_RUNNING)
                self.take_turn(lineage, state)
            elif not sleeps:
                self.report(lineage, v1.STATUS_COMPLETED)
                if lineage or self.close():
                    return
            state.turn += 1
            state.save(path)

    def take_turn(self, lineage: str, state: Checkpoint) -> None:
        """Call your model here."""
        task = state.todo.pop(0)
        print(f"{lineage or 'main'}: {task!r}", flush=True)
        if task.startswith("delegate "):
            self.run(f"{lineage or 'sub'}-{state.turn}", (task.removeprefix("delegate "),))
        state.done.append(task)

    def close(self) -> bool:
        """False: something came in after the last drain, so go round again."""
        if self.runs.CloseRun(v1.CloseRunRequest(run_id=self.run_id)).closed:
            return True
        if self.inbox.Pending(v1.PendingRequest(run_id=self.run_id, target_lineage_id=self.run_id)).items:
            return False
        # What is left was sent to subagents that are gone. Its senders will see it as undelivered.
        return self.runs.CloseRun(v1.CloseRunRequest(run_id=self.run_id, force=True)).closed

    def report(self, lineage: str, status: v1.Status.ValueType) -> None:
        self.runs.ReportStatus(v1.ReportStatusRequest(run_id=self.run_id, lineage_id=lineage, status=status))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("run")
    parser.add_argument("folder", type=Path, help="where this run's checkpoints are kept")
    parser.add_argument("--crash-at", metavar="BOUNDARY", help="die just after draining this boundary, such as turn-0")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    Host(args.run, args.folder, args.crash_at).run()
