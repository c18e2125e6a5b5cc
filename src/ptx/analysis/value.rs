//! What can be known of a value that may be an address, and how arithmetic changes that.

use rustc_hash::FxHashMap;

use crate::evidence::Origin;

/// What a register can hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Value {
    /// Nothing yet.
    Unset,
    /// Certainly no address.
    Integer,
    /// An 8-byte argument at this offset, plus integers. It may be a pointer or a `size_t`.
    Argument(u32),
    Pointer(Origin),
    /// The start of the function's local memory, of this size.
    Frame(u32),
    /// An integer, or a pointer to something not known.
    Unknown,
    /// Made of several pointers, as a difference is. Adding it to a pointer can lead to another object.
    Mixed,
}

use Value::{Argument, Frame, Integer, Mixed, Pointer, Unknown, Unset};

impl Value {
    /// What a register holds if it holds either.
    pub fn or(self, other: Self) -> Self {
        match (self, other) {
            (Unset, value) | (value, Unset) => value,
            (a, b) if a == b => a,
            (Integer | Argument(_) | Unknown, Integer | Argument(_) | Unknown) => Unknown,
            _ => Mixed,
        }
    }

    pub fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Unset, _) | (_, Unset) => Unset,
            (Mixed | Frame(_), _) | (_, Mixed | Frame(_)) | (Pointer(_), Pointer(_)) => Mixed,
            (pointer @ Pointer(_), _) | (_, pointer @ Pointer(_)) => pointer,
            (Integer, value) | (value, Integer) => value,
            _ => Unknown,
        }
    }

    pub fn minus(self, other: Self) -> Self {
        match (self, other) {
            (Unset, _) | (_, Unset) => Unset,
            (_, Pointer(_)) | (Pointer(_), Unknown) => Mixed,
            (value, Argument(_)) => value.plus(Unknown),
            (value, other) => value.plus(other),
        }
    }

    /// After multiplying, dividing or shifting, which is done to a pointer only to align it.
    pub fn scaled(self) -> Self {
        match self {
            Unset => Unset,
            Pointer(_) | Frame(_) => Mixed,
            _ => Integer,
        }
    }

    /// After an operation that is not followed.
    pub fn obscured(self) -> Self {
        match self {
            Argument(_) => Unknown,
            Pointer(_) | Frame(_) => Mixed,
            value => value,
        }
    }

    /// As another function sees it. That one finds out for itself which arguments are pointers, and has its own frame.
    pub fn passed(self) -> Self {
        match self {
            Pointer(Origin::Argument(offset)) => Argument(offset),
            Pointer(Origin::Local { .. }) | Frame(_) => Mixed,
            value => value,
        }
    }
}

/// The 8-byte words that a device function is given, by parameter and offset.
pub(super) type Passed<'m> = FxHashMap<(&'m str, i64), Value>;

/// What a function's parameters hold.
pub(super) enum Parameters<'m> {
    /// A kernel's: the offset of each in the launch's arguments.
    Arguments(FxHashMap<&'m str, u32>),
    Passed(Passed<'m>),
}

impl<'m> Parameters<'m> {
    /// The 8-byte word at `offset` in a parameter.
    pub fn word(&self, name: &'m str, offset: i64) -> Option<Value> {
        match self {
            Self::Arguments(starts) => starts.get(name)?.checked_add(offset.try_into().ok()?).map(Argument),
            Self::Passed(words) => words.get(&(name, offset)).cloned(),
        }
    }

    /// Allows for one more caller, and says whether that changed anything.
    pub fn admit(&mut self, other: &Passed<'m>) -> bool {
        let Self::Passed(words) = self else { return false };
        let before = words.clone();
        for (place, word) in words.iter_mut() {
            *word = word.clone().or(other.get(place).cloned().unwrap_or(Unknown));
        }
        *words != before
    }
}
