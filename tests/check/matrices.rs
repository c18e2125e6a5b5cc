//! Buffers that have rows and columns.

use pitfalls::findings::{Matrix, Run};

use crate::fixtures::{Answer, Fixture};
use crate::support::{apply, check_lacks, discover};

const MATRICES: Fixture = Fixture("matrices");

fn matrix<'a>(run: &'a Run, name: &str) -> Option<&'a Matrix> {
    run.diagnosis.account.buffers.iter().find(|buffer| buffer.name == name).unwrap().matrix.as_ref()
}

#[apply(discover!)]
#[on(sim, rehearsal, gpu)]
#[needs(check_lacks)]
fn rows_come_from_evidence(device: &str) {
    let run = MATRICES
        .check(device, &["--why=image[3][4]", "--why=image[124]", "--why=image[0][40]", "--why=list[1][1]"])
        .run(1);
    let shape = |name| matrix(&run, name).map(|matrix| (matrix.size, matrix.block));
    assert_eq!(shape("image"), Some(([20, 40], [Some(16); 2])));
    assert_eq!(shape("turned"), Some(([40, 20], [Some(16); 2])));
    assert_eq!(shape("large"), Some(([4096, 4096], [Some(16); 2])));
    assert_eq!(shape("fixed"), Some(([32, 64], [Some(16); 2])));
    assert_eq!(shape("pitched"), Some(([6, 10], [None; 2])));
    assert_eq!(["paired", "fixedPairs", "list", "reused", "overlapped"].map(shape), [None; 5]);
    let why: Vec<_> = run.diagnosis.why.iter().map(|history| history.value.as_deref()).collect();
    assert_eq!(why, [Some("304"), Some("304"), None, None]);
    assert!(run.diagnosis.why[1].steps[0].what.contains("`image[3][4]`"), "{:#?}", run.diagnosis.why);
    let partial = matrix(&run, "partial").unwrap();
    let written = [[4; 16].as_slice(), &[0; 4]].concat();
    assert!(partial.cells.iter().all(|row| row.iter().map(|cell| cell.written).eq(written.iter().copied())));
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_matrix_is_drawn_with_its_blocks() {
    let text = Answer::of(MATRICES.command("sim").env("NO_COLOR", "1")).stdout;
    assert!(text.contains("  [16] ■ ■ ■ ■ ■ ■ ■ ■│■ ■ ■ ■ ■ ■ ■ ■│· · · ·\n"), "{text}");
    assert!(text.contains("────┼────") && text.contains("`partial[0][32]`"), "{text}");
}
