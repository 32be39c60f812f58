// Registered, managed and device memory, on two streams that an event orders.
// CHECK: before
// CHECK-NEXT: thread 4
// CHECK-NEXT: ( -1, 1312, 1313, 1314, 1315, 1316, -1 )
// CHECK-NEXT: ( 0, 1, 2, 3, 4 )

!slice = memref<5xi32, strided<[1], offset: 1>>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %word = arith.constant 1000 : i32
  %short = arith.constant 312 : i16
  %marks = arith.constant dense<-1> : vector<7xi32>
  %host = memref.alloc() : memref<7xi32>
  vector.store %marks, %host[%c0] : memref<7xi32>, vector<7xi32>
  %slice = memref.subview %host[1] [5] [1] : memref<7xi32> to !slice
  %unranked = memref.cast %slice : !slice to memref<*xi32>
  gpu.host_register %unranked : memref<*xi32>
  %managed = gpu.alloc host_shared () : memref<5xi32>
  vector.print str "before\n"

  %first = gpu.wait async
  %words, %t0 = gpu.alloc async [%first] () : memref<5xi32>
  %copy, %t1 = gpu.alloc async [%t0] () : memref<5xi32>
  %shorts, %t2 = gpu.alloc async [%t1] () : memref<5xi16>
  %t3 = gpu.memset async [%t2] %words, %word : memref<5xi32>, i32
  %t4 = gpu.memset async [%t3] %shorts, %short : memref<5xi16>, i16
  %t5 = gpu.memcpy async [%t4] %copy, %words : memref<5xi32>, memref<5xi32>
  %second = gpu.wait async [%t5]
  %t6 = gpu.launch async [%second]
      blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c5, %sy = %c1, %sz = %c1) {
    %id = arith.index_cast %tx : index to i32
    %x = memref.load %copy[%tx] : memref<5xi32>
    %y = memref.load %shorts[%tx] : memref<5xi16>
    %wide = arith.extsi %y : i16 to i32
    %sum = arith.addi %x, %wide : i32
    %total = arith.addi %sum, %id : i32
    memref.store %total, %slice[%tx] : !slice
    memref.store %id, %managed[%tx] : memref<5xi32>
    %is_last = arith.cmpi eq, %tx, %c4 : index
    scf.if %is_last {
      %narrow = arith.trunci %id : i32 to i8
      gpu.printf "thread %d\n", %narrow : i8
    }
    gpu.terminator
  }
  %t7 = gpu.dealloc async [%t6] %words : memref<5xi32>
  gpu.wait [%t7]
  gpu.host_unregister %unranked : memref<*xi32>

  %results = vector.load %host[%c0] : memref<7xi32>, vector<7xi32>
  vector.print %results : vector<7xi32>
  %ids = vector.load %managed[%c0] : memref<5xi32>, vector<5xi32>
  vector.print %ids : vector<5xi32>
  return
}
