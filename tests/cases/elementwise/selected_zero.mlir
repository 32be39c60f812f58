// Selects that look like a maximum, a ReLU, an absolute value or nothing, but for the two zeros and NaN.
//
// CASE f32: T=f32
// CASE f16: T=f16
// INPUT x: among(0.0, -0.0, 1, -1, nan)
// INPUT y: among(0.0, -0.0, 1, -1, nan)
// EXPECT: np.where(x > y, x, y)
// EXPECT: np.where(x == y, x, y)
// EXPECT: np.where(x < 0, 0.0, x)
// EXPECT: np.where(x < 0, -x, x)
// EXPECT: np.where(x > y, 0.0, -0.0)
func.func @main(%x: tensor<211x$T>, %y: tensor<211x$T>) -> (tensor<211x$T>, tensor<211x$T>, tensor<211x$T>, tensor<211x$T>, tensor<211x$T>) {
  %zero = arith.constant dense<0.0> : tensor<211x$T>
  %negative_zero = arith.constant dense<-0.0> : tensor<211x$T>
  %is_greater = arith.cmpf ogt, %x, %y : tensor<211x$T>
  %is_equal = arith.cmpf oeq, %x, %y : tensor<211x$T>
  %is_negative = arith.cmpf olt, %x, %zero : tensor<211x$T>
  %negated = arith.negf %x : tensor<211x$T>
  %greater = arith.select %is_greater, %x, %y : tensor<211xi1>, tensor<211x$T>
  %either = arith.select %is_equal, %x, %y : tensor<211xi1>, tensor<211x$T>
  %rectified = arith.select %is_negative, %zero, %x : tensor<211xi1>, tensor<211x$T>
  %absolute = arith.select %is_negative, %negated, %x : tensor<211xi1>, tensor<211x$T>
  %signed = arith.select %is_greater, %zero, %negative_zero : tensor<211xi1>, tensor<211x$T>
  return %greater, %either, %rectified, %absolute, %signed : tensor<211x$T>, tensor<211x$T>, tensor<211x$T>, tensor<211x$T>, tensor<211x$T>
}
