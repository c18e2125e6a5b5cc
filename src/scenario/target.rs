//! A side that is built for one architecture, as by `nvcc -arch=sm_90a`.

use std::fmt;
use std::str::FromStr;

use crate::evidence::Image;
use crate::ptx;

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

    /// The module in the container that NVIDIA's `fatbinary` writes, marked as for this target.
    /// A driver that it does not fit then finds no image, as it does in nvcc's own build, where
    /// bare PTX would instead fail to compile.
    pub fn fatbin(self, module: &ptx::Module) -> Vec<u8> {
        const HEADER: u32 = 80;
        let mut retargeted = module.clone();
        retargeted.target = self.to_string().into();
        let mut text = retargeted.to_string().into_bytes();
        text.resize((text.len() + 1).next_multiple_of(8), 0);
        let size = text.len() as u32;
        let version = (module.version / 10) << 16 | (module.version % 10);
        let flags = 0x11 | u32::from(self.exact) << 20;
        let container = [0xBA55_ED50, 0x0010_0001, HEADER + size, 0];
        let entry =
            [0x0101_0001, HEADER, size, 0, 0, 64, version, self.architecture, 0, 0, flags, 0, 0, 0, 0, 0, 72, 0, 0, 0];
        container.into_iter().chain(entry).flat_map(u32::to_le_bytes).chain(text).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_container_is_marked_as_fatbinary_marks_it() {
        let module = ptx::Module::parse(".version 9.0\n.target sm_75\n.address_size 64\n", |_, _| None).unwrap();
        let fatbin = "sm_100a".parse::<Target>().unwrap().fatbin(&module);
        // From `fatbinary --create=out -64 --compress=false --image3=kind=ptx,sm=100a,file=in.ptx`.
        assert_eq!(fatbin[..8], [0x50, 0xed, 0x55, 0xba, 1, 0, 0x10, 0]);
        assert_eq!(
            fatbin[0x24..0x3c],
            [64, 0, 0, 0, 0, 0, 9, 0, 100, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x11, 0, 0x10, 0]
        );
        assert_eq!(fatbin[8..16], (fatbin.len() as u64 - 16).to_le_bytes());
        assert!(String::from_utf8_lossy(&fatbin[96..]).contains(".target sm_100a"));
    }
}
