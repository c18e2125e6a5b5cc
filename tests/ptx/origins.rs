use pitfalls::evidence::Origin;

use crate::{HEADER, kernel, parse};

/// The origin of the address that this code leaves in `%rd9`.
fn origin(code: &str) -> Option<Origin> {
    let kernel = kernel(&format!("mul.wide.s32 %rd19, %r1, 4; {code} st.u32 [%rd9+4], 0;"));
    kernel.sites[kernel.sites.len() - 2].origin.clone()
}

#[test]
fn an_address_is_followed_to_its_argument() {
    for (code, offset) in [
        ("cvta.to.global.u64 %rd3, %rd2; add.s64 %rd9, %rd19, %rd3;", 8),
        ("mad.wide.s32 %rd9, %r1, 4, %rd1;", 0),
        ("cvta.to.global.u64 %rd3, %rd2; add.s64 %rd9, %rd1, %rd3;", 8),
        ("cvta.to.global.u64 %rd3, %rd2; sub.s64 %rd9, %rd3, %rd1;", 8),
        ("mul.lo.s64 %rd3, %rd2, %rd19; add.s64 %rd9, %rd1, %rd3;", 0),
        ("cvta.to.global.u64 %rd3, %rd1; ld.u64 %rd4, [%rd2]; add.s64 %rd9, %rd3, %rd4;", 0),
        ("mov.u64 %rd9, %rd1; LOOP: add.s64 %rd9, %rd9, 16; @%p1 bra LOOP;", 0),
        ("add.s64 %rd3, %rd1, 4; selp.b64 %rd9, %rd1, %rd3, %p1;", 0),
        ("ld.param.v2.u64 {%rd3, %rd9}, [both];", 24),
        ("mov.b64 %rd3, both; ld.param.u64 %rd9, [%rd3+8];", 24),
    ] {
        assert_eq!(origin(code), Some(Origin::Argument(offset)), "{code}");
    }
}

#[test]
fn an_address_is_followed_to_its_variable() {
    let table = origin("mov.u64 %rd3, table; cvta.global.u64 %rd4, %rd3; add.s64 %rd9, %rd4, %rd1;");
    assert_eq!(table, Some(Origin::Variable("table".into())));
    let tile = origin("mov.u32 %r2, tile; add.s32 %r3, %r2, %r1; cvt.u64.u32 %rd3, %r3; cvta.shared.u64 %rd9, %rd3;");
    assert_eq!(tile, Some(Origin::Shared("tile".into())));
}

#[test]
fn a_local_array_runs_to_the_next() {
    let arrays = "add.u64 %rd3, %SPL, 0; add.u64 %rd4, %SP, 32; add.s64 %rd5, %rd3, 8;";
    assert_eq!(origin(&format!("{arrays} add.s64 %rd9, %rd5, %rd19;")), Some(Origin::Local { offset: 0, size: 32 }));
    assert_eq!(origin(&format!("{arrays} or.b64 %rd9, %rd4, 4;")), Some(Origin::Local { offset: 32, size: 16 }));
}

#[test]
fn doubt_gives_no_origin() {
    let pointers = "cvta.to.global.u64 %rd3, %rd1; cvta.to.global.u64 %rd4, %rd2;";
    for code in [
        "ld.u64 %rd5, [%rd3]; add.s64 %rd9, %rd5, %rd19;",
        "selp.b64 %rd9, %rd3, %rd4, %p1;",
        "selp.b64 %rd9, %rd3, 0, %p1;",
        "mov.u64 %rd9, %rd3; LOOP: mov.u64 %rd5, %rd9; mov.u64 %rd9, %rd4; mov.u64 %rd4, %rd5; @%p1 bra LOOP;",
        "sub.s64 %rd5, %rd2, %rd1; add.s64 %rd9, %rd3, %rd5;",
        "neg.s64 %rd5, %rd3; add.s64 %rd6, %rd5, %rd4; add.s64 %rd9, %rd3, %rd6;",
        "ld.u64 %rd5, [%rd3]; ld.u64 %rd6, [%rd4]; sub.s64 %rd7, %rd3, %rd5; add.s64 %rd9, %rd7, %rd6;",
        "mov.u64 %rd9, %SP;",
    ] {
        assert_eq!(origin(&format!("{pointers} {code}")), None, "{code}");
    }
    assert_eq!(origin("add.s64 %rd9, %rd1, %rd2;"), None);
    assert_eq!(origin("ld.u64 %rd3, [table]; add.s64 %rd9, %rd3, %rd2;"), None);
}

#[test]
fn a_pointer_is_followed_into_a_function_if_its_callers_agree() {
    let call = |pointer: &str| format!("{{ .param .b64 p; st.param.b64 [p], {pointer}; call walk, (p); }}");
    let origin = |first: &str, second: &str| {
        let text = format!(
            "{HEADER}
            .func walk(.param .b64 node) {{
                .reg .b64 %rd<3>; ld.param.u64 %rd1, [node]; st.u32 [%rd1], 0; add.s64 %rd2, %rd1, 4; {} ret;
            }}
            .entry k(.param .u64 a, .param .u64 b) {{
                .local .b8 depot[8]; .reg .b64 %SPL, %rd<4>; mov.u64 %SPL, depot;
                ld.param.u64 %rd1, [a]; ld.param.u64 %rd2, [b]; add.u64 %rd3, %SPL, 0; {} {} ret;
            }}",
            call("%rd2"),
            call(first),
            call(second)
        );
        parse(&text).unwrap().kernel("k").unwrap().sites[1].origin.clone()
    };
    assert_eq!(origin("%rd2", "%rd2"), Some(Origin::Argument(8)));
    assert_eq!(origin("%rd1", "%rd2"), None);
    assert_eq!(origin("%rd3", "%rd3"), None);
}
