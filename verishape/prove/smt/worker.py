"""The process in which a solver runs, so that it can be stopped whatever it is doing.

It reads one JSON request from each line of standard input, and writes one reply for each. It is run as a script.
"""

import json
import os
import queue
import sys
import threading
from fractions import Fraction
from typing import Any


class Z3Session:
    def __init__(self) -> None:
        import z3

        self.z3, self.solver = z3, z3.Solver(ctx=z3.Context())

    def check(self, text: str, assumed: list[str], wanted: dict[str, str], seconds: float) -> dict[str, Any]:
        z3, context = self.z3, self.solver.ctx
        self.solver.from_string(text)
        self.solver.set("timeout", max(1, int(min(seconds, 4e6) * 1000)))
        status = str(self.solver.check(*(z3.Bool(name, context) for name in assumed)))
        if status != "sat":
            return {"status": status}
        model, values = self.solver.model(), {}
        for name, sort in wanted.items():
            value = model.eval(getattr(z3, sort)(name, context), model_completion=True)
            value = value.approx(40) if z3.is_algebraic_value(value) else value
            values[name] = str(int(z3.is_true(value))) if sort == "Bool" else value.as_string()
        return {"status": status, "values": values}


class Cvc5Session:
    def __init__(self) -> None:
        import cvc5

        terms = cvc5.TermManager()
        self.cvc5, self.solver, self.symbols = cvc5, cvc5.Solver(terms), cvc5.SymbolManager(terms)
        for option in ("incremental", "produce-models"):
            self.solver.setOption(option, "true")

    def check(self, text: str, assumed: list[str], wanted: dict[str, str], seconds: float) -> dict[str, Any]:
        parser = self.cvc5.InputParser(self.solver, self.symbols)
        parser.setStringInput(self.cvc5.InputLanguage.SMT_LIB_2_6, text, "query")
        while not (command := parser.nextCommand()).isNull():
            if complaint := command.invoke(self.solver, self.symbols).strip():
                raise ValueError(complaint)
        self.solver.setOption("tlimit-per", str(max(1, int(min(seconds, 4e6) * 1000))))
        declared = {str(term): term for term in self.symbols.getDeclaredTerms()}
        result = self.solver.checkSatAssuming(*(declared[name] for name in assumed))
        if not result.isSat():
            return {"status": "unsat" if result.isUnsat() else "unknown"}
        values = {name: self.solver.getValue(declared[name]) for name in wanted}
        if not all(value.isBooleanValue() or value.isRealValue() for value in values.values()):
            return {"status": "unknown"}
        return {"status": "sat", "values": {name: str(Fraction(value.toPythonObj())) for name, value in values.items()}}


def _listen(requests: "queue.Queue[str]") -> None:
    for line in sys.stdin:
        requests.put(line)
    os._exit(0)  # the parent has gone


def main() -> None:
    sys.set_int_max_str_digits(0)
    kind = {"z3": Z3Session, "cvc5": Cvc5Session}[sys.argv[1]]
    kind()
    requests: queue.Queue[str] = queue.Queue()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    print("{}", flush=True)
    sessions: dict[int, Any] = {}
    while True:
        request = json.loads(requests.get())
        for number in request.pop("forget"):
            sessions.pop(number, None)
        try:
            if (number := request.pop("session")) not in sessions:
                sessions[number] = kind()
            reply = sessions[number].check(**request)
        except Exception as error:
            reply = {"status": "error", "message": str(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
