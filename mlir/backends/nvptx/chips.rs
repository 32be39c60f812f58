//! Which chips have which ops. LLVM aborts on one that a chip lacks, or passes it on unchecked.

use drykiln_ir::{Attribute, Operation, Result};
use drykiln_target::Target;

#[derive(Clone, Copy)]
enum Needs {
    /// A compute capability, or any later one.
    AtLeast(u32),
    /// One of these, compiled for with the suffix `a` or `f`.
    Exactly(&'static [u32]),
}

use Needs::{AtLeast, Exactly};

const BLACKWELL: &[u32] = &[100, 103, 120, 121];

/// By the start of an op's name. The first match counts.
const BY_NAME: &[(&str, Needs)] = &[
    ("gpu.cluster_", AtLeast(90)),
    ("nvgpu.device_async", AtLeast(80)),
    ("nvgpu.mbarrier.arrive.expect_tx", AtLeast(90)),
    ("nvgpu.mbarrier.try_wait", AtLeast(90)),
    ("nvgpu.mbarrier", AtLeast(80)),
    ("nvgpu.mma.sp", AtLeast(80)),
    ("nvgpu.tma", AtLeast(90)),
    ("nvgpu.warpgroup", Exactly(&[90])),
    ("nvvm.cluster", AtLeast(90)),
    ("nvvm.convert.bf16x2.to.f8x2", Exactly(BLACKWELL)),
    ("nvvm.convert.f16x2.to.f8x2", AtLeast(89)),
    ("nvvm.convert.f32x2.to.f6x2", Exactly(BLACKWELL)),
    ("nvvm.convert.f32x2.to.f8x2", AtLeast(89)),
    ("nvvm.convert.float.to.tf32", AtLeast(80)),
    ("nvvm.cp.async.bulk", AtLeast(90)),
    ("nvvm.cp.async", AtLeast(80)),
    ("nvvm.elect", AtLeast(90)),
    ("nvvm.fence", AtLeast(90)),
    ("nvvm.griddepcontrol", AtLeast(90)),
    ("nvvm.mapa", AtLeast(90)),
    ("nvvm.mbarrier.arrive.expect_tx", AtLeast(90)),
    ("nvvm.mbarrier.try_wait", AtLeast(90)),
    ("nvvm.mbarrier", AtLeast(80)),
    ("nvvm.prefetch.tensormap", AtLeast(90)),
    ("nvvm.read.ptx.sreg.cluster", AtLeast(90)),
    ("nvvm.read.ptx.sreg.ncluster", AtLeast(90)),
    ("nvvm.redux", AtLeast(80)),
    ("nvvm.setmaxregister", Exactly(&[90, 100, 103, 120, 121])),
    ("nvvm.st.bulk", AtLeast(100)),
    ("nvvm.stmatrix", AtLeast(90)),
    ("nvvm.tcgen05", Exactly(&[100, 103])),
    ("nvvm.wgmma", Exactly(&[90])),
];

fn needs(op: Operation<'_>) -> Option<Needs> {
    let says = |name, words: &[&str]| {
        let text = op.attribute(name).as_ref().map(Attribute::to_string);
        text.is_some_and(|text| words.iter().any(|word| text.contains(word)))
    };
    let has_ampere_type = |name| says(name, &["tf32", "bf16", "f64"]);
    match op.name() {
        "nvvm.mma.sync" => {
            let is_small = says("shape", &["m = 8,", "k = 8>"]);
            let in_f64 = op.operand(0).ty().bit_width() == Some(64);
            (!is_small || in_f64 || has_ampere_type("multiplicandAPtxType")).then_some(AtLeast(80))
        }
        "nvvm.wmma.load" | "nvvm.wmma.store" | "nvvm.wmma.mma" => {
            let is_new =
                says("k", &["8 :"]) || has_ampere_type("eltype") || has_ampere_type("eltypeA");
            is_new.then_some(AtLeast(80))
        }
        "nvvm.redux.sync" if op.operand(0).ty().float_kind().is_some() => {
            Some(Exactly(&[100, 103]))
        }
        name => BY_NAME
            .iter()
            .find(|(start, _)| name.starts_with(start))
            .map(|&(_, needs)| needs),
    }
}

/// Refuses the first op in `code` that `target` lacks.
pub(crate) fn check(code: Operation<'_>, target: &Target) -> Result<()> {
    let chip = target.compute_capability().unwrap_or(0);
    let is_specific = target.name().ends_with(['a', 'f']);
    let ops = code.walk().into_iter();
    for op in ops.filter(|op| matches!(op.dialect(), "gpu" | "nvgpu" | "nvvm")) {
        let (first, chips) = match needs(op) {
            Some(AtLeast(least)) if chip < least => {
                (format!("sm_{least}"), format!("sm_{least} or later"))
            }
            Some(Exactly(chips)) if !(is_specific && chips.contains(&chip)) => {
                let names: Vec<_> = chips.iter().map(|chip| format!("sm_{chip}a")).collect();
                (names[0].clone(), names.join(" or "))
            }
            _ => continue,
        };
        let error = op.error(format!(
            "`{}` needs {chips}, and the target is {target}",
            op.name()
        ));
        return Err(error.with_help(format!("compile with `--target {first}`")));
    }
    Ok(())
}
