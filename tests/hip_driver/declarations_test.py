"""Every signature, constant and struct of HIP's that the runtime uses is the header's."""

import os
from pathlib import Path

import pytest

from tests.hip_driver.declarations import DECLARATIONS, differences

SOURCE = DECLARATIONS.read_text()
[HEADER] = [it for it in os.environ["HEADERS"].split() if it.endswith("/hip/hip_runtime_api.h")]
INCLUDE = Path(HEADER).parents[1]


def test_the_declarations_are_the_headers():
    assert differences(SOURCE, INCLUDE) == ""


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("hipError_t = 712", "hipError_t = 711", "hipErrorHostMemoryAlreadyRegistered differs"),
        ("value: c_ushort", "value: c_int", "hipMemsetD16Async differs"),
        ("[u8; 36]", "[u8; 32]", "hipDeviceProp_tR0600.multiProcessorCount differs"),
        ("[u64; 3]", "[u64; 2]", "hipPointerAttribute_t differs"),
        ("PropertiesR0600(", "Properties(", "hipGetDeviceProperties differs"),
        ("hipMemcpyKind = 4", "hipMemcpyKind = 1 << 2", "hipMemcpyDefault is in a form"),
    ],
)
def test_a_mistake_is_found(right, wrong, complaint):
    assert complaint in differences(SOURCE.replace(right, wrong), INCLUDE)
