//! The three instructions around the Newton-Raphson steps of a division.
//!
//! The manuals' pseudocode does not give a quotient as it stands: it scales up a denominator that is
//! already huge, and undoes a scaling by the wrong power. This follows their prose.

use super::function::{Function, of};
use super::value::{Float, scaled};

/// The power of two by which operands are scaled.
fn step<F: Float>() -> i32 {
    2 * F::TYPE.bits as i32
}

/// Keeps subnormals out of the steps. The flag says that the quotient is then scaled too.
pub fn scale<F: Float>() -> Option<[Function; 2]> {
    let value = of(|x: F, denominator: F, numerator: F| {
        let [below, above] = scalings(denominator, numerator);
        F::round(scaled(
            x.wide(),
            if x == denominator { below } else { above },
        ))
    });
    let flag = of(|_: F, denominator: F, numerator: F| {
        let [below, above] = scalings(denominator, numerator);
        below != above
    });
    Some([value?, flag?])
}

fn scalings<F: Float>(denominator: F, numerator: F) -> [i32; 2] {
    let is_tiny = |x: f64| F::round(x).exponent() == 0;
    let (step, far) = (step::<F>(), (F::BIAS + 1) / 4 * 3);
    let is_huge = is_tiny(denominator.wide().recip());
    match (is_huge, is_tiny(numerator.wide() / denominator.wide())) {
        _ if numerator.exponent() - denominator.exponent() >= far => [step, 0],
        _ if denominator.exponent() == 0 => [step, step],
        (true, true) => [-step, 0],
        (true, false) => [-step, -step],
        (false, true) => [0, step],
        _ if numerator.exponent() <= F::FRACTION_BITS as i32 + 1 => [step, step],
        _ => [0, 0],
    }
}

/// The last step, which undoes the scaling before it rounds.
pub fn fma_and_scale<F: Float>(a: F, b: F, quotient: F, is_scaled: bool) -> F {
    let sum = a.fma(b, quotient).wide();
    let step = match quotient.exponent() > F::BIAS {
        _ if !is_scaled => return F::round(sum),
        true => step::<F>(),
        false => -step::<F>(),
    };
    let result = F::round(scaled(sum, step));
    // If the first rounding made a tie for the second, what it dropped decides.
    let dropped = a.wide().mul_add(b.wide(), quotient.wide() - sum);
    let excess = sum - scaled(result.wide(), -step);
    let is_tie = 2.0 * excess.abs() == scaled(F::from_word(1).wide(), -step);
    match is_tie && dropped != 0.0 && (dropped > 0.0) == (excess > 0.0) {
        true => F::round(scaled(sum + excess, step)),
        false => result,
    }
}

/// Gives the quotient its sign, and replaces it where the steps cannot give one.
pub fn fix_up<F: Float>(quotient: F, denominator: F, numerator: F) -> F {
    let (below, above) = (denominator.wide(), numerator.wide());
    let least = -F::BIAS - F::FRACTION_BITS as i32;
    let magnitude = match quotient.wide() {
        _ if [below, above].iter().any(|x| *x == 0.0 || !x.is_finite()) => above / below,
        _ if numerator.exponent() - denominator.exponent() < least => 0.0,
        overflowed if overflowed.is_nan() => f64::INFINITY,
        quotient => quotient,
    };
    F::round(magnitude.copysign(above / below))
}
