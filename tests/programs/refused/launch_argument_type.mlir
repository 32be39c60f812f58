// The launch passes an f32 where the kernel takes an i32.

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @mark(%out: memref<64xi32>, %v: i32) kernel {
      %tx = gpu.thread_id x
      memref.store %v, %out[%tx] : memref<64xi32>
      gpu.return
    }
  }
  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    %out = memref.alloc() : memref<64xi32>
    %out_any = memref.cast %out : memref<64xi32> to memref<*xi32>
    gpu.host_register %out_any : memref<*xi32>
    %v = arith.constant 7.0 : f32
    gpu.launch_func @kernels::@mark blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)  // error: argument 1 does not match
        args(%out : memref<64xi32>, %v : f32)
    %out_at_0 = memref.load %out[%c0] : memref<64xi32>
    vector.print %out_at_0 : i32
    return
  }
}
