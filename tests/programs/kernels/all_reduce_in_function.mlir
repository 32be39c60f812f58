// The reduction is in a function of several blocks, and its own body has several.
// ALSO: vulkan-minimal

func.func private @largest(%x: i32, %skips: i1) -> i32 {
  cf.cond_br %skips, ^skip, ^reduce
^skip:
  return %x : i32
^reduce:
  %most = gpu.all_reduce %x uniform {
  ^bb0(%left: i32, %right: i32):
    %is_left = arith.cmpi sgt, %left, %right : i32
    cf.cond_br %is_left, ^first, ^second
  ^first:
    gpu.yield %left : i32
  ^second:
    gpu.yield %right : i32
  } : (i32) -> i32
  return %most : i32
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c37 = arith.constant 37 : index
  %out = memref.alloc() : memref<2x37xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c37, %sy = %c1, %sz = %c1) {
    %seed = affine.apply affine_map<(t) -> (t * 29 mod 101 - 50)>(%tx)
    %x = arith.index_cast %seed : index to i32
    %skips = arith.cmpi eq, %bx, %c1 : index
    %result = func.call @largest(%x, %skips) : (i32, i1) -> i32
    memref.store %result, %out[%bx, %tx] : memref<2x37xi32>
    gpu.terminator
  }
  %reduced = memref.load %out[%c0, %c2] : memref<2x37xi32>
  vector.print %reduced : i32
  %skipped = memref.load %out[%c1, %c2] : memref<2x37xi32>
  vector.print %skipped : i32
  return
}
// CHECK: 41
// CHECK: 8
