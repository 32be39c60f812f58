// `x[start:stop:3]` with Python's rules. The size is a quotient that rounds to zero, of bounds that
// are wrapped and clamped.
//
// CASE inside: N=?67 START=5 STOP=-7 L=?19
// CASE to_the_end: START=-1000 STOP=9223372036854775807 L=?23
// CASE crossed: START=40 STOP=39 L=?0
// INPUT start: int(START)
// INPUT stop: int(STOP)
// EXPECT: x[start:stop:3]
// KERNELS: 1
func.func @main(%x: tensor<$Nxf32>, %start: index, %stop: index) -> tensor<$Lxf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %from = call @bound(%start, $N) : (index, index) -> index
  %to = call @bound(%stop, $N) : (index, index) -> index
  %0 = arith.subi %to, %from : index
  %1 = arith.addi %0, %c2 : index
  %2 = arith.divsi %1, %c3 : index
  %size = arith.maxsi %2, %c0 : index
  %r = tensor.extract_slice %x[%from] [%size] [3] : tensor<$Nxf32> to tensor<$Lxf32>
  return %r : tensor<$Lxf32>
}

func.func private @bound(%i: index, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %0 = arith.cmpi slt, %i, %c0 : index
  %1 = arith.addi %i, %n : index
  %2 = arith.select %0, %1, %i : index
  %3 = arith.maxsi %2, %c0 : index
  %4 = arith.minsi %3, %n : index
  return %4 : index
}
