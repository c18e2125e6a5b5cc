//! The registers and functions that PTX code can use without defining them.

use std::fmt::{self, Display, Formatter};

use super::types::Name;

const AXES: [&str; 3] = ["x", "y", "z"];

/// A special register, such as `%tid.x` or `%laneid`. It prints as it was written, known or not.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    /// One axis, counted from x, or else the whole vector.
    Vector(VectorRegister, Option<usize>),
    Scalar(ScalarRegister),
    /// `%envreg0` and those after it, which the driver sets.
    Environment(u8),
    Unknown(Name),
}

/// The special registers that have an x, a y and a z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
#[rustfmt::skip]
pub enum VectorRegister { Tid, Ntid, Ctaid, Nctaid, Clusterid, Nclusterid, ClusterCtaid, ClusterNctaid }

/// The special registers that hold one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
#[rustfmt::skip]
pub enum ScalarRegister {
    Laneid, Warpid, Nwarpid, Smid, Nsmid, Gridid, ClusterCtarank, ClusterNctarank, IsExplicitCluster,
    LanemaskEq, LanemaskLt, LanemaskLe, LanemaskGe, LanemaskGt,
    Clock, Clock64, ClockHi, Globaltimer, GlobaltimerLo, GlobaltimerHi,
    DynamicSmemSize, TotalSmemSize, AggrSmemSize,
    ReservedSmemOffsetBegin, ReservedSmemOffsetEnd, ReservedSmemOffsetCap,
    #[strum(serialize = "reserved_smem_offset_0")]
    ReservedSmemOffset0,
    #[strum(serialize = "reserved_smem_offset_1")]
    ReservedSmemOffset1,
}

impl Special {
    /// Whether it can change between two reads by one thread.
    pub fn is_clock(&self) -> bool {
        use ScalarRegister::{Clock, Clock64, ClockHi, Globaltimer, GlobaltimerHi, GlobaltimerLo};
        matches!(self, Self::Scalar(Clock | Clock64 | ClockHi | Globaltimer | GlobaltimerLo | GlobaltimerHi))
    }

    fn known(word: &str) -> Option<Self> {
        let name = word.strip_prefix('%')?;
        if let Some((name, axis)) = name.split_once('.') {
            return Some(Self::Vector(name.parse().ok()?, Some(AXES.iter().position(|&own| own == axis)?)));
        } else if let Some(digits) = name.strip_prefix("envreg") {
            return digits.parse().ok().filter(|number: &u8| number.to_string() == digits).map(Self::Environment);
        }
        name.parse().map(Self::Scalar).or_else(|_| name.parse().map(|vector| Self::Vector(vector, None))).ok()
    }
}

impl From<&str> for Special {
    fn from(word: &str) -> Self {
        Self::known(word).unwrap_or_else(|| Self::Unknown(word.into()))
    }
}

impl Display for Special {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Vector(register, None) => write!(f, "%{register}"),
            Self::Vector(register, Some(axis)) => write!(f, "%{register}.{}", AXES[*axis]),
            Self::Scalar(register) => write!(f, "%{register}"),
            Self::Environment(number) => write!(f, "%envreg{number}"),
            Self::Unknown(word) => word.fmt(f),
        }
    }
}

/// The functions that the driver provides to kernels, and that write none of the program's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Builtin {
    Vprintf,
    #[strum(serialize = "__assertfail")]
    AssertFail,
    Malloc,
    Free,
}

impl Builtin {
    pub fn named(symbol: &str) -> Option<Self> {
        symbol.parse().ok()
    }
}
