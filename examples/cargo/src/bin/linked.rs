//! Calls kernels that are linked into the program, through their generated module.

mod distance {
    include!(concat!(env!("OUT_DIR"), "/distance.rs"));
}

fn main() -> Result<(), drykiln_runtime::Error> {
    let (x, y) = ([1.0, 2.0, 3.0], [4.0, 6.0, 3.0]);
    let distance = distance::Kernels::open(None)?.call_main(x[..].into(), y[..].into())?;
    println!("{}", distance.data[0]);
    Ok(())
}
