// Other vendors have no mbarrier.
// ONLY: vulkan amd

#shared = #gpu.address_space<workgroup>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %barrier = nvgpu.mbarrier.create -> <memorySpace = #shared>  // error: needs an NVIDIA chip
    nvgpu.mbarrier.init %barrier[%c0], %c1 : <memorySpace = #shared>
    gpu.terminator
  }
  return
}
