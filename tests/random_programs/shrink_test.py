"""A failure shrinks to the one step that causes it."""

from tests.conformance.devices import Failure
from tests.random_programs.generate import generate
from tests.random_programs.main import shrink


class FailsOnPadding:
    def check(self, case, folder):
        if "tensor.pad" in case.text:
            raise Failure


def test_a_failure_shrinks_to_its_cause():
    seeds = [seed for seed in range(60) if "tensor.pad" in generate(seed).as_case(seed).text]
    assert any(len(generate(seed).steps()) > 5 for seed in seeds)
    for seed in seeds:
        program = shrink(seed, FailsOnPadding())
        [step] = program.steps()
        assert "tensor.pad" in "".join(step.code)
        case = program.as_case(seed)
        [result] = case.expected(case.inputs())
        assert result.shape == step.extents
