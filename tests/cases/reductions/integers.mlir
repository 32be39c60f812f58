// Each associative integer combiner. A lane that pads with the wrong identity changes the
// result.
//
// CASE i32: M=11 N=301 T=i32
// CASE i8: T=i8
// CASE i16: T=i16
// CASE i64: T=i64
// INPUT x: whole(-120, -10) | 1
// EXPECT: x.sum(1)
// EXPECT: x.prod(1)
// EXPECT: x.max(1)
// EXPECT: x.min(1)
// EXPECT: np.bitwise_and.reduce(x, 1)
// EXPECT: np.bitwise_xor.reduce(y, 1)
// EXPECT: unsigned(y, T).max(1)
func.func @main(%x: tensor<$Mx$Nx$T>, %y: tensor<$Mx$Nx$T>) -> (tensor<$Mx$T>, tensor<$Mx$T>, tensor<$Mx$T>, tensor<$Mx$T>, tensor<$Mx$T>, tensor<$Mx$T>, tensor<$Mx$T>) {
  %zero = arith.constant 0 : $T
  %one = arith.constant 1 : $T
  %cm128 = arith.constant -128 : $T
  %cm1 = arith.constant -1 : $T
  %sum_empty = tensor.empty() : tensor<$Mx$T>
  %sum_init = linalg.fill ins(%zero : $T) outs(%sum_empty : tensor<$Mx$T>) -> tensor<$Mx$T>
  %sum = linalg.reduce ins(%x : tensor<$Mx$Nx$T>) outs(%sum_init : tensor<$Mx$T>) dimensions = [1]
    (%in: $T, %out: $T) {
      %0 = arith.addi %in, %out : $T
      linalg.yield %0 : $T
    }
  %product_init = linalg.fill ins(%one : $T) outs(%sum_empty : tensor<$Mx$T>) -> tensor<$Mx$T>
  %product = linalg.reduce ins(%x : tensor<$Mx$Nx$T>) outs(%product_init : tensor<$Mx$T>) dimensions = [1]
    (%in: $T, %out: $T) {
      %0 = arith.muli %in, %out : $T
      linalg.yield %0 : $T
    }
  %max_init = linalg.fill ins(%cm128 : $T) outs(%sum_empty : tensor<$Mx$T>) -> tensor<$Mx$T>
  %max = linalg.reduce ins(%x : tensor<$Mx$Nx$T>) outs(%max_init : tensor<$Mx$T>) dimensions = [1]
    (%in: $T, %out: $T) {
      %0 = arith.maxsi %in, %out : $T
      linalg.yield %0 : $T
    }
  %min_init = linalg.fill ins(%cm1 : $T) outs(%sum_empty : tensor<$Mx$T>) -> tensor<$Mx$T>
  %min = linalg.reduce ins(%x : tensor<$Mx$Nx$T>) outs(%min_init : tensor<$Mx$T>) dimensions = [1]
    (%in: $T, %out: $T) {
      %0 = arith.minui %in, %out : $T
      linalg.yield %0 : $T
    }
  %and = linalg.reduce ins(%x : tensor<$Mx$Nx$T>) outs(%min_init : tensor<$Mx$T>) dimensions = [1]
    (%in: $T, %out: $T) {
      %0 = arith.andi %in, %out : $T
      linalg.yield %0 : $T
    }
  %xor = linalg.reduce ins(%y : tensor<$Mx$Nx$T>) outs(%sum_init : tensor<$Mx$T>) dimensions = [1]
    (%in: $T, %out: $T) {
      %0 = arith.xori %in, %out : $T
      linalg.yield %0 : $T
    }
  %top = linalg.reduce ins(%y : tensor<$Mx$Nx$T>) outs(%sum_init : tensor<$Mx$T>) dimensions = [1]
    (%in: $T, %out: $T) {
      %0 = arith.maxui %in, %out : $T
      linalg.yield %0 : $T
    }
  return %sum, %product, %max, %min, %and, %xor, %top : tensor<$Mx$T>, tensor<$Mx$T>, tensor<$Mx$T>, tensor<$Mx$T>, tensor<$Mx$T>, tensor<$Mx$T>, tensor<$Mx$T>
}
