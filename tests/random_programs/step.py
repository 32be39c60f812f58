"""Writes the MLIR of one step: an op, and the constants and sizes that it needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tests.conformance.elements import is_float
from tests.random_programs.graph import Shape, Size, Value, tensor_type

_NEGATIVE_INFINITY = {
    "f16": "0xFC00",
    "bf16": "0xFF80",
    "f32": "0xFF800000",
    "f64": "0xFFF0000000000000",
}


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


@dataclass(frozen=True)
class Operand:
    """A tensor, and for each axis a loop's number, or an affine expression."""

    name: str
    shape: Shape
    element: str
    axes: Sequence[int | str]

    @staticmethod
    def of(value: Value, axes: Sequence[int | str]) -> "Operand":
        return Operand(f"%{value.name}", value.shape, value.element, axes)


class Step:
    def __init__(self, name: str, *operands: Value) -> None:
        self.name = name
        self.operands = operands
        self.lines: list[str] = []

    def emit(self, op: str) -> str:
        result = f"%{self.name}_{len(self.lines)}"
        self.lines.append(f"{result} = {op}")
        return result

    def constant(self, value: int | str, element: str) -> str:
        if value == "-inf":
            value = _NEGATIVE_INFINITY[element]
        elif is_float(element):
            value = f"{value}.0"
        return self.emit(f"arith.constant {value} : {element}")

    def extent(self, size: Size) -> str:
        """A literal, or a dynamic size as it is read from an operand that has it."""
        if not size.is_dynamic:
            return str(size.extent)
        value = next(value for value in self.operands if size in value.shape)
        axis = self.constant(value.shape.index(size), "index")
        return self.emit(f"tensor.dim %{value.name}, {axis} : {value.type}")

    def output(
        self,
        shape: Shape,
        element: str,
        axes: Sequence[int | str],
        fill: int | str | None = None,
    ) -> Operand:
        type_ = tensor_type(shape, element)
        sizes = listed(self.extent(size) for size in shape if size.is_dynamic)
        name = self.emit(f"tensor.empty({sizes}) : {type_}")
        if fill is not None:
            value = f"{self.constant(fill, element)} : {element}"
            name = self.emit(f"linalg.fill ins({value}) outs({name} : {type_}) -> {type_}")
        return Operand(name, shape, element, axes)

    def generic(
        self,
        loops: int,
        inputs: Sequence[Operand],
        outputs: Sequence[Operand],
        body: Sequence[str],
    ) -> list[str]:
        """The body reads %a, %b... and %o, %p, and ends with the values to yield."""

        def affine_map(operand: Operand) -> str:
            results = (f"d{a}" if isinstance(a, int) else a for a in operand.axes)
            dims = listed(f"d{loop}" for loop in range(loops))
            return f"affine_map<({dims}) -> ({listed(results)})>"

        def types(operands: Sequence[Operand]) -> str:
            return listed(tensor_type(each.shape, each.element) for each in operands)

        def group(keyword: str, operands: Sequence[Operand]) -> str:
            names = listed(each.name for each in operands)
            return f"    {keyword}({names} : {types(operands)})"

        maps = listed(map(affine_map, [*inputs, *outputs]))
        kinds = listed(
            '"parallel"' if loop in outputs[0].axes else '"reduction"' for loop in range(loops)
        )
        names = "abc"[: len(inputs)] + "op"[: len(outputs)]
        arguments = zip(names, [*inputs, *outputs], strict=True)
        return [
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}",
            group("ins", inputs),
            group("outs", outputs) + " {",
            f"^bb0({listed(f'%{name}: {each.element}' for name, each in arguments)}):",
            *(f"  {line}" for line in body[:-1]),
            f"  linalg.yield {body[-1]} : {listed(each.element for each in outputs)}",
            f"}} -> ({types(outputs)})",
        ]

    def finish(
        self,
        op: Sequence[str],
        shape: Shape,
        element: str,
        reference: str,
        bound: float = 0,
        unused_results: int = 0,
    ) -> Value:
        """`op` defines the step's value as its last result."""
        unused = "".join(f"%{self.name}_unused{i}, " for i in range(unused_results))
        code = (*self.lines, f"{unused}%{self.name} = {op[0]}", *op[1:])
        return Value(self.name, shape, element, bound, self.operands, code, reference)
