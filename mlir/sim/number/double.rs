//! f64 operations with directed rounding. The host has no wider type to do them in, so each
//! takes the nearest result and asks exactly which side of it the true one lies on.

use std::cmp::Ordering;

use super::Rounding;

pub fn fused(a: f64, b: f64, c: f64, rounding: Rounding) -> f64 {
    let nearest = match a.mul_add(b, c) {
        // Rounding down makes x - x negative.
        0.0 if rounding == Rounding::Down => -(-a).mul_add(b, -c),
        nearest => nearest,
    };
    if ![a, b, c].iter().all(|x| x.is_finite()) {
        return nearest;
    }
    direct(nearest, rounding, || {
        sign_of_sum(&[(a, b), (c, 1.0), (nearest, -1.0)])
    })
}

pub fn divide(a: f64, b: f64, rounding: Rounding) -> f64 {
    let nearest = a / b;
    if !a.is_finite() || !b.is_finite() || b == 0.0 {
        return nearest;
    }
    direct(nearest, rounding, || {
        sign_of_sum(&[(a, b.signum()), (nearest, -b.abs())])
    })
}

pub fn square_root(a: f64, rounding: Rounding) -> f64 {
    let nearest = a.sqrt();
    if !nearest.is_finite() {
        return nearest;
    }
    direct(nearest, rounding, || {
        sign_of_sum(&[(a, 1.0), (nearest, -nearest)])
    })
}

/// For integers of up to 64 bits.
pub fn from_integer(value: i128, rounding: Rounding) -> f64 {
    let nearest = value as f64;
    direct(nearest, rounding, || value.cmp(&(nearest as i128)))
}

/// `side` compares the true result, which is finite, with a finite `nearest`.
fn direct(nearest: f64, rounding: Rounding, side: impl Fn() -> Ordering) -> f64 {
    if rounding == Rounding::Nearest {
        return nearest;
    }
    let side = match nearest.is_infinite() {
        true => 0f64.total_cmp(&nearest),
        false => side(),
    };
    let (below, above) = match side {
        Ordering::Equal => return nearest,
        Ordering::Less => (nearest.next_down(), nearest),
        Ordering::Greater => (nearest, nearest.next_up()),
    };
    let up = match rounding {
        Rounding::Up => true,
        Rounding::Zero => below < 0.0,
        Rounding::Odd => above.to_bits() & 1 == 1,
        _ => false,
    };
    if up { above } else { below }
}

/// The exact sign of a sum of products of finite numbers, by long addition in base 2^32.
fn sign_of_sum(products: &[(f64, f64)]) -> Ordering {
    let parts = |x: f64| {
        let magnitude = x.abs().to_bits();
        let binade = (magnitude >> 52).saturating_sub(1);
        (u128::from(magnitude - (binade << 52)), binade as usize)
    };
    let mut digits = [0i128; 2 * 2048 / 32 + 4];
    for &(x, y) in products {
        let ((x_significand, x_binade), (y_significand, y_binade)) = (parts(x), parts(y));
        let (product, binade) = (x_significand * y_significand, x_binade + y_binade);
        let sign = (x.signum() * y.signum()) as i128;
        for (index, digit) in digits[binade / 32..][..4].iter_mut().enumerate() {
            *digit += sign * (i128::from((product >> (32 * index)) as u32) << (binade % 32));
        }
    }
    let (mut carry, mut any_set) = (0, false);
    for digit in digits {
        any_set |= (digit + carry) as u32 != 0;
        carry = (digit + carry) >> 32;
    }
    carry.cmp(&0).then(any_set.cmp(&false))
}
