use pitfalls::evidence::{Action, Look, WarpOp};

use crate::{kernel, loads};

#[test]
fn a_load_polls_when_a_loop_waits_on_it() {
    let polls = |code: &str| loads(code).iter().map(|&(polls, _)| polls).collect::<Vec<_>>();
    let test = "setp.eq.s32 %p1, %r2, 0;";
    let load = "ld.volatile.u32 %r2, [%rd1];";
    assert_eq!(polls(&format!("L: {load} {test} @%p1 bra L;")), [true]);
    assert_eq!(polls(&format!("L: add.s64 %rd3, %rd1, 4; ld.u32 %r2, [%rd3]; membar.gl; {test} @%p1 bra L;")), [true]);
    assert_eq!(polls(&format!("{load} {test} @!%p1 bra OUT; L: {load} {test} @%p1 bra L; OUT:")), [true, true]);
    let in_outer_loop = format!("OUTER: add.s64 %rd1, %rd1, 4; L: {load} {test} @%p1 bra L; @%p2 bra OUTER;");
    assert_eq!(polls(&in_outer_loop), [true]);

    assert_eq!(polls(&format!("L: add.s64 %rd1, %rd1, 4; {load} {test} @%p1 bra L;")), [false]);
    assert_eq!(polls(&format!("L: {load} {test} @%p1 bra SKIP; st.u32 [%rd2], 1; SKIP: @%p2 bra L;")), [false]);
    assert_eq!(polls(&format!("L: st.u32 [%rd2], 1; ld.u32 %r2, [%rd1]; {test} @%p1 bra L;")), [false]);
}

#[test]
fn a_look_before_an_atomic_is_harmless_only_if_the_atomic_checks_again() {
    let (rechecked, trusted) = (Some(Look::Rechecked), Some(Look::Trusted));
    let look = |code: &str| loads(code)[0].1;
    let decided = |then: &str| look(&format!("ld.u32 %r2, [%rd1]; setp.ge.s32 %p1, %r2, %r1; @%p1 bra SKIP; {then}"));
    assert_eq!(decided("cvta.to.global.u64 %rd3, %rd1; atom.global.max.s32 %r3, [%rd3], %r1; SKIP:"), rechecked);
    assert_eq!(
        decided("atom.add.s32 %r3, [%rd1], -1; setp.gt.s32 %p2, %r3, 0; @%p2 st.u32 [%rd2], 1; SKIP:"),
        rechecked
    );
    assert_eq!(decided("atom.add.s32 %r3, [%rd1], -1; st.u32 [%rd2], %r3; SKIP:"), trusted);
    assert_eq!(decided("atom.exch.b32 %r3, [%rd1], %r1; SKIP:"), trusted);

    let guess = "ld.u32 %r2, [%rd1]; L: add.s32 %r4, %r2, 1; atom.cas.b32 %r3, [%rd1], %r2, %r4;";
    assert_eq!(look(&format!("{guess} setp.ne.s32 %p1, %r3, %r2; mov.u32 %r2, %r3; @%p1 bra L;")), rechecked);
    assert_eq!(look(guess), trusted);
    let twice = |register| format!("mul.wide.s32 %rd1{register}, %r1, 4; add.s64 %rd{register}, %rd1, %rd1{register};");
    assert_eq!(
        look(&format!("{} ld.u32 %r2, [%rd3]; {} atom.cas.b32 %r3, [%rd4], %r2, 0;", twice(3), twice(4))),
        trusted
    );

    let (claim, count) = ("atom.exch.b32 %r3, [%rd1], 1;", "red.add.u32 [%rd2], 1;");
    let own = "mul.wide.s32 %rd3, %r1, 4; add.s64 %rd4, %rd2, %rd3; st.u32 [%rd4], %r5;";
    assert_eq!(decided(&format!("{claim} {count} SKIP:")), trusted);
    assert_eq!(decided(&format!("{count} {claim} SKIP:")), trusted);
    assert_eq!(decided(&format!("{claim} mov.u32 %r5, 1; SKIP: {own}")), trusted);
    assert_eq!(decided(&format!("{claim} SKIP: {count} {own}")), rechecked);
    assert_eq!(decided(&format!("{claim} st.u32 [%rd2], 1; SKIP:")), rechecked);
    assert_eq!(decided(&format!("{claim} setp.ne.s32 %p2, %r3, 0; @%p2 bra SKIP; {count} SKIP:")), rechecked);

    assert_eq!(decided("atom.max.s32 %r3, [%rd1+4], %r1; SKIP:"), None);
    assert_eq!(decided("st.u32 [%rd2], 1; SKIP: atom.max.s32 %r3, [%rd1], %r1;"), None);
    assert_eq!(look("ld.u32 %r2, [%rd1]; add.s32 %r3, %r2, 1; atom.exch.b32 %r4, [%rd1], %r3;"), None);
}

#[test]
fn only_the_first_fence_of_a_critical_section_follows_a_wait() {
    let lock = "L: atom.cas.b32 %r2, [%rd1], 0, 1; setp.ne.s32 %p1, %r2, 0; @%p1 bra L;";
    let kernel = kernel(&format!("membar.gl; {lock} membar.gl; st.u32 [%rd2], 1; membar.gl;"));
    let follows =
        |action: &Action| if let Action::Fence { follows_wait, .. } = action { Some(*follows_wait) } else { None };
    assert_eq!(kernel.sites.iter().filter_map(|site| follows(&site.action)).collect::<Vec<_>>(), [false, true, false]);
}

#[test]
fn a_shuffle_is_guarded_when_its_result_can_be_ignored() {
    let guarded = |uses: &str| {
        let kernel = kernel(&format!("setp.lt.s32 %p1, %r1, 7; shfl.sync.down.b32 %r2|%p2, %r1, 1, 31, -1; {uses}"));
        kernel.sites[0].action == Action::Warp(WarpOp::Shuffle { down: true, guarded: true })
    };
    let store = "st.u32 [%rd1], %r4;";
    assert!(guarded(&format!("selp.b32 %r3, %r2, 0, %p1; add.s32 %r4, %r3, %r1; {store}")));
    assert!(guarded(&format!("add.s32 %r3, %r2, %r1; selp.b32 %r4, %r3, %r1, %p1; {store}")));
    assert!(guarded(&format!("@%p2 add.s32 %r4, %r2, %r1; {store}")));
    assert!(guarded(&format!("@%p1 bra SKIP; add.s32 %r4, %r2, %r1; SKIP: {store}")));
    assert!(guarded(&format!(
        "setp.gt.s32 %p3, %r2, %r1; and.pred %p4, %p3, %p1; selp.b32 %r4, %r2, %r1, %p4; {store}"
    )));
    let by_branch = "mov.pred %p3, 0; @%p1 bra SKIP; setp.gt.s32 %p3, %r2, %r1; SKIP:";
    assert!(guarded(&format!("{by_branch} selp.b32 %r4, %r2, %r1, %p3; {store}")));

    assert!(!guarded(&format!("add.s32 %r4, %r2, %r1; {store}")));
    assert!(!guarded(&format!("setp.gt.s32 %p3, %r2, %r1; selp.b32 %r4, %r2, %r1, %p3; {store}")));
    assert!(!guarded(&format!("add.s32 %r3, %r2, %r1; shfl.sync.down.b32 %r4, %r3, 2, 31, -1; @%p1 {store}")));
}
