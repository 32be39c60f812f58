// Every permutation of three axes.
//
// CASE odd: A=19 B=35 C=37
// CASE aligned: A=8 B=32 C=64
// CASE dynamic: A=?3 B=?33 C=?18
// EXPECT: x.transpose(0, 2, 1)
// EXPECT: x.transpose(1, 0, 2)
// EXPECT: x.transpose(1, 2, 0)
// EXPECT: x.transpose(2, 0, 1)
// EXPECT: x.transpose(2, 1, 0)
func.func @main(%x: tensor<$Ax$Bx$Cxf32>) -> (tensor<$Ax$Cx$Bxf32>, tensor<$Bx$Ax$Cxf32>, tensor<$Bx$Cx$Axf32>, tensor<$Cx$Ax$Bxf32>, tensor<$Cx$Bx$Axf32>) {
  %acb_empty = tensor.empty() : tensor<$Ax$Cx$Bxf32>
  %acb = linalg.transpose ins(%x : tensor<$Ax$Bx$Cxf32>)
      outs(%acb_empty : tensor<$Ax$Cx$Bxf32>) permutation = [0, 2, 1]
  %bac_empty = tensor.empty() : tensor<$Bx$Ax$Cxf32>
  %bac = linalg.transpose ins(%x : tensor<$Ax$Bx$Cxf32>)
      outs(%bac_empty : tensor<$Bx$Ax$Cxf32>) permutation = [1, 0, 2]
  %bca_empty = tensor.empty() : tensor<$Bx$Cx$Axf32>
  %bca = linalg.transpose ins(%x : tensor<$Ax$Bx$Cxf32>)
      outs(%bca_empty : tensor<$Bx$Cx$Axf32>) permutation = [1, 2, 0]
  %cab_empty = tensor.empty() : tensor<$Cx$Ax$Bxf32>
  %cab = linalg.transpose ins(%x : tensor<$Ax$Bx$Cxf32>)
      outs(%cab_empty : tensor<$Cx$Ax$Bxf32>) permutation = [2, 0, 1]
  %cba_empty = tensor.empty() : tensor<$Cx$Bx$Axf32>
  %cba = linalg.transpose ins(%x : tensor<$Ax$Bx$Cxf32>)
      outs(%cba_empty : tensor<$Cx$Bx$Axf32>) permutation = [2, 1, 0]
  return %acb, %bac, %bca, %cab, %cba : tensor<$Ax$Cx$Bxf32>, tensor<$Bx$Ax$Cxf32>, tensor<$Bx$Cx$Axf32>, tensor<$Cx$Ax$Bxf32>, tensor<$Cx$Bx$Axf32>
}
