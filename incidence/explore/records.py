"""A row of the census, and the conditions that users put on it."""

import ast
import builtins
import dis
import inspect
from collections.abc import Callable, Iterator, Mapping, Sized
from dataclasses import dataclass, fields
from functools import cached_property, partial
from importlib import import_module
from itertools import combinations
from pickle import PicklingError
from traceback import extract_tb
from types import CodeType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from incidence.errors import InputError
from incidence.explore.batches import parse_edges, pins_at_vertices
from incidence.model import System
from incidence.rigidity.dependence import dependent_pins
from incidence.rigidity.obstructions import find_obstruction

if TYPE_CHECKING:
    import networkx as nx

    from incidence.realization import Count

UNEXPLAINED = "unexplained"


@dataclass
class Record:
    """One system of a census. Its properties are computed when they are first read.

    The fields are those of `check`. `hidden` marks a dependent system that no count detects: it is
    sparse, caps included, and meets the general-position rule. `minimal_dependent` marks one that
    is independent without any one pin. `fan_in` is the optimal plan's, if it is minimally rigid.
    """

    d: int
    n_vertices: int
    n_edges: int
    n_pins: int
    counts: bool
    labeling: bool | None
    general_position: bool | None
    theorem12: bool | None
    rank: int
    dof: int
    redundancy: int
    rigid: bool
    independent: bool
    minimally_rigid: bool
    hidden: bool
    minimal_dependent: bool
    error_bound: float
    fan_in: int | None
    edges: str

    # Set by the census: a seed, and a quicker way to the system than its text.
    _seed = 0
    _origin = None
    # Set by a `Premise`.
    _is_ruled_out = False

    @cached_property
    def system(self) -> System:
        """The weighted hypergraph, on the vertices 0 to n − 1."""
        return self._origin() if self._origin else parse_edges(self.d, self.n_vertices, self.edges)

    @cached_property
    def graph(self) -> "nx.Graph":
        """The networkx graph that joins two vertices if they share a hyperedge."""
        import networkx as nx

        graph = nx.empty_graph(self.n_vertices)
        graph.add_edges_from(pair for edge in self.system.edges for pair in combinations(edge, 2))
        return graph

    @cached_property
    def degrees(self) -> list[int]:
        """The number of pins at each vertex."""
        return pins_at_vertices(self.system)

    @cached_property
    def obstruction(self) -> str | None:
        """For a hidden dependence, the obstruction that `explain` names, or "unexplained"."""
        if not self.hidden:
            return None
        part = None if self.minimal_dependent else dependent_pins(self.system, self._seed)
        found = find_obstruction(part.system if part else self.system)
        return found.name if found else UNEXPLAINED

    @cached_property
    def _count(self) -> "Count | None":
        from incidence.realization import count_realizations

        if not self.minimally_rigid:
            return None
        return count_realizations(self.system, seed=self._seed, threads=1)

    @property
    def realizations(self) -> int | None:
        """The generic number of complex realizations, if it is minimally rigid."""
        return None if self._count is None else self._count.n_complex

    @property
    def completeness(self) -> str | None:
        """Why `realizations` misses none, as `count_realizations` says it."""
        return None if self._count is None else self._count.completeness


FIELDS = tuple(field.name for field in fields(Record))
NAMES = (*FIELDS, "system", "graph", "degrees", "obstruction", "realizations", "completeness")
FLAGS = {field.name for field in fields(Record) if field.type in (bool, bool | None)}

Predicate = Callable[[Record], Any]
_NOT_PANDAS = "write not, and, or; ~, & and | do not mean here what they do in pandas"


class _Scope(dict[str, Any]):
    """Names looked up on demand, so that `rigid and realizations > 9` counts only if rigid."""

    record: Record

    def __missing__(self, name: str) -> Any:
        if name in NAMES:
            return getattr(self.record, name)
        if name == "nx":
            return import_module("networkx")
        raise KeyError(name)


class Expression:
    """A predicate written as a Python expression in a record's names, with `nx` for networkx."""

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        try:
            self._code = compile(self.text, "<expression>", "eval")
        except SyntaxError as error:
            raise InputError(f"{text!r} is not a Python expression: {error.msg}") from None
        known = {*NAMES, "nx", *vars(builtins), *_names(self._code, "STORE_NAME", "STORE_GLOBAL")}
        for name in sorted(_names(self._code, "LOAD_NAME", "LOAD_GLOBAL") - known):
            raise InputError(f"{text!r} uses {name!r}; the names are {', '.join(NAMES)} and nx")
        tree = ast.parse(self.text, mode="eval").body
        if isinstance(tree, ast.Constant) and isinstance(tree.value, str):
            raise InputError(f"{self.text} is in quotes, and so always true")
        if any(map(_is_for_pandas, ast.walk(tree))):
            raise InputError(f"{text!r}: {_NOT_PANDAS}")

    def __call__(self, record: Record) -> Any:
        scope = _Scope()
        scope.record = record
        try:
            return eval(self._code, scope)
        except Exception as error:
            raise _failure(repr(self.text), record, error) from error

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self.text,)


class FileFunction:
    """A predicate from the user's file, whose failure is a message with the line and the system."""

    def __init__(self, function: Predicate, text: str) -> None:
        self.__wrapped__, self.__name__ = function, getattr(function, "__name__", "function")
        self.text = text

    def __call__(self, record: Record) -> Any:
        try:
            return self.__wrapped__(record)
        except Exception as error:
            frames = extract_tb(error.__traceback__)[1:]
            lines = [frame.lineno for frame in frames if frame.filename == frames[0].filename]
            where = f" at line {lines[-1]}" if lines else ""
            raise _failure(self.text + where, record, error) from error


def _failure(name: str, record: Record, error: Exception) -> InputError:
    cause = f"{type(error).__name__}: {error}"
    if "NoneType" in cause:
        cause += "; an empty column is None, so ask first, as in 'fan_in and fan_in > 9'"
    return InputError(f"{name} failed on {record.edges!r}: {cause}")


def _is_for_pandas(node: ast.AST) -> bool:
    """`~rigid` is −1 or −2, and `rigid & dof > 0` compares `rigid & dof` with 0."""
    match node:
        case ast.UnaryOp(ast.Invert(), operand):
            # Only a system has arrays, on which ~ is right.
            return all(getattr(part, "id", None) != "system" for part in ast.walk(operand))
        case ast.Compare(left, _, others):
            for side in (left, *others):
                if isinstance(side, ast.BinOp) and isinstance(side.op, ast.BitAnd | ast.BitOr):
                    names = {getattr(part, "id", None) for part in (side.left, side.right)}
                    if side in others[:-1] or names & FLAGS:
                        return True
    return False


@dataclass(frozen=True)
class Condition:
    """A predicate whose answer is refused if Python would take it for true whatever it says."""

    predicate: Predicate

    def __call__(self, record: Record) -> bool:
        answer = self.predicate(record)
        if answer is True or answer is False:
            return answer
        if isinstance(answer, int) and answer in (~0, ~1):
            raise InputError(f"a condition gave {answer}, which is true: {_NOT_PANDAS}")
        items = answer.values() if isinstance(answer, Mapping) else answer
        is_several = isinstance(answer, tuple | list | set | Mapping) and any(
            isinstance(item, bool | np.bool_) for item in items
        )
        if isinstance(answer, np.ndarray) and answer.ndim:
            raise InputError("a condition gave an array, and not one answer; use any() or all()")
        is_lazy = isinstance(answer, Iterator) or (
            callable(answer) and not isinstance(answer, Sized)
        )
        if is_several or is_lazy:
            kind = type(answer).__name__
            raise InputError(f"a condition gave a {kind}, which is always true, and not one answer")
        return bool(answer)


class Premise(Condition):
    """The condition under which a conjecture is made. The census counts what it rules out."""

    def __call__(self, record: Record) -> bool:
        record._is_ruled_out = not super().__call__(record)
        return not record._is_ruled_out


def as_predicate(condition: Predicate | str) -> Condition:
    """A checked function of a record, from such a function or from an expression."""
    if isinstance(condition, str):
        return Condition(Expression(condition))
    if not callable(condition):
        raise InputError(f"expected a function of a record or an expression, not {condition!r}")
    return condition if isinstance(condition, Condition) else Condition(condition)


def fingerprint(function: Any) -> str:
    """Text that changes with a function's code and the values it uses, but not with its file.

    It covers the functions of its own module, and of those that it wraps or has as arguments.
    """
    import joblib

    function = function.predicate if isinstance(function, Condition) else function
    if isinstance(function, Expression):
        return function.text
    seen: set[int] = set()
    homes: set[int] = set()

    def hashed(value: Any) -> Any:
        try:
            return joblib.hash(value)
        except (PicklingError, TypeError) as error:
            if isinstance(value, dict):
                return essence(list(value.items()))
            cause = f"uses a {type(value).__name__}, which cannot be recorded for resuming"
            raise InputError(f"the function {cause}; make it inside the function") from error

    def essence(value: Any, is_given: bool = False) -> Any:
        if isinstance(value, Condition):
            return essence(value.predicate, is_given)
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, essence(value.co_consts)
        if isinstance(value, tuple | list):
            return [essence(item, is_given) for item in value]
        if isinstance(value, partial):
            return essence((value.func, value.args, sorted(value.keywords.items())), is_given)
        if isinstance(value, ModuleType | type):
            return value.__name__
        if isinstance(value, Expression):
            return joblib.hash(value.text)
        if isinstance(value, frozenset):
            # joblib orders a set, but pickles this in an order that changes with each process.
            return joblib.hash(set(value))
        wrapped = getattr(value, "__wrapped__", None) if callable(value) else None
        if not isinstance(value, FunctionType):
            return hashed(value) if wrapped is None else essence(wrapped, is_given)
        home = value.__globals__
        if is_given:
            homes.update((id(home), id(getattr(wrapped, "__globals__", home))))
        if id(value) in seen or id(home) not in homes:
            return value.__qualname__
        seen.add(id(value))
        used = {name: home[name] for name in _names(value.__code__, "LOAD_GLOBAL") & home.keys()}
        used |= inspect.getclosurevars(value).nonlocals
        return essence(
            (value.__code__, value.__defaults__, value.__kwdefaults__, sorted(used.items()))
        )

    name = getattr(function, "__name__", "function")
    return f"{name} {joblib.hash(essence(function, True))[:16]}"


def _names(code: CodeType, *operations: str) -> set[str]:
    """The names to which the code, or code nested in it, applies these operations."""
    inner = (_names(item, *operations) for item in code.co_consts if isinstance(item, CodeType))
    own = {step.argval for step in dis.get_instructions(code) if step.opname in operations}
    return own.union(*inner)
