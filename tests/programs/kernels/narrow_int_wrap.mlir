// i8 and i16 results must wrap before they are compared, divided or shifted.
// Five neighbouring bytes are written by five threads, and the buffers are not
// a multiple of four bytes long.

memref.global "private" constant @bytes : memref<5xi8> = dense<[100, -128, 127, -3, 64]>
memref.global "private" constant @shorts : memref<5xi16> = dense<[300, -32768, 32767, -181, 256]>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %a = memref.alloc() : memref<5xi8>
  %a_init = memref.get_global @bytes : memref<5xi8>
  memref.copy %a_init, %a : memref<5xi8> to memref<5xi8>
  %a_any = memref.cast %a : memref<5xi8> to memref<*xi8>
  gpu.host_register %a_any : memref<*xi8>
  %h = memref.alloc() : memref<5xi16>
  %h_init = memref.get_global @shorts : memref<5xi16>
  memref.copy %h_init, %h : memref<5xi16> to memref<5xi16>
  %h_any = memref.cast %h : memref<5xi16> to memref<*xi16>
  gpu.host_register %h_any : memref<*xi16>
  %negative = memref.alloc() : memref<5xi32>
  %negative_any = memref.cast %negative : memref<5xi32> to memref<*xi32>
  gpu.host_register %negative_any : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c5, %sy = %c1, %sz = %c1) {
    %hundred = arith.constant 100 : i8
    %three = arith.constant 3 : i8
    %zero = arith.constant 0 : i8
    %two = arith.constant 2 : i16
    %x = memref.load %a[%tx] : memref<5xi8>
    %sum = arith.addi %x, %hundred : i8
    %third = arith.divsi %sum, %three : i8
    memref.store %third, %a[%tx] : memref<5xi8>
    %below = arith.cmpi slt, %sum, %zero : i8
    %flag = arith.extui %below : i1 to i32
    memref.store %flag, %negative[%tx] : memref<5xi32>
    %y = memref.load %h[%tx] : memref<5xi16>
    %square = arith.muli %y, %y : i16
    %quarter = arith.shrsi %square, %two : i16
    memref.store %quarter, %h[%tx] : memref<5xi16>
    gpu.terminator
  }
  scf.for %p = %c0 to %c5 step %c1 {
    %shown = memref.load %a[%p] : memref<5xi8>
    vector.print %shown : i8
  }
  scf.for %p = %c0 to %c5 step %c1 {
    %shown = memref.load %negative[%p] : memref<5xi32>
    vector.print %shown : i32
  }
  scf.for %p = %c0 to %c5 step %c1 {
    %shown = memref.load %h[%p] : memref<5xi16>
    vector.print %shown : i16
  }
  return
}

// CHECK: -18
// CHECK: -9
// CHECK: -9
// CHECK: 32
// CHECK: -30
// CHECK: 1
// CHECK: 1
// CHECK: 1
// CHECK: 0
// CHECK: 1
// CHECK: 6116
// CHECK: 0
// CHECK: 0
// CHECK: 8190
// CHECK: 0
