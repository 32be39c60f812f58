//! Math that a GPU does exactly, with no library.
//!
//! Upstream sends most of these ops to the vendor's library, by way of f32 for the 16-bit floats,
//! and does not convert the others at all.

use drykiln_ir::{Builder, Operation, Result, Type};
use drykiln_ops::Build;

use crate::{intrinsic, power};

/// The constant that an intrinsic takes after the op's own operands.
enum Extra {
    None,
    /// `false`, so that zero and the least integer do not give poison.
    NoPoison,
    /// A mask of LLVM's classes of float.
    Classes(i64),
}

fn intrinsic_for(op: &str) -> Option<(&'static str, Extra)> {
    Some(match op {
        "arith.maxnumf" => ("llvm.maxnum", Extra::None),
        "arith.minnumf" => ("llvm.minnum", Extra::None),
        "math.absf" => ("llvm.fabs", Extra::None),
        "math.absi" => ("llvm.abs", Extra::NoPoison),
        "math.ceil" => ("llvm.ceil", Extra::None),
        "math.copysign" => ("llvm.copysign", Extra::None),
        "math.ctlz" => ("llvm.ctlz", Extra::NoPoison),
        "math.ctpop" => ("llvm.ctpop", Extra::None),
        "math.cttz" => ("llvm.cttz", Extra::NoPoison),
        "math.floor" => ("llvm.floor", Extra::None),
        "math.fma" => ("llvm.fma", Extra::None),
        "math.isfinite" => ("llvm.is.fpclass", Extra::Classes(0b01_1111_1000)),
        "math.isinf" => ("llvm.is.fpclass", Extra::Classes(0b10_0000_0100)),
        "math.isnan" => ("llvm.is.fpclass", Extra::Classes(0b00_0000_0011)),
        "math.isnormal" => ("llvm.is.fpclass", Extra::Classes(0b01_0000_1000)),
        "math.round" => ("llvm.round", Extra::None),
        "math.roundeven" => ("llvm.roundeven", Extra::None),
        "math.sqrt" => ("llvm.sqrt", Extra::None),
        "math.trunc" => ("llvm.trunc", Extra::None),
        _ => return None,
    })
}

pub(crate) fn lower(op: Operation<'_>) -> Result<()> {
    if matches!(op.name(), "math.ipowi" | "math.fpowi") {
        return power::lower(op);
    }
    // LLVM's NVPTX backend converts a float straight to `i1` by testing it for zero, the wrong way.
    if matches!(op.name(), "arith.fptosi" | "arith.fptoui")
        && op.result(0).ty().element().int_width() == Some(1)
    {
        convert_by_way_of_word(op);
        return Ok(());
    }
    if let Some((name, extra)) = intrinsic_for(op.name()) {
        let builder = Builder::before(op);
        let constant = |width, value| builder.int(Type::int(op.context(), width), value);
        let mut operands = op.operands();
        operands.extend(match extra {
            Extra::None => None,
            Extra::NoPoison => Some(constant(1, 0)),
            Extra::Classes(mask) => Some(constant(32, mask)),
        });
        let call = intrinsic(builder, name, &operands, Some(op.result(0).ty()));
        op.replace_with(&call.results());
    }
    Ok(())
}

/// Whether `op` takes an intrinsic, which is exact in every type.
pub fn is_exact(op: Operation<'_>) -> bool {
    intrinsic_for(op.name()).is_some()
}

/// Makes a conversion from a float give an `i32`, and truncates that.
pub fn convert_by_way_of_word(op: Operation<'_>) {
    let (builder, narrow) = (Builder::before(op), op.result(0).ty());
    let word = narrow.with_element(Type::int(op.context(), 32));
    let wide = builder.unary(op.name(), op.operand(0), word);
    op.replace_with(&[builder.unary("arith.trunci", wide, narrow)]);
}
