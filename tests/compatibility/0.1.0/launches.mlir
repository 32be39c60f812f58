// Host and device memory, a copy, launches on both, and printing.
func.func private @printMemrefI32(memref<*xi32>)

func.func @main() {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %host = memref.alloc() : memref<4xi32>
  %device = gpu.alloc() : memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %id = arith.index_cast %tx : index to i32
    memref.store %id, %host[%tx] : memref<4xi32>
    gpu.terminator
  }
  gpu.memcpy %device, %host : memref<4xi32>, memref<4xi32>
  %seven = arith.constant 7 : i32
  memref.store %seven, %host[%c1] : memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %a = memref.load %device[%tx] : memref<4xi32>
    %b = memref.load %host[%tx] : memref<4xi32>
    %product = arith.muli %a, %b : i32
    memref.store %product, %host[%tx] : memref<4xi32>
    gpu.terminator
  }
  %element = memref.load %host[%c1] : memref<4xi32>
  vector.print %element : i32
  %unranked = memref.cast %host : memref<4xi32> to memref<*xi32>
  func.call @printMemrefI32(%unranked) : (memref<*xi32>) -> ()
  gpu.dealloc %device : memref<4xi32>
  memref.dealloc %host : memref<4xi32>
  return
}
