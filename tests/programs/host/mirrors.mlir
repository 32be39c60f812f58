// The host and kernels take turns with one buffer, through views, calls, copies and branches.

func.func private @bump(%m: memref<?xi32>, %times: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %is_done = arith.cmpi eq, %times, %c0 : index
  cf.cond_br %is_done, ^done, ^again
^again:
  %n = memref.dim %m, %c0 : memref<?xi32>
  scf.forall (%i) in (%n) {
    %v = memref.load %m[%i] : memref<?xi32>
    %twice = arith.addi %v, %v : i32
    memref.store %twice, %m[%i] : memref<?xi32>
  }
  %first = memref.load %m[%c0] : memref<?xi32>
  %one = arith.constant 1 : i32
  %more = arith.addi %first, %one : i32
  memref.store %more, %m[%c0] : memref<?xi32>
  %fewer = arith.subi %times, %c1 : index
  func.call @bump(%m, %fewer) : (memref<?xi32>, index) -> ()
  return
^done:
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %c12 = arith.constant 12 : index
  %bytes = memref.alloc() : memref<16xi8>
  %all = memref.view %bytes[%c0][%c4] : memref<16xi8> to memref<?xi32>
  %tail = memref.view %bytes[%c4][%c2] : memref<16xi8> to memref<?xi32>
  %start = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
  vector.store %start, %all[%c0] : memref<?xi32>, vector<4xi32>
  call @bump(%all, %c2) : (memref<?xi32>, index) -> ()
  call @bump(%tail, %c2) : (memref<?xi32>, index) -> ()
  %seen = vector.load %all[%c0] : memref<?xi32>, vector<4xi32>
  vector.print %seen : vector<4xi32>

  // The one is current on the device, and the other on the host.
  %part = memref.alloc(%c2) : memref<?xi32>
  %nine = arith.constant 9 : i32
  linalg.fill ins(%nine : i32) outs(%part : memref<?xi32>)
  memref.copy %part, %tail : memref<?xi32> to memref<?xi32>
  %longer = memref.realloc %part(%c4) : memref<?xi32> to memref<?xi32>
  %kept = memref.load %longer[%c0] : memref<?xi32>
  vector.print %kept : i32
  %end = memref.view %bytes[%c12][] : memref<16xi8> to memref<1xi32>
  linalg.fill ins(%kept : i32) outs(%end : memref<1xi32>)
  %last = vector.load %all[%c0] : memref<?xi32>, vector<4xi32>
  vector.print %last : vector<4xi32>
  return
}

// CHECK: ( 7, 35, 48, 16 )
// CHECK: 9
// CHECK: ( 7, 9, 9, 9 )
