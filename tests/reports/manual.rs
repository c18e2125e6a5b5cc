//! Keeps the README and the pages under `docs/` true.

use std::fs;
use std::path::Path;

use pitfalls::findings::Mode;
use regex::Regex;
use strum::IntoEnumIterator;

use crate::support::{apply, check_lacks, discover, pitfalls};

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap().replace("\r\n", "\n")
}

/// Replays the README's session that uses `command`. `[...]` stands for any lines.
fn shown_output_is_true(command: &str) {
    let (readme, folder) = (read("README.md"), tempfile::tempdir().unwrap());
    let mut sessions = readme.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next());
    let session = sessions.find(|session| session.contains(&format!("$ pitfalls {command} "))).unwrap();
    for (line, shown) in session.split("$ pitfalls ").filter_map(|step| step.split_once('\n')) {
        let output = pitfalls().env("PITFALLS_DEVICE", "sim").current_dir(&folder).args(line.split(' ')).output();
        let printed = String::from_utf8(output.unwrap().stdout).unwrap();
        let pattern = shown.split("[...]\n").map(regex::escape).collect::<Vec<_>>().join("(?:.*\n)*");
        assert!(Regex::new(&format!("^{pattern}$")).unwrap().is_match(&printed), "`{line}` printed:\n{printed}");
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn the_shown_check_is_true() {
    shown_output_is_true("check");
}

#[apply(discover!)]
fn the_first_screen_is_true() {
    shown_output_is_true("run");
}

#[apply(discover!)]
fn the_catalogue_is_counted_rightly() {
    let list = pitfalls().args(["list", "--format", "json"]).output().unwrap();
    let list: serde_json::Value = serde_json::from_slice(&list.stdout).unwrap();
    assert!(read("README.md").contains(&format!("# {} mistakes", list["scenarios"].as_array().unwrap().len())));
}

#[apply(discover!)]
fn every_mode_has_its_section() {
    let page = read("docs/modes.md");
    let headings: Vec<_> = page.lines().filter(|line| line.starts_with("### ")).collect();
    for mode in Mode::iter() {
        assert!(headings.iter().any(|heading| heading.contains(&format!("`{mode}`"))), "{mode}");
    }
}

#[apply(discover!)]
fn links_lead_somewhere() {
    let link = Regex::new(r"\]\(([\w./-]+)[#)]").unwrap();
    let pages = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path()).chain(["./README.md".into()]);
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md")) {
        for target in link.captures_iter(&read(&page)) {
            assert!(page.with_file_name(&target[1]).exists(), "{} links to {}", page.display(), &target[1]);
        }
    }
}
