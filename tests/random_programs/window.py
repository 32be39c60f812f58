"""What convolutions and pooling share."""

from tests.random_programs.graph import Size, Value
from tests.random_programs.source import Source, require


class Window:
    """A window over static axes of a value. Loops are its axes, then the offsets."""

    def __init__(self, source: Source, x: Value, candidates: list[int]) -> None:
        static = [a for a in candidates if not x.shape[a].is_dynamic and x.extents[a]]
        self.axes = source.subset(static, 0.7)[:2]
        require(self.axes)
        stride, dilation = source.choice([1, 1, 2, 3]), source.choice([1, 1, 2])
        self.sizes = [source.randint(1, 3) for _ in self.axes]
        self.loops = [*x.shape, *map(Size, self.sizes)]
        self.offsets = tuple(range(x.rank, len(self.loops)))
        self.index: list[int | str] = list(range(x.rank))
        for axis, size, offset in zip(self.axes, self.sizes, self.offsets, strict=True):
            room = x.extents[axis] - (size - 1) * dilation - 1
            require(room >= 0)
            self.loops[axis] = Size(room // stride + 1)
            self.index[axis] = f"d{axis} * {stride} + d{offset} * {dilation}"
        self.arguments = f"{self.axes}, {self.sizes}, {stride}, {dilation}"
