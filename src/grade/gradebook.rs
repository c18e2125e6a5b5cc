//! The folder of results. Each student's are written as soon as they are known, so that grading can be resumed.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::marking::Marked;
use super::{Assignment, Error, Marker, Marks, Submission, formats, pages};
use crate::atomic_file;
use crate::report::html;
use crate::scenario::Scenario;

/// In the folder of results: our own files. Its presence shows that the folder is ours.
const STATE: &str = ".state";

/// The name of the record of the files about the whole class.
const CLASS: &str = "class";

/// What was last written for a student, or for the class.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    /// The hash of each file, so that one that a teacher has edited is not replaced.
    written: BTreeMap<String, String>,
    /// The marks, and the key of the work that earned them.
    marks: Option<(String, Marks)>,
}

pub struct Gradebook {
    folder: PathBuf,
    /// Whether edited files are replaced.
    force: bool,
    pub catalogue: Vec<Scenario>,
    _lock: File,
}

impl Gradebook {
    /// `folder` must be new, empty, or one that this has written for the same assignment.
    pub fn open(folder: &Path, assignment: &Assignment, force: bool, catalogue: Vec<Scenario>) -> Result<Self, Error> {
        let state = folder.join(STATE);
        if !state.is_dir() && fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::ForeignFolder(folder.into()));
        }
        let lock = fs::create_dir_all(&state).and_then(|()| File::create(state.join("lock")));
        let lock = lock.map_err(|error| Error::Unwritable(folder.into(), error))?;
        lock.try_lock().map_err(|_| Error::Busy(folder.into()))?;
        let book = Self { folder: folder.into(), force, catalogue, _lock: lock };
        book.spare_edits(&book.record(CLASS))?;
        book.claim_for(&assignment.path)?;
        Ok(book)
    }

    /// Notes whose results these are. If the file that was noted before is gone, it is taken to have been moved.
    fn claim_for(&self, assignment: &Path) -> Result<(), Error> {
        let note = self.state("assignment");
        let earlier = PathBuf::from(OsString::from_vec(fs::read(&note).unwrap_or_default()));
        if earlier != assignment && earlier.exists() && !self.force {
            return Err(Error::OtherAssignment(self.folder.clone(), earlier));
        }
        replace(note, assignment.as_os_str().as_encoded_bytes())
    }

    fn state(&self, name: &str) -> PathBuf {
        self.folder.join(STATE).join(name)
    }

    fn record(&self, name: &str) -> Record {
        fs::read(self.state(name)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    fn spare_edits(&self, record: &Record) -> Result<(), Error> {
        let is_edited =
            |(name, known): &(&String, &String)| fs::read(self.folder.join(name)).is_ok_and(|it| hash(&it) != **known);
        let edited = record.written.iter().find(is_edited).filter(|_| !self.force);
        edited.map_or(Ok(()), |(name, _)| Err(Error::Edited(self.folder.join(name))))
    }

    /// Writes `files`, and then the record of them.
    fn write(&self, record: &str, files: &[(String, Vec<u8>)], marks: Option<(String, Marks)>) -> Result<(), Error> {
        let written = files.iter().map(|(name, bytes)| (name.clone(), hash(bytes))).collect();
        let text = serde_json::to_vec(&Record { written, marks }).unwrap_or_default();
        // An old record beside new files would make them look edited.
        let _ = fs::remove_file(self.state(record));
        files.iter().try_for_each(|(name, bytes)| replace(self.folder.join(name), bytes))?;
        replace(self.state(record), &text)
    }

    /// The submission's marks: those of last time, if nothing has changed since.
    pub fn grade(&self, submission: &Submission, marker: &Marker) -> Result<Marks, Error> {
        let (student, id) = (&submission.name, hash(submission.name.as_bytes()));
        let work = submission.work(marker.assignment());
        let (key, record) = (marker.key(&work), self.record(&id));
        let is_whole = record.written.keys().all(|name| self.folder.join(name).exists());
        if let Some((_, marks)) = record.marks.as_ref().filter(|(known, _)| *known == key && is_whole && !self.force) {
            return Ok(marks.clone());
        }
        self.spare_edits(&record)?;
        let scratch = self.state("scratch").join(&id[..16]);
        let clear = || _ = fs::remove_dir_all(&scratch);
        clear();
        let marked = marker.mark(student, work, &scratch);
        clear();
        let Marked { marks, runs } = marked?;
        let page = rendered(&pages::feedback(marker.assignment(), &marks, &runs, &self.catalogue));
        // If grading is cut off, no table may be left that disagrees with the feedback.
        let outdated = self.record(CLASS);
        self.spare_edits(&outdated)?;
        outdated.written.keys().for_each(|name| _ = fs::remove_file(self.folder.join(name)));
        let files = [("feedback.html", page), ("results.json", formats::gradescope(&marks))];
        self.write(
            &id,
            &files.map(|(name, bytes)| (format!("students/{student}/{name}"), bytes)),
            Some((key, marks.clone())),
        )?;
        Ok(marks)
    }

    /// Writes the files about the whole class.
    pub fn close(&self, title: &str, class: &[Marks]) -> Result<(), Error> {
        let unwritable = |error| Error::Unwritable(self.folder.clone(), error);
        let files = [
            ("grades.csv".into(), formats::csv(class).map_err(unwritable)?),
            ("junit.xml".into(), formats::junit(class).map_err(unwritable)?),
            ("class.html".into(), rendered(&pages::class_page(title, class, &self.catalogue))),
        ];
        // What an interrupted run left.
        let _ = fs::remove_dir_all(self.state("scratch"));
        self.spare_edits(&self.record(CLASS))?;
        self.write(CLASS, &files, None)
    }

    /// The students who have feedback from an earlier run, and are not in this `class`.
    pub fn left_over(&self, class: &[Marks]) -> Vec<String> {
        let folders = fs::read_dir(self.folder.join("students")).into_iter().flatten().flatten();
        let names = folders.filter(|it| it.path().is_dir()).map(|it| it.file_name().to_string_lossy().into_owned());
        let mut names: Vec<_> = names.filter(|name| class.iter().all(|marks| marks.student != *name)).collect();
        names.sort();
        names
    }
}

fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_string()
}

fn rendered(page: &[crate::report::page::Block]) -> Vec<u8> {
    let mut bytes = Vec::new();
    html::write(page, &mut bytes).expect("a vector takes any bytes");
    bytes
}

fn replace(path: PathBuf, bytes: &[u8]) -> Result<(), Error> {
    let folder = fs::create_dir_all(path.parent().unwrap_or(&path));
    folder.and_then(|()| atomic_file::write(&path, bytes)).map_err(|error| Error::Unwritable(path, error))
}
