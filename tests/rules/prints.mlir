func.func @main() {
  %c1 = arith.constant 1 : index
  // CHECK: 12{{[0-9]}}4
  // PART: 23
  // WRONG: <"&">
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    gpu.printf "1234\n"
    gpu.terminator
  }
  return
}
