//! The comparison behind `--check` and `--expect`.

use drykiln_manifest::Element;

use crate::array::{Array, Number};

/// Leaves room for sums that are taken in another order.
pub(crate) fn default_tolerance(element: Element) -> f64 {
    match element {
        Element::Bf16 => 5e-2,
        Element::F16 => 1e-2,
        Element::F32 => 5e-4,
        _ => 1e-9,
    }
}

/// Says how well `got` agrees with `want`, or where it does not.
///
/// Integers, infinities and NaNs must match. The error of any other element is
/// `|got - want| / (|want| + mean |want|)`, so that a sum that cancels to nearly zero is judged
/// by the size of its neighbours.
pub(crate) fn compare(got: &Array, want: &Array, tolerance: Option<f64>) -> Result<String, String> {
    if got.layout != want.layout {
        return Err(format!(
            "it is {}, and should be {}",
            got.layout, want.layout
        ));
    }
    let element = want.layout.element;
    let tolerance = if element.is_float() {
        tolerance.unwrap_or(default_tolerance(element))
    } else {
        0.0
    };
    let scale = mean_magnitude(want);

    let mut wrong = 0;
    let mut worst: Option<(f64, usize, (Number, Number))> = None;
    for (position, pair) in got.numbers().zip(want.numbers()).enumerate() {
        let error = relative_error(pair, scale);
        wrong += usize::from(error > tolerance);
        if error > worst.map_or(0.0, |(error, ..)| error) {
            worst = Some((error, position, pair));
        }
    }
    let Some((error, position, (is, should))) = worst else {
        return Ok("equal".into());
    };
    let measure = format!("relative error {error:.1e}, tolerance {tolerance:e}");
    if wrong == 0 {
        return Ok(measure);
    }
    let measure = error.is_finite().then(|| format!(" ({measure})"));
    Err(format!(
        "{wrong} of {} elements are wrong; the one at {:?} is {}, and should be {}{}",
        want.numbers().len(),
        want.index_of(position),
        got.show(is),
        want.show(should),
        measure.unwrap_or_default()
    ))
}

/// Of the finite elements. Each is divided first, so that the sum cannot overflow.
fn mean_magnitude(array: &Array) -> f64 {
    let finite = array.numbers().filter_map(|number| match number {
        Number::Float(value) if value.is_finite() => Some(value.abs()),
        _ => None,
    });
    let count = finite.clone().count() as f64;
    finite.map(|magnitude| magnitude / count).sum()
}

/// Never NaN.
fn relative_error(pair: (Number, Number), scale: f64) -> f64 {
    match pair {
        (got, want) if got == want => 0.0,
        (Number::Float(got), Number::Float(want)) if got.is_nan() && want.is_nan() => 0.0,
        (Number::Float(got), Number::Float(want)) if got.is_finite() && want.is_finite() => {
            (got - want).abs() / (want.abs() + scale).min(f64::MAX)
        }
        _ => f64::INFINITY,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::array::tests::array;

    fn floats(values: &[f32]) -> Array {
        let data: Vec<_> = values.iter().flat_map(|v| v.to_le_bytes()).collect();
        array(Element::F32, &[values.len() as u64], data)
    }

    #[test]
    fn rounding_passes_and_special_values_must_match() {
        let (nan, infinity) = (f32::NAN, f32::INFINITY);
        let agree = |got: &[f32], want: &[f32]| compare(&floats(got), &floats(want), None).is_ok();
        assert!(agree(
            &[100.001, 1e-4, nan, infinity],
            &[100.0, -1e-4, nan, infinity]
        ));
        assert!(agree(&[], &[]));
        assert!(!agree(&[101.0, 0.0], &[100.0, 0.0]));
        assert!(!agree(&[nan], &[1.0]) && !agree(&[1.0], &[nan]));
        assert!(!agree(&[-infinity], &[infinity]) && !agree(&[f32::MAX], &[infinity]));
        assert!(!agree(&[2.0, infinity], &[1.0, infinity]));
        assert!(!agree(&[1e-30], &[0.0]));
        assert!(!agree(&[1.0], &[1.0, 1.0]));
        assert!(compare(&floats(&[101.0]), &floats(&[100.0]), Some(0.01)).is_ok());
    }

    #[test]
    fn integers_are_exact_at_any_size_and_tolerance() {
        let large = |value: i64| array(Element::I64, &[], value.to_le_bytes());
        assert!(compare(&large(i64::MAX), &large(i64::MAX - 1), Some(1.0)).is_err());
    }

    #[test]
    fn a_difference_is_located() {
        let got = array(Element::I8, &[2, 3], [0, 1, 2, 9, 4, 5]);
        let want = array(Element::I8, &[2, 3], [0, 1, 2, 3, 4, 5]);
        assert_eq!(
            compare(&got, &want, None).unwrap_err(),
            "1 of 6 elements are wrong; the one at [1, 0] is 9, and should be 3"
        );
    }
}
