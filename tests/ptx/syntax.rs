use pitfalls::evidence::Image;
use pitfalls::ptx::{Initial, Instruction, Length, Module, Operand, source_name};

use crate::{HEADER, SAMPLER, parse, source};

fn instructions(module: &Module, opcode: &str) -> Vec<Instruction> {
    let body = module.functions.last().unwrap().body.as_ref().unwrap();
    body.instructions().map(|(_, each)| each.clone()).filter(|each| each.opcode == opcode.into()).collect()
}

#[test]
fn printing_keeps_every_variable_and_instruction() {
    let module = parse(SAMPLER).unwrap();
    let printed = module.to_string();
    assert_eq!(parse(&printed).unwrap().variables, module.variables);
    assert_eq!(parse(&printed).unwrap().to_string(), printed);
    for line in [
        "ld.global.nc.L1::evict_last.v2.f32 {pair_0, pair_1}, [%rd1+-8];",
        "add.s32 %r4, %r1, 22;",
        "setp.lt.and.s32 %p2|%p3, %r5, 16, !%p1;",
        "tex.2d.v4.f32.f32 {%f2, %f3, %f4, %f5}, [%rd1, {%f1, pair_1}];",
        "vadd.s32.u32.s32.sat %r6, %r5.b0, %r4.h1;",
        "mov.b64 {%r6, _}, %rd1;",
        "call (retval0), %rd2, (param0), prototype_0;",
    ] {
        assert!(printed.contains(line), "no `{line}` in\n{printed}");
    }
}

#[test]
fn initialisers_become_bits_and_addresses() {
    let module = parse(SAMPLER).unwrap();
    let variable = |name: &str| module.variables.iter().find(|variable| &*variable.name == name).unwrap();
    let address = |offset, byte| Initial::Address { symbol: "table".into(), generic: true, offset, byte };
    assert_eq!(variable("second").initial, [address(4, None)]);
    assert_eq!(variable("packed").initial, [Initial::Bits(1), address(8, Some(0)), address(8, Some(1))]);
    assert_eq!(variable("minus_one").initial, [Initial::Bits(0xffff_ffff)]);
    assert!(variable("minus_one").managed);
    assert_eq!(
        variable("weights").initial,
        [0.5, 0.0, 1.0, -2.0_f32].map(|value| Initial::Bits(value.to_bits().into()))
    );
    assert_eq!(variable("methods").size(), 16);
    assert_eq!(variable("dynamic").length, Length::Open);
}

#[test]
fn each_scope_has_its_own_registers_and_labels() {
    let module = parse(SAMPLER).unwrap();
    let [first, second] = &instructions(&module, "bra")[..] else { panic!("two branches stay") };
    assert_ne!(first.branch(), second.branch());
    let outer = instructions(&module, "shfl")[0].operands[0].clone();
    let Operand::Pair(_, outer) = outer else { panic!("{outer} is a pair") };
    let predicates = [&first.guard, &second.guard].map(|guard| guard.as_ref().unwrap().predicate.index);
    assert_ne!(predicates[0], predicates[1]);
    assert!(!predicates.contains(&outer.register().unwrap().index));
}

#[test]
fn names_are_told_apart() {
    let module =
        parse(&source("mov.u64 %rd3, table; mov.u64 %rd3, both; mov.u64 %rd3, k; mov.u32 %r2, %laneid;")).unwrap();
    let sources: Vec<Operand> = instructions(&module, "mov")[2..].iter().map(|each| each.operands[1].clone()).collect();
    let expected = [
        Operand::Variable("table".into()),
        Operand::Parameter("both".into()),
        Operand::Function("k".into()),
        Operand::Special("%laneid".into()),
    ];
    assert_eq!(sources, expected);
}

#[test]
fn an_unknown_instruction_passes_through() {
    let line = "frobnicate.shared::cluster.x9 {%r2, %r3}, [%rd1+4], 7;";
    assert!(parse(&source(line)).unwrap().to_string().contains(line));
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let windows = format!("\u{feff}{}\0", SAMPLER.replace('\n', "\r\n"));
    assert_eq!(parse(&windows).unwrap().functions, parse(SAMPLER).unwrap().functions);
}

#[test]
fn the_header_gives_the_image() {
    let image = |target: &str| parse(&format!(".version 8.7\n.target {target}")).unwrap().image();
    assert_eq!(image("sm_75, debug"), Image { architecture: 75, exact: false, ptx_version: Some(87) });
    assert_eq!(image("sm_100a"), Image { architecture: 100, exact: true, ptx_version: Some(87) });
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let error = |text: &str| parse(text).unwrap_err().to_string();
    assert_eq!(error(""), "line 1 of the PTX: expected `.version`, found the end");
    assert_eq!(error(&format!("{HEADER}\n.global .u33 x;")), "line 5 of the PTX: `.u33` is not a type");
    assert!(error(&source("bra nowhere;")).ends_with("`nowhere` is not declared"));
    assert!(error(&source("mov.u32 %r20, 1;")).ends_with("`%r20` is not declared"));
    assert!(error(&source("mov.u32 %r2, 1 / 0;")).ends_with("the expression has no value"));
}

#[test]
fn deep_nesting_is_refused() {
    for opening in ["{", "mov.u32 %r2, (", "mov.u32 %r2, -", "mov.u32 %r2, {", "ld.u32 %r2, ["] {
        let (start, repeated) = opening.split_at(opening.len() - 1);
        assert!(parse(&source(&format!("{start}{}", repeated.repeat(100_000)))).is_err());
    }
    assert!(parse(&source(&format!("mov.u32 %r2, {}", "-%".repeat(100_000)))).is_err());
    assert!(parse(&format!("{HEADER}.global .u8 x{} = {}", "[1]".repeat(100_000), "{".repeat(100_000))).is_err());
}

#[test]
fn symbols_get_their_source_names() {
    for (symbol, name) in [
        ("_Z4scanPfi", "scan"),
        ("_Z4peakIfEvPT_", "peak<float>"),
        ("_Z6reduceIiLj256EEvPT_", "reduce<int, 256>"),
        ("_ZZ4scanPfE6window", "window"),
        ("_ZZ4scanPfE6window_0", "window"),
        ("_ZZ4peakIfEvPT_E4best$0", "best"),
        ("_ZN12_GLOBAL__N_14stepEv", "step"),
        ("_ZN7physics5countE", "count"),
        ("_Z4sortIN6thrust6detail15normal_iteratorINS0_10device_ptrIfEEEES4_EvT_T0_", "sort<...>"),
        ("f", "f"),
        ("$str$1", "$str$1"),
        ("_Zbroken", "_Zbroken"),
    ] {
        assert_eq!(source_name(symbol), name);
    }
}
