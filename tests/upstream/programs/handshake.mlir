// A kernel waits for a value from one that is launched later, on another stream.
// CHECK: 42

func.func @main() {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %half = arith.constant 21 : i32
  %mailbox = gpu.alloc host_shared () : memref<i32>
  memref.store %zero, %mailbox[] : memref<i32>
  %first = gpu.wait async
  %second = gpu.wait async
  %receiver = gpu.launch async [%first]
      blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %message = scf.while : () -> i32 {
      %seen = memref.atomic_rmw ori %zero, %mailbox[] : (i32, memref<i32>) -> i32
      %is_empty = arith.cmpi eq, %seen, %zero : i32
      scf.condition(%is_empty) %seen : i32
    } do {
    ^bb0(%nothing: i32):
      scf.yield
    }
    %old = memref.atomic_rmw addi %message, %mailbox[] : (i32, memref<i32>) -> i32
    gpu.terminator
  }
  %sender = gpu.launch async [%second]
      blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %old = memref.atomic_rmw addi %half, %mailbox[] : (i32, memref<i32>) -> i32
    gpu.terminator
  }
  gpu.wait [%receiver, %sender]
  %v = memref.load %mailbox[] : memref<i32>
  vector.print %v : i32
  return
}
