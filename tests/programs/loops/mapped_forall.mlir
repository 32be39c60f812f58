// Loops that were tiled for blocks and threads, with a shared buffer and a call that branches.
// KERNEL: main_kernel

!tile = memref<8xi32, #gpu.address_space<workgroup>>

func.func private @clamp(%x: i32) -> i32 {
  %five = arith.constant 5 : i32
  %is_small = arith.cmpi slt, %x, %five : i32
  cf.cond_br %is_small, ^small, ^large
^small:
  return %x : i32
^large:
  return %five : i32
}

func.func @main() {
  %a = memref.alloc() : memref<4x8xi32>
  scf.forall (%i) in (4) {
    %tile = memref.alloc() : !tile
    scf.forall (%j) in (8) {
      %sum = arith.addi %i, %j : index
      %n = arith.index_cast %sum : index to i32
      %clamped = func.call @clamp(%n) : (i32) -> i32
      memref.store %clamped, %tile[%j] : !tile
    } {mapping = [#gpu.thread<x>]}
    gpu.barrier
    scf.forall (%j) in (8) {
      %other = affine.apply affine_map<(j) -> (7 - j)>(%j)
      %n = memref.load %tile[%other] : !tile
      memref.store %n, %a[%i, %j] : memref<4x8xi32>
    } {mapping = [#gpu.thread<x>]}
  } {mapping = [#gpu.block<x>]}
  %row = affine.vector_load %a[2, 0] : memref<4x8xi32>, vector<8xi32>
  vector.print %row : vector<8xi32>
  return
}

// CHECK: ( 5, 5, 5, 5, 5, 4, 3, 2 )
