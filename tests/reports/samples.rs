//! Reports made by hand, to reach what real runs seldom do.

use pitfalls::evidence::{Dim3, Location, Memory, Shape};
use pitfalls::findings::*;
use pitfalls::report::{self, Format};

/// Breaks out of HTML, XML and a terminal, if anything lets it.
pub const HOSTILE: &str =
    "\"'></code><script>document.title='owned'</script><img src=leak.png>]]>&amp;\x1b[2J\x07\u{9b}";

const SOURCE: &str = "\
__global__ void count(int *total) {
    *total += 1;
}

int main() {
    count<<<2, 32>>>(total);
}
";

pub fn written(format: Format, subject: Subject) -> String {
    let report = Report { device: DeviceName { kind: DeviceKind::Gpu, name: "NVIDIA T4".into() }, subject };
    let mut out = Vec::new();
    report::write(format, &report, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

pub fn program(run: Run) -> Subject {
    Subject::Program(Box::new(run))
}

pub fn at(line: u32) -> Location {
    Location { file: "my café/main.cu".into(), line }
}

pub fn touch(thread: u32, kind: TouchKind, value: &str) -> Touch {
    let (buffer, value) = ("total".into(), Some(value.into()));
    Touch { block: 0, thread, kind, buffer, element: 0, row_and_column: None, stray: false, value, line: Some(2) }
}

pub fn call(call: &str, arose: Option<&str>, error: Option<&str>) -> CallAccount {
    let (arose, error) = (arose.map(Into::into), error.map(Into::into));
    let (call, dropped) = (call.into(), error.is_some());
    CallAccount { call, detail: String::new(), location: Some(at(6)), count: 1, error, arose, dropped }
}

/// A buffer of `int`s, of which kernels wrote the first few.
pub fn buffer(elements: u64, written: u64) -> BufferAccount {
    let span = Cell::span(elements);
    let cell = |first: u64| {
        let elements = span.min(elements - first);
        Cell { elements, written: written.saturating_sub(first).min(elements), ..Cell::default() }
    };
    BufferAccount {
        name: "total".into(),
        memory: Memory::Device,
        location: None,
        bytes: elements * 4,
        element: 4,
        uploaded: 0,
        read: 0,
        written: written * 4,
        copied_back: elements * 4,
        holds: None,
        matrix: None,
        map: (0..elements).step_by(span as usize).map(cell).collect(),
    }
}

pub fn clean() -> Run {
    let shape = Shape { grid: Dim3([2, 1, 1]), block: Dim3([32, 1, 1]), shared: 0, cooperative: false };
    let touches = vec![touch(0, TouchKind::Write, "1"), touch(1, TouchKind::Write, "1")];
    let launch = LaunchAccount {
        kernel: "count".into(),
        shape,
        location: Some(at(6)),
        count: 1,
        error: None,
        touches,
        arguments: Vec::new(),
    };
    let calls = vec![call("cudaLaunchKernel", None, None)];
    let account = Account { calls, launches: vec![launch], buffers: vec![buffer(50, 1)], omitted: 0 };
    Run {
        name: "main.cu".into(),
        diagnosis: Diagnosis { account, ..Diagnosis::default() },
        sources: [(at(1).file.to_string(), SOURCE.into())].into(),
        ..Run::default()
    }
}

pub fn failing(mode: Mode) -> Run {
    use TouchKind::{Read, Write};
    let label = |line, label: &str| Label { location: at(line), label: label.into() };
    let mut run = clean();
    run.diagnosis.findings.push(Finding {
        about: Default::default(),
        mode,
        severity: Severity::Error,
        message: "something is amiss with `total`".into(),
        locations: vec![label(2, "written here"), label(6, "launched here")],
        notes: vec!["a note".into()],
        fix: "use `atomicAdd`".into(),
        cause: None,
        edit: None,
        count: 64,
        consequences: Vec::new(),
        story: vec![touch(0, Read, "0"), touch(1, Read, "0"), touch(0, Write, "1"), touch(1, Write, "1")],
    });
    run
}

pub fn scenario(expected: Mode, buggy: Run, fixed: Run) -> Subject {
    let [buggy, fixed] =
        [(buggy, Variant::Buggy), (fixed, Variant::Fixed)].map(|(run, side)| Run { variant: Some(side), ..run });
    Subject::Scenarios(vec![Comparison { title: "A title".into(), lesson: "A lesson.".into(), expected, buggy, fixed }])
}

/// A report of each kind, with `text` wherever a user's own can get to.
pub fn filled_with(text: &str) -> [Subject; 3] {
    let mut run = failing(Mode::GlobalRace);
    let location = Location { file: text.into(), line: 2 };
    [run.name, run.stdout] = [text.into(), text.into()];
    run.sources = [(text.into(), format!("\u{feff}// {text}\r\n\t{text}\r\n"))].into();
    run.values.push(Values { name: text.into(), elements: 1, ..Values::default() });
    run.diagnosis.unwatched.push(text.into());
    let Diagnosis { findings, account, .. } = &mut run.diagnosis;
    findings[0].locations[0] = Label { location: location.clone(), label: text.into() };
    findings[0].story.iter_mut().chain(&mut account.launches[0].touches).for_each(|touch| touch.buffer = text.into());
    [findings[0].message, findings[0].notes[0], account.calls[0].detail] = [(); 3].map(|()| text.into());
    account.buffers[0] = BufferAccount { name: text.into(), ..buffer(1_000_000, 999_999) };
    (account.launches[0].kernel, account.launches[0].location) = (text.into(), Some(location));
    let stopped = Run { incomplete: Some(text.into()), ..run.clone() };
    [program(run.clone()), Subject::Programs(vec![run.clone(), stopped.clone()]), scenario(Mode::Hang, run, stopped)]
}
