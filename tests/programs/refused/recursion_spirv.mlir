// @fib calls itself, and Vulkan SPIR-V has no recursion.
// ONLY: vulkan

func.func private @fib(%n: i32) -> i32 {
  %one = arith.constant 1 : i32
  %small = arith.cmpi sle, %n, %one : i32
  %r = scf.if %small -> (i32) {
    scf.yield %n : i32
  } else {
    %n1 = arith.subi %n, %one : i32
    %n2 = arith.subi %n1, %one : i32
    %a = func.call @fib(%n1) : (i32) -> i32
    %b = func.call @fib(%n2) : (i32) -> i32  // error: Vulkan has no recursion
    %s = arith.addi %a, %b : i32
    scf.yield %s : i32
  }
  return %r : i32
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %out = memref.alloc() : memref<64xi32>
  %out_any = memref.cast %out : memref<64xi32> to memref<*xi32>
  gpu.host_register %out_any : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {
    %id = arith.index_cast %tx : index to i32
    %v = func.call @fib(%id) : (i32) -> i32
    memref.store %v, %out[%tx] : memref<64xi32>
    gpu.terminator
  }
  %out_at_0 = memref.load %out[%c0] : memref<64xi32>
  vector.print %out_at_0 : i32
  return
}
