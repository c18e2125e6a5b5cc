//! Tries the edits on programs as people write them: with wrappers, macros, members, and several statements on a line.
//!
//! `«old→new»` marks what the best edit must change. A program with no such mark must get no edit.

use regex::Regex;
use serde_json::{Value, from_value, json};

use crate::findings::Run;
use crate::fix::search::candidates;
use crate::fix::source::Source;

const PRELUDE: &str = "
template <class T> T *room(size_t n) { T *d; CHECK(cudaMalloc(&d, n * sizeof(T))); return d; }
__global__ void inc(int *v, int n) { INDEX if (i < n) v[i]++; }
";

/// What the run showed. The finding's lines are those with `//1`, `//2` and `<<<`.
#[derive(Clone)]
pub struct Seen {
    pub mode: &'static str,
    /// The memory that the finding is about. If it starts with `d`, it is a buffer of 800 elements from the last `cudaMalloc`.
    pub about: &'static str,
    pub cause: Value,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Each is the buffer if it is 0, and otherwise that number.
    pub arguments: &'static [u32],
}

pub fn seen(mode: &'static str, about: &'static str) -> Seen {
    Seen { mode, about, cause: Value::Null, grid: [4, 1, 1], block: [256, 1, 1], arguments: &[] }
}

impl Seen {
    pub fn caused_by(self, cause: Value) -> Self {
        Self { cause, ..self }
    }

    pub fn given(self, arguments: &'static [u32]) -> Self {
        Self { arguments, ..self }
    }

    pub fn in_rows(self) -> Self {
        Self { grid: [3, 2, 1], block: [16, 16, 1], ..self }
    }

    fn run(&self, text: &str) -> Run {
        let place = |mark: &str| {
            let (row, _) = text.lines().enumerate().filter(|(_, line)| line.contains(mark)).last()?;
            Some(json!({"file": "a.cu", "line": row + 1, "label": ""}))
        };
        let mut locations: Vec<_> = ["//1", "//2", "<<<"].into_iter().filter_map(place).collect();
        locations.dedup();
        let finding = json!({"mode": self.mode, "severity": "error", "message": "", "about": {"memory": self.about},
            "notes": [],
            "locations": locations, "cause": self.cause, "fix": "", "count": 1, "consequences": [], "story": []});
        let argument =
            |&number: &u32| if number == 0 { json!({"buffer": self.about}) } else { json!({"number": number}) };
        let launch = json!({"kernel": "k", "location": place("<<<"), "count": 1, "touches": [],
            "arguments": Vec::from_iter(self.arguments.iter().map(argument)),
            "shape": {"grid": self.grid, "block": self.block, "shared": 0, "cooperative": false}});
        let buffer = json!({"name": self.about, "memory": "device", "location": place("cudaMalloc("), "bytes": 3200,
            "element": 4, "uploaded": 0, "read": 0, "written": 0, "copied_back": 0, "map": []});
        let buffers = Vec::from_iter(self.about.starts_with('d').then_some(buffer));
        let mut run = Run::default();
        run.diagnosis.account =
            from_value(json!({"calls": [], "launches": [launch], "buffers": buffers, "omitted": 0})).unwrap();
        run.diagnosis.findings.push(from_value(finding).unwrap());
        run
    }

    #[track_caller]
    pub fn edits(&self, marked: &str) {
        let whole = format!("{PRELUDE}{marked}\n").replace("INDEX", super::INDEX);
        let [before, after] =
            ["$1", "$2"].map(|side| Regex::new("«([^→]*)→([^»]*)»").unwrap().replace_all(&whole, side));
        for ending in ["\n", "\r\n"] {
            let [before, after] = [&before, &after].map(|text| text.replace('\n', ending));
            let (run, sources) = (self.run(&before), [Source::new("a.cu", before.clone().into())]);
            let best = candidates(&sources, &["a.cu".into()], &run.diagnosis.findings[0], &run).into_iter().next();
            assert_eq!(best.map_or(before, |mut best| best.edited.remove(0).text), after);
        }
    }
}

pub fn in_kernel(seen: &Seen, body: &str) {
    seen.edits(&format!(
        "__global__ void k(int *v, int *w, int n) {{ {body} }} //1\nvoid f() {{ k<<<4, 256>>>(d, c, count); }}"
    ));
}
