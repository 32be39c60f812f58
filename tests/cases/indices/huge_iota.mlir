// Reads of an iota whose length the call gives, at positions past 32 bits: by a gather, and by a slice
// whose stride is as large.
//
// CASE odd: LENGTH=1099511627791 STRIDE=4294967311
// INPUT length: LENGTH
// INPUT stride: STRIDE
// INPUT ids: whole(0, LENGTH)
// EXPECT: ids // 3 + (LENGTH - 1 - STRIDE * np.arange(67)) // 3
// ONLY: (?!cpu)
func.func @main(%ids: tensor<67xindex>, %length: index, %stride: index) -> tensor<67xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %thirds = tensor.generate %length {
  ^bb0(%i: index):
    %0 = arith.divui %i, %c3 : index
    tensor.yield %0 : index
  } : tensor<?xindex>
  %last = arith.subi %length, %c1 : index
  %back = arith.subi %c0, %stride : index
  %some = tensor.extract_slice %thirds[%last] [67] [%back] : tensor<?xindex> to tensor<67xindex>
  %r = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]}
      ins(%ids, %some : tensor<67xindex>, tensor<67xindex>)
      outs(%ids : tensor<67xindex>) {
  ^bb0(%id: index, %in: index, %out: index):
    %0 = tensor.extract %thirds[%id] : tensor<?xindex>
    %1 = arith.addi %0, %in : index
    linalg.yield %1 : index
  } -> tensor<67xindex>
  return %r : tensor<67xindex>
}
