use saxpy::{Kernels, runtime::Error};

fn main() -> Result<(), Error> {
    let (x, y) = ([1.0, 2.0, 3.0], [10.0, 20.0, 30.0]);
    let result = Kernels::open(None)?.call_main(2.0, x[..].into(), y[..].into())?;
    println!("{:?}", result.data);
    Ok(())
}
