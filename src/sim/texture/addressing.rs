//! Turns coordinates into texels and their weights. `kernels/tracing/texture.cuh` finds the same texels on a GPU.

use crate::evidence::{AddressMode, Geometry, Sampler, TexelLayout, Texture, TextureMiss};
use crate::ptx::Boundary;

/// Coordinates and weights have eight bits after the point.
pub(super) const ONE: u32 = 256;

/// What is known of a fetch from its instruction. See [`crate::ptx::Fetch`].
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub dimensions: usize,
    pub is_layered: bool,
    pub is_cube: bool,
    pub is_indexed: bool,
    pub gathers: Option<usize>,
}

/// What one thread asks of a texture. The coordinates are as they lie in its registers.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub coordinates: [u32; 3],
    pub layer: u32,
    pub level: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    #[default]
    Nothing,
    Border,
    Texel(u64),
}

/// One of the texels that go into a result. A filter has four for each slice or level that it can blend.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tap {
    pub source: Source,
    pub weight: u32,
    /// The bytes of the texel, once they have been loaded.
    pub words: [u32; 4],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Filter {
    Nearest,
    Linear,
    Gather,
}

/// A place on one axis: the texels on either side, unless they are the border, and the weight of the second.
#[derive(Clone, Copy)]
struct Span {
    texels: [Option<u32>; 2],
    fraction: u32,
}

impl Span {
    fn at(texel: Option<u32>) -> Self {
        Self { texels: [texel; 2], fraction: 0 }
    }

    #[inline(always)]
    fn new(coordinate: f32, side: u32, mode: AddressMode, is_normalized: bool, filter: Filter) -> Self {
        /// This is far outside every texture, and keeps the products below from overflowing.
        const FAR: f32 = (1 << 20) as f32;
        let coordinate = if coordinate.abs() >= f32::MIN_POSITIVE { coordinate.clamp(-FAR, FAR) } else { 0.0 };
        // So many bits after the point are kept.
        let bits = 21 + u32::from(side > 8192) + u32::from(side > 65536);
        let fine = floor(coordinate * (1 << bits) as f32) * if is_normalized { side.into() } else { 1 };
        if filter == Filter::Nearest {
            return Self::at(fold(fine >> bits, side, mode));
        }
        // Texels lie at halves.
        let mut position = (((fine >> (bits - 9)) + 1) >> 1) - i64::from(ONE / 2);
        if mode == AddressMode::Clamp && filter == Filter::Linear {
            position = position.clamp(0, i64::from(side - 1) << 8);
        }
        let texels = [fold(position >> 8, side, mode), fold((position >> 8) + 1, side, mode)];
        Self { texels, fraction: position as u32 % ONE }
    }
}

/// Without a call of the C library, which `f32::floor` is on many processors.
#[inline(always)]
fn floor(number: f32) -> i64 {
    let whole = number as i64;
    whole - i64::from(whole as f32 > number)
}

/// The texel that an index stands for, or `None` for the border.
#[inline(always)]
fn fold(index: i64, side: u32, mode: AddressMode) -> Option<u32> {
    let side = i64::from(side);
    let folded = match mode {
        _ if (0..side).contains(&index) => index,
        AddressMode::Wrap => index.rem_euclid(side),
        AddressMode::Clamp => index.clamp(0, side - 1),
        AddressMode::Mirror => index.rem_euclid(2 * side).min((-1 - index).rem_euclid(2 * side)),
        AddressMode::Border => return None,
    };
    Some(folded as u32)
}

/// Shares a weight between two texels. The second gets `fraction` of it, and any half that `rounds_up`.
fn split(weight: u32, fraction: u32, rounds_up: bool) -> [u32; 2] {
    let second = (weight * fraction + ONE / 2 - u32::from(!rounds_up)) / ONE;
    [weight - second, second]
}

/// The face of a cube that a direction points at, and the normalized coordinates on it.
fn cube_face([x, y, z]: [f32; 3]) -> (u32, [f32; 3]) {
    let (axis, major, across, down) = match () {
        () if z.abs() >= x.abs() && z.abs() >= y.abs() => (2, z, if z < 0.0 { -x } else { x }, -y),
        () if y.abs() >= x.abs() => (1, y, x, if y < 0.0 { -z } else { z }),
        () => (0, x, if x < 0.0 { z } else { -z }, -y),
    };
    let on_face = |side: f32| if major == 0.0 { 0.5 } else { (side / major.abs()).mul_add(0.5, 0.5) };
    (2 * axis + u32::from(major < 0.0), [on_face(across), on_face(down), 0.0])
}

impl Form {
    /// Whether a texture gives anything but zeros to such a fetch.
    pub fn suits(self, layout: &TexelLayout) -> bool {
        self.is_indexed == (layout.geometry == Geometry::Linear)
            && (self.dimensions == 3 && !self.is_cube) == (layout.geometry == Geometry::Volume)
    }

    /// How many taps each thread needs.
    pub fn taps(self, texture: &Texture, sampler: &Sampler) -> usize {
        match sampler.filters || sampler.filters_levels || self.gathers.is_some() {
            true => {
                4 << usize::from(texture.layout.geometry == Geometry::Volume) << usize::from(sampler.filters_levels)
            }
            false => 1,
        }
    }

    /// Fills in the sources and weights of one thread's taps.
    #[inline(always)]
    pub fn select(self, texture: &Texture, sampler: &Sampler, request: Request, taps: &mut [Tap]) {
        let layout = &texture.layout;
        if self.is_indexed {
            let index = Some(request.coordinates[0]).filter(|&index| index < layout.sides[0]);
            let address = |index| Source::Texel(layout.base.0 + u64::from(index) * layout.format.size());
            taps[0].source = index.map_or(Source::Nothing, address);
        } else if layout.sides.contains(&0) {
            // It has no texels.
        } else if texture.levels == 1 {
            self.select_in(layout, sampler, request, ONE, taps);
        } else {
            let [least, greatest] = sampler.level_range;
            let level = (request.level * ONE as f32).trunc() / ONE as f32 + sampler.level_bias;
            let level = (level.max(least).min(greatest).min((texture.levels - 1) as f32) * ONE as f32) as u32;
            let (first, fraction) =
                if sampler.filters_levels { (level / ONE, level % ONE) } else { ((level + ONE / 2) / ONE, 0) };
            let levels = layout.levels().skip(first as usize).zip(split(ONE, fraction, true));
            let for_each = taps.len() >> usize::from(sampler.filters_levels);
            for ((level, weight), taps) in levels.zip(taps.chunks_mut(for_each)).filter(|each| each.0.1 > 0) {
                self.select_in(&level, sampler, request, weight, taps);
            }
        }
    }

    /// The same for one level, which has `weight` in the result.
    #[inline(always)]
    fn select_in(self, layout: &TexelLayout, sampler: &Sampler, request: Request, weight: u32, taps: &mut [Tap]) {
        let (mut coordinates, slices) = (request.coordinates.map(f32::from_bits), layout.sides[2]);
        let mut slice = request.layer.min(slices - 1);
        if self.is_cube {
            let (face, on_face) = cube_face(coordinates);
            (slice, coordinates) = ((6 * request.layer.min(slices.div_ceil(6) - 1) + face).min(slices - 1), on_face);
        }
        let (is_normalized, gathers) = (sampler.normalized_coordinates, self.gathers.is_some());
        let filter = match sampler.filters {
            _ if gathers => Filter::Gather,
            true => Filter::Linear,
            false => Filter::Nearest,
        };
        let (sides, modes) = (layout.sides, sampler.address_modes);
        let x = Span::new(coordinates[0], sides[0], modes[0], is_normalized, filter);
        // A plain 1D texture is one row of a plane, so that even it can blend with the border above that row.
        let y = match self.dimensions == 1 && self.is_layered {
            true => Span::at(Some(0)),
            false => Span::new(coordinates[1], sides[1], modes[1], is_normalized, filter),
        };
        let z = match layout.geometry {
            Geometry::Volume => Span::new(coordinates[2], sides[2], modes[2], is_normalized, filter),
            _ => Span::at(Some(slice)),
        };
        let source = |[i, j, k]: [usize; 3]| match (x.texels[i], y.texels[j], z.texels[k]) {
            (Some(x), Some(y), Some(z)) => {
                Source::Texel(layout.address([u64::from(x) * layout.format.size(), y.into(), z.into()]))
            }
            _ => Source::Border,
        };
        if !gathers && x.fraction | y.fraction | z.fraction == 0 {
            (taps[0].source, taps[0].weight) = (source([0; 3]), weight);
            return;
        }
        for (corner, tap) in taps.iter_mut().enumerate() {
            let [i, j, k] = [corner & 1, corner >> 1 & 1, corner >> 2];
            if !gathers && (i > x.fraction as usize || j > y.fraction as usize || k > z.fraction as usize) {
                continue;
            }
            tap.weight = split(split(split(weight, z.fraction, false)[k], x.fraction, true)[i], y.fraction, i == 1)[j];
            tap.source = source([i, j, k]);
        }
    }
}

/// The address of `size` bytes at a place in a surface: 0 if the access is dropped, and a miss's if it traps.
pub fn surface_address(layout: &TexelLayout, place: [i32; 3], size: u32, boundary: Boundary) -> u64 {
    let row = layout.pitch as i32 / size as i32 * size as i32;
    let sides = [(row, size as i32), (layout.sides[1] as i32, 1), (layout.sides[2] as i32, 1)];
    let nearest = [0, 1, 2].map(|axis| match (place[axis], sides[axis]) {
        (at, (side, _)) if at < side => at.max(0),
        (_, (side, step)) => side - step,
    });
    match boundary {
        _ if row > 0 && (nearest == place || boundary == Boundary::Clamp) => {
            layout.address(nearest.map(|at| at as u64))
        }
        Boundary::Zero => 0,
        _ => TextureMiss::Outside(place).address(),
    }
}
