//! Calls of `printMemrefF32`, `verifyMemRefF32` and their kin, which the program only declares.

use drykiln_ir::{Builder, Operation, Result, Type, Value};
use drykiln_manifest::abi::{UTILITY_ELEMENTS, Utility};
use drykiln_ops::{Build, callee, is_any_memref};

use crate::{glue::Glue, ops::Ops};

/// What the function `name` does, and the number of its element type.
fn parse(name: &str) -> Option<(Utility, usize)> {
    let name = name.strip_prefix("_mlir_ciface_").unwrap_or(name);
    let (utility, suffix) = if let Some(suffix) = name.strip_prefix("verifyMemRef") {
        (Utility::Verify, suffix)
    } else if let Some(suffix) = name.strip_prefix("printMemrefShape") {
        (Utility::PrintShape, suffix)
    } else {
        let rest = name.strip_prefix("printMemref")?;
        match rest.strip_prefix(|c: char| c.is_ascii_digit()) {
            Some(ranked) => (Utility::PrintRanked, ranked.strip_prefix('d')?),
            None => (Utility::PrintUnranked, rest),
        }
    };
    let element = UTILITY_ELEMENTS
        .iter()
        .position(|&(known, _)| known == suffix)?;
    Some((utility, element))
}

/// The program's own functions must have been renamed.
pub(crate) fn lower<'c>(glue: &mut Glue<'c>, module: Operation<'c>) -> Result<()> {
    let context = module.context();
    let (any_memref, word) = (
        Type::parse(context, "memref<*xi8>")?,
        Type::int(context, 64),
    );
    for op in module.walk().into_iter().filter(|op| op.is("func.call")) {
        let name = callee(op).unwrap_or_default();
        let Some((utility, number)) = parse(name) else {
            continue;
        };
        let (builder, element) = (Builder::before(op), UTILITY_ELEMENTS[number].1);
        let (operands, results) = (op.operands(), op.results());
        let (count, wanted, signature) = match utility {
            Utility::Verify => (2, &[word][..], "two memrefs, and returns an `i64`"),
            _ => (1, &[][..], "one memref, and returns nothing"),
        };
        let fits = |value: &Value| {
            is_any_memref(value.ty()) && value.ty().element().to_string() == element
        };
        if operands.len() != count
            || !operands.iter().all(fits)
            || !results.iter().map(|r| r.ty()).eq(wanted.iter().copied())
        {
            return Err(op.error(format!(
                "`@{name}` takes {signature}; the elements must be `{element}`"
            )));
        }
        let unranked = Type::parse(context, &format!("memref<*x{element}>"))?;
        let [first, last] =
            [operands[0], operands[count - 1]].map(|memref| match memref.ty().is_memref() {
                true => builder.relabel(builder.unary("memref.cast", memref, unranked), any_memref),
                false => builder.relabel(memref, any_memref),
            });
        let arguments = [
            builder.word(utility as u64),
            builder.word(number as u64),
            first,
            last,
        ];
        let call = glue.call(builder, "utility", &arguments, &[word]);
        op.replace_with(&call.results()[..results.len()]);
    }
    Ok(())
}
