"""Talking to a solver's process."""

import atexit
import itertools
import json
import queue
import subprocess
import sys
import threading
import weakref
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

from verishape.errors import InternalError
from verishape.prove.effort import SolverName

GRACE_SECONDS = 0.3  # past its own timeout, before the process is killed
START_SECONDS = 120.0


@dataclass(frozen=True)
class Reply:
    status: str  # sat, unsat or unknown
    values: dict[str, Fraction] = field(default_factory=dict)


class _Process:
    def __init__(self, solver: SolverName) -> None:
        script = Path(__file__).with_name("worker.py")
        self.forget: list[int] = []
        self._replies: queue.Queue[str] = queue.Queue()
        self._child = subprocess.Popen(
            [sys.executable, "-P", str(script), solver],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        atexit.register(self.kill)
        threading.Thread(target=self._listen, daemon=True).start()
        if self._reply(START_SECONDS) is None:
            raise InternalError(f"{solver} did not start. Is it installed for {sys.executable}?")

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def ask(self, request: dict[str, Any], seconds: float) -> dict[str, Any] | None:
        assert self._child.stdin is not None
        forget, self.forget = self.forget, []
        try:
            self._child.stdin.write(json.dumps(request | {"seconds": seconds, "forget": forget}) + "\n")
            self._child.stdin.flush()
        except OSError:
            return None
        return self._reply(seconds + GRACE_SECONDS)

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def _reply(self, seconds: float) -> dict[str, Any] | None:
        line = ""
        try:
            line = self._replies.get(timeout=min(seconds, threading.TIMEOUT_MAX))
        except queue.Empty:
            pass
        finally:
            if not line:  # it overran or died, or the user interrupted: a late reply must not meet the next request
                self.kill()
        return json.loads(line) if line else None

    def _listen(self) -> None:
        for line in self._child.stdout or ():
            self._replies.put(line)
        self._replies.put("")


_processes = threading.local()
_numbers = itertools.count()


class Session:
    """One growing set of assertions."""

    def __init__(self, solver: SolverName) -> None:
        process = getattr(_processes, solver, None)
        if process is None or not process.alive:
            setattr(_processes, solver, process := _Process(solver))
        self._process, self._number, self._solver = process, next(_numbers), solver
        weakref.finalize(self, _forget, process, self._number)

    def check(self, text: str, assumed: list[str], wanted: dict[str, str], seconds: float) -> Reply:
        """Add the commands in `text`, and ask for values of the `wanted` symbols, given with their sorts."""
        request = {"session": self._number, "text": text, "assumed": assumed, "wanted": wanted}
        reply = self._process.ask(request, max(seconds, 0.001)) if self._process.alive else None
        if reply is None:
            return Reply("unknown")
        if reply["status"] == "error":
            raise InternalError(f"{self._solver} refused a query: {reply['message']}")
        return Reply(reply["status"], {name: _number(text) for name, text in reply.get("values", {}).items()})


def _number(text: str) -> Fraction:
    """By way of `Decimal`, as Python refuses to read a very long `int`."""
    top, _, bottom = text.partition("/")
    return Fraction(Decimal(top)) / Fraction(Decimal(bottom or 1))


def _forget(process: _Process, number: int) -> None:
    process.forget.append(number)
