// A function on tensors, a hand-written kernel and printing, in one function.
// KERNEL: main_kernel
// KERNEL: main_tensors0_0_{{.*}}
// KERNEL: main_tensors1_0_{{.*}}

func.func private @printMemrefF32(tensor<*xf32>)

func.func private @row_sums_of_squares(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %squares = arith.mulf %x, %x : tensor<2x3xf32>
  %zeros = arith.constant dense<0.0> : tensor<2xf32>
  %sums = linalg.reduce { arith.addf } ins(%squares : tensor<2x3xf32>) outs(%zeros : tensor<2xf32>) dimensions = [1]
  return %sums : tensor<2xf32>
}

func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %x = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.5]]> : tensor<2x3xf32>
  %sums = call @row_sums_of_squares(%x) : (tensor<2x3xf32>) -> tensor<2xf32>
  %any = tensor.cast %sums : tensor<2xf32> to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()

  %in = bufferization.to_buffer %sums read_only : tensor<2xf32> to memref<2xf32>
  %out = memref.alloc() : memref<2xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %other = arith.subi %c1, %tx : index
    %v = memref.load %in[%other] : memref<2xf32>
    memref.store %v, %out[%tx] : memref<2xf32>
    gpu.terminator
  }
  // The tensor keeps these elements, whatever becomes of the buffer.
  %reversed = bufferization.to_tensor %out : memref<2xf32> to tensor<2xf32>
  %nothing = arith.constant 0.0 : f32
  memref.store %nothing, %out[%c1] : memref<2xf32>
  memref.dealloc %out : memref<2xf32>
  %difference = arith.subf %reversed, %sums : tensor<2xf32>
  %last = tensor.extract %difference[%c1] : tensor<2xf32>
  vector.print %last : f32
  return
}

// CHECK: Unranked Memref base@ = {{0x[0-9a-f]+}} rank = 1 offset = 0 sizes = [2] strides = [1] data =
// CHECK: [14,  83.25]
// CHECK: -69.25
