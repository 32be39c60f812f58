// sm_80 has no `elect`.
// ONLY: sim

func.func @main() {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %elected = nvvm.elect.sync -> i1  // error: `nvvm.elect.sync` needs sm_90 or later, and the target is sm_80
    gpu.printf "%d\n", %elected : i1
    gpu.terminator
  }
  return
}
