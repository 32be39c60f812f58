// RUN: drykiln-translate %s --mlir-to-llvmir | FileCheck %s

module attributes {
  cir.amdhsa_code_object_version = 600 : i32, cir.amdgpu_xnack = 1 : i64, cir.amdgpu_sramecc = 0 : i8,
  cir.amdgpu_printf_kind = "hostcall", cir.lang = "hip"
} {
  // CHECK: declare void @declared() #[[DECLARED:[0-9]+]]
  llvm.func @declared() attributes {"cir.uniform-work-group-size" = "true"}

  // CHECK: define void @defined({{.*}}) #[[DEFINED:[0-9]+]]
  llvm.func @defined(%p: !llvm.ptr, %x: f32) attributes {
    "cir.amdgpu-flat-work-group-size" = "1,64", cir.srcloc = "a string", cir.builtin
  } {
    // CHECK: call void asm sideeffect "nop", ""(), !srcloc ![[SRCLOC:[0-9]+]]
    llvm.inline_asm has_side_effects {cir.srcloc = 4294967338 : i64} "nop", "" : () -> ()
    // CHECK: load float, {{.*}}, !riscv-nontemporal-domain ![[DOMAIN:[0-9]+]]
    %0 = llvm.load %p {nontemporal, cir.riscv_nontemporal_domain = 3 : i64} : !llvm.ptr -> f32
    // CHECK: atomicrmw fadd {{.*}}, align 4, !amdgpu.no.fine.grained.memory ![[EMPTY:[0-9]+]]{{$}}
    %1 = llvm.atomicrmw fadd %p, %x monotonic {cir.amdgpu_no_fine_grained_memory} : !llvm.ptr, f32
    // CHECK: atomicrmw fadd {{.*}}, align 4, !amdgpu.no.remote.memory ![[EMPTY]]{{$}}
    %2 = llvm.atomicrmw fadd %p, %x monotonic {cir.amdgpu_no_remote_memory} : !llvm.ptr, f32
    // CHECK: atomicrmw fadd {{.*}}, align 4, !amdgpu.ignore.denormal.mode ![[EMPTY]]{{$}}
    %3 = llvm.atomicrmw fadd %p, %x monotonic {cir.amdgpu_ignore_denormal_mode} : !llvm.ptr, f32
    // CHECK: atomicrmw fadd {{.*}}, align 4, !noalias.addrspace ![[PRIVATE:[0-9]+]]{{$}}
    %4 = llvm.atomicrmw fadd %p, %x monotonic {cir.amdgpu_no_private_addrspace} : !llvm.ptr, f32
    // LLVM allows that one on nothing but accesses, and an attribute outside the table is dropped.
    // CHECK: fneg float %{{[0-9]+$}}
    %5 = llvm.fneg %x {cir.amdgpu_no_private_addrspace, cir.other = 1} : f32
    llvm.return
  }

  // CHECK-LABEL: @several_instructions
  llvm.func @several_instructions() {
    // CHECK-NEXT: fence {{.*}}, !srcloc ![[SRCLOC]]
    // CHECK-NEXT: call {{.*}}, !srcloc ![[SRCLOC]]
    // CHECK-NEXT: fence {{.*}}, !srcloc ![[SRCLOC]]
    rocdl.barrier {cir.srcloc = 4294967338 : i64}
    llvm.return
  }

  // CHECK-LABEL: @zeros
  llvm.func @zeros(%p: !llvm.ptr) {
    // CHECK: store ptr addrspace(1) null
    %0 = llvm.mlir.zero {cir.srcloc = 1} : !llvm.ptr<1>
    llvm.store %0, %p : !llvm.ptr<1>, !llvm.ptr
    // CHECK: store { i32, [2 x float] } zeroinitializer
    %1 = llvm.mlir.zero : !llvm.struct<(i32, array<2 x f32>)>
    llvm.store %1, %p : !llvm.struct<(i32, array<2 x f32>)>, !llvm.ptr
    // CHECK: store float 0.0
    %2 = llvm.mlir.zero : f32
    llvm.store %2, %p : f32, !llvm.ptr
    llvm.return
  }
}

// CHECK: attributes #[[DECLARED]] = { "uniform-work-group-size"="true" }
// CHECK: attributes #[[DEFINED]] = { "amdgpu-flat-work-group-size"="1,64" "srcloc"="a string" }

// The 1 that starts a flag is Error behaviour.
// CHECK-DAG: = !{i32 1, !"amdhsa_code_object_version", i32 600}
// CHECK-DAG: = !{i32 1, !"amdgpu.xnack", i32 1}
// CHECK-DAG: = !{i32 1, !"amdgpu.sramecc", i32 0}
// CHECK-DAG: = !{i32 1, !"amdgpu_printf_kind", !"hostcall"}
// CHECK-DAG: ![[SRCLOC]] = !{i64 4294967338}
// CHECK-DAG: ![[DOMAIN]] = !{i32 3}
// CHECK-DAG: ![[EMPTY]] = !{}
// CHECK-DAG: ![[PRIVATE]] = !{i32 5, i32 6}
