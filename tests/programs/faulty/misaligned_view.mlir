// Vulkan has no addresses, and would otherwise read the aligned word below.
// ONLY: vulkan

!bytes = memref<?xi8, #gpu.address_space<workgroup>>
!words = memref<4xi32, #gpu.address_space<workgroup>>

func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %size = arith.constant 64 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1)
             dynamic_shared_memory_size %size {
    %bytes = gpu.dynamic_shared_memory : !bytes
    %words = memref.view %bytes[%c2][] : !bytes to !words  // fault: not aligned to its elements
    memref.store %size, %words[%tx] : !words
    gpu.terminator
  }
  return
}
