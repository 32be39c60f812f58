// RUN: drykiln-opt %s --drykiln-unroll-vectors | FileCheck %s

// CHECK: %[[ELEMENT:.*]] = vector.extract %arg0[0, 1]
// CHECK: vector.insert %[[ELEMENT]], %{{.*}} [1, 0]
func.func @flip(%x: vector<2x3xf32>) -> vector<3x2xf32> {
  %flipped = vector.transpose %x, [1, 0] : vector<2x3xf32> to vector<3x2xf32>
  return %flipped : vector<3x2xf32>
}
