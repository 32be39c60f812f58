// In the body of an atomic, upstream calls the vendor's library even for math that is exact.
// ONLY: sim amd

func.func @main() {
  %c1 = arith.constant 1 : index
  %start = arith.constant -2.5 : f32
  %cell = memref.alloc() : memref<f32>
  memref.store %start, %cell[] : memref<f32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %0 = memref.generic_atomic_rmw %cell[] : memref<f32> {
    ^bb0(%x: f32):
      %minus_2 = math.roundeven %x : f32
      %minus_3 = math.round %x : f32
      %least = arith.minnumf %minus_2, %minus_3 : f32
      %size = math.absf %x : f32
      %three = math.ceil %size : f32
      %most = arith.maxnumf %three, %size : f32
      %whole = arith.fptosi %minus_2 : f32 to i32
      %two = math.absi %whole : i32
      %nine = math.fpowi %least, %two : f32, i32
      %near_nine = math.round %nine : f32
      %root = math.sqrt %near_nine : f32
      %signed = math.copysign %root, %x : f32
      %floor = math.floor %size : f32
      %minus_7 = math.fma %signed, %most, %floor : f32
      %wide = arith.extf %x : f32 to f64
      %nan = math.isnan %wide : f64
      %infinite = math.isinf %x : f32
      %finite = math.isfinite %x : f32
      %a = arith.select %nan, %x, %minus_7 : f32
      %b = arith.select %infinite, %x, %a : f32
      %c = arith.select %finite, %b, %x : f32
      memref.atomic_yield %c : f32
    }
    gpu.terminator
  }
  %result = memref.load %cell[] : memref<f32>
  vector.print %result : f32
  return
}
// CHECK: -7
