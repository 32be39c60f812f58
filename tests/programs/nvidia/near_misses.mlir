// What comes close to a fault and is none: stores of one value, a slice that hangs over its source
// but is used only inside it, masked and padded accesses, and a variable that is written in part.
// ONLY: sim
// CHECK: 7
// CHECK: ( 0, 0, 0, 0, 2, 2 )
// CHECK: ( 0, 0, 2, 2, 9, 9 )

#shared = #gpu.address_space<workgroup>

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %flag = memref.alloc() : memref<i32>
  %out = memref.alloc() : memref<2x6xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             workgroup(%cell: memref<i32, #shared>) {
    %zeros = arith.constant dense<0> : vector<4xi32>
    %seven = arith.constant 7 : i32
    %nine = arith.constant 9 : i32
    memref.store %seven, %cell[] : memref<i32, #shared>
    gpu.barrier
    %variable = memref.alloca() : memref<2xi32>
    %shared = memref.load %cell[] : memref<i32, #shared>
    memref.store %shared, %variable[%c1] : memref<2xi32>
    %own = memref.load %variable[%c1] : memref<2xi32>
    memref.store %own, %flag[] : memref<i32>
    
    %id = gpu.global_id x
    %is_first = arith.cmpi eq, %id, %c0 : index
    scf.if %is_first {
      vector.store %zeros, %out[%c0, %c0] : memref<2x6xi32>, vector<4xi32>
      %start = arith.addi %id, %c4 : index
      %tail = memref.subview %out[0, %start] [1, 4] [1, 1] : memref<2x6xi32> to memref<4xi32, strided<[1], offset: ?>>
      %two = vector.create_mask %c2 : vector<4xi1>
      %twos = arith.constant dense<2> : vector<4xi32>
      vector.maskedstore %tail[%c0], %two, %twos : memref<4xi32, strided<[1], offset: ?>>, vector<4xi1>, vector<4xi32>
      %padded = vector.transfer_read %out[%c0, %c2], %nine : memref<2x6xi32>, vector<6xi32>
      vector.transfer_write %padded, %out[%c1, %c0] {in_bounds = [true]} : vector<6xi32>, memref<2x6xi32>
    }
    gpu.terminator
  }
  %v = memref.load %flag[] : memref<i32>
  vector.print %v : i32
  scf.for %i = %c0 to %c2 step %c1 {
    %row = vector.load %out[%i, %c0] : memref<2x6xi32>, vector<6xi32>
    vector.print %row : vector<6xi32>
  }
  return
}
