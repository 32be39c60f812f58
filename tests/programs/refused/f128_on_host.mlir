// ONLY: sim

func.func @main(%x: f64) {
  %wide = arith.extf %x : f64 to f128
  %quotient = arith.divf %wide, %wide : f128  // error: cannot compute in `f128`
  %narrow = arith.truncf %quotient : f128 to f64
  vector.print %narrow : f64
  return
}
