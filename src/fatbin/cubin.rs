//! Reads what ptxas has noted in a file of machine code, a *cubin*.

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, SymbolIndex};
use rustc_hash::FxHashMap;

/// The format of an attribute in `.nv.info` that has a length and then that many bytes.
const SIZED: u8 = 4;
/// `EIATTR_FRAME_SIZE` and `EIATTR_REGCOUNT`. Each holds a function's symbol and a number.
const FRAME_SIZE: u8 = 0x11;
const REGISTER_COUNT: u8 = 0x2f;

/// In `.debug_frame`: `DW_CFA_def_cfa` and the stack pointer's number, which the size of a frame follows.
/// DWARF libraries refuse register numbers as large as NVIDIA's.
const DEFINE_FRAME: [u8; 5] = [0x0c, 0x81, 0x80, 0x80, 0x28];

/// What the functions of a cubin take of a multiprocessor, by their names in PTX.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    /// For each thread of a kernel.
    pub registers: FxHashMap<String, u32>,
    /// The bytes of local memory for each thread of a kernel.
    pub local: FxHashMap<String, u32>,
    /// The bytes of stack that a kernel, or one call of a function, takes.
    pub frames: FxHashMap<String, u32>,
}

pub(super) fn resources(cubin: &[u8]) -> Option<Resources> {
    let file = ElfFile64::<Endianness>::parse(cubin).ok()?;
    let (mut rest, mut resources) = (file.section_by_name(".nv.info")?.data().ok()?, Resources::default());
    while let Some((&[format, attribute, low, high], after)) = rest.split_first_chunk() {
        let value;
        (value, rest) =
            after.split_at_checked(if format == SIZED { u16::from_le_bytes([low, high]).into() } else { 0 })?;
        let (table, symbol, number) = match (attribute, value.as_chunks().0) {
            (FRAME_SIZE, &[symbol, number]) => (&mut resources.local, symbol, number),
            (REGISTER_COUNT, &[symbol, number]) => (&mut resources.registers, symbol, number),
            _ => continue,
        };
        let symbol = file.symbol_by_index(SymbolIndex(u32::from_le_bytes(symbol) as usize)).ok()?.name().ok()?;
        table.insert(symbol.into(), u32::from_le_bytes(number));
    }
    let frames =
        frames(file.section_by_name(".debug_frame").and_then(|section| section.data().ok()).unwrap_or_default());
    for symbol in file.symbols() {
        if let (Ok(name), Some(&bytes)) = (symbol.name(), frames.get(&(symbol.address(), symbol.size()))) {
            // Each kernel has its own copy of a function that it calls, `$kernel$function`. The least counts.
            let name = name.strip_prefix('$').and_then(|both| both.split_once('$')).map_or(name, |(_, name)| name);
            resources.frames.entry(name.into()).and_modify(|least| *least = bytes.min(*least)).or_insert(bytes);
        }
    }
    let kernels = resources.local.iter().filter(|(name, _)| resources.registers.contains_key(*name));
    resources.frames.extend(kernels.map(|(name, &bytes)| (name.clone(), bytes)));
    Some(resources)
}

/// The size of each function's frame, by the offset and length of its code. From sm_90 on, only the
/// information for debuggers has this. If two functions are alike in both, the smaller frame counts.
fn frames(mut section: &[u8]) -> FxHashMap<(u64, u64), u32> {
    let long = |bytes: &[u8], offset| Some(u64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?));
    let mut frames = FxHashMap::default();
    // An entry has a mark, a length, a pointer to its common part, the code's offset and length, and instructions.
    while let Some(entry) = long(section, 4).and_then(|length| section.get(12..)?.get(..length.try_into().ok()?)) {
        section = &section[12 + entry.len()..];
        let definitions = (0..entry.len()).filter_map(|start| entry[start..].strip_prefix(&DEFINE_FRAME));
        let bytes = definitions.filter_map(leb128).max().unwrap_or(0);
        if let Some(code) = long(entry, 8).zip(long(entry, 16)) {
            frames.entry(code).and_modify(|least| *least = bytes.min(*least)).or_insert(bytes);
        }
    }
    frames
}

fn leb128(bytes: &[u8]) -> Option<u32> {
    let last = bytes.iter().take(4).position(|byte| byte & 0x80 == 0)?;
    Some(bytes[..=last].iter().rfold(0, |number, byte| number << 7 | u32::from(byte & 0x7f)))
}

/// The `.target` of the PTX that it was made from, such as `sm_90a`. Only a build with line numbers tells.
pub(super) fn source_target(cubin: &[u8]) -> Option<&str> {
    let file = ElfFile64::<Endianness>::parse(cubin).ok()?;
    let text =
        file.sections().find(|section| section.name().is_ok_and(|name| name.starts_with(".nv_debug_ptx_txt")))?;
    let target = text.data().ok()?.split(|&byte| byte == 0).find_map(|line| line.strip_prefix(b".target "))?;
    str::from_utf8(target).ok()?.split([',', ' ']).next()
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// An ELF file with the names, symbols and attributes of a kernel `k` that calls `f`.
    pub fn sample() -> Vec<u8> {
        let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
        let names = b"\0.nv.info\0k\0$k$f\0.debug_frame\0\0\0".to_vec();
        let symbols = words(&[[0; 6], [10, 0, 0, 0, 0, 0], [12, 0, 176, 0, 64, 0]].concat());
        let attributes = words(&[0x0008_2f04, 1, 105, 0x0101_5f03, 0x0008_1104, 1, 56]);
        let frames = words(&[u32::MAX, 32, 0, 0, 0, 176, 0, 64, 0, 0x8080_810c, 0x0002_a028]);
        let mut file =
            words(&[0x464c_457f, 0x0001_0102, 0, 0, 0x00be_0002, 1, 0, 0, 0, 0, 64, 0, 0, 64, 64 << 16, 0x0001_0005]);
        let mut start = 64 * 6;
        for (name, kind, data) in
            [(0, 0, &Vec::new()), (0, 3, &names), (0, 2, &symbols), (1, 0x7000_0000, &attributes), (17, 1, &frames)]
        {
            file.extend(words(&[name, kind, 0, 0, 0, 0, start, 0, data.len() as u32, 0, 1, 0, 0, 0, 0, 0]));
            start += data.len() as u32;
        }
        [file, names, symbols, attributes, frames].concat()
    }

    #[test]
    fn registers_and_frames_are_found_by_name() {
        let Resources { registers, local, frames } = resources(&sample()).unwrap();
        assert_eq!((registers["k"], local["k"], frames["k"], frames["f"]), (105, 56, 56, 288));
    }
}
