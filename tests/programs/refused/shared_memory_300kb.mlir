// 307200 bytes of static shared memory is over the limit of the target.

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %c1200 = arith.constant 1200 : index
  %out = memref.alloc() : memref<64xi32>
  %out_any = memref.cast %out : memref<64xi32> to memref<*xi32>
  gpu.host_register %out_any : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)  // error: 307200 bytes of static shared memory
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             workgroup(%big: memref<76800xi32, #gpu.address_space<workgroup>>) {
    %id = arith.index_cast %tx : index to i32
    %slot = arith.muli %tx, %c1200 : index
    memref.store %id, %big[%slot] : memref<76800xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %peer = arith.subi %c63, %tx : index
    %from = arith.muli %peer, %c1200 : index
    %v = memref.load %big[%from] : memref<76800xi32, #gpu.address_space<workgroup>>
    memref.store %v, %out[%tx] : memref<64xi32>
    gpu.terminator
  }
  %out_at_0 = memref.load %out[%c0] : memref<64xi32>
  vector.print %out_at_0 : i32
  return
}
