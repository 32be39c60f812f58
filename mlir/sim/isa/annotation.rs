//! What a compiler says of its source in comments, because instructions do not show it.
//!
//! They are read only when faults are looked for. `docs/simulator.md` gives their form.

use crate::{
    FaultKind, SourceLocation,
    decode::{Decoded, Decoder},
    exec::{Context, Reg, Trap, Value, each_lane, mask_of},
    ptx::Type,
};

pub fn annotation(d: &mut Decoder) -> Decoded {
    let place = Place {
        line: d.immediate(0)? as u32,
        column: d.immediate(1)? as u32,
    };
    match d.take_required(&["index", "written"])? {
        "index" => index(d, place),
        _ => written(d, place),
    }
}

/// In the file of the `.loc` in force, which an optimiser may have left on another line.
#[derive(Clone, Copy)]
struct Place {
    line: u32,
    column: u32,
}

impl Place {
    #[cold]
    fn trap(self, cx: &Context, kind: FaultKind, lane: usize, message: String) -> Box<Trap> {
        let Self { line, column } = self;
        let mut trap = cx.actor.trap(kind, lane, message);
        let near = cx.location(trap.site).source.filter(|_| line != 0);
        trap.source = near.map(|near| SourceLocation {
            line,
            column,
            ..near
        });
        trap
    }
}

/// An access covers `count` indices from `first` on, in a dimension of `size`.
fn index(d: &mut Decoder, place: Place) -> Decoded {
    let access = match d.take_required(&["read", "write"])? {
        "read" => "read",
        _ => "write",
    };
    let dimension = d.immediate(2)?;
    let mut operands = [Reg::ZERO; 3];
    for (position, operand) in (3..).zip(&mut operands) {
        *operand = d.source(position, Type::B64)?;
    }
    d.emit_vectorised(
        #[inline(always)]
        move |cx, lanes, _| {
            let rows = |position: usize| cx.registers.rows::<u64>(operands[position]);
            let rows = [rows(0), rows(1), rows(2)];
            let value =
                |of: usize, lane: usize| u64::from_words(rows[of][0][lane], rows[of][1][lane]);
            let is_outside = |lane| {
                let (first, count, size) = (value(0, lane), value(1, lane), value(2, lane));
                (count != 0) & ((first >= size) | (count > size.wrapping_sub(first)))
            };
            let Some(lane) = each_lane(lanes & mask_of(is_outside)).next() else {
                return Ok(());
            };
            let message = describe(
                access,
                dimension,
                [0, 1, 2].map(|of| value(of, lane) as i64),
            );
            Err(place.trap(cx, FaultKind::OutOfBounds, lane, message))
        },
    );
    Ok(())
}

#[cold]
fn describe(access: &str, dimension: i64, [first, count, size]: [i64; 3]) -> String {
    let indices = match count {
        1 => format!("index {first}"),
        _ => format!(
            "indices {first} to {}",
            first.wrapping_add(count).wrapping_sub(1)
        ),
    };
    format!("out-of-bounds {access} at {indices} of dimension {dimension}, whose size is {size}")
}

/// The source reads a local variable, which has been written unless the operand is 0.
fn written(d: &mut Decoder, place: Place) -> Decoded {
    let flag = d.source(2, Type::B64)?;
    d.emit(move |cx, lanes| {
        let unwritten = each_lane(lanes).find(|&lane| cx.registers.get::<u64>(flag, lane) == 0);
        unwritten.map_or(Ok(()), |lane| {
            let message = "read of uninitialised local memory";
            Err(place.trap(cx, FaultKind::UninitialisedRead, lane, message.into()))
        })
    });
    Ok(())
}
