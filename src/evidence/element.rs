//! The type of an array's elements, as the program's debug information gives it.

use std::ops::Range;

use super::NumberType;

/// A type that is not itself an array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ElementType {
    /// As the source would write it, such as `float` or `Particle`.
    pub name: String,
    /// Never 0.
    pub size: u64,
    /// A number or a pointer has one. Those of a union overlap.
    pub fields: Vec<Field>,
}

/// Bytes of an element that hold one scalar, or an array of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub bytes: Range<u64>,
    pub kind: FieldKind,
}

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldKind {
    Number(NumberType),
    Pointer,
    /// A bit field, or something whose layout is not known.
    Other,
}

impl ElementType {
    /// A type with a single field.
    pub fn scalar(name: String, size: u64, kind: FieldKind) -> Self {
        Self { name, size, fields: vec![Field { bytes: 0..size, kind }] }
    }

    /// The type of all its fields, if they are numbers of one type, as in `float` and `float4`.
    pub fn number(&self) -> Option<NumberType> {
        let FieldKind::Number(number) = self.fields.first()?.kind else { return None };
        self.fields.iter().all(|field| field.kind == FieldKind::Number(number)).then_some(number)
    }

    /// Whether these bytes of an array all belong to no field.
    pub fn is_padding(&self, bytes: &Range<u64>) -> bool {
        let is_in_field = |offset: u64| self.fields.iter().any(|field| field.bytes.contains(&(offset % self.size)));
        !bytes.clone().any(is_in_field)
    }

    /// The offset of each pointer in it.
    pub fn pointers(&self) -> impl Iterator<Item = u64> {
        let fields = self.fields.iter().filter(|field| field.kind == FieldKind::Pointer);
        fields.flat_map(|field| field.bytes.clone().step_by(size_of::<u64>()))
    }
}
