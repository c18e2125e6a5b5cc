//! CUDA's version numbers.

use std::fmt;

/// A CUDA version, as NVIDIA numbers them: 12040 for 12.4.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

impl Version {
    /// The oldest compiler that `check` can use.
    pub const OLDEST: Self = Self(12000);

    /// 12 for 12.4.
    pub fn major(self) -> u32 {
        self.0 / 1000
    }

    /// 4 for 12.4.
    pub fn minor(self) -> u32 {
        self.0 % 1000 / 10
    }

    /// Reads what `nvcc --version` prints.
    pub(super) fn of_nvcc(banner: &str) -> Option<Self> {
        let (major, minor) = banner.split_once("release ")?.1.split_once(',')?.0.split_once('.')?;
        Some(Self(u32::from(major.parse::<u8>().ok()?) * 1000 + u32::from(minor.parse::<u8>().ok()?) * 10))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major(), self.minor())
    }
}

/// As it is displayed.
impl serde::Serialize for Version {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::Version;

    #[test]
    fn the_banner_of_nvcc_gives_its_version() {
        assert_eq!(Version::of_nvcc("Cuda compilation tools, release 12.4, V12.4.131"), Some(Version(12040)));
        assert_eq!(Version::of_nvcc("g++ (Debian 12.2.0-14) 12.2.0"), None);
    }
}
