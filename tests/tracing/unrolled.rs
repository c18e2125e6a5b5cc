//! A twin rolls unrolled code up again. Whatever is rolled, it must compute and touch what the original does.

use std::fmt::Write;

use libtest_mimic::Failed;
use pitfalls::session::DeviceChoice;
use pitfalls::{gpu, ptx};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::cases::Case;
use crate::rig;

const VARIABLES: usize = 5;
const CASE: Case = Case { kernel: "unrolled", shared: 0, modes: &[] };

/// One line of a loop's body, over numbered variables.
#[derive(Clone, Debug)]
enum Line {
    /// Loads an element whose index grows by `stride` in each round, and wraps.
    Load {
        to: usize,
        stride: usize,
    },
    Store {
        from: usize,
    },
    Mix {
        to: usize,
        from: usize,
    },
    /// Adds a power of the round's number.
    Add {
        to: usize,
        power: u32,
    },
    /// Costs no instruction, since only the names change.
    Swap(usize, usize),
    /// Loads where `test` is odd. With `or_else`, it sets a constant elsewhere.
    LoadIf {
        to: usize,
        test: usize,
        or_else: bool,
    },
    /// Loads into a register of this round's own in the first trip of the outer loop, and uses that in each trip.
    /// It adds that to the variable at once, or else it becomes the variable.
    Cached {
        to: usize,
        adds: bool,
    },
    /// Keeps the variable's value in one round until the end.
    Keep {
        from: usize,
        round: usize,
    },
}

fn line() -> impl Strategy<Value = Line> {
    let variable = || 0..VARIABLES;
    prop_oneof![
        6 => (variable(), 0..7_usize).prop_map(|(to, stride)| Line::Load { to, stride }),
        4 => variable().prop_map(|from| Line::Store { from }),
        8 => (variable(), variable()).prop_map(|(to, from)| Line::Mix { to, from }),
        2 => (variable(), 0..3_u32).prop_map(|(to, power)| Line::Add { to, power }),
        3 => (variable(), variable()).prop_map(|(one, other)| Line::Swap(one, other)),
        3 => (variable(), variable(), any::<bool>()).prop_map(|(to, test, or_else)| Line::LoadIf { to, test, or_else }),
        2 => (variable(), any::<bool>()).prop_map(|(to, adds)| Line::Cached { to, adds }),
        2 => (variable(), 0..12_usize).prop_map(|(from, round)| Line::Keep { from, round }),
    ]
}

/// Writes PTX as a compiler would.
struct Unroller {
    text: String,
    /// The register of each variable.
    names: [usize; VARIABLES],
    /// The variables that keep their register when they change.
    in_place: [bool; VARIABLES],
    used: usize,
    kept: Vec<usize>,
}

impl Unroller {
    fn fresh(&mut self) -> usize {
        self.used += 1;
        self.used
    }

    /// The registers of a variable before and after it changes.
    fn change(&mut self, variable: usize) -> (usize, usize) {
        let old = self.names[variable];
        self.names[variable] = if self.in_place[variable] { old } else { self.fresh() };
        (old, self.names[variable])
    }

    fn add(&mut self, line: &Line, round: usize) -> std::fmt::Result {
        let own = self.fresh();
        let code = match *line {
            Line::Load { to, stride } => {
                let ((old, new), offset) = (self.change(to), 4 * (round * stride % 64));
                format!("ld.global.u32 %r{own}, [%in+{offset}]; mad.lo.u32 %r{new}, %r{old}, 3, %r{own};")
            }
            Line::Store { from } => format!("st.global.u32 [%out], %r{};", self.names[from]),
            Line::Mix { to, from } => {
                let (from, (old, new)) = (self.names[from], self.change(to));
                format!("mad.lo.u32 %r{new}, %r{old}, 5, %r{from};")
            }
            Line::Add { to, power } => {
                let (old, new) = self.change(to);
                format!("add.u32 %r{new}, %r{old}, {};", round.pow(power))
            }
            Line::Swap(one, other) => {
                self.names.swap(one, other);
                return Ok(());
            }
            Line::Keep { from, round: when } => {
                self.kept.extend((round == when).then_some(self.names[from]));
                return Ok(());
            }
            Line::LoadIf { to, test, or_else } => {
                let (test, (old, new)) = (self.names[test], self.change(to));
                let head = format!("and.b32 %r{own}, %r{test}, 1; setp.eq.u32 %p{own}, %r{own}, 0;");
                let load = format!("@%p{own} bra ELSE{own}; ld.global.u32 %r{new}, [%in+{}];", 4 * round);
                match or_else {
                    true => format!("{head} {load} bra END{own}; ELSE{own}: mov.u32 %r{new}, 7; END{own}:"),
                    false => format!("{head} mov.u32 %r{new}, %r{old}; {load} ELSE{own}:"),
                }
            }
            Line::Cached { to, adds: false } => {
                self.names[to] = own;
                format!("@!%again ld.global.u32 %r{own}, [%in+{}];", 4 * round)
            }
            Line::Cached { to, adds: true } => {
                let ((old, new), offset) = (self.change(to), 4 * round);
                format!("@!%again ld.global.u32 %r{own}, [%in+{offset}]; add.u32 %r{new}, %r{old}, %r{own};")
            }
        };
        writeln!(self.text, "{code}")
    }
}

/// A kernel that goes through the unrolled rounds twice, and stores a hash of all that it has worked out.
fn kernel(body: &[Line], rounds: usize, in_place: [bool; VARIABLES]) -> Result<ptx::Module, Failed> {
    let names = std::array::from_fn(|variable| variable);
    let mut unroller = Unroller { text: String::new(), names, in_place, used: VARIABLES, kept: Vec::new() };
    for round in 0..rounds {
        body.iter().try_for_each(|line| unroller.add(line, round))?;
    }
    let Unroller { text, names, used, kept, .. } = unroller;
    let start: String = (0..VARIABLES).map(|index| format!("mad.lo.u32 %r{index}, %t, 11, {index};\n")).collect();
    let hash: String = names.iter().chain(&kept).map(|name| format!("mad.lo.u32 %h, %h, 31, %r{name};\n")).collect();
    let text = format!(
        ".version 8.0\n.target sm_75\n.address_size 64
        .visible .entry unrolled(.param .u64 input, .param .u64 output) {{
        .reg .b32 %t, %h, %r<{count}>; .reg .pred %again, %done, %p<{count}>; .reg .b64 %in, %out;
        ld.param.u64 %in, [input]; ld.param.u64 %out, [output];
        mov.u32 %t, %tid.x; mad.wide.u32 %out, %t, 4, %out; mov.u32 %h, 0; mov.pred %again, 0;
        {start} TRIP: {text} {hash}
        mov.pred %done, %again; mov.pred %again, 1; @!%done bra TRIP;
        st.global.u32 [%out], %h; ret; }}",
        count = used + 1
    );
    Ok(ptx::Module::parse(&text, |_, _| None)?)
}

fn calls_of_hooks(module: &ptx::Module) -> usize {
    gpu::twin_alone(module, CASE.kernel).map_or(0, |text| text.matches("pitfalls_access, (pitfalls_0").count())
}

pub fn compute_the_same() -> Result<(), Failed> {
    let config = Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let config = proptest::test_runner::contextualize_config(Config { cases: 64, ..config });
    let kernels = (prop::collection::vec(line(), 1..9), 6..14_usize, any::<[bool; VARIABLES]>());
    TestRunner::new(config).run(&kernels, |(body, rounds, in_place)| {
        let run = |device| rig::run_in(kernel(&body, rounds, in_place).unwrap(), CASE, 1, device).unwrap();
        prop_assert_eq!(run(DeviceChoice::Rehearsal), run(DeviceChoice::Sim));
        Ok(())
    })?;
    Ok(())
}

/// The time to compile a twin depends on this.
pub fn have_hooks_for_one_round() -> Result<(), Failed> {
    let body = [
        Line::Load { to: 0, stride: 1 },
        Line::LoadIf { to: 1, test: 0, or_else: true },
        Line::Add { to: 2, power: 1 },
        Line::Swap(0, 2),
        Line::Store { from: 1 },
    ];
    let calls = |rounds| Ok::<_, Failed>(calls_of_hooks(&kernel(&body, rounds, [false; VARIABLES])?));
    assert_eq!(calls(1)?, 4);
    // The first and the last round can differ from the rest.
    assert!(calls(60)? <= 10, "{} calls", calls(60)?);
    Ok(())
}
