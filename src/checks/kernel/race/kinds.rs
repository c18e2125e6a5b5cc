//! What a group of accesses has done to one piece of memory, in three bits, and what that means if they are unordered.

use strum::VariantArray;

use crate::evidence::{Action, Scope, Site};

#[derive(Clone, Copy, VariantArray)]
pub enum Kinds {
    Nothing,
    Reads,
    /// Reads that an atomic checks again.
    Looks,
    Atomics,
    /// Atomics, of which some take a whole word in order to reach a part.
    WidenedAtomics,
    LooksAndAtomics,
    /// Stores that all bring the same value.
    AgreeingStores,
    Clashing,
}

impl Kinds {
    pub const MASK: u32 = 7;

    /// Those of a single access. A store `agrees` if it brings the value that the first store to its place did.
    #[inline(always)]
    pub fn of(site: &Site, publishes: bool, agrees: bool) -> Self {
        match site.action {
            Action::Load { .. } if site.is_excusable(publishes) => Self::Looks,
            Action::Load { .. } => Self::Reads,
            Action::Atomic { .. } if site.is_excusable(publishes) => Self::Atomics,
            Action::Atomic { scope: Scope::Device | Scope::System, .. } => Self::WidenedAtomics,
            Action::Store { .. } if agrees && site.is_excusable(publishes) => Self::AgreeingStores,
            _ => Self::Clashing,
        }
    }

    const fn and(self, other: Self) -> Self {
        use Kinds::*;
        match (self, other) {
            (Nothing, only) | (only, Nothing) => only,
            _ if self as u8 == other as u8 => self,
            (Reads | Looks, Reads | Looks) => Reads,
            (Atomics | WidenedAtomics, Atomics | WidenedAtomics) => WidenedAtomics,
            (Looks | Atomics | LooksAndAtomics, Looks | Atomics | LooksAndAtomics) => LooksAndAtomics,
            _ => Clashing,
        }
    }

    #[inline(always)]
    pub fn joiner(self) -> Joiner {
        const ALL: [u32; 8] = {
            let (mut tables, mut pair) = ([0; 8], 0);
            while pair < 64 {
                let (new, old) = (pair / 8, pair % 8);
                tables[new] |= (Kinds::VARIANTS[new].and(Kinds::VARIANTS[old]) as u32) << (4 * old);
                pair += 1;
            }
            tables
        };
        Joiner(ALL[self as usize])
    }
}

/// Adds some kinds to any others with a shift, which a vector of cells can do at once. It has four bits for each result.
#[derive(Clone, Copy)]
pub struct Joiner(u32);

impl Joiner {
    /// Joins them to the kinds in the low bits of `old`.
    #[inline(always)]
    pub fn join(self, old: u32) -> u32 {
        self.0 >> (4 * (old & Kinds::MASK)) & Kinds::MASK
    }
}

/// Whether some threads may race, and whether that may do harm. `|` gives the worse of two.
#[derive(Clone, Copy, Default)]
pub(in crate::checks::kernel) struct Doubt(u32);

impl Doubt {
    const SERIOUS_BIT: u32 = 16;
    pub const SERIOUS: Self = Self(1 | 1 << Self::SERIOUS_BIT);

    /// For four bits: the kinds, and above them whether the accesses had several owners.
    #[inline(always)]
    pub fn of(flags: u32) -> Self {
        const HARMLESS: u32 = 1 << Kinds::LooksAndAtomics as u32 | 1 << Kinds::AgreeingStores as u32;
        Self((HARMLESS | Self::SERIOUS.0 << Kinds::Clashing as u32) << 8 >> (flags & 15))
    }

    #[inline(always)]
    pub fn is_raised(self) -> bool {
        self.0 & 1 == 1
    }

    #[inline(always)]
    pub fn is_serious(self) -> bool {
        self.0 >> Self::SERIOUS_BIT & 1 == 1
    }
}

impl std::ops::BitOr for Doubt {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
