//! Turns a manifest into a scenario, refusing whatever would not compile or could not be played.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::data::{Array, Contents, Data, MOST_ELEMENTS};
use super::formula::{Formula, Number, Place};
use super::kernels::{KernelFile, Kernels};
use super::manifest::{Buffer, Manifest, Mistake, Numbers, TextPerSide, one_line};
use super::print::{self, Program};
use super::steps::Reader;
use super::target::Target;
use super::tokens::{Tokens, mentions};
use super::{Scenario, Side};
use crate::findings::Variant;

pub(super) const MOST_STEPS: usize = 100;
const MOST_NAMES: usize = 32;
const LONGEST_NAME: usize = 16;

pub(super) const QUESTION: &str = "What will this program print last: OK or WRONG?";

/// The names that C++, its headers, CUDA or the printed program have a use for.
const TAKEN: &str = "alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char CHECK check \
    class compl concept const const_cast consteval constexpr constinit continue decltype default delete dim3 do \
    double dynamic_cast else enum EOF errno explicit export extern fabs false float for friend goto i if INFINITY \
    inline int linux long mutable namespace NAN new noexcept not not_eq NULL nullptr operator or or_eq printf \
    private protected public puts register requires return short signed sizeof static static_assert static_cast \
    stderr stdin stdout struct switch template this thread_local throw true try typedef typeid typename typeof union \
    unix unsigned using virtual void volatile wchar_t while wrong xor xor_eq";

/// All that a scenario is made from, so that a worker process can make it again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Files {
    pub manifest: String,
    /// By the path that the manifest gives.
    pub kernels: BTreeMap<String, KernelFile>,
}

/// Makes a scenario. `open` gives the file of kernels at a path that the manifest names.
pub(super) fn load(
    name: &str,
    text: &str,
    open: impl Fn(&str) -> Result<KernelFile, String>,
) -> Result<Scenario, Mistake> {
    let manifest = Manifest::parse(text)?;
    let data = data(&manifest)?;
    if manifest.steps.get_ref().len() > MOST_STEPS {
        return Err(Mistake::new(manifest.steps.span(), format!("a scenario has at most {MOST_STEPS} steps")));
    }
    let mut files = Files { manifest: text.into(), kernels: BTreeMap::new() };
    let mut load_side = |variant| {
        let path = TextPerSide::pick(&manifest.kernels, variant)
            .ok_or_else(|| Mistake::new(manifest.kernels.span(), format!("the {variant} side needs kernels too")))?;
        let file = at(&path, |path| open(path))?;
        let side = side(&manifest, &data, variant, Spanned::new(path.span(), &file));
        files.kernels.insert(path.into_inner(), file);
        side
    };
    let (buggy, fixed) = (load_side(Variant::Buggy)?, load_side(Variant::Fixed)?);
    Ok(Scenario {
        name: name.into(),
        title: one_line(&manifest.title),
        question: one_line(manifest.question.as_deref().unwrap_or(QUESTION)),
        lesson: one_line(&manifest.lesson),
        symptoms: manifest.symptoms,
        mode: manifest.mode,
        data,
        buggy,
        fixed,
        files,
        paths: Vec::new(),
    })
}

/// Reads a value of the manifest, and lays any problem at its place.
fn at<V, T>(value: &Spanned<V>, read: impl FnOnce(&V) -> Result<T, String>) -> Result<T, Mistake> {
    read(value.get_ref()).map_err(|problem| Mistake::new(value.span(), problem))
}

pub(super) fn side(
    manifest: &Manifest,
    data: &Data,
    variant: Variant,
    file: Spanned<&KernelFile>,
) -> Result<Side, Mistake> {
    let arch = manifest.arch.as_ref().and_then(|arch| TextPerSide::pick(arch, variant));
    let target = arch.map(|arch| at(&arch, |arch| arch.parse::<Target>())).transpose()?;
    let heading = print::heading(manifest.arch.is_some(), target);
    let name: Arc<str> = format!("{variant}.cu").into();
    let kernels = at(&file, |file| {
        Kernels::parse(&file.ptx, &name, heading.lines().count() as u32).map_err(|error| error.to_string())
    })?;
    let source = &file.get_ref().source;
    if mentions(source, "int main(") {
        return Err(Mistake::new(file.span(), "this file must hold no `main`: that is made from the steps"));
    }
    for name in manifest.constants.keys().chain(manifest.buffers.get_ref().keys()) {
        let hides = |name: &str| {
            kernels.entry(name).is_ok()
                || kernels.variable(name).is_some()
                || mentions(source, &format!("#define {name}"))
        };
        if hides(name.get_ref()) || hides(&format!("{}{name}", Array::DEVICE_PREFIX)) {
            return Err(Mistake::new(name.span(), format!("the kernels have a use for `{name}`; choose another name")));
        }
    }
    let reader = Reader { data, kernels: &kernels };
    let texts = manifest.steps.get_ref().iter().filter_map(|step| TextPerSide::pick(step, variant));
    let steps = texts.map(|text| at(&text, |text| reader.step(&one_line(text)))).collect::<Result<Vec<_>, _>>()?;
    let program = Program::new(name, heading + source, data, &steps);
    Ok(Side { kernels, target, steps, program })
}

pub(super) fn data(manifest: &Manifest) -> Result<Data, Mistake> {
    if manifest.constants.len() + manifest.buffers.get_ref().len() > MOST_NAMES {
        let problem = format!("a scenario has at most {MOST_NAMES} constants and buffers");
        return Err(Mistake::new(manifest.buffers.span(), problem));
    }
    let mut data = Data::default();
    for (name, &value) in as_written(&manifest.constants) {
        data.constants.push((at(name, |name| new_name(name, &data))?, value));
    }
    for (name, buffer) in as_written(manifest.buffers.get_ref()) {
        data.arrays.push(array(name, buffer, &data)?);
    }
    for (index, (_, buffer)) in as_written(manifest.buffers.get_ref()).into_iter().enumerate() {
        let expect = buffer.expect.as_ref().map(|numbers| contents(numbers, &data.arrays[index], &data));
        data.arrays[index].expect = expect.transpose()?;
    }
    if data.arrays.iter().all(|array| array.expect.is_none()) {
        let problem = "no buffer has `expect`, so there is no right answer to compare with";
        return Err(Mistake::new(manifest.buffers.span(), problem));
    }
    Ok(data)
}

fn as_written<V>(table: &BTreeMap<Spanned<String>, V>) -> Vec<(&Spanned<String>, &V)> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|entry| entry.0.span().start);
    entries
}

fn new_name(name: &str, data: &Data) -> Result<String, String> {
    let is_identifier = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if !is_identifier || name.len() > LONGEST_NAME {
        Err(format!("a name has up to {LONGEST_NAME} letters, digits and underscores, and starts with a letter"))
    } else if name.starts_with(Array::DEVICE_PREFIX) {
        Err("leave out `d_`: a buffer `x` is `x` on the host and `d_x` on the device".into())
    } else if ["cuda", print::WANT].iter().any(|start| name.starts_with(start))
        || TAKEN.split(' ').any(|taken| taken == name)
        || data.constant(name).is_some()
    {
        Err(format!("the program has another use for `{name}`; choose another name"))
    } else {
        Ok(name.into())
    }
}

/// A buffer without its right answer, which may use those that follow it.
fn array(name: &Spanned<String>, buffer: &Buffer, data: &Data) -> Result<Array, Mistake> {
    let room = MOST_ELEMENTS.saturating_sub(data.arrays.iter().map(Array::elements).sum());
    let length = |length: &Numbers| {
        let (text, number) = single(length, data)?;
        match number.whole()? {
            0 => Err("a buffer has at least one element".into()),
            length if length as usize > room => {
                Err(format!("the buffers have at most {MOST_ELEMENTS} elements in all"))
            }
            length => Ok((length, text.into())),
        }
    };
    let mut array = Array {
        name: at(name, |name| new_name(name, data))?,
        element: buffer.element,
        length: buffer.length.as_ref().map(|numbers| at(numbers, length)).transpose()?,
        fill: None,
        expect: None,
    };
    array.fill = buffer.fill.as_ref().map(|numbers| contents(numbers, &array, data)).transpose()?;
    Ok(array)
}

/// A formula without `i`, and its value.
fn single<'n>(numbers: &'n Numbers, data: &Data) -> Result<(&'n str, Number), String> {
    match numbers {
        Numbers::Formula(text) => Ok((text, Tokens::parse(text, |tokens| Formula::constant(tokens, data))?)),
        Numbers::List(_) => Err("one number is needed here, not a list".into()),
    }
}

/// What an element of a host array holds before the first step.
fn initial_value(place: &Place, index: i64, data: &Data) -> Result<f64, String> {
    let array = &data.arrays[place.array];
    if place.on_device {
        return Err(format!("`{}` holds nothing before the first step; use `{}`", array.device_name(), array.name));
    }
    let index = array.index(index)?;
    Ok(array.fill.as_ref().map_or(0.0, |fill| fill.values[index]))
}

fn contents(numbers: &Spanned<Numbers>, array: &Array, data: &Data) -> Result<Contents, Mistake> {
    match (numbers.get_ref(), &array.length) {
        (Numbers::Formula(text), length) => at(numbers, |_| {
            let formula = Tokens::parse(text, |tokens| Formula::parse(tokens, data))?;
            let mut reads_buffers = false;
            let mut read = |place: &Place, index| {
                reads_buffers = true;
                initial_value(place, index, data)
            };
            let mut value = |index| formula.at(index, &mut read)?.stored_in(array.element);
            let values = match *length {
                None => vec![value(None)?],
                Some((length, _)) => (0..length)
                    .map(|index| value(Some(index)).map_err(|problem| format!("{problem}, where `i` is {index}")))
                    .collect::<Result<_, _>>()?,
            };
            Ok(Contents { formula: Some(text.clone()), reads_buffers, values })
        }),
        (Numbers::List(items), Some((length, _))) if items.len() == *length as usize => {
            let values = items.iter().map(|item| at(item, |item| single(item, data)?.1.stored_in(array.element)));
            Ok(Contents { formula: None, reads_buffers: false, values: values.collect::<Result<_, _>>()? })
        }
        (Numbers::List(items), _) => {
            let problem = format!("this list has {0} numbers, so `{1}` needs `length = {0}`", items.len(), array.name);
            Err(Mistake::new(numbers.span(), problem))
        }
    }
}
