// Scalars, dynamic sizes, a constant, two kernels, a failing check and two entries.
func.func @main(%scale: f32, %x: tensor<?x3xf32>) -> (tensor<?x3xf32>, tensor<3xf32>) {
  %offsets = arith.constant dense<[10.0, 20.0, 30.0]> : tensor<3xf32>
  %y = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%x, %offsets : tensor<?x3xf32>, tensor<3xf32>) outs(%x : tensor<?x3xf32>) {
    ^bb0(%element: f32, %offset: f32, %unused: f32):
      %scaled = arith.mulf %scale, %element : f32
      %sum = arith.addf %scaled, %offset : f32
      linalg.yield %sum : f32
  } -> tensor<?x3xf32>
  %zeros = arith.constant dense<0.0> : tensor<3xf32>
  %sums = linalg.reduce { arith.addf } ins(%x : tensor<?x3xf32>) outs(%zeros : tensor<3xf32>) dimensions = [0]
  return %y, %sums : tensor<?x3xf32>, tensor<3xf32>
}

func.func @look_up(%table: tensor<?xf32>, %indices: tensor<2xi32>) -> tensor<2xf32> {
  %empty = tensor.empty() : tensor<2xf32>
  %found = linalg.map ins(%indices : tensor<2xi32>) outs(%empty : tensor<2xf32>) (%index: i32) {
    %at = arith.index_cast %index : i32 to index
    %value = tensor.extract %table[%at] : tensor<?xf32>
    linalg.yield %value : f32
  }
  return %found : tensor<2xf32>
}
