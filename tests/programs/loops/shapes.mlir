// Empty and negative ranges, conditions, buffers of an iteration's own, scatters and atomics.
// ALSO: vulkan-minimal

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c12 = arith.constant 12 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %a = memref.alloc() : memref<12xi32>
  %b = memref.alloc() : memref<12xi32>
  linalg.fill ins(%one : i32) outs(%a : memref<12xi32>)
  %untouched = scf.parallel (%i, %j) = (%c0, %c5) to (%c5, %c1) step (%c1, %c1) init (%one) -> i32 {
    memref.store %zero, %a[%i] : memref<12xi32>
    scf.reduce(%zero : i32) {
    ^bb0(%l: i32, %r: i32):
      %product = arith.muli %l, %r : i32
      scf.reduce.return %product : i32
    }
  }
  vector.print %untouched : i32

  affine.for %i = -7 to 5 step 2 {
    %pair = memref.alloc() : memref<2xi32>
    %n = arith.index_cast %i : index to i32
    affine.store %n, %pair[0] : memref<2xi32>
    affine.store %one, %pair[1] : memref<2xi32>
    affine.if affine_set<(i) : (i + 5 >= 0)>(%i) {
      %v = affine.load %pair[(%i floordiv 2) mod 2] : memref<2xi32>
      affine.store %v, %a[%i + 5] : memref<12xi32>
    }
    memref.dealloc %pair : memref<2xi32>
  }
  scf.forall (%i) in (12) {
    %scaled = arith.muli %i, %c5 : index
    %to = arith.remui %scaled, %c12 : index
    %v = memref.load %a[%i] : memref<12xi32>
    memref.store %v, %b[%to] : memref<12xi32>
  }
  affine.for %i = 0 to 300 {
    %bin = arith.remui %i, %c5 : index
    %old = memref.atomic_rmw addi %one, %b[%bin] : (i32, memref<12xi32>) -> i32
  }
  %all = vector.load %b[%c0] : memref<12xi32>, vector<12xi32>
  vector.print %all : vector<12xi32>

  %r:2 = affine.parallel (%i, %j) = (0, 0) to (4, 3) reduce ("addi", "ori") -> (i32, i32) {
    %v = affine.load %b[3 * %i + %j] : memref<12xi32>
    affine.yield %v, %v : i32, i32
  }
  vector.print %r#0 : i32
  vector.print %r#1 : i32
  return
}

// CHECK: 1
// CHECK: ( 61, 61, 61, 61, 61, 1, 1, 1, 1, 1, -3, 1 )
// CHECK: 308
// CHECK: -3
