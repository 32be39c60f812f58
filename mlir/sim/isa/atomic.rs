//! `atom` and `red`. Lanes take effect in order, as do warps and blocks, so results repeat exactly.

use super::load_store::{
    ignore_cache_hints, note_strong_access, take_ordering, take_vector_length,
};
use crate::{
    decode::{Decoded, Decoder, Reject},
    exec::{Access, Context, Outcome, Reg, Region, Span, each_lane},
    memory::Plain,
    number::{Format, Rounding, single},
    ptx::Type,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operator {
    Add,
    Min,
    Max,
    Increment,
    Decrement,
    And,
    Or,
    Xor,
    Exchange,
    CompareAndSwap,
}

#[derive(Clone, Copy)]
struct Update {
    operator: Operator,
    ty: Type,
    sources: [Reg; 2],
    result: Reg,
}

pub fn atomic(d: &mut Decoder, name: &str) -> Decoded {
    ignore_cache_hints(d);
    take_ordering(d);
    d.ignore(&["noftz"]);
    let operator = d.take_with(|name| match name {
        "add" => Some(Operator::Add),
        "min" => Some(Operator::Min),
        "max" => Some(Operator::Max),
        "inc" => Some(Operator::Increment),
        "dec" => Some(Operator::Decrement),
        "and" => Some(Operator::And),
        "or" => Some(Operator::Or),
        "xor" => Some(Operator::Xor),
        "exch" => Some(Operator::Exchange),
        "cas" => Some(Operator::CompareAndSwap),
        _ => None,
    });
    let operator = operator.ok_or(Reject::Unsupported)?;
    let (space, count, ty) = (d.take_space(), take_vector_length(d), d.take_type()?);
    if ty.bits() < 16 || !ty.is_integer() && operator != Operator::Add {
        return Err(Reject::Unsupported);
    }
    note_strong_access(d, space);
    let (first, results) = match name {
        "atom" => (1, d.results(0, count)?),
        _ => (0, vec![Reg::SINK; count]),
    };
    let (address, operands) = (d.address(first, space)?, d.sources(first + 1, count, ty)?);
    let replacement = match operator {
        Operator::CompareAndSwap => d.source(first + 2, ty)?,
        _ => Reg::ZERO,
    };
    // A vector is atomic element by element.
    let olds: Vec<_> = results.iter().map(|_| d.wide_scratch()).collect();
    for (index, (&result, operand)) in olds.iter().zip(operands).enumerate() {
        let address = address.plus(index as i64 * i64::from(ty.bytes()));
        let sources = [operand, replacement];
        let update = Update {
            operator,
            ty,
            sources,
            result,
        };
        d.emit(move |cx, lanes| {
            let spans = cx.spans(
                cx.addresses(address, lanes),
                ty.bytes(),
                Access::StrongWrite,
            )?;
            spans.into_iter().try_for_each(|span| match ty.bytes() {
                2 => update.run(cx, span, |new| new as u16),
                4 => update.run(cx, span, |new| new as u32),
                _ => update.run(cx, span, |new| new),
            })
        });
    }
    results
        .into_iter()
        .zip(olds)
        .for_each(|(result, old)| d.copy(result, old));
    Ok(())
}

impl Update {
    fn run<T: Plain + Into<u64>>(
        self,
        cx: &mut Context,
        mut span: Span,
        truncate: fn(u64) -> T,
    ) -> Outcome {
        let is_global = matches!(span.region, Region::Global(..));
        cx.observe_write(&span);
        if self.operator != Operator::Exchange {
            cx.check_read(&Span {
                access: Access::StrongRead,
                ..span
            })?;
        }
        let mut values = [truncate(0); 32];
        for lane in each_lane(span.lanes) {
            let old: T = span.bytes.read(span.offset(lane));
            let [operand, replacement] = self.sources.map(|reg| cx.registers.get(reg, lane));
            values[lane] = truncate(self.apply(old.into(), operand, replacement, is_global));
            cx.registers.set::<u64>(self.result, lane, old.into());
            cx.block.global_writes += u64::from(is_global && values[lane] != old);
            if cx.block.sanitizer.is_some() {
                span.lanes = 1 << lane;
                cx.checked_store(&span, &values)?;
            } else {
                span.bytes.write(span.offset(lane), values[lane]);
            }
        }
        Ok(())
    }

    fn apply(self, old: u64, operand: u64, replacement: u64, is_global: bool) -> u64 {
        let (a, b) = (self.ty.integer(old), self.ty.integer(operand));
        (match self.operator {
            Operator::Add if !self.ty.is_integer() => {
                return add_floats(self.ty, old, operand, is_global);
            }
            Operator::Add => a + b,
            Operator::Min => a.min(b),
            Operator::Max => a.max(b),
            Operator::Increment if a >= b => 0,
            Operator::Increment => a + 1,
            Operator::Decrement if a == 0 || a > b => b,
            Operator::Decrement => a - 1,
            Operator::And => a & b,
            Operator::Or => a | b,
            Operator::Xor => a ^ b,
            Operator::Exchange => b,
            Operator::CompareAndSwap if a == b => replacement.into(),
            Operator::CompareAndSwap => a,
        }) as u64
    }
}

fn add_floats(ty: Type, a: u64, b: u64, is_global: bool) -> u64 {
    match (ty, Format::of(ty.element())) {
        (Type::F32, _) => {
            // Only the adder at global memory flushes subnormals.
            let flush = |x| {
                if is_global {
                    single::flush_subnormal(x)
                } else {
                    x
                }
            };
            let [a, b] = [a, b].map(|bits| flush(f32::from_bits(bits as u32)));
            single::canonical(flush(a + b)).to_bits().into()
        }
        (_, Some(half)) => {
            let sum = |shift: u32| {
                let sum = half.decode((a >> shift) as u32) + half.decode((b >> shift) as u32);
                u64::from(half.encode(sum, Rounding::Nearest, false)) << shift
            };
            sum(0) | sum(16)
        }
        (_, None) => (f64::from_bits(a) + f64::from_bits(b)).to_bits(),
    }
}
