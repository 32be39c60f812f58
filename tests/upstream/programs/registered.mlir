// Kernels find registered memory where the driver says, which on an AMD GPU is not where the host does.
// CHECK: thread 2
// CHECK-NEXT: ( -1, 1007, 1008, 1009, -1 )

!slice = memref<?xi32, strided<[?], offset: ?>>

func.func private @mgpuMemGetDeviceMemRef1dInt32(!slice) -> !slice

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %word = arith.constant 1000 : i32
  %seven = arith.constant 7 : i32
  %marks = arith.constant dense<-1> : vector<5xi32>
  %host = memref.alloc() : memref<5xi32>
  vector.store %marks, %host[%c0] : memref<5xi32>, vector<5xi32>
  %slice = memref.subview %host[%c1] [%c3] [%c1] : memref<5xi32> to !slice
  %unranked = memref.cast %slice : !slice to memref<*xi32>
  gpu.host_register %unranked : memref<*xi32>
  %mapped = call @mgpuMemGetDeviceMemRef1dInt32(%slice) : (!slice) -> !slice
  %managed = gpu.alloc host_shared () : memref<1xi32>
  memref.store %seven, %managed[%c0] : memref<1xi32>

  %first = gpu.wait async
  %words, %t0 = gpu.alloc async [%first] () : memref<3xi32>
  %copy, %t1 = gpu.alloc async [%t0] () : memref<3xi32>
  %t2 = gpu.memset async [%t1] %words, %word : memref<3xi32>, i32
  %t3 = gpu.memcpy async [%t2] %copy, %words : memref<3xi32>, memref<3xi32>
  %second = gpu.wait async [%t3]
  %t4 = gpu.launch async [%second]
      blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c3, %sy = %c1, %sz = %c1) {
    %id = arith.index_cast %tx : index to i32
    %x = memref.load %copy[%tx] : memref<3xi32>
    %y = memref.load %managed[%bx] : memref<1xi32>
    %sum = arith.addi %x, %y : i32
    %total = arith.addi %sum, %id : i32
    memref.store %total, %mapped[%tx] : !slice
    %is_last = arith.cmpi eq, %tx, %c2 : index
    scf.if %is_last {
      gpu.printf "thread %d\n", %id : i32
    }
    gpu.terminator
  }
  gpu.wait [%t4]
  gpu.host_unregister %unranked : memref<*xi32>

  %results = vector.load %host[%c0] : memref<5xi32>, vector<5xi32>
  vector.print %results : vector<5xi32>
  return
}
