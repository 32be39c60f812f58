//! One pass over a kernel that replaces ops and changes the types of values, in place.

use drykiln_ir::{Builder, Error, Operation, Region, Result, Type, Value};

use crate::term::Term;

/// An op about to be rewritten. Its operands already have their new types.
pub struct Site<'c> {
    pub op: Operation<'c>,
    pub at: Builder<'c>,
    /// The types that the operands had.
    pub inputs: Vec<Type<'c>>,
}

impl<'c> Site<'c> {
    pub fn operand(&self, index: usize) -> Term<'c> {
        Term::new(self.at, self.op.operand(index))
    }

    /// The old type of the first result.
    pub fn output(&self) -> Type<'c> {
        self.op.result(0).ty()
    }

    /// The old types of the operands and results.
    pub fn types(&self) -> impl Iterator<Item = Type<'c>> {
        let outputs = self.op.results().into_iter().map(Value::ty);
        self.inputs.iter().copied().chain(outputs)
    }

    pub fn predicate(&self) -> Option<i64> {
        self.op.attribute("predicate")?.as_int()
    }

    /// The bits of a scalar `arith.constant`.
    pub fn constant_bits(&self) -> Result<u64> {
        let bits = self.op.attribute("value").and_then(|value| value.as_bits());
        bits.ok_or_else(|| self.unsupported())
    }

    pub fn unsupported(&self) -> Error {
        let name = self.op.name();
        (self.op).error(format!("this `{name}` cannot be compiled for Vulkan"))
    }

    /// Whether the op only hands values on, whatever their types.
    pub fn is_control_flow(&self) -> bool {
        matches!(
            self.op.name(),
            "scf.for" | "scf.if" | "scf.while" | "scf.condition" | "scf.yield" | "func.return"
        )
    }
}

pub enum Outcome<'c> {
    /// The op stays, and the values that it defines take their new types.
    Keep,
    Replace(Vec<Value<'c>>),
}

impl<'c> From<Value<'c>> for Outcome<'c> {
    fn from(value: Value<'c>) -> Self {
        Self::Replace(vec![value])
    }
}

impl<'c> From<Term<'c>> for Outcome<'c> {
    fn from(term: Term<'c>) -> Self {
        term.value.into()
    }
}

/// Calls `lower` on each op inside `function`, definitions before uses. New ops are not visited.
pub fn rewrite<'c>(
    function: Operation<'c>,
    new_type: impl Fn(Type<'c>) -> Type<'c>,
    mut lower: impl FnMut(&Site<'c>) -> Result<Outcome<'c>>,
) -> Result<()> {
    let site = |op: Operation<'c>| Site {
        op,
        at: Builder::before(op),
        inputs: op.operands().into_iter().map(Value::ty).collect(),
    };
    let sites: Vec<_> = function.walk().into_iter().skip(1).map(site).collect();
    for site in sites {
        match lower(&site)? {
            Outcome::Replace(values) => site.op.replace_with(&values),
            Outcome::Keep => {
                let blocks = site.op.regions().flat_map(Region::blocks);
                let arguments = blocks.flat_map(|block| block.arguments());
                for value in arguments.chain(site.op.results()) {
                    value.set_type(new_type(value.ty()));
                }
            }
        }
    }
    Ok(())
}
