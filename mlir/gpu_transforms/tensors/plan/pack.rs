//! Copies operands that the tensor cores could not fetch, such as those of odd or dynamic sizes,
//! into rows that start on a 128-bit boundary.
//!
//! The copy is linear in the size of an operand, and the product is far more than that.

use drykiln_target::Target;
use rustc_hash::FxHashMap;

use crate::{
    algebra::{
        Expr, Index, Names, Parts, Rewriter, Var, delinearize, extents, indices, linearize, volume,
    },
    program::{Contraction, Side, Stage, Window},
    schedule::{ACCESS_BYTES, Input, Operand, Sizes},
};

pub fn pack_operands(stages: Vec<Stage>, names: &Names, target: &Target) -> Vec<Stage> {
    // Both gradients of a layer read the same operand.
    let (mut packed, mut copies) = (Vec::new(), FxHashMap::default());
    for mut stage in stages {
        if stage.attention().is_none()
            && let Some(product) = stage.as_contraction()
            && let Some(inputs) = Input::of_each(&product, target.has_fp8_products())
            && is_worth_packing(&product, target)
        {
            let rights = product.members().map(|member| (member, Side::Right));
            let factors = [(product.clone(), Side::Left)].into_iter().chain(rights);
            for ((product, side), input) in factors.zip(&inputs) {
                // The copy of an image would be an im2col.
                let parts = Parts::of([&input.1]);
                let window = Window::of(&parts, product.free(side), &product.k);
                if Operand::of(&product, side, input).is_none()
                    && !window.is_some_and(|it| it.overlaps)
                    && !parts.dequantises()
                {
                    let (copy, position) = pack(&stage, &product, side, &input.1, names);
                    let form = (copy.values[0].numbered(&copy.axes), extents(&copy.axes));
                    let copy = copies
                        .entry(form)
                        .or_insert_with(|| packed.push_mut(copy).outputs[0].clone());
                    let element = copy.at(&position);
                    let factor = element.cast(input.0.extension(), product.lhs.ty());
                    let old = std::slice::from_ref(product.factor(side));
                    stage.rewrite(&mut Rewriter::default().replacing(old, &[factor]));
                }
            }
        }
        packed.push(stage);
    }
    packed
}

/// Whether the tensor cores would save more time than a copy of an operand takes.
fn is_worth_packing(product: &Contraction, target: &Target) -> bool {
    const LEAST_REUSE: i64 = 32;
    const LEAST_PRODUCTS: f64 = 5e7;
    let sizes = Sizes::of(product);
    let is_large =
        sizes.rows.min(sizes.columns) >= LEAST_REUSE && sizes.products() >= LEAST_PRODUCTS;
    target.has_cp_async() && is_large
}

/// The stage that copies `narrow`, and where the product reads the copy.
fn pack(
    stage: &Stage,
    product: &Contraction,
    side: Side,
    narrow: &Expr,
    names: &Names,
) -> (Stage, Vec<Index>) {
    let (along, across) = match product.is_k_major(side) {
        true => (&product.k[..], product.free(side)),
        false => (product.free(side), &product.k[..]),
    };
    let used = Parts::of([narrow]).vars;
    let outer = product
        .batch
        .iter()
        .chain(across)
        .filter(|var| used.contains(var));
    let mut axes: Vec<Var> = outer.cloned().collect();
    let mut position: Vec<Index> = indices(&axes);
    position.push(linearize(&indices(along), &extents(along)));

    let (length, run) = (volume(along), ACCESS_BYTES / narrow.ty().bytes());
    let inner = names.var(length.div_ceil(run).as_size() * run);
    let source = delinearize(&Index::from(&inner).confined(&length), &extents(along));
    axes.push(inner);
    let copy = Stage::map(
        names,
        stage.origin,
        axes,
        Rewriter::at(along, &source).expr(narrow),
    );
    (copy, position)
}
