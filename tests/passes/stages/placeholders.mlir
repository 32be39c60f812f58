// RUN: drykiln-opt %s --convert-gpu-to-nvvm | FileCheck %s

gpu.module @kernels {
  // CHECK: "test.symbol_scope"
  // CHECK-NEXT: llvm.func @__nv_tanf
  "test.symbol_scope"() ({
    func.func @slope(%angle: f32) -> f32 {
      %slope = math.tan %angle : f32
      return %slope : f32
    }
    "test.end"() : () -> ()
  }) : () -> ()
}
