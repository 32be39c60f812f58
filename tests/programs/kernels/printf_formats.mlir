// One thread of 8 prints, so the order is fixed. The f32 argument must be
// widened to a double, and %% must print one percent sign.

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c5 = arith.constant 5 : index
  %c8 = arith.constant 8 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {
    %chosen = arith.cmpi eq, %tx, %c5 : index
    scf.if %chosen {
      gpu.printf "start 100%%\n"
      %id = arith.index_cast %tx : index to i32
      scf.for %k = %c0 to %c3 step %c1 {
        %k32 = arith.index_cast %k : index to i32
        %diff = arith.subi %k32, %id : i32
        %real = arith.sitofp %diff : i32 to f32
        %eighth = arith.constant 0.125 : f32
        %part = arith.mulf %real, %eighth : f32
        gpu.printf "thread %d diff %d part %.3f\n", %id, %diff, %part : i32, i32, f32
      }
      %id64 = arith.extsi %id : i32 to i64
      %large = arith.constant 3000000000 : i64
      %wide = arith.muli %id64, %large : i64
      gpu.printf "hex %x wide %lld\n", %id, %wide : i32, i64
    }
    gpu.terminator
  }
  return
}

// CHECK: start 100%
// CHECK: thread 5 diff -5 part -0.625
// CHECK: thread 5 diff -4 part -0.500
// CHECK: thread 5 diff -3 part -0.375
// CHECK: hex 5 wide 15000000000
