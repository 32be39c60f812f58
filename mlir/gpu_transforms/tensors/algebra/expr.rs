//! Scalar expressions.

use super::{
    Expr, FloatPredicate, Fold, Index, IntPredicate, Node, Opcode, Origin, Scalar, Shared, Tensor,
    nodes::Typed, simplify::simplify,
};

impl Fold {
    pub fn results(self) -> Vec<Expr> {
        let fold = Shared::new(self);
        let result = |(slot, init): (usize, &Expr)| match fold.count.as_constant() {
            Some(..=0) => init.clone(),
            _ => Expr::new(Node::Fold(fold.clone(), slot), init.ty()),
        };
        fold.inits.iter().enumerate().map(result).collect()
    }
}

impl Expr {
    pub fn new(node: Node, ty: Scalar) -> Self {
        let is_uniform = match &node {
            Node::Constant(_) | Node::Argument(_) | Node::Dimension { .. } => true,
            Node::Index(index) => index.is_uniform(),
            Node::Below(a, b) => a.is_uniform() && b.is_uniform(),
            Node::Apply(_, operands) => operands.iter().all(Self::is_uniform),
            Node::If {
                condition,
                then,
                otherwise,
            } => [condition, then, otherwise].iter().all(|e| e.is_uniform()),
            Node::Load(..) | Node::Fail(..) | Node::Fold(..) | Node::Placeholder { .. } => false,
        };
        Self {
            typed: Shared::new(Typed {
                node,
                ty,
                is_uniform,
            }),
            origin: None,
        }
    }

    pub fn constant(ty: Scalar, bits: u64) -> Self {
        Self::new(Node::Constant(bits & ty.all_ones()), ty)
    }

    pub fn zero(ty: Scalar) -> Self {
        Self::constant(ty, 0)
    }

    pub fn boolean(value: bool) -> Self {
        Self::constant(Scalar::I1, value.into())
    }

    pub fn float(value: f32) -> Self {
        Self::constant(Scalar::F32, value.to_bits().into())
    }

    pub fn minus_infinity(ty: Scalar) -> Self {
        Self::constant(ty, ty.sign_bit() | ty.greatest())
    }

    /// The least and the greatest finite float of a type that has infinities.
    pub fn finite_range(ty: Scalar) -> [Self; 2] {
        let greatest = ty.greatest() - 1;
        [ty.sign_bit() | greatest, greatest].map(|bits| Self::constant(ty, bits))
    }

    /// One placeholder for each of `like`, of the same type.
    pub fn placeholders(owner: u32, like: &[Expr]) -> Vec<Self> {
        let placeholder =
            |(slot, e): (_, &Expr)| Self::new(Node::Placeholder { owner, slot }, e.ty());
        like.iter().enumerate().map(placeholder).collect()
    }

    pub fn apply(opcode: Opcode, operands: Vec<Expr>, ty: Scalar) -> Self {
        simplify(opcode, &operands, ty)
            .unwrap_or_else(|| Self::new(Node::Apply(opcode, operands), ty))
    }

    /// Applies an op whose result has the type of its operands.
    pub fn op<const N: usize>(opcode: Opcode, operands: [&Expr; N]) -> Self {
        let ty = operands[N - 1].ty();
        Self::apply(opcode, operands.map(Clone::clone).into(), ty)
    }

    /// Converts with `opcode`, unless the type is right already.
    pub fn cast(&self, opcode: Opcode, ty: Scalar) -> Self {
        if self.ty() == ty {
            return self.clone();
        }
        Self::apply(opcode, vec![self.clone()], ty)
    }

    pub fn compare(&self, predicate: IntPredicate, other: &Expr) -> Self {
        let opcode = Opcode::CmpI(predicate);
        Self::apply(opcode, vec![self.clone(), other.clone()], Scalar::I1)
    }

    pub fn compare_floats(&self, predicate: FloatPredicate, other: &Expr) -> Self {
        Self::apply(
            Opcode::CmpF(predicate),
            vec![self.clone(), other.clone()],
            Scalar::I1,
        )
    }

    /// The condition that this float is not NaN.
    pub fn is_number(&self) -> Self {
        self.compare_floats(FloatPredicate::Ord, self)
    }

    pub fn and(&self, other: &Expr) -> Self {
        Self::op(Opcode::AndI, [self, other])
    }

    pub fn or(&self, other: &Expr) -> Self {
        Self::op(Opcode::OrI, [self, other])
    }

    pub fn all(conditions: impl IntoIterator<Item = Expr>) -> Self {
        let conditions = conditions.into_iter();
        conditions.fold(Self::boolean(true), |all, next| all.and(&next))
    }

    pub fn not(&self) -> Self {
        Self::op(Opcode::XOrI, [self, &Self::boolean(true)])
    }

    /// Computes both sides, and takes one.
    pub fn select(&self, then: &Expr, otherwise: &Expr) -> Self {
        Self::op(Opcode::Select, [self, then, otherwise])
    }

    /// Computes only the side that it takes.
    pub fn branch(&self, then: Expr, otherwise: Expr) -> Self {
        let ty = then.ty();
        match self.as_boolean() {
            Some(true) => then,
            Some(false) => otherwise,
            None => {
                let node = Node::If {
                    condition: self.clone(),
                    then,
                    otherwise,
                };
                Self::new(node, ty)
            }
        }
    }

    /// `value` where this condition holds; elsewhere the call fails.
    pub fn guard(&self, value: Expr, message: &str, origin: Origin) -> Self {
        let failure = Self::new(Node::Fail(message.into(), origin), value.ty());
        self.branch(value, failure)
    }

    pub fn or_origin(mut self, origin: Option<Origin>) -> Self {
        self.origin = self.origin.or(origin);
        self
    }

    pub fn node(&self) -> &Node {
        &self.typed.node
    }

    pub fn ty(&self) -> Scalar {
        self.typed.ty
    }

    /// Whether the host can compute it before a launch.
    pub fn is_uniform(&self) -> bool {
        self.typed.is_uniform
    }

    pub fn is_zero(&self) -> bool {
        *self.node() == Node::Constant(0)
    }

    pub fn as_boolean(&self) -> Option<bool> {
        let value = self.as_integer().filter(|_| self.ty() == Scalar::I1)?;
        Some(value != 0)
    }

    pub fn as_integer(&self) -> Option<i64> {
        match *self.node() {
            Node::Constant(bits) if !self.ty().is_float() => Some(self.ty().sign_extend(bits)),
            _ => None,
        }
    }

    pub fn as_index(&self) -> Option<Index> {
        match self.node() {
            Node::Index(index) => Some(index.clone()),
            _ if self.ty() == Scalar::I64 => self.as_integer().map(Index::from),
            _ => None,
        }
    }

    /// The condition and the two sides of a select or of a branch.
    pub fn as_choice(&self) -> Option<[&Expr; 3]> {
        match (self.node(), self.as_op()) {
            (
                Node::If {
                    condition,
                    then,
                    otherwise,
                },
                _,
            ) => Some([condition, then, otherwise]),
            (_, Some((Opcode::Select, [condition, then, otherwise]))) => {
                Some([condition, then, otherwise])
            }
            _ => None,
        }
    }

    /// The conditions without any of which it is zero, and what it is with all of them.
    pub fn unmasked(&self) -> (Vec<&Expr>, &Expr) {
        let (mut conditions, mut value) = (Vec::new(), self);
        while let Some([condition, then, otherwise]) = value.as_choice()
            && otherwise.is_zero()
        {
            let mut pending = vec![condition];
            while let Some(condition) = pending.pop() {
                match condition.as_op() {
                    _ if conditions.contains(&condition) => {}
                    // Conditions may share their parts, so only so many are taken apart.
                    Some((Opcode::AndI, both)) if conditions.len() + pending.len() < 64 => {
                        pending.extend(both.iter().rev());
                    }
                    _ => conditions.push(condition),
                }
            }
            value = then;
        }
        (conditions, value)
    }

    /// The opcode and operands of an applied op.
    pub fn as_op(&self) -> Option<(Opcode, &[Expr])> {
        match self.node() {
            Node::Apply(opcode, operands) => Some((*opcode, operands)),
            _ => None,
        }
    }

    /// The opcode and the factors, if it is a multiplication.
    pub fn as_factors(&self) -> Option<(Opcode, [&Expr; 2])> {
        match self.as_op()? {
            (multiply @ (Opcode::MulF | Opcode::MulI), [a, b]) => Some((multiply, [a, b])),
            _ => None,
        }
    }

    /// The float that this is a widening of, or else itself.
    pub fn unextended(&self) -> &Expr {
        match self.as_op() {
            Some((Opcode::ExtF, [inner])) => inner.unextended(),
            _ => self,
        }
    }

    /// Looks through changes of precision, but for a rounding to 8 bits, which is too coarse to move.
    pub fn uncast(&self) -> &Expr {
        match self.as_op() {
            Some((Opcode::ExtF | Opcode::TruncF, [inner])) if self.ty().bits() > 8 => {
                inner.uncast()
            }
            _ => self,
        }
    }

    /// Where along each axis a load reads.
    pub fn as_position(&self) -> Option<&[Index]> {
        match self.node() {
            Node::Load(_, position) => Some(position),
            _ => None,
        }
    }

    /// The tensor that a load reads, and the offset into it.
    pub fn as_load(&self) -> Option<(&Tensor, Index)> {
        match self.node() {
            Node::Load(tensor, position) => Some((tensor, tensor.offset(position))),
            _ => None,
        }
    }
}

impl From<&Index> for Expr {
    fn from(index: &Index) -> Self {
        match index.as_constant() {
            Some(constant) => Self::constant(Scalar::I64, constant as u64),
            None => Self::new(Node::Index(index.clone()), Scalar::I64),
        }
    }
}
