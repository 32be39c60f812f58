// By a rising float, then by a falling integer. The first operand only comes along.
//
// CASE odd: M=3 N=211
// INPUT major: among(-1, 0.0, -0.0, 2, nan)
// INPUT minor: whole(-9, 10)
// LET order: np.lexsort((-minor, major))
// EXPECT: np.take_along_axis(load, order, 1)
// EXPECT: np.take_along_axis(major, order, 1)
// EXPECT: np.take_along_axis(minor, order, 1)
func.func @main(%load: tensor<$Mx$Nxbf16>, %major: tensor<$Mx$Nxf32>, %minor: tensor<$Mx$Nxi16>) -> (tensor<$Mx$Nxbf16>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxi16>) {
  %loads, %majors, %minors = tm_tensor.sort dimension(1)
      outs(%load, %major, %minor : tensor<$Mx$Nxbf16>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxi16>) {
  ^bb0(%p: bf16, %q: bf16, %a: f32, %b: f32, %c: i16, %d: i16):
    %0 = arith.cmpf oeq, %a, %b : f32
    %1 = arith.cmpf olt, %a, %b : f32
    %2 = arith.cmpi sgt, %c, %d : i16
    %3 = arith.select %0, %2, %1 : i1
    tm_tensor.yield %3 : i1
  } -> tensor<$Mx$Nxbf16>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxi16>
  return %loads, %majors, %minors : tensor<$Mx$Nxbf16>, tensor<$Mx$Nxf32>, tensor<$Mx$Nxi16>
}
