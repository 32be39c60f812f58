// A conversion to a narrower float and back rounds, and a select of 16 bits leaves its neighbour alone.
//
// CASE odd: N=1021
// INPUT h: among(-3, 0, 5, 32767, -32768)
// EXPECT: cast(d, "f32")
// EXPECT: cast(cast(d, "f32"), "f16")
// EXPECT: np.where(d > 0, h, 0)
func.func @main(%d: tensor<$Nxf64>, %h: tensor<$Nxi16>) -> (tensor<$Nxf64>, tensor<$Nxf64>, tensor<$Nxi16>) {
  %single = arith.truncf %d : tensor<$Nxf64> to tensor<$Nxf32>
  %half = arith.truncf %single : tensor<$Nxf32> to tensor<$Nxf16>
  %from_single = arith.extf %single : tensor<$Nxf32> to tensor<$Nxf64>
  %from_half = arith.extf %half : tensor<$Nxf16> to tensor<$Nxf64>
  %zero = arith.constant dense<0.0> : tensor<$Nxf64>
  %none = arith.constant dense<0> : tensor<$Nxi16>
  %positive = arith.cmpf ogt, %d, %zero : tensor<$Nxf64>
  %kept = arith.select %positive, %h, %none : tensor<$Nxi1>, tensor<$Nxi16>
  return %from_single, %from_half, %kept : tensor<$Nxf64>, tensor<$Nxf64>, tensor<$Nxi16>
}
