//! Texture fetches, which load their texels as any load would, and the addresses of surfaces.

use multiversion::multiversion;

use super::address::WarpInstruction;
use crate::evidence::{CudaError, SiteId, Space, Step, Texture, TextureKind, TextureMiss, WARP, each_lane};
use crate::sim::code::{Fetch, Locate};
use crate::sim::exec::warp::Outcome;
use crate::sim::memory::Global;
use crate::sim::registers::{Row, lanes_where};
use crate::sim::texture::{self, Request, Source, Tap};

pub fn fetch(current: &mut WarpInstruction, fetch: &Fetch, global: &Global) -> Result<Outcome, CudaError> {
    if current.block.queued.concern(current.warp.index) {
        return Ok(Outcome::Early);
    }
    let (launch, first_site, mut left) = (current.grid.launch, current.site, current.lanes);
    while left != 0 {
        let registers = &current.warp.registers;
        let handle = registers.get(fetch.handle, left.trailing_zeros() as usize);
        let lanes = left & lanes_where(|lane| registers.get(fetch.handle, lane) == handle);
        (current.site, current.lanes) = (first_site, lanes);
        match launch.texture(TextureKind::Texture, handle) {
            Some(texture) if fetch.form.suits(&texture.layout) => fetch_from(texture, current, fetch, global)?,
            Some(_) => miss(TextureMiss::Geometry(handle as u32), current, fetch),
            None => miss(TextureMiss::Handle(handle as u32), current, fetch),
        }
        left &= !lanes;
    }
    Ok(Outcome::Done)
}

/// A GPU gives zeros for it, and no error.
fn miss(miss: TextureMiss, current: &mut WarpInstruction, fetch: &Fetch) {
    let addresses = current.block.trace.list(&[miss.address(); WARP]);
    let step = Step::Access { space: Space::Global, addresses, values: None };
    current.block.record(current.site, current.warp.index, current.lanes, step);
    for &target in fetch.results.iter().chain([&fetch.address]) {
        current.warp.registers.fill(target, 0, current.lanes);
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
fn fetch_from(
    texture: &Texture,
    current: &mut WarpInstruction,
    fetch: &Fetch,
    global: &Global,
) -> Result<(), CudaError> {
    let (lanes, format, sampler) = (current.lanes, texture.layout.format, texture.sampler_in_effect());
    let count = fetch.form.taps(texture, &sampler);
    let mut taps = vec![Tap::default(); count * WARP];
    let registers = &current.warp.registers;
    let [x, y, z] = fetch.coordinates.map(|coordinate| registers.row(coordinate));
    let (layers, levels) = (registers.row(fetch.layer), registers.row(fetch.level));
    for lane in each_lane(lanes) {
        let coordinates = [x[lane], y[lane], z[lane]];
        let request = Request { coordinates, layer: layers[lane], level: f32::from_bits(levels[lane]) };
        fetch.form.select(texture, &sampler, request, &mut taps[lane * count..][..count]);
    }

    let width = format.size().ilog2();
    let load = &fetch.loads[width as usize];
    current.site = current.site.map(|first| SiteId(first.0 + width));
    for index in 0..count {
        let (mut addresses, mut loading) = ([0; WARP], 0);
        for (lane, taps) in taps.chunks_exact(count).take(WARP).enumerate() {
            if let Source::Texel(address) = taps[index].source {
                (addresses[lane], loading) = (address, loading | 1 << lane);
            }
        }
        if loading == 0 {
            continue;
        }
        current.lanes = loading;
        current.warp.registers.set_numbers(fetch.address, &addresses, loading);
        super::load(current, load, global)?;
        for (word, &loaded) in load.data.iter().enumerate() {
            let row = current.warp.registers.row(loaded);
            each_lane(current.lanes).for_each(|lane| taps[lane * count + index].words[word] = row[lane]);
        }
    }

    let mut results = [Row::default(); 4];
    for lane in each_lane(lanes) {
        let (taps, registers) = (&taps[lane * count..][..count], &mut current.warp.registers);
        let result = texture::result(fetch.form, format, &sampler, taps);
        results.iter_mut().zip(result).for_each(|(row, value)| row[lane] = value);
        if current.grid.dataflow.is_some() {
            let source = texture::verbatim_source(format, taps, result);
            registers.set(fetch.address, lane, source.map_or(0, |address| address + u64::from(format.channels - 1)));
        }
    }
    for (&target, row) in fetch.results.iter().zip(&results) {
        current.warp.registers.set_row(target, row, lanes);
    }
    Ok(())
}

pub fn locate(current: &mut WarpInstruction, locate: &Locate) -> Outcome {
    let registers = &mut current.warp.registers;
    for lane in each_lane(current.lanes) {
        let (handle, place) =
            (registers.get(locate.handle, lane), locate.place.map(|at| registers.row(at)[lane] as i32));
        let address = match current.grid.launch.texture(TextureKind::Surface, handle) {
            Some(surface) => texture::surface_address(&surface.layout, place, locate.size, locate.boundary),
            None => TextureMiss::Handle(handle as u32).address(),
        };
        registers.set(locate.address, lane, address);
    }
    Outcome::Done
}
