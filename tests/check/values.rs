//! What the account says that buffers hold, and the answers to `--why`.

use pitfalls::findings::{Holdings, Mode, Run};

use crate::fixtures::{Answer, Fixture};
use crate::support::{apply, check_lacks, discover};

const HISTORY: Fixture = Fixture("history");

fn holds<'a>(run: &'a Run, name: &str) -> &'a Holdings {
    run.diagnosis.account.buffers.iter().find(|buffer| buffer.name == name).unwrap().holds.as_ref().unwrap()
}

#[apply(discover!)]
#[on(sim, rehearsal, gpu)]
#[needs(check_lacks)]
fn a_value_is_followed_to_its_upload(device: &str) {
    let run = HISTORY.check(device, &["--why", "d_out[96]"]).run(0);
    let [history] = &run.diagnosis.why[..] else { panic!("{:?}", run.diagnosis.why) };
    let steps = history.steps.iter().map(|step| (step.location.as_ref().unwrap().line, step.value.as_deref().unwrap()));
    let expected = [
        ("raised", "282.5"),
        ("copied", "282"),
        ("stored", "282"),
        ("shuffled", "282"),
        ("mirrored", "282"),
        ("shared", "282"),
        ("scaled", "282"),
        ("shared", "94"),
        ("uploaded", "94"),
    ];
    assert_eq!(steps.collect::<Vec<_>>(), expected.map(|(comment, value)| (HISTORY.line(comment), value)));
    assert_eq!(history.steps[6].what, "thread 30 of block 1 computes `94 * 3`");
    assert_eq!(history.steps[8].what, "`d_in[94]` is copied from the host");
}

#[apply(discover!)]
#[needs(check_lacks)]
fn an_unseen_write_hides_only_the_zeros_within_its_reach() {
    let modes = |words: &[&str]| {
        let run = Fixture("beside_unwatched").check("sim", &[&["-arch=sm_80"], words].concat()).run(2);
        run.diagnosis.findings.iter().map(|finding| finding.mode).collect::<Vec<_>>()
    };
    assert_eq!(modes(&[]), [Mode::ZeroResult]);
    assert_eq!(modes(&["--", "input"]), []);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn why_is_in_text_and_html() {
    for format in ["--format=text", "--format=html"] {
        let answer = Answer::of(HISTORY.command("sim").args([format, "--why", "d_out[96]"]));
        let parts = ["is 282.5", "return x * factor;", "94 * 3", "holds at the end", "186.5, 189.5"];
        parts.iter().for_each(|part| assert!(answer.stdout.contains(part), "no {part:?} in {}", answer.stdout));
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn an_element_that_does_not_exist_is_said_so() {
    let run = HISTORY.check("sim", &["--why", "d_out[128]", "--why", "out[1]"]).run(0);
    let problems: Vec<_> = run.diagnosis.why.iter().map(|history| history.problem.as_deref().unwrap()).collect();
    let unknown = "no buffer on the device is called `out`; the names are `d_in`, `d_middle` and `d_out`";
    assert_eq!(problems, ["`d_out` has only 128 elements", unknown]);
    HISTORY.check("sim", &["--why", "d_out[i]"]).refused(&["as in 'd_out[96]'"]);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn the_account_shows_what_buffers_hold() {
    let run = HISTORY.check("sim", &[]).run(0);
    let first = ["0", "1", "2", "3"].map(String::from).into();
    assert_eq!(*holds(&run, "d_in"), Holdings { first, examined: 128, zero: 1, ..Holdings::default() });
    assert_eq!(holds(&run, "d_middle").first, ["186", "189", "180", "183"]);
}
