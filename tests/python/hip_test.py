"""How the package finds an AMD GPU. cuda_test.py has the calls on it."""

import shutil
import sys
from types import SimpleNamespace

import numpy as np

import drykiln


class TorchDevice(str):
    pass


def test_a_program_is_compiled_for_the_chip_in_any_mode(draw):
    program, x, y = drykiln.load(drykiln.compile("tests/python/model.mlir")), draw(3, 5), draw(3, 5)
    assert (program.device, program.target) == ("hip", "gfx942")
    np.testing.assert_array_equal(program(x, y), x - y)


def test_pytorchs_cuda_is_hip_under_rocm(model, monkeypatch):
    torch = SimpleNamespace(
        version=SimpleNamespace(hip="7.1", cuda=None),
        cuda=SimpleNamespace(is_initialized=lambda: True, current_device=lambda: 1),
        device=TorchDevice,
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    for name in (None, "hip", TorchDevice("cuda"), TorchDevice("cuda:1")):
        assert drykiln.load(model, name).device == "hip:1"
    assert drykiln.load(model, TorchDevice("cuda:0")).device == "hip"


def test_pytorchs_own_hip_is_used_before_its_import_and_in_tuning(model, start, tmp_path):
    (tmp_path / "torch/lib").mkdir(parents=True)
    (tmp_path / "torch/__init__.py").write_text("raise ImportError")
    shutil.copy("tests/hip_driver/libamdhip64.so", tmp_path / "torch/lib")
    model.save(tmp_path / "model.so")
    script = """
        sys.path.append(sys.argv[1])
        print(drykiln.load(f"{sys.argv[1]}/model.so").device)
        source = '''func.func @main(%x: tensor<9xi32>) -> tensor<9xi32> {
          %0 = arith.muli %x, %x : tensor<9xi32>
          return %0 : tensor<9xi32>
        }'''
        drykiln.tune(source, f"{sys.argv[1]}/record", [(9,)], device="hip", seconds=0.1)
    """
    assert start(script, tmp_path).communicate() == ("hip\n", "")
    assert "gfx942" in (tmp_path / "record").read_text()
