// RUN: drykiln-opt %s --linalg-tile=tile-sizes=2,3,4 | FileCheck %s
// RUN: drykiln-opt %s -p 'builtin.module(func.func(linalg-tile{linalg-tile-sizes=2,3,4}))' | FileCheck %s
// RUN: drykiln-opt %s --linalg-tile='tile-sizes=0,3 loop-type=affine' | FileCheck %s --check-prefix=AFFINE
// RUN: drykiln-opt %s --linalg-tile-to-parallel-loops=linalg-tile-sizes=2,3,4 | FileCheck %s --check-prefix=PARALLEL
// RUN: drykiln-opt %s --linalg-tile='tile-sizes=2,3,4 loop-type=parallel' | FileCheck %s --check-prefix=PARALLEL
// RUN: drykiln-opt %s --linalg-tile=tile-sizes=2 --verify-diagnostics
// RUN: not drykiln-opt %s --linalg-tile=tile-sizes=-2 2>&1 | grep 'cannot have the size -2'
// RUN: not drykiln-opt %s --linalg-tile=loop-type=while 2>&1 | grep 'must be for, parallel or affine'

// CHECK-LABEL: @buffers
// CHECK-SAME: (%[[A:[a-zA-Z0-9_]+]]: memref<8x?xf32>, %[[B:[a-zA-Z0-9_]+]]: memref<?x7xf32>, %[[C:[a-zA-Z0-9_]+]]: memref<8x7xf32>)
// CHECK: %[[DEPTH:.*]] = memref.dim %[[B]], %c0
// CHECK: scf.for %[[I:.*]] = %c0 to %c8 step %c2
// CHECK: scf.for %[[J:.*]] = %c0 to %c7 step %c3
// CHECK: %[[N:.*]] = affine.min #{{.*}}(%[[J]])
// CHECK: scf.for %[[L:.*]] = %c0 to %[[DEPTH]] step %c4
// CHECK: %[[K:.*]] = affine.min #{{.*}}(%[[L]], %[[DEPTH]])
// CHECK: memref.subview %[[A]][%[[I]], %[[L]]] [2, %[[K]]]
// CHECK: memref.subview %[[B]][%[[L]], %[[J]]] [%[[K]], %[[N]]]
// CHECK: memref.subview %[[C]][%[[I]], %[[J]]] [2, %[[N]]]
// CHECK: linalg.matmul

// AFFINE-LABEL: @buffers(%arg0
// AFFINE: affine.for %{{.*}} = 0 to 7 step 3
// AFFINE-NOT: affine.for
// AFFINE: linalg.matmul ins(%arg0,

// The tiles of a reduction stay in order.
// PARALLEL-LABEL: @buffers
// PARALLEL: scf.parallel {{.*}} to (%c8, %c7) step (%c2, %c3)
// PARALLEL: scf.for {{.*}} step %c4
// PARALLEL: linalg.matmul
func.func @buffers(%a: memref<8x?xf32>, %b: memref<?x7xf32>, %c: memref<8x7xf32>) {
  linalg.matmul ins(%a, %b : memref<8x?xf32>, memref<?x7xf32>) outs(%c : memref<8x7xf32>)
  return
}

// CHECK-LABEL: @tensors
// CHECK: scf.for %[[I:.*]] = {{.*}} iter_args
// CHECK: scf.for {{.*}} iter_args(%[[SUMS:[a-zA-Z0-9_]+]] =
// CHECK: %[[PART:.*]] = linalg.reduce
// CHECK: tensor.insert_slice %[[PART]] into %[[SUMS]][%[[I]]] [2]

// PARALLEL-LABEL: @tensors
// PARALLEL: scf.forall {{.*}} to (8) step (2) shared_outs
// PARALLEL: %[[PART:.*]] = scf.for {{.*}} step %c3
// PARALLEL: tensor.parallel_insert_slice %[[PART]]
func.func @tensors(%x: tensor<8x6xf32>, %start: tensor<8xf32>) -> tensor<8xf32> {
  %sums = linalg.reduce {arith.addf} ins(%x : tensor<8x6xf32>) outs(%start : tensor<8xf32>) dimensions = [1]
  return %sums : tensor<8xf32>
}

// CHECK-LABEL: @reversal
// CHECK-NEXT: linalg.generic
func.func @reversal(%x: memref<8xf32>, %y: memref<8xf32>) {
  // expected-warning @below {{loop 0 is left whole}}
  linalg.generic {indexing_maps = [affine_map<(i) -> (7 - i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : memref<8xf32>) outs(%y : memref<8xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  }
  return
}
