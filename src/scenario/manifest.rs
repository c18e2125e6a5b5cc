//! The TOML of a scenario, as it is written. Every release must go on reading format 1.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use toml::Spanned;

use super::Symptom;
use super::data::Element;
use crate::findings::{Mode, Variant};
use crate::spelling::invisible_character;

const FORMAT: i64 = 1;

/// What is wrong with a manifest, and at which of its bytes.
#[derive(Debug)]
pub(super) struct Mistake {
    pub span: Range<usize>,
    pub problem: String,
}

impl Mistake {
    pub fn new(span: Range<usize>, problem: impl Into<String>) -> Self {
        Self { span, problem: problem.into() }
    }

    /// The problem, above the lines of `text` in which it lies.
    pub fn render(&self, path: &str, text: &str) -> String {
        let snippet = Snippet::source(text).path(path).annotation(AnnotationKind::Primary.span(self.span.clone()));
        let line = text[..text.floor_char_boundary(self.span.start)].matches('\n').count();
        let hint = text.lines().nth(line).and_then(invisible_character).map(|hint| format!("\n{hint}"));
        format!(
            "{}{}\n{}",
            self.problem,
            hint.unwrap_or_default(),
            Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)])
        )
    }
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        Self::new(error.span().unwrap_or_default(), error.message())
    }
}

/// A whole manifest.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Manifest {
    #[serde(rename = "format")]
    _format: de::IgnoredAny,
    pub title: String,
    pub mode: Mode,
    #[serde(default)]
    pub symptoms: Vec<Symptom>,
    pub question: Option<String>,
    pub lesson: String,
    pub kernels: Spanned<TextPerSide>,
    pub arch: Option<Spanned<TextPerSide>>,
    pub steps: Spanned<Vec<Spanned<TextPerSide>>>,
    #[serde(default)]
    pub constants: BTreeMap<Spanned<String>, i32>,
    pub buffers: Spanned<BTreeMap<Spanned<String>, Buffer>>,
}

impl Manifest {
    pub fn parse(text: &str) -> Result<Self, Mistake> {
        /// Read on its own first, because a later format may have keys that this one refuses.
        #[derive(Deserialize)]
        struct Version {
            format: Option<Spanned<i64>>,
        }
        match toml::from_str::<Version>(text)?.format {
            None => Err(Mistake::new(0..0, format!("a scenario starts with `format = {FORMAT}`"))),
            Some(format) if *format.get_ref() != FORMAT => {
                let problem = format!("this release of pitfalls reads format {FORMAT}, and no later one");
                Err(Mistake::new(format.span(), problem))
            }
            Some(_) => Ok(toml::from_str(text)?),
        }
    }
}

/// An entry of `[buffers]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { type = \"int\", length = 8 }")]
pub(super) struct Buffer {
    #[serde(rename = "type")]
    pub element: Element,
    pub length: Option<Spanned<Numbers>>,
    pub fill: Option<Spanned<Numbers>>,
    pub expect: Option<Spanned<Numbers>>,
}

/// One formula, which may be a bare number, or a list of them.
pub(super) enum Numbers {
    Formula(String),
    List(Vec<Spanned<Numbers>>),
}

impl<'de> Deserialize<'de> for Numbers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms;
        impl<'de> Visitor<'de> for Forms {
            type Value = Numbers;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a number, a formula in quotes, or a list")
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Numbers, E> {
                Ok(Numbers::Formula(number.to_string()))
            }

            fn visit_f64<E: de::Error>(self, number: f64) -> Result<Numbers, E> {
                Ok(Numbers::Formula(format!("{number:?}")))
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Numbers, E> {
                Ok(Numbers::Formula(one_line(text)))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Numbers, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list)).map(Numbers::List)
            }
        }
        deserializer.deserialize_any(Forms)
    }
}

/// A text for both sides, or a table with one for either or each.
pub(super) enum TextPerSide {
    Both(String),
    Each(Sides),
}

/// The table of a [`TextPerSide`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Sides {
    buggy: Option<Spanned<String>>,
    fixed: Option<Spanned<String>>,
}

impl TextPerSide {
    /// The text for one side, if it has one.
    pub fn pick(sided: &Spanned<Self>, variant: Variant) -> Option<Spanned<String>> {
        match (sided.get_ref(), variant) {
            (Self::Both(text), _) => Some(Spanned::new(sided.span(), text.clone())),
            (Self::Each(sides), Variant::Buggy) => sides.buggy.clone(),
            (Self::Each(sides), Variant::Fixed) => sides.fixed.clone(),
        }
    }
}

impl<'de> Deserialize<'de> for TextPerSide {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms;
        impl<'de> Visitor<'de> for Forms {
            type Value = TextPerSide;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(r#"a text in quotes, or { buggy = "...", fixed = "..." }"#)
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<TextPerSide, E> {
                Ok(TextPerSide::Both(text.into()))
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<TextPerSide, A::Error> {
                Sides::deserialize(MapAccessDeserializer::new(table)).map(TextPerSide::Each)
            }
        }
        deserializer.deserialize_any(Forms)
    }
}

/// The words of `text`, one space apart.
pub(super) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
