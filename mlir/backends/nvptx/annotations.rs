//! Carries a kernel's annotations to PTX, as comments that the simulator reads and ptxas does not.
//!
//! Through LLVM's optimiser each is an `llvm.assume` of `true` with its operands in bundles. That
//! is a use which weighs nothing in any cost model, and which a pass drops rather than be held up
//! by it. One that the optimiser proves is deleted. The rest become inline assembly only then.

use drykiln_codegen::Unit;
use drykiln_ir::{Attribute, Builder, Error, Operation, Result, Type};
use drykiln_ops::{
    Build, Is,
    annotation::{self, Subject},
};
use inkwell::attributes::{Attribute as LlvmAttribute, AttributeLoc};
use inkwell::builder::BuilderError;
use inkwell::values::{BasicMetadataValueEnum, CallSiteValue, InstructionValue, IntValue};

/// The comment's number, whether the claim holds, and the annotation's three operands.
const OPERANDS: usize = 5;

/// `memory(inaccessiblemem: readwrite)`, with which loads and stores are still merged around it.
const TOUCHES_NO_MEMORY: u64 = 0b11 << 2;

/// The comment of each annotation.
pub(crate) struct Annotations(Vec<String>);

impl Annotations {
    pub fn collect(gpu_module: Operation<'_>) -> Self {
        let mut comments = Vec::new();
        for op in gpu_module.walk() {
            if let Some(subject) = annotation::subject(op) {
                assume(op, comments.len());
                // A line of its own, since LLVM forgets that of an instruction that it hoists.
                let at = op.location().position();
                let (line, column) = at.map_or((0, 0), |at| (at.line, at.column));
                let index = |access, dimension| {
                    format!("index.{access} {line}, {column}, {dimension}, $0, $1, $2")
                };
                comments.push(match subject {
                    Subject::Read(dimension) => index("read", dimension),
                    Subject::Write(dimension) => index("write", dimension),
                    Subject::Variable => format!("written {line}, {column}, $2"),
                });
                op.erase();
            }
        }
        if let Some(declaration) = gpu_module.lookup(annotation::FUNCTION) {
            declaration.erase();
        }
        Self(comments)
    }

    /// For an optimised unit.
    pub fn write(&self, unit: &mut Unit<'_>) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        unit.optimize("function(lower-expect)")?;
        let blocks = unit
            .module()
            .get_functions()
            .flat_map(|f| f.get_basic_blocks());
        let instructions: Vec<_> = blocks.flat_map(|block| block.get_instructions()).collect();
        for assume in instructions {
            let Some([number, holds, operands @ ..]) = bundled(assume) else {
                continue;
            };
            let number = number.get_zero_extended_constant();
            if let Some(comment) = number.and_then(|number| self.0.get(number as usize))
                && holds.get_zero_extended_constant() != Some(1)
                && !operands.iter().any(|operand| operand.is_undef())
            {
                write_comment(unit, assume, comment, operands)
                    .map_err(|error| Error::unlocated(format!("LLVM: {error}")))?;
            }
            assume.erase_from_basic_block();
        }
        unit.optimize("function(instcombine<no-verify-fixpoint>,simplifycfg,adce)")
    }
}

fn assume(annotation: Operation<'_>, number: usize) {
    let (builder, context) = (Builder::before(annotation), annotation.context());
    let (word, flag) = (Type::int(context, 64), Type::int(context, 1));
    let [first, count, size] =
        [0, 1, 2].map(|at| builder.unary("arith.index_cast", annotation.operand(at), word));
    let last = builder.binary(
        "arith.addi",
        first,
        builder.binary("arith.subi", count, builder.int(word, 1)),
    );
    let [starts, ends] = [first, last].map(|index| builder.compare(index, Is::Below, size));
    let holds = builder.binary("arith.andi", starts, ends);

    // To move a value, LLVM would drop its use in a bundle. A copy has no other use to move to.
    let copy = |value| builder.binary("llvm.intr.expect", value, builder.int(word, 0));
    let [first, count, size] = [first, count, size].map(copy);
    let tags = [Attribute::string(context, "noundef"); OPERANDS];
    builder
        .op("llvm.intr.assume")
        .operands([
            builder.int(flag, 1),
            builder.int(word, number as i64),
            holds,
            first,
            count,
            size,
        ])
        .attribute(
            "op_bundle_sizes",
            Attribute::i32_array(context, &[1; OPERANDS]),
        )
        .attribute("op_bundle_tags", Attribute::array(context, tags))
        .build();
}

/// The operands, if this is one of the calls that [`assume`] makes.
fn bundled(instruction: InstructionValue<'_>) -> Option<[IntValue<'_>; OPERANDS]> {
    let callee = CallSiteValue::try_from(instruction)
        .ok()?
        .get_called_fn_value()?;
    if callee.get_name() != c"llvm.assume" {
        return None;
    }
    // The condition comes first, and the callee last.
    let integer = |at| IntValue::try_from(instruction.get_operand(at)?.value()?).ok();
    let operands = (1..instruction.get_num_operands() - 1).map(integer);
    operands.collect::<Option<Vec<_>>>()?.try_into().ok()
}

fn write_comment<'g>(
    unit: &Unit<'g>,
    place: InstructionValue<'g>,
    comment: &str,
    operands: [IntValue<'g>; 3],
) -> Result<(), BuilderError> {
    let context = unit.module().get_context();
    let builder = context.create_builder();
    builder.position_before(&place);
    let ty = context
        .void_type()
        .fn_type(&[context.i64_type().into(); 3], false);
    let constraints = operands.map(|operand| if operand.is_constant_int() { "n" } else { "l" });
    let text = format!("//@drykiln.{comment};");
    let assembly =
        context.create_inline_asm(ty, text, constraints.join(","), true, false, None, false);
    let operands = operands.map(BasicMetadataValueEnum::from);
    let call = builder.build_indirect_call(ty, assembly, &operands, "")?;
    for (name, value) in [
        ("nounwind", 0),
        ("willreturn", 0),
        ("memory", TOUCHES_NO_MEMORY),
    ] {
        let kind = LlvmAttribute::get_named_enum_kind_id(name);
        call.add_attribute(
            AttributeLoc::Function,
            context.create_enum_attribute(kind, value),
        );
    }
    Ok(())
}
