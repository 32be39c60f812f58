//! The exported function of an entry, which turns the runtime's words into values and back.

use drykiln_ir::{Attribute, Block, Builder, Operation, Result, Type, Value};
use drykiln_manifest::abi::ON_DEVICE;
use drykiln_ops::{Build, signature};

use crate::{
    glue::{Glue, from_word, to_word},
    ops::Ops,
};

/// Adds `symbol`, a [`drykiln_manifest::abi::HostFunction`] that runs `function`.
pub(crate) fn export<'c>(glue: &mut Glue<'c>, function: Operation<'c>, symbol: &str) -> Result<()> {
    let (context, location) = (function.context(), function.location());
    let beside = Builder::before(function);
    let body_name = format!("{symbol}.body");
    let body_type = Type::function(context, &[], &[]);
    beside.function(&body_name, body_type, Some(body(glue, function)?));

    let (inputs, status) = ([glue.pointer; 4], [Type::int(context, 32)]);
    let block = Block::new(location, &inputs);
    let builder = Builder::at_end(block, location);
    let body = builder
        .op("func.constant")
        .attribute("value", Attribute::symbol(context, &body_name))
        .result(body_type)
        .value();
    let arguments = [block.arguments(), vec![body]].concat();
    let entered = glue.call(builder, "enter", &arguments, &status);
    builder.op("func.return").operand(entered.result(0)).build();
    let ty = Type::function(context, &inputs, &status);
    beside.function(symbol, ty, Some(block));
    Ok(())
}

fn body<'c>(glue: &mut Glue<'c>, function: Operation<'c>) -> Result<Block<'c>> {
    let block = Block::new(function.location(), &[]);
    let builder = Builder::at_end(block, function.location());
    let (inputs, outputs) = signature(function);
    let arguments = read_arguments(glue, builder, &inputs)?;
    let name = function.symbol_name().unwrap_or_default();
    let results = builder.call(name, &arguments, &outputs).results();
    let values = results
        .into_iter()
        .flat_map(|result| [vec![result], builder.sizes(result)].concat());
    for (value, position) in values.zip(0..) {
        // A result is always on the device, and the runtime wants it unmarked.
        let word = builder.binary(
            "arith.andi",
            to_word(builder, value)?,
            builder.word(!ON_DEVICE),
        );
        glue.call(builder, "set_result", &[builder.word(position), word], &[]);
    }
    builder.op("func.return").build();
    Ok(block)
}

fn read_arguments<'c>(
    glue: &mut Glue<'c>,
    builder: Builder<'c>,
    types: &[Type<'c>],
) -> Result<Vec<Value<'c>>> {
    let context = builder.context();
    let mut position = 0;
    let mut next_word = |glue: &mut Glue<'c>| {
        let at = builder.word(position);
        position += 1;
        glue.call(builder, "argument", &[at], &[at.ty()]).result(0)
    };
    let mut read = |ty: Type<'c>| {
        let first = next_word(glue);
        let Some(shape) = ty.shape() else {
            return from_word(builder, first, ty);
        };
        let mut dynamic_sizes = Vec::new();
        for size in shape {
            let word = next_word(glue);
            if size.is_none() {
                dynamic_sizes.push(from_word(builder, word, Type::index(context))?);
            }
        }
        let address = builder.unary("llvm.inttoptr", first, glue.pointer);
        glue.memref_at(builder, address, ty, &dynamic_sizes)
    };
    types.iter().map(|&ty| read(ty)).collect()
}
