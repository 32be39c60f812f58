// The tile is read between the copy and its wait.

#shared = #gpu.address_space<workgroup>

func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %zero = arith.constant 0.0 : f32
  %in = gpu.alloc () : memref<32xf32>
  gpu.memset %in, %zero : memref<32xf32>, f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1)
             workgroup(%tile: memref<32xf32, #shared>) {
    %copy = nvgpu.device_async_copy %in[%tx], %tile[%tx], 1 : memref<32xf32> to memref<32xf32, #shared>  // fault: asynchronous copy at
    %group = nvgpu.device_async_create_group %copy
    %v = memref.load %tile[%tx] : memref<32xf32, #shared>  // fault: before its wait{{.*}}block [0, 0, 0], thread [0, 0, 0]
    nvgpu.device_async_wait %group
    gpu.printf "%f\n", %v : f32
    gpu.terminator
  }
  return
}
