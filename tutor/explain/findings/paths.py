"""Where the path from a tensor to a result is cut, and what kind of cut that is."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from tutor.explain.findings.facts import Facts
from tutor.explain.trace import Operation

CUTTING = ("integer", "bool", "detach", "no_grad", "marked", "read out", "copied")
CASTS = ("cast", "copy", "copy_in_part", "index_put", "to", "type")
SUMS = ("add", "sub", "rsub", "add_scaled", "sub_scaled", "neg", "sum", "mean", "stack", "cast")
COMPARES = ("sub", "rsub", "loss", "entropy", "kl_div", "similarity", "dist")


class Cut:
    """An op that takes a tensor with a history, and whose result goes on without one."""

    def __init__(self, facts: Facts, index: int, onward: dict[int, int | None]) -> None:
        self._facts, self._onward = facts, onward
        self.index, self.op = index, facts.ops[index]
        self.sources = [each for each in self.op.inputs if facts.values[each].requires_grad]
        # From here, the way leads through constants until it joins the graph again.
        self.way = [index]
        self.constant = self._followed(self.op)
        self.joins: Operation | None = None
        self.is_renewed = facts.is_parameter(self.constant)  # it is made into a new leaf
        while (following := onward[self.constant]) is not None and not self.is_renewed:
            if facts.ops[following].node:
                self.joins = facts.ops[following]
                break
            self.way.append(following)
            self.constant = self._followed(facts.ops[following])
            self.is_renewed = facts.is_parameter(self.constant)

    def _followed(self, op: Operation) -> int:
        return next(each for each in op.outputs if each in self._onward)

    @cached_property
    def behind(self) -> set[int]:
        return self._facts.tracked_ancestors(self.sources)

    @property
    def kind(self) -> str:
        op = self.op
        if op.untracked == "no_grad" or (op.no_grad and op.untracked in ("integer", "bool")):
            return "no_grad"
        if op.untracked == "integer":
            return "cast" if op.name in CASTS else "position"
        if op.name == "detach" and any(
            self._facts.ops[i].untracked == "read out" for i in self.way
        ):
            return "read out"
        return "data" if op.name == "data" else str(op.untracked)

    @property
    def cause(self) -> str:
        causes = {"no_grad": "no-grad-mode", "cast": "integer-dtype"}
        causes |= dict.fromkeys(("bool", "position"), "discrete-op")
        return causes.get(self.kind, "detached")

    @property
    def is_deliberate(self) -> bool:
        """Stopping the gradient is what this call is for."""
        return self.kind in ("detach", "no_grad", "marked")

    @property
    def _partners(self) -> list[int]:
        values = self._facts.values
        return [x for x in self.joins.inputs if values[x].requires_grad] if self.joins else []

    @property
    def is_target(self) -> bool:
        """It is what a prediction is compared with."""
        return self.joins is not None and any(word in self.joins.name for word in COMPARES)

    @property
    def feeds_parameters(self) -> bool:
        """A layer is applied to it, or nothing that has a gradient is."""

        def is_weight(value: int) -> bool:
            op = self._facts.made_by(value)
            is_turned = op is not None and op.name == "matrix_transpose"
            return self._facts.is_parameter(op.inputs[0] if op and is_turned else value)

        return not self._partners or any(map(is_weight, self._partners))

    @property
    def is_straight_through(self) -> bool:
        """As in x + (hard − x).detach(), or x − x.detach() + hard."""
        if self.kind not in ("detach", "data", "no_grad") or not self.joins:
            return False
        twice = self.sources + [x for each in self.sources for x in self._terms(each)]
        return (
            self.joins.name in ("add", "sub")
            and not set(twice).isdisjoint(self._partners)
            and (
                self._facts.values[self.constant].numbers.shape
                == self._facts.values[self.joins.outputs[0]].numbers.shape
            )
        )

    def _terms(self, value: int) -> tuple[int, ...]:
        op = self._facts.made_by(value)
        return op.inputs if op and op.name == "sub" else ()

    @property
    def is_dead_term(self) -> bool:
        """One number that is only added to the result, and so moves no gradient at all."""
        facts = self._facts
        if self.joins is None or facts.values[self.constant].numbers.size != 1:
            return False
        seen, unvisited = set(), [self.constant]
        while unvisited:
            for index in facts.users[unvisited.pop()]:
                op = facts.ops[index]
                if index in seen or op.outputs[0] not in self._onward:
                    continue
                tracked = sum(facts.values[each].requires_grad for each in op.inputs)
                is_scaled = op.name in ("mul", "div") and tracked == len(op.inputs) == 1
                if op.name not in SUMS and not is_scaled:
                    return False
                seen.add(index)
                unvisited += op.outputs
        return True

    def what_happens(self) -> str:
        facts, op = self._facts, self.op
        call, source = facts.call(op), facts.names(self.sources)
        result = facts.values[op.outputs[0]]
        if self.kind == "no_grad":
            made = facts.variable(self.constant if len(self.way) > 1 else op.outputs[0])
            is_rebound = made and any(facts.variable(each) == made for each in self.sources)
            if is_rebound:
                return (
                    f"the name `{made}` is given to a new tensor, made under `no_grad`. That one "
                    "does not require grad and has no `.grad`"
                )
            return f"{call} runs under `no_grad`, so autograd records no way back to {source}"
        return {
            "detach": f"{call} keeps the numbers of {source} and drops their history",
            "data": f"`.data` has the numbers of {source} without their history",
            "marked": f"{call} declares its result to be non-differentiable",
            "read out": f"{call} takes the numbers of {source} out of the graph, and autograd "
            "cannot follow what Python or NumPy does with them",
            "copied": f"{call} makes a new tensor from the numbers of {source}, without their "
            "history",
            "cast": f"{call} turns {source} into {result.numbers.dtype}, and whole numbers carry "
            "no gradient",
            "position": f"{call} gives whole numbers, which do not move when {source} moves a "
            "little, so they carry no gradient",
            "bool": f"{call} gives True or False, which does not change when {source} moves a "
            "little, so it carries no gradient",
        }[self.kind]

    def remedy(self) -> str:
        facts = self._facts
        if self.kind == "no_grad":
            name = next(filter(None, map(facts.variable, self.sources)), "")
            if name and name in (facts.variable(self.constant), facts.variable(self.op.outputs[0])):
                return f"update it in place, with `{name} -= …` inside the `no_grad` block."
            return "move this line out of the `no_grad` or `inference_mode` block."
        return {
            "detach": "leave out `.detach()`.",
            "data": "leave out `.data`. Where a cut is meant, `.detach()` says so.",
            "marked": "leave out `mark_non_differentiable`, and return its gradient in backward.",
            "read out": "keep the tensor itself, and compute with torch's functions. For a NumPy "
            "routine, write a custom Function with a backward of its own.",
            "copied": "use the tensor itself. To join several, use `torch.stack` or `torch.cat`.",
            "cast": "keep it in floats. To round and still learn, use a straight-through "
            "estimator: `x + (x.round() - x).detach()`.",
            "position": "take the loss from the scores themselves, as `cross_entropy` does, or "
            "use `softmax` as a smooth stand-in.",
            "bool": "use a smooth stand-in, such as `sigmoid(k * (x - threshold))`.",
        }[self.kind]


def cuts_before(facts: Facts, results: Iterable[int]) -> Iterator[Cut]:
    """The user's own cuts whose results went into these values, the nearest first."""
    onward = facts.flow(results)
    by_call: dict[object, Cut] = {}
    for index in dict.fromkeys(facts.producer[x] for x in onward if x in facts.producer):
        op = facts.ops[index]
        is_cut = op.untracked in CUTTING and op.name != "full_like" and not op.internal
        if not (is_cut and any(facts.values[each].requires_grad for each in op.inputs)):
            continue
        made = facts.values[op.outputs[0]]
        is_update = made.replaces is not None and facts.is_parameter(op.outputs[0])
        # max(dim) and sort find their positions first, as a part of the same call.
        users = (facts.ops[user] for each in op.outputs for user in facts.users[each])
        is_inner = op.untracked == "integer" and any(x.node and x.place == op.place for x in users)
        if not (is_update or is_inner):
            cut = Cut(facts, index, onward)
            # A layer is several ops, each with a parameter of its own.
            first = by_call.setdefault((op.place or index, cut.kind), cut)
            first.sources += [each for each in cut.sources if each not in first.sources]
    return iter(by_call.values())
