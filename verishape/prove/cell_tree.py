"""The tree of cells that a search grows, and the proof that it becomes."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from verishape.checker.proofs import Proof, Split, Step
from verishape.geometry import Cell

Nested = Step | tuple["Nested", ...]


@dataclass(eq=False, slots=True)
class Node:
    cell: Cell
    facts: tuple[int, ...]  # those that may yet be false in the cell
    goals: tuple[int, ...]  # those that may yet be missed
    relaxed: tuple[int, ...]  # those of them that are bounded by multipliers
    parent: "Node | None" = None
    depth: int = 0  # counts only splits of which there could be no end
    split: Split | None = None
    children: list["Node"] = field(default_factory=list)
    proof: Nested | None = None
    reads: frozenset[str] = frozenset()  # the variables on which the proof depends
    needless: bool = False

    def branch(self, split: Split, *, endless: bool = False) -> list["Node"]:
        """The two halves, the lower one first."""
        self.split = split
        self.children = [
            Node(self.cell | {split.variable: half}, self.facts, self.goals, self.relaxed, self, self.depth + endless)
            for half in self.cell[split.variable].split(split.at)
        ]
        self.cell = {}
        return list(self.children)

    def close(self, proof: Nested, reads: frozenset[str]) -> None:
        """A proof that does not read the parent's split variable serves for the parent's whole cell."""
        node = self
        while True:
            node.proof, node.reads = proof, reads
            for other in node._unexpanded():
                other.needless = True
            node.children = []
            if (parent := node.parent) is None or parent.split is None:
                return
            if parent.split.variable in reads:
                left, right = parent.children
                if left.proof is None or right.proof is None:
                    return
                proof, reads = (parent.split, left.proof, right.proof), left.reads | right.reads
            node = parent

    def steps(self) -> Proof:
        steps: Proof = []
        pending = [self.proof or ()]
        while pending:
            part = pending.pop()
            if isinstance(part, tuple):
                pending.extend(reversed(part))
            else:
                steps.append(part)
        return steps

    def open_cells(self) -> tuple[Cell, ...]:
        return tuple(node.cell for node in self._unexpanded())

    def _unexpanded(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            node = pending.pop()
            pending.extend(child for child in reversed(node.children) if child.proof is None)
            if not node.children and node.proof is None:
                yield node
