//! Sets what the host holds at the end beside the right answer.

use super::data::{Array, Data};
use crate::findings::{Account, BufferAccount, Values};

/// How many values of a result are shown.
const SHOWN: usize = 8;

/// The arrays that have a right answer.
pub(super) struct Results<'a>(Vec<Compared<'a>>);

struct Compared<'a> {
    /// Its place in [`Data::arrays`].
    index: usize,
    array: &'a Array,
    expected: &'a [f64],
    actual: Vec<f64>,
    wrong: Vec<bool>,
}

impl<'a> Results<'a> {
    /// `host` holds the bytes of each array.
    pub fn compare(data: &'a Data, host: &[Vec<u8>]) -> Self {
        let compare = |(index, array): (usize, &'a Array)| {
            let (expected, element) = (&array.expect.as_ref()?.values, array.element);
            let actual: Vec<_> = host[index].chunks(element.size()).map(|bytes| element.decode(bytes)).collect();
            let wrong = actual.iter().zip(expected).map(|(&actual, &right)| !element.is_right(actual, right)).collect();
            Some(Compared { index, array, expected, actual, wrong })
        };
        Self(data.arrays.iter().enumerate().filter_map(compare).collect())
    }

    pub fn values(&self) -> Vec<Values> {
        self.0.iter().map(Compared::values).collect()
    }

    /// What the printed program says of them.
    pub fn printed(&self) -> String {
        let first = self.0.iter().find_map(|result| Some((result, result.first_wrong()?)));
        let Some((Compared { array, expected, actual, .. }, at)) = first else { return "OK\n".into() };
        let index = if array.length.is_some() { format!("[{at}]") } else { String::new() };
        let [actual, expected] = [actual[at], expected[at]].map(|value| array.element.show(value));
        format!("{}{index} is {actual}, not {expected}\nWRONG\n", array.name)
    }

    /// Counts the wrong values in the map of each buffer that a result was copied from.
    pub fn mark(&self, account: &mut Account, origins: &[Option<String>]) {
        for result in &self.0 {
            let origin = origins[result.index].as_ref();
            if let Some(buffer) = account.buffers.iter_mut().rfind(|buffer| Some(&buffer.name) == origin) {
                result.mark(buffer);
            }
        }
    }
}

impl Compared<'_> {
    fn first_wrong(&self) -> Option<usize> {
        self.wrong.iter().position(|&wrong| wrong)
    }

    fn values(&self) -> Values {
        // A right value or two before the first wrong one shows where things go astray.
        let from = self.first_wrong().map_or(0, |first| first.saturating_sub(2));
        let shown = |values: &[f64]| values[from..].iter().take(SHOWN).map(|&v| self.array.element.show(v)).collect();
        Values {
            name: self.array.name.clone(),
            elements: self.wrong.len() as u64,
            wrong: self.wrong.iter().filter(|&&wrong| wrong).count() as u64,
            from: from as u64,
            expected: shown(self.expected),
            actual: shown(&self.actual),
        }
    }

    /// The map's elements are those of the kernels' accesses, which need not be the array's.
    fn mark(&self, buffer: &mut BufferAccount) {
        let (theirs, ours) = (buffer.element as usize, self.array.element.size());
        let is_wrong = |element: usize| {
            let covered = element * theirs / ours..((element + 1) * theirs).div_ceil(ours);
            self.wrong.get(covered).is_some_and(|wrong| wrong.contains(&true))
        };
        if let Some(matrix) = &mut buffer.matrix {
            matrix.cells.iter_mut().flatten().for_each(|cell| cell.wrong = Some(0));
            for element in (0..buffer.bytes / buffer.element).filter(|&element| is_wrong(element as usize)) {
                matrix.cell_of(element).into_iter().for_each(|cell| cell.wrong = cell.wrong.map(|wrong| wrong + 1));
            }
        }
        let mut elements = (0..).map(is_wrong);
        for cell in &mut buffer.map {
            cell.wrong = Some(elements.by_ref().take(cell.elements as usize).filter(|&wrong| wrong).count() as u64);
        }
    }
}
