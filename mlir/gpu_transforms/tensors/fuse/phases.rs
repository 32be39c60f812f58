//! Splits a convolution over an image with zeros between its pixels, which is how a transposed one
//! is written, into its phases.
//!
//! With a pixel at every `s`th place, the result at `s * block + phase` meets one only at every
//! `s`th tap. So each phase is a convolution of the pixels alone with a part of the filter.

use rustc_hash::FxHashSet;

use super::views::{Moved, move_elements};
use crate::{
    algebra::{
        AtomKind, Expr, Index, Names, Node, Opcode, Parts, Rewriter, Tensor, Var, indices, replaced,
    },
    program::{Kind, Reduction, Stage},
};

pub fn split_phases(
    mut stages: Vec<Stage>,
    results: &FxHashSet<Tensor>,
    names: &Names,
) -> Vec<Stage> {
    // Each round takes one axis of each image.
    while stages.iter().any(|stage| Spacing::of(stage).is_some()) {
        stages = move_elements(stages, results, |stage| {
            Spacing::of(stage)?.split(stage, names)
        });
    }
    stages
}

/// A factor is zero unless `axis` and `tap` reach a multiple of `stride`.
struct Spacing {
    is_pixel: Expr,
    stride: i64,
    axis: Var,
    tap: Var,
    /// The first tap that meets a pixel is this, modulo the stride, at each position of `axis`.
    first_tap: Index,
}

impl Spacing {
    fn of(stage: &Stage) -> Option<Self> {
        let (_, factors) = factors(stage)?;
        let mut conditions = factors.into_iter().flat_map(|factor| {
            let (outer, inner) = factor.unmasked();
            match inner.as_op() {
                Some((opcode, [narrow])) if opcode.is_extension() => {
                    [outer, narrow.unmasked().0].concat()
                }
                _ => outer,
            }
        });
        conditions.find_map(|condition| Self::told_by(condition, stage))
    }

    fn told_by(is_pixel: &Expr, stage: &Stage) -> Option<Self> {
        /// No image has its pixels further apart.
        const WIDEST: i64 = 1 << 10;
        let Node::Below(remainder, one) = is_pixel.node() else {
            return None;
        };
        let AtomKind::Remainder(place, stride) = &remainder.as_atom()?.kind else {
            return None;
        };
        let stride = stride
            .as_constant()
            .filter(|&it| one.is(1) && it <= WIDEST)?;
        let moving = |vars: &[Var]| {
            let step = |var: &Var| Some(place.stride(var)).filter(|_| !var.extent.is(1));
            let mut steps = vars
                .iter()
                .filter_map(|it| Some((it, step(it)?.as_constant()?)));
            steps
                .find(|&(_, step)| step != 0)
                .map(|(var, step)| (var.clone(), step))
        };
        let ((axis, step), (tap, dilation)) = (moving(&stage.axes)?, moving(stage.columns())?);
        let start = place - Index::from(&axis) * step - Index::from(&tap) * dilation;
        let solution = (1..stride).find(|it| (it * (dilation % stride) + 1) % stride == 0)?;
        start.is_uniform().then(|| Self {
            is_pixel: is_pixel.clone(),
            first_tap: (Index::from(&axis) * (step % stride) + start % stride) * solution,
            stride,
            axis,
            tap,
        })
    }

    fn split(&self, stage: &Stage, names: &Names) -> Option<Moved> {
        let Self {
            stride, axis, tap, ..
        } = self;
        let [block, step] =
            [axis, tap].map(|var| names.var(var.extent.div_ceil(*stride).as_size()));
        let phase = names.var(*stride);
        let at_axis = Index::from(&block) * *stride + &phase;
        let at_tap = Index::from(&step) * *stride + self.first_tap_of(&phase);
        let mut rewriter = Rewriter::at(
            &[axis.clone(), tap.clone()],
            &[at_axis.clone(), at_tap.clone()],
        )
        .replacing(std::slice::from_ref(&self.is_pixel), &[Expr::boolean(true)]);

        // Both factors are masked past the last tap, as an infinity times zero is not zero.
        let [is_result, is_tap] = [at_axis.below(&axis.extent), at_tap.below(&tap.extent)];
        let mut moved = |expr: &Expr| {
            let vars = Parts::of([expr]).vars;
            let needed = [(axis, &is_result), (tap, &is_tap)].into_iter();
            let needed = needed.filter(|(var, _)| vars.contains(var));
            let is_real = Expr::all(needed.map(|(_, condition)| condition.clone()));
            is_real.branch(rewriter.expr(expr), Expr::zero(expr.ty()))
        };
        let ((multiply, factors), reduction) = (factors(stage)?, stage.reduction()?);
        let [a, b] = factors.map(&mut moved);
        let kind = Kind::Reduction(Reduction {
            over: replaced(&reduction.over, tap, &[step]),
            inits: reduction.inits.iter().map(moved).collect(),
            ..reduction.clone()
        });
        let new = [block, phase];
        let axes = replaced(&stage.axes, axis, &new);
        let (whole, rest) = Index::from(axis).div_rem(*stride);
        Some(Moved {
            position: Rewriter::at(&new, &[whole, rest]).indices(&indices(&axes)),
            stage: Stage::new(
                names,
                stage.origin,
                axes,
                vec![Expr::op(multiply, [&a, &b])],
                kind,
            ),
        })
    }

    /// Where it rises or falls with the phase, in a form that needs no division.
    fn first_tap_of(&self, phase: &Var) -> Index {
        let slope = self
            .first_tap
            .stride(&self.axis)
            .constant_term()
            .rem_euclid(self.stride);
        let start = Rewriter::with(&self.axis, 0).index(&self.first_tap);
        let [rising, falling] = [slope, slope - self.stride]
            .map(|slope| (Index::from(phase) * slope + &start) % self.stride);
        if falling.stride(phase).is(0) {
            rising
        } else {
            falling
        }
    }
}

/// The multiplication and the factors of a sum of products.
fn factors(stage: &Stage) -> Option<(Opcode, [&Expr; 2])> {
    let reduction = stage.reduction().filter(|it| it.combiner.is_sum())?;
    match (&stage.values[..], &reduction.attention) {
        ([term], None) => term.as_factors(),
        _ => None,
    }
}
