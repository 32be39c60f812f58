//! A generated Rust module, on every device.

use std::{env, fs, os::unix::fs::PermissionsExt, process::Command, ptr, thread};

use every_kind::{
    Kernels,
    runtime::{
        Array, ArrayView, Complex, CudaStream, DeviceKind, bf16, f8E4M3FN, f8E5M2FNUZ, f16, i4, u4,
    },
};

fn on_every_device(test: impl Fn(&Kernels)) {
    for &kind in DeviceKind::ALL
        .iter()
        .filter(|&&kind| kind != DeviceKind::Auto)
    {
        eprintln!("on {kind}");
        test(&Kernels::open(Some(kind)).unwrap());
    }
}

#[test]
fn every_type_crosses() {
    on_every_device(|kernels| {
        let (half, brain) = (f16::from_bits(0x3c01), bf16::from_bits(0x3f81));
        let scalars = kernels.call_scalars_0__(true, -5, -7 << 40, half, brain, 0.1, 65000);
        assert_eq!(scalars, Ok((65000, 0.1, brain, half, -7 << 40, -5, true)));
        assert_eq!(
            (kernels.call_open(), kernels.call_const()),
            (Ok(()), Ok(42))
        );

        let halves = [half, f16::from_bits(0xc000)];
        let a = ArrayView::new(&[true, false, true], [3]);
        let (b, c) = (
            ArrayView::new(&[200], []),
            ArrayView::new(&halves, [1, 2, 1]),
        );
        let d = ArrayView::new(&[], [0]);
        let got = kernels.call_Tensors(a, b, c, d).unwrap();
        assert_eq!(
            (got.3.view(), got.2.view(), got.1.view(), got.0.view()),
            (a, b, c, d)
        );
    });
}

#[test]
fn complex_fp8_and_int4_cross() {
    on_every_device(|kernels| {
        let (a, e) = (i4::new(-3).unwrap(), u4::new(13).unwrap());
        let (b, d) = (Complex::new(0.1, -2.5), Complex::new(-0.3, 7.0));
        let c = f8E4M3FN::from_f32(-1.25);
        assert_eq!(
            kernels.call_small_scalars(a, b, c, d, e),
            Ok((e, d, c, b, a))
        );
        let conjugates = kernels.call_conjugate([d, -d][..].into()).unwrap();
        assert_eq!(conjugates.data, [d.conj(), -d.conj()]);

        let values = Vec::from_iter(-8..7);
        let narrow = Vec::from_iter(values.iter().filter_map(|&value| i4::new(value)));
        let (same, wide) = kernels
            .call_nibbles(ArrayView::new(&narrow, [3, 5]))
            .unwrap();
        assert_eq!((same.data, wide.data), (narrow.clone(), values));
        let long = kernels.call_nibbles(ArrayView::new(&narrow[..4], [1, 3]));
        assert_eq!(
            long.unwrap_err().to_string(),
            "4 elements do not fill tensor<1x3xi4>"
        );

        let floats = [0.3, -1000.0, 1e-5];
        let rounded = kernels.call_eighths(floats[..].into()).unwrap();
        assert_eq!(rounded.data, floats.map(f8E5M2FNUZ::from_f32));
    });
}

#[test]
fn threads_share_the_kernels() {
    let check = |kernels: &Kernels, rows: usize| {
        let mut rng = fastrand::Rng::with_seed(rows as u64);
        let x = Vec::from_iter((0..rows * 13).map(|_| rng.i32(..)));
        let y = kernels
            .call_transpose(ArrayView::new(&x, [rows, 13]))
            .unwrap();
        let wanted = (0..x.len()).map(|at| x[at % rows * 13 + at / rows]);
        assert_eq!((y.shape, y.data), ([13, rows], wanted.collect()));
    };
    on_every_device(|kernels| {
        thread::scope(|scope| {
            for rows in [0, 1, 37, 65] {
                scope.spawn(move || check(kernels, rows));
            }
        });
    });
}

#[test]
fn tensors_stay_on_the_device_between_queued_calls() {
    on_every_device(|kernels| {
        let (program, x) = (
            kernels.program(),
            ArrayView::new(&[1, 2, 3, 4, 5, 6], [2, 3]),
        );
        // SAFETY: null is the default stream.
        let default = unsafe { CudaStream::from_raw(ptr::null_mut()) };
        let stream = program.context().stream().map(|_| default);
        let neighbour = Kernels::load(program.context()).unwrap();

        let once = kernels.enqueue_transpose(stream, &x.upload(program.context()).unwrap());
        let twice = neighbour.enqueue_transpose(None, &once.unwrap()).unwrap();
        program.synchronize().unwrap();
        neighbour.program().synchronize().unwrap();
        assert_eq!(Array::download(&twice).unwrap().view(), x);
        let mistaken = Array::<f32, 2>::download(&twice).unwrap_err();
        assert_eq!(
            mistaken.to_string(),
            "tensor<2x3xi32> is not a tensor<?x?xf32>"
        );
    });
}

#[test]
fn a_thread_may_wait_for_the_calls_of_another() {
    let kernels = Kernels::open(Some(DeviceKind::Cuda)).unwrap();
    let program = kernels.program();
    let indices = ArrayView::new(&[3], [1]).upload(program.context()).unwrap();
    kernels.enqueue_pick(None, &indices).unwrap();
    let heard = thread::scope(|scope| scope.spawn(|| program.synchronize()).join().unwrap());
    assert!(heard.is_err());
    assert_eq!(kernels.call_open(), heard);
    assert_eq!(
        (kernels.call_open(), program.synchronize()),
        (Ok(()), Ok(()))
    );
}

#[test]
fn data_must_fill_its_shape() {
    let kernels = Kernels::open(Some(DeviceKind::Cpu)).unwrap();
    let short = kernels.call_transpose(ArrayView::new(&[1, 2, 3], [2, 2]));
    assert_eq!(
        short.unwrap_err().to_string(),
        "tensor<2x2xi32> takes 16 bytes, and 12 were given"
    );
}

#[test]
fn a_linked_constant_that_has_changed_is_refused() {
    let table = [10_i32, 20, 30]
        .map(|n| std::hint::black_box(n).to_le_bytes())
        .concat();
    let (intact, scratch) = (
        env::current_exe().unwrap(),
        env::var("TEST_TMPDIR").unwrap(),
    );
    let mut program = fs::read(&intact).unwrap();
    for at in 0..program.len() {
        program[at] ^= u8::from(program[at..].starts_with(&table));
    }
    let damaged = format!("{scratch}/damaged");
    fs::copy(intact, &damaged).unwrap();
    fs::set_permissions(&damaged, fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(&damaged, program).unwrap();
    let run = Command::new(damaged)
        .arg("every_type_crosses")
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&run.stdout);
    assert!(said.contains("checksum of its constants"), "{said}");
}
