use std::collections::HashMap;

use crate::*;

const PROGRAM: &str = "\
func.func @main(%x: f32) -> f32 {
  %two = arith.constant 2.0 : f32
  %sum = arith.addf %x, %two fastmath<nnan> : f32
  %unused = arith.mulf %sum, %sum : f32
  return %sum : f32
}";

fn parse<'c>(context: &'c Context, source: &str) -> Module<'c> {
    Module::parse(context, source, "in.mlir").unwrap()
}

fn names(op: Operation<'_>) -> Vec<&str> {
    op.walk().into_iter().map(Operation::name).collect()
}

fn find<'c>(module: &Module<'c>, name: &str) -> Operation<'c> {
    let mut ops = module.operation().walk().into_iter();
    ops.find(|op| op.is(name)).unwrap()
}

#[test]
fn reads_ops_values_and_uses() {
    let context = Context::new();
    let module = parse(&context, PROGRAM);
    let main = module.lookup("main").unwrap();
    let expected = "func.func arith.constant arith.addf arith.mulf func.return";
    assert_eq!(names(main).join(" "), expected);

    let add = find(&module, "arith.addf");
    let x = Definition::Argument(main.body(), 0);
    assert_eq!(add.operand(0).definition(), x);
    assert_eq!(add.operand(1).as_constant().unwrap().as_float(), Some(2.0));
    assert_eq!(add.result(0).uses().len(), 3);
    assert_eq!(add.attributes()[0].0, "fastmath");
    assert_eq!(add.error("no").to_string(), "in.mlir:3:10: error: no");
    assert_eq!(add.ancestors().last(), Some(module.operation()));
}

fn to_bytecode(module: &Module<'_>) -> Vec<u8> {
    let raw = module.operation().raw();
    crate::text::collect_bytes(|sink, data| call!(mlirOperationWriteBytecode(raw, sink, data)))
}

#[test]
fn bytecode_keeps_the_program_and_its_locations() {
    let context = Context::new();
    let module = parse(&context, PROGRAM);
    let again = Module::parse(&context, to_bytecode(&module), "other").unwrap();
    let text = |module: &Module| module.operation().to_string_with_locations();
    assert_eq!(text(&again), text(&module));
}

#[test]
fn bad_input_gives_a_located_error_with_its_notes() {
    let context = Context::new();
    let source = "func.func @f(%x: f32) {\n  %y = arith.addi %x, %x : i32\n  return\n}";
    let error = Module::parse(&context, source, "in.mlir").unwrap_err();
    assert_eq!(error.position.unwrap().to_string(), "in.mlir:2:19");
    assert_eq!(error.notes[0].severity, Severity::Note);
    assert_eq!(context.take_diagnostics(), []);

    let bytecode = to_bytecode(&parse(&context, PROGRAM));
    assert!(Module::parse(&context, &bytecode[..bytecode.len() / 2], "cut").is_err());
    assert!(Type::parse(&context, "tensor<").is_err());
    assert!(Attribute::parse(&context, "#gpu<dim w>").is_err());
}

#[test]
fn a_module_of_launches_is_verified_whole() {
    let valid = "module attributes {gpu.container_module} {
      gpu.module @m { gpu.func @k(%x: f32) kernel { gpu.return } }
      func.func @f(%x: f32, %n: index) {
        gpu.launch_func @m::@k blocks in (%n, %n, %n) threads in (%n, %n, %n) args(%x : f32)
        return
      }
    }";
    let context = Context::new();
    parse(&context, valid);
    for (right, wrong, words) in [
        (
            "args(%x : f32)",
            "args(%n : index)",
            "type of function argument 0",
        ),
        ("@m::@k", "@m::@other", "is undefined"),
        (") kernel {", ") {", "missing the 'gpu.kernel' attribute"),
        ("func.func @f", "func.func @m", "redefinition of symbol"),
        (
            "{gpu.container_module}",
            "{gpu.container_module, plain}",
            "dialect-prefixed",
        ),
        ("  return", "  return %x : f32", "has 1 operands"),
    ] {
        let error = Module::parse(&context, valid.replace(right, wrong), "in.mlir").unwrap_err();
        assert!(error.message.contains(words), "{error}");
    }
}

#[test]
fn remarks_wait_on_the_context() {
    let context = Context::new();
    let mut module = parse(&context, PROGRAM);
    find(&module, "arith.addf").remark("kept");
    module.run_pipeline("cse").unwrap();
    let remarks = context.take_diagnostics();
    assert_eq!(remarks[0].to_string(), "in.mlir:3:10: remark: kept");
}

#[test]
fn builds_a_loop_from_a_detached_block() {
    let context = Context::new();
    let module = parse(&context, PROGRAM);
    let (add, multiply) = (find(&module, "arith.addf"), find(&module, "arith.mulf"));
    let (index, real) = (Type::index(&context), add.result(0).ty());

    let body = Block::new(add.location(), &[index, real]);
    let inside = Builder::at_end(body, add.location());
    let mut mapping = HashMap::from([(add.result(0), body.argument(1))]);
    let square = inside.clone_op(multiply, &mut mapping).result(0);
    inside.op("scf.yield").operand(square).build();
    assert_eq!(mapping[&multiply.result(0)], square);

    let outside = Builder::before(multiply);
    let bounds = [0, 3, 1].map(|bound| outside.int(index, bound));
    let repeat = outside.op("scf.for").operands(bounds).region(body);
    let power = repeat.operand(add.result(0)).result(real).value();
    multiply.replace_with(&[power]);
    module.verify().unwrap();
    assert!(module.to_string().contains("arith.mulf %arg2, %arg2"));
}

#[test]
fn segments_become_operand_segment_sizes() {
    let context = Context::new();
    let module = parse(&context, PROGRAM);
    let builder = Builder::before(find(&module, "func.return"));
    let size = builder.int(Type::index(&context), 4);
    let ty = Type::memref(&[None], Type::int(&context, 8), None);
    let alloc = builder.op("memref.alloc").segment([size]).segment([]);
    let alloc = alloc.result(ty).build();
    module.verify().unwrap();
    assert_eq!(alloc.operand_segments(), [vec![size], vec![]]);
}

#[test]
fn handles_outlive_erasing_and_passes() {
    let context = Context::new();
    let mut module = parse(&context, PROGRAM);
    let (add, multiply) = (find(&module, "arith.addf"), find(&module, "arith.mulf"));
    multiply.erase();
    assert_eq!((multiply.name(), multiply.block()), ("arith.mulf", None));
    assert_eq!(add.result(0).uses().len(), 1);

    module.run_pipeline("func.func(canonicalize)").unwrap();
    assert_ne!(find(&module, "arith.addf"), add);
    assert_eq!(add.operand(0).ty().to_string(), "f32");
}

#[test]
fn a_use_of_an_erased_op_stops_a_pipeline() {
    let context = Context::new();
    let mut module = parse(&context, PROGRAM);
    find(&module, "arith.constant").erase();
    let error = module.run_pipeline("canonicalize").unwrap_err();
    assert_eq!(error.position.unwrap().line, 3);
}

#[test]
fn a_failed_pipeline_changes_nothing() {
    let context = Context::new();
    let source = "func.func @f(%x: memref<f32>) {
        %dead = arith.constant 1 : i32
        memref.dealloc %x : memref<f32>
        return }";
    let mut module = parse(&context, source);
    let before = module.to_string();
    assert!(module.run_pipeline("no-such-pass").is_err());
    let failing = "canonicalize,ownership-based-buffer-deallocation";
    assert!(module.run_pipeline(failing).is_err());
    assert_eq!(module.to_string(), before);
}

#[test]
fn a_clone_is_independent() {
    let context = Context::new();
    let module = parse(&context, PROGRAM);
    let mut copy = module.clone();
    copy.run_pipeline("canonicalize").unwrap();
    assert!(names(module.operation()).contains(&"arith.mulf"));
    assert!(!names(copy.operation()).contains(&"arith.mulf"));
}

#[test]
fn decomposes_softmax_and_pack() {
    let context = Context::new();
    let source = "
        func.func @f(%x: tensor<5x8xf32>, %tiles: tensor<5x2x4xf32>) -> tensor<5x8xf32> {
          %s = linalg.softmax dimension(1) ins(%x : tensor<5x8xf32>)
              outs(%x : tensor<5x8xf32>) -> tensor<5x8xf32>
          %p = linalg.pack %s inner_dims_pos = [1] inner_tiles = [4] into %tiles
              : tensor<5x8xf32> -> tensor<5x2x4xf32>
          %u = linalg.unpack %p inner_dims_pos = [1] inner_tiles = [4] into %x
              : tensor<5x2x4xf32> -> tensor<5x8xf32>
          return %u : tensor<5x8xf32>
        }";
    let mut module = parse(&context, source);
    module.decompose_linalg().unwrap();
    let names = names(module.operation());
    assert!(names.contains(&"math.exp") && names.contains(&"tensor.expand_shape"));
    let gone = ["linalg.softmax", "linalg.pack", "linalg.unpack"];
    assert!(!names.iter().any(|name| gone.contains(name)));
}

#[test]
fn types_match_their_text() {
    let context = &Context::new();
    let half = Type::float(context, FloatKind::BF16);
    let shared = Attribute::parse(context, "#gpu.address_space<workgroup>").unwrap();
    let buffer = Type::memref(&[None, Some(3)], half, Some(shared));
    for (ty, text) in [
        (buffer, "memref<?x3xbf16, #gpu.address_space<workgroup>>"),
        (Type::vector(&[4], half), "vector<4xbf16>"),
        (Type::tensor(&[], Type::int(context, 1)), "tensor<i1>"),
        (Type::function(context, &[half], &[]), "(bf16) -> ()"),
    ] {
        assert_eq!(Type::parse(context, text), Ok(ty));
    }
    assert_eq!(buffer.shape(), Some(vec![None, Some(3)]));
    assert_eq!(buffer.element_count(), None);
    assert_eq!(buffer.memory_space(), Some(shared));
    assert_eq!(buffer.element().bit_width(), Some(16));
}

#[test]
fn reads_scalars_and_lists() {
    let context = &Context::new();
    let parse = |text| Attribute::parse(context, text).unwrap();
    assert_eq!(parse("-3 : i8").as_int(), Some(-3));
    assert_eq!(parse("-3 : i8").as_bits(), Some(253));
    assert_eq!(parse("253 : ui8").as_int(), Some(253));
    assert_eq!(parse("-1 : index").as_int(), Some(-1));
    assert_eq!(parse("true").as_int(), Some(1));
    assert_eq!(parse("1 : i128").as_int(), None);
    assert_eq!(parse("1.0 : f16").as_bits(), Some(0x3c00));
    assert_eq!(parse("1.0 : f16").as_int(), None);
    assert_eq!(Attribute::int(Type::int(context, 8), -3), parse("-3 : i8"));
    assert_eq!(Attribute::int(Type::int(context, 8), 253), parse("-3 : i8"));
    for list in [
        "array<i32: 1, -2>",
        "[1, -2]",
        "dense<[1, -2]> : vector<2xi64>",
    ] {
        assert_eq!(parse(list).as_ints(), Some(vec![1, -2]));
    }
    let nested = Attribute::nested_symbol(context, "a", &["b"]);
    assert_eq!(nested, parse("@a::@b"));
    assert_eq!(nested.as_symbol_path(), Some(vec!["a", "b"]));
}

#[test]
fn reads_the_bytes_of_dense_elements() {
    let context = &Context::new();
    let bytes = |text| Attribute::parse(context, text).unwrap().dense_bytes();
    for (text, expected) in [
        ("dense<[1, 258]> : tensor<2xi16>", &[1, 0, 2, 1][..]),
        ("dense<258> : tensor<2xi16>", &[2, 1, 2, 1]),
        ("dense<[true, false, true]> : tensor<3xi1>", &[1, 0, 1]),
        ("dense<true> : tensor<9xi1>", &[1; 9]),
        ("dense<> : tensor<0xf32>", &[]),
    ] {
        assert_eq!(bytes(text).unwrap(), expected, "{text}");
    }
    assert_eq!(bytes("dense_resource<absent> : tensor<2xi8>"), None);

    let source = r#"
        %0 = arith.constant dense_resource<weights> : tensor<2xi8>
        {-# dialect_resources: { builtin: { weights: "0x010000000709" } } #-}"#;
    let constant = find(&parse(context, source), "arith.constant");
    let weights = constant.attribute("value").unwrap();
    assert_eq!(*weights.dense_bytes().unwrap(), [7, 9]);
}

#[test]
fn reads_affine_maps() {
    let context = Context::new();
    let map = Attribute::parse(&context, "affine_map<(i, j)[n] -> (j floordiv 4, n)>");
    let (j, four) = (AffineExpr::Dimension(1), AffineExpr::Constant(4));
    let quotient = AffineExpr::Binary(AffineOperator::FloorDiv, j.into(), four.into());
    let expected = AffineMap {
        dimensions: 2,
        symbols: 1,
        results: vec![quotient, AffineExpr::Symbol(0)],
    };
    assert_eq!(map.unwrap().as_affine_map(), Some(expected));
}

#[test]
fn a_fused_location_lists_each_position_once() {
    let context = &Context::new();
    let at = |line| Location::new(context, "in.mlir", line, 1);
    let fused = Location::fused(context, [at(7).called_from(at(2)), at(2), at(4)]);
    let lines: Vec<_> = fused.positions().iter().map(|p| p.line).collect();
    assert_eq!(lines, [7, 2, 4]);
    assert_eq!(Location::unknown(context).position(), None);
}
