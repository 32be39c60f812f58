//! What a kernel's source says of an access, and its machine code will not.
//!
//! It is a call of [`FUNCTION`] with three indices: it claims that `count` places from `first` on
//! lie below `size`. A backend that takes such calls makes no instruction of them.

use drykiln_ir::{Attribute, Builder, Operation, Value};

use crate::{Build, callee};

pub const FUNCTION: &str = "drykiln_annotation";
const READS: &str = "drykiln.reads_dimension";
const WRITES: &str = "drykiln.writes_dimension";

/// What is wrong if the claim is false.
#[derive(Clone, Copy)]
pub enum Subject {
    /// A read leaves this dimension of its memref.
    Read(i64),
    Write(i64),
    /// A local variable is read before it is written. `size` is 0 then, and `count` is 1.
    Variable,
}

pub fn annotate<'c>(builder: Builder<'c>, subject: Subject, first_count_size: [Value<'c>; 3]) {
    let call = builder.call(FUNCTION, &first_count_size, &[]);
    let set = |name, dimension| call.set_attribute(name, Attribute::i64(call.context(), dimension));
    match subject {
        Subject::Read(dimension) => set(READS, dimension),
        Subject::Write(dimension) => set(WRITES, dimension),
        Subject::Variable => {}
    }
}

/// `None` unless `op` is an annotation.
pub fn subject(op: Operation<'_>) -> Option<Subject> {
    callee(op).filter(|&name| name == FUNCTION)?;
    let dimension = |name| op.attribute(name).and_then(Attribute::as_int);
    let access = dimension(READS).map(Subject::Read);
    let access = access.or(dimension(WRITES).map(Subject::Write));
    Some(access.unwrap_or(Subject::Variable))
}
