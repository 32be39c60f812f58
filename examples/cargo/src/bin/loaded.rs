//! Opens the library that its argument names, and calls an entry by name. It needs no compiler.

use drykiln_runtime::{Array, ArrayView, Error, Library, Program};

fn main() -> Result<(), Error> {
    let path = std::env::args().nth(1).unwrap_or("distance.so".into());
    let program = Program::open(&Library::open(path.as_ref())?, None)?;
    let x = ArrayView::new(&[1f32, 2.0, 3.0], [3]).upload(program.context())?;
    let y = ArrayView::new(&[4f32, 6.0, 3.0], [3]).upload(program.context())?;
    let results = program.call("main", &[x.into(), y.into()])?;
    println!("{}", Array::<f32, 0>::download(&results[0])?.data[0]);
    Ok(())
}
