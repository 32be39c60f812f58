// The program frees its own buffers, while the tensors of its loop are freed for it. Their sizes
// are constants that their types leave open.

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c7 = arith.constant 7 : index
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  %a = memref.alloc(%c3, %c7) : memref<?x?xi32>
  %sums = memref.alloc(%c3) : memref<?xi32>
  linalg.fill ins(%three : i32) outs(%a : memref<?x?xi32>)
  linalg.fill ins(%one : i32) outs(%sums : memref<?xi32>)
  scf.for %i = %c0 to %c3 step %c1 {
    %scratch = memref.alloc(%c3, %c7) : memref<?x?xi32>
    memref.copy %a, %scratch : memref<?x?xi32> to memref<?x?xi32>
    linalg.reduce { arith.addi } ins(%scratch : memref<?x?xi32>) outs(%sums : memref<?xi32>) dimensions = [1]
    memref.dealloc %scratch : memref<?x?xi32>
  }
  %last = memref.load %sums[%c1] : memref<?xi32>
  memref.dealloc %a : memref<?x?xi32>
  memref.dealloc %sums : memref<?xi32>
  vector.print %last : i32
  return
}

// CHECK: 64
