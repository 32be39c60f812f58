use super::*;

/// The value of `index` where `vars` take `values`, by the definition of each atom.
fn evaluate(index: &Index, vars: &[Var], values: &[i64]) -> i64 {
    let atom = |atom: &Atom| match &atom.kind {
        AtomKind::Var(var) => values[vars.iter().position(|v| v == var).unwrap()],
        AtomKind::Quotient(a, b) => evaluate(a, vars, values).div_euclid(evaluate(b, vars, values)),
        AtomKind::Remainder(a, b) => {
            evaluate(a, vars, values).rem_euclid(evaluate(b, vars, values))
        }
        AtomKind::Confined(a, b) => evaluate(a, vars, values).min(evaluate(b, vars, values) - 1),
        AtomKind::Value(..) => unreachable!(),
    };
    let terms = index.terms().iter();
    terms
        .map(|term| term.coefficient * term.factors.iter().map(atom).product::<i64>())
        .sum()
}

/// A random index beside its value, which is computed with plain integers.
fn random_index(rng: &mut fastrand::Rng, vars: &[Var], values: &[i64], depth: u32) -> (Index, i64) {
    if depth == 0 {
        let which = rng.usize(..vars.len());
        return (Index::from(&vars[which]), values[which]);
    }
    let (a, x) = random_index(rng, vars, values, depth - 1);
    let (b, y) = random_index(rng, vars, values, depth - 1);
    let constant = [1, 2, 3, 4, 6, 8, 12, 16][rng.usize(..8)];
    match rng.u8(..6) {
        0 | 1 => (a * constant + b, x * constant + y),
        2 => (a - b + constant, x - y + constant),
        3 => (a / constant, x.div_euclid(constant)),
        4 => (a % constant, x.rem_euclid(constant)),
        _ => {
            let (quotient, remainder) = a.div_rem(constant);
            let shape = [1000.into(), constant.into()];
            (linearize(&[quotient, remainder], &shape), x)
        }
    }
}

#[test]
fn simplifying_never_changes_a_value() {
    let mut rng = fastrand::Rng::with_seed(1);
    let names = Names::default();
    for _ in 0..3000 {
        let sizes = [(); 3].map(|()| rng.i64(1..13));
        let vars = names.vars(&sizes.map(Index::from));
        let values = sizes.map(|size| rng.i64(0..size));
        let (index, wanted) = random_index(&mut rng, &vars, &values, 3);
        let value_of = |index: &Index| evaluate(index, &vars, &values);
        assert_eq!(value_of(&index), wanted, "{index:?}");

        let bound = rng.i64(1..40);
        let condition = index.below(bound);
        let holds = match condition.node() {
            Node::Below(a, b) => value_of(a) < value_of(b),
            _ => condition.as_boolean().unwrap(),
        };
        assert_eq!(holds, wanted < bound, "{index:?} < {bound}");
        if wanted >= 0 {
            let confined = value_of(&index.confined(&bound.into()));
            assert!((0..bound).contains(&confined) && (confined == wanted || !holds));
        }
    }
}

fn dynamic_size(axis: usize) -> Index {
    let size = Expr::new(Node::Dimension { argument: 0, axis }, Scalar::I64);
    Index::opaque(size, Known::NonNegative)
}

#[test]
fn a_position_linearizes_back_to_its_offset() {
    let names = Names::default();
    for shape in [
        vec![5.into(), 7.into(), 1.into(), 12.into()],
        vec![dynamic_size(0), 8.into(), dynamic_size(1)],
        vec![3.into(), (dynamic_size(0) - 2).as_size(), 6.into()],
    ] {
        let chunk = names.var(dynamic_size(2));
        for lane in 0..4 {
            let offset = Index::from(&chunk) * 4 + lane;
            assert_eq!(linearize(&delinearize(&offset, &shape), &shape), offset);
        }
    }
}

#[test]
fn an_offset_delinearizes_back_to_its_position_with_dynamic_sizes() {
    let shape = [dynamic_size(0), dynamic_size(1), 3.into()];
    let position = indices(&Names::default().vars(&shape));
    assert_eq!(delinearize(&linearize(&position, &shape), &shape), position);
}

#[test]
fn neighbours_stay_neighbours_through_remainders_and_tails() {
    let start = Index::from(&Names::default().var(1000)) * 4;
    let wrapped = |lane| (&start + lane).confined(&120.into()) % 12;
    assert!(wrapped(0).is_multiple_of(4));
    assert!((wrapped(3) - wrapped(0)).is(3));
    assert_eq!((&start + 3).below(120), start.below(120));
}

#[test]
fn special_values_have_the_right_bits() {
    assert_eq!(Scalar::F32.one(), 1f32.to_bits().into());
    assert_eq!(Scalar::F64.greatest(), f64::INFINITY.to_bits());
    assert_eq!(
        (Scalar::F16.one(), Scalar::F16.greatest()),
        (0x3c00, 0x7c00)
    );
    assert_eq!(Scalar::I8.sign_extend(Scalar::I8.greatest()), 127);
}
