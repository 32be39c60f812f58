//! Weights, state, donation and supplied results from Rust, on every device.

use std::{fs, ptr, thread};

use model::{
    Kernels,
    runtime::{Array, ArrayView, CudaStream, DeviceKind, Element, Error, Layout, Tensor, Weights},
};

const SCALE: [f32; 5] = [2.0, -1.0, 0.5, 3.0, 7.0];
const TABLE: i32 = 262_144;

fn layout(element: Element, shape: &[u64]) -> Layout {
    let shape = shape.to_vec();
    Layout { element, shape }
}

/// Element n of the table is 3 n.
fn arrays() -> [(String, Layout, Vec<u8>); 2] {
    let scale = SCALE.map(f32::to_le_bytes).concat();
    let table = (0..TABLE).flat_map(|n| (3 * n).to_le_bytes()).collect();
    [
        ("scale".into(), layout(Element::F32, &[5]), scale),
        ("table".into(), layout(Element::I32, &[TABLE as u64]), table),
    ]
}

fn on_every_device(test: impl Fn(&Kernels, &Weights)) {
    let weights = Weights::from_arrays(arrays()).unwrap();
    for kind in [
        DeviceKind::Cpu,
        DeviceKind::Sim,
        DeviceKind::Cuda,
        DeviceKind::Hip,
        DeviceKind::Vulkan,
    ] {
        eprintln!("on {kind}");
        let kernels = Kernels::open_with_weights(Some(kind.into()), &weights);
        test(&kernels.unwrap(), &weights);
    }
}

fn upload(kernels: &Kernels, numbers: &[i32]) -> Tensor {
    let view = ArrayView::from(numbers);
    view.upload(kernels.program().context()).unwrap()
}

fn download(kernels: &Kernels, tensor: &Tensor) -> Vec<i32> {
    kernels.program().synchronize().unwrap();
    Array::<i32, 1>::download(tensor).unwrap().data
}

fn add(kernels: &Kernels, at: i64) -> i32 {
    kernels.call_add(at).unwrap().data[0]
}

#[test]
fn a_cache_is_filled_in_place() {
    on_every_device(|kernels, _| {
        let context = kernels.program().context();
        // SAFETY: null is the default stream.
        let default = unsafe { CudaStream::from_raw(ptr::null_mut()) };
        let rng = &mut fastrand::Rng::with_seed(1);
        let mut wanted = Vec::from_iter((0..37 * 5).map(|_| rng.f32()));
        let mut cache = ArrayView::new(&wanted, [37, 5]).upload(context).unwrap();
        let mut scaled = Tensor::empty(context, layout(Element::F32, &[5])).unwrap();
        let addresses = (scaled.address(), cache.address());
        for at in [36, 0, 11, 12] {
            let row = [(); 5].map(|()| rng.f32());
            (0..5).for_each(|i| wanted[5 * at + i] = row[i] * SCALE[i]);
            let row = ArrayView::from(&row[..]).upload(context).unwrap();
            let stream = context.stream().filter(|_| at % 2 == 0).map(|_| default);
            let results = kernels.enqueue_store_into(stream, cache, &row, at as i64, scaled);
            (scaled, cache) = results.unwrap();
        }
        kernels.program().synchronize().unwrap();
        assert_eq!((scaled.address(), cache.address()), addresses);
        assert_eq!(Array::<f32, 2>::download(&cache).unwrap().data, wanted);
        assert_eq!(
            Array::<f32, 1>::download(&scaled).unwrap().data,
            wanted[60..65]
        );
    });
}

#[test]
fn a_tensor_that_can_still_be_seen_never_changes() {
    on_every_device(|kernels, _| {
        let x = upload(kernels, &[3, -4, 5]);
        let results = kernels.program().call("square", &[x.clone().into()]);
        assert_eq!(download(kernels, &results.unwrap()[0]), [9, 16, 25]);

        let refusal = kernels.enqueue_square(None, x.clone()).unwrap_err();
        let words = "donated argument 0 of @square has a clone";
        assert!(refusal.to_string().starts_with(words), "{refusal}");
        let spare = upload(kernels, &[0; 3]);
        let refusal = kernels.enqueue_sum_and_product_into(None, &x, spare, x.clone());
        let words = "the buffer for result 1 of @sum_and_product overlaps argument 0";
        assert!(refusal.unwrap_err().to_string().starts_with(words));
        assert_eq!(download(kernels, &x), [3, -4, 5]);
    });
}

#[test]
fn some_results_may_be_supplied_and_any_may_be_empty_or_unsigned() {
    on_every_device(|kernels, _| {
        let program = kernels.program();
        for x in [&[][..], &[7, -1, 2]] {
            let unsigned = layout(Element::Ui32, &[x.len() as u64]);
            let product = Tensor::empty(program.context(), unsigned).unwrap();
            let (address, arguments) = (product.address(), vec![upload(kernels, x).into()]);
            let results =
                program.call_into("sum_and_product", arguments, vec![None, Some(product)]);
            let [sum, product] = results.unwrap().try_into().unwrap();
            assert_eq!(
                (product.address(), product.layout()),
                (address, sum.layout())
            );
            assert!(
                download(kernels, &sum)
                    .into_iter()
                    .eq(x.iter().map(|x| x + x))
            );
            let fourth = kernels.enqueue_square(None, product).unwrap();
            assert!(
                download(kernels, &fourth)
                    .into_iter()
                    .eq(x.iter().map(|x| x.pow(4)))
            );
        }
    });
}

#[test]
fn a_buffer_that_does_not_fit_its_result_is_refused() {
    let weights = Weights::from_arrays(arrays()).unwrap();
    let open = |weights| Kernels::open_with_weights(Some(DeviceKind::Cpu.into()), weights);
    let (kernels, others) = (
        open(&weights).unwrap(),
        Weights::from_arrays(arrays()).unwrap(),
    );
    let floats = Tensor::empty(kernels.program().context(), layout(Element::F32, &[2]));
    for (buffers, words) in [
        (vec![None], "has 2 result(s), and was given buffers for 1"),
        (
            vec![floats.ok(), None],
            "must be tensor<?xi32>, and is tensor<2xf32>",
        ),
        (
            vec![None, Some(upload(&kernels, &[0]))],
            "is tensor<2xi32>, and the buffer for result 1 is tensor<1xi32>",
        ),
        (
            vec![None, Some(upload(&open(&others).unwrap(), &[0; 2]))],
            "belongs to another context",
        ),
    ] {
        let arguments = vec![upload(&kernels, &[1, 2]).into()];
        let refusal = (kernels.program()).call_into("sum_and_product", arguments, buffers);
        assert!(
            matches!(&refusal, Err(Error::Argument(why)) if why.contains(words)),
            "{refusal:?}"
        );
    }
}

#[test]
fn state_can_be_saved_and_restored() {
    on_every_device(|kernels, weights| {
        let sibling = Kernels::load_with_weights(kernels.program().context(), weights).unwrap();
        kernels.enqueue_add(None, 1).unwrap();
        let saved = kernels.program().save_state().unwrap();
        assert_eq!((add(kernels, 10), add(&sibling, 2)), (133, 106));
        for kernels in [kernels, &sibling] {
            kernels.program().restore_state(&saved).unwrap();
            assert_eq!(add(kernels, 4), 115);
        }
        let others = Weights::from_arrays(arrays()).unwrap();
        let stranger = Kernels::open_with_weights(Some(DeviceKind::Cpu.into()), &others).unwrap();
        assert!(stranger.program().restore_state(&saved).is_err());
    });
}

#[test]
fn threads_open_libraries_with_the_same_weights() {
    on_every_device(|kernels, weights| {
        let device = kernels.program().context().device();
        thread::scope(|scope| {
            for at in 1..4 {
                scope.spawn(move || {
                    let own = Kernels::open_with_weights(Some(device), weights).unwrap();
                    assert_eq!(
                        [add(&own, at.into()), add(&own, 1)],
                        [100 + 3 * at, 103 + 3 * at]
                    );
                });
            }
        });
    });
}

#[test]
fn weights_in_memory_are_checked() {
    let refusal = |arrays: Vec<_>| {
        let weights = Weights::from_arrays(arrays);
        let opened = weights.and_then(|it| Kernels::open_with_weights(None, &it));
        opened.err().unwrap().to_string()
    };
    let [scale, table] = arrays();
    let short = (scale.0.clone(), scale.1.clone(), vec![0; 3]);
    assert!(refusal(vec![short]).starts_with("weight `scale`: tensor<5xf32> takes 20 bytes"));
    assert_eq!(
        refusal(vec![scale.clone(), scale, table]),
        "weight `scale` is given twice"
    );
}

#[test]
fn a_file_that_has_changed_since_it_was_mapped_is_not_read() {
    let header = r#"{"scale": {"dtype": "F32", "shape": [5], "data_offsets": [0, 20]},
        "table": {"dtype": "I32", "shape": [262144], "data_offsets": [20, 1048596]}}"#;
    let [(.., scale), (.., table)] = arrays();
    let file = tempfile::NamedTempFile::new().unwrap();
    let length = header.len().to_le_bytes();
    fs::write(&file, [&length, header.as_bytes(), &scale, &table].concat()).unwrap();
    let weights = Weights::open([&file]).unwrap();
    let open = |kind: DeviceKind| Kernels::open_with_weights(Some(kind.into()), &weights);

    let before = open(DeviceKind::Cpu).unwrap();
    fs::write(&file, "").unwrap();
    assert_eq!(add(&before, 5), 115);
    let refusal = open(DeviceKind::Sim).err().unwrap().to_string();
    assert!(refusal.contains("`scale`") && refusal.ends_with("has changed since it was opened"));
}
