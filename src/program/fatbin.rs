//! Reads the container in which nvcc stores a file's kernels.
//!
//! A 16-byte header is followed by entries, each a header of its own and one image.

use crate::evidence::{Image, Limits};

const MAGIC: u32 = 0xba55_ed50;
const PTX: u16 = 1;
const MACHINE_CODE: u16 = 2;
const COMPRESSED: u64 = 0x2000 | 0x8000;
const ARCHITECTURE_SPECIFIC: u64 = 0x10_0000;
const FAMILY_SPECIFIC: u64 = 0x20_0000;

/// The bytes in the container's header.
pub const HEADER: usize = 16;

/// One image of a file's kernels.
pub struct Entry<'a> {
    pub image: Image,
    flags: u64,
    /// The whole entry, of which the image is the part from `start`.
    bytes: &'a [u8],
    start: usize,
}

/// The entries of a container.
pub struct Fatbin<'a> {
    header: &'a [u8],
    pub entries: Vec<Entry<'a>>,
}

fn field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

/// The length of the container that begins with `header`.
pub fn length(header: &[u8]) -> Option<usize> {
    let entries = usize::try_from(u64::from_le_bytes(field(header, 8)?)).ok()?;
    (u32::from_le_bytes(field(header, 0)?) == MAGIC).then_some(entries.checked_add(HEADER)?)
}

impl<'a> Fatbin<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (header, mut rest) = bytes.get(..length(bytes)?)?.split_at(HEADER);
        let mut entries = Vec::new();
        while !rest.is_empty() {
            let short = |offset| field(rest, offset).map(u16::from_le_bytes);
            let word = |offset| field(rest, offset).map(u32::from_le_bytes);
            let long = |offset| field(rest, offset).map(u64::from_le_bytes);
            let (kind, start, flags) = (short(0)?, word(4).filter(|&start| start > 0)? as usize, long(40)?);
            let version = u32::from(short(26)?) * 10 + u32::from(short(24)?);
            let image = Image {
                architecture: word(28)?,
                exact: flags & ARCHITECTURE_SPECIFIC != 0,
                ptx_version: (kind == PTX).then_some(version),
            };
            let (bytes, after) = rest.split_at_checked(start.checked_add(usize::try_from(long(8)?).ok()?)?)?;
            if matches!(kind, PTX | MACHINE_CODE) {
                entries.push(Entry { image, flags, bytes, start });
            }
            rest = after;
        }
        Some(Self { header, entries })
    }

    /// The PTX that `device` would prefer, or if it can run none, the oldest.
    pub fn ptx_for(&self, device: &Limits) -> Option<&'a [u8]> {
        let readable = || self.entries.iter().filter(|entry| entry.is_ptx() && entry.flags & COMPRESSED == 0);
        let newest =
            readable().filter(|entry| entry.image.runs_on(device)).max_by_key(|entry| entry.image.architecture);
        let entry = newest.or_else(|| readable().min_by_key(|entry| entry.image.architecture))?;
        entry.bytes[entry.start..].split(|&byte| byte == 0).next()
    }

    /// If there is only machine code, the virtual architecture of the oldest: `compute_90a`.
    pub fn missing_ptx(&self) -> Option<String> {
        let oldest = self.entries.iter().min_by_key(|entry| entry.image.architecture)?;
        let suffix = match oldest.flags {
            flags if flags & ARCHITECTURE_SPECIFIC != 0 => "a",
            flags if flags & FAMILY_SPECIFIC != 0 => "f",
            _ => "",
        };
        (!self.entries.iter().any(Entry::is_ptx)).then(|| format!("compute_{}{suffix}", oldest.image.architecture))
    }

    /// A container of the entries that are now in `entries`.
    pub fn to_bytes(&self) -> Vec<u8> {
        let entries = self.entries.iter().map(|entry| entry.bytes).collect::<Vec<_>>().concat();
        [&self.header[..8], &(entries.len() as u64).to_le_bytes(), &entries].concat()
    }
}

impl Entry<'_> {
    pub fn is_ptx(&self) -> bool {
        self.image.ptx_version.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sim::facts::LIMITS;

    fn container(entries: &[(u16, u32, u64, &str)]) -> Vec<u8> {
        let mut bytes = [&MAGIC.to_le_bytes()[..], &[1, 0, 16, 0], &[0; 8]].concat();
        for &(kind, architecture, flags, image) in entries {
            let mut header = [0; 64];
            header[..2].copy_from_slice(&kind.to_le_bytes());
            (header[4], header[8], header[26]) = (64, image.len() as u8, 9);
            header[28..32].copy_from_slice(&architecture.to_le_bytes());
            header[40..48].copy_from_slice(&flags.to_le_bytes());
            bytes.extend(header.iter().chain(image.as_bytes()));
        }
        let length = (bytes.len() - HEADER) as u64;
        bytes[8..16].copy_from_slice(&length.to_le_bytes());
        bytes
    }

    #[test]
    fn the_newest_ptx_that_runs_is_chosen() {
        let bytes = container(&[(PTX, 75, 0, "old"), (PTX, 86, 0, "new\0\0"), (PTX, 120, 0, "too new")]);
        assert_eq!(Fatbin::parse(&bytes).unwrap().ptx_for(&LIMITS), Some(&b"new"[..]));
    }

    #[test]
    fn ptx_can_be_taken_out_and_is_then_missed() {
        let code = (MACHINE_CODE, 90, ARCHITECTURE_SPECIFIC, "code");
        let bytes = container(&[(PTX, 75, 0, "text"), code]);
        let mut fatbin = Fatbin::parse(&bytes).unwrap();
        assert_eq!(fatbin.missing_ptx(), None);
        fatbin.entries.retain(|entry| !entry.is_ptx());
        assert_eq!(fatbin.to_bytes(), container(&[code]));
        assert_eq!(fatbin.missing_ptx().as_deref(), Some("compute_90a"));
    }

    #[test]
    fn a_damaged_container_never_panics() {
        let whole = container(&[(PTX, 75, 0, "text"), (MACHINE_CODE, 80, 0, "code")]);
        for index in 0..whole.len() {
            assert!(Fatbin::parse(&whole[..index]).is_none());
            for byte in [0, 0xff] {
                let mut bytes = whole.clone();
                bytes[index] = byte;
                Fatbin::parse(&bytes).map(|fatbin| fatbin.ptx_for(&LIMITS));
            }
        }
    }
}
