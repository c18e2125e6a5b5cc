//! A side that is built for one architecture, as by `nvcc -arch=sm_90a`.

use std::fmt;
use std::str::FromStr;

use crate::evidence::Image;
use crate::{fatbin, ptx};

/// An architecture that nvcc's `-arch` can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Target {
    architecture: u32,
    exact: bool,
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, exact) = text.strip_suffix('a').map_or((text, false), |name| (name, true));
        match name.strip_prefix("sm_").map(str::parse) {
            Some(Ok(architecture @ 75..1000)) => Ok(Self { architecture, exact }),
            _ => Err("expected an architecture from `sm_75` on, such as `sm_90` or `sm_100a`".into()),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}{}", self.architecture, if self.exact { "a" } else { "" })
    }
}

impl Target {
    /// The machine code and the PTX that such a build holds.
    pub fn images(self, module: &ptx::Module) -> [Image; 2] {
        [None, Some(module.version)].map(|ptx_version| Image {
            architecture: self.architecture,
            exact: self.exact,
            ptx_version,
        })
    }

    /// The module in a fat binary, marked as for this target.
    /// A driver that it does not fit then finds no image, as it does in nvcc's own build, where
    /// bare PTX would instead fail to compile.
    pub fn fatbin(self, module: &ptx::Module) -> Vec<u8> {
        let mut retargeted = module.clone();
        retargeted.target = self.to_string().into();
        let [_, image] = self.images(module);
        fatbin::holding(image, retargeted.to_string().as_bytes())
    }
}
