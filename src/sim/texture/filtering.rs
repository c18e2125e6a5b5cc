//! Turns texels into the four numbers that a fetch gives.

use half::f16;

use super::addressing::{Form, ONE, Source, Tap};
use crate::evidence::{ChannelKind, Sampler, TexelFormat};

/// The bits below a number's last that a filter keeps of the largest texel in a slice.
const GUARD_BITS: i32 = 4;
/// The NaN that a filter gives.
const NAN: u32 = 0x7fff_ffff;

/// The address of the texel that weighs most in a result, if the result is just its words.
pub fn verbatim_source(format: TexelFormat, taps: &[Tap], result: [u32; 4]) -> Option<u64> {
    let (tap, channels) = (taps.iter().max_by_key(|tap| tap.weight)?, format.channels as usize);
    let Source::Texel(address) = tap.source else { return None };
    (format.bits == 32 && tap.words[..channels] == result[..channels]).then_some(address)
}

/// The four registers of one thread.
#[inline(always)]
pub fn result(form: Form, format: TexelFormat, sampler: &Sampler, taps: &[Tap]) -> [u32; 4] {
    let channel = |index| Channel { format, sampler, index };
    let is_whole_words = |tap: &Tap| format.bits == 32 && matches!(tap.source, Source::Texel(_));
    match (form.gathers, taps) {
        (Some(index), [a, b, c, d, ..]) => [c, d, b, a].map(|tap| channel(index).nearest(tap)),
        // These two are only short cuts, for the commonest fetches.
        (_, [only]) if is_whole_words(only) => only.words,
        (_, [first, rest @ ..]) if is_whole_words(first) && rest.iter().all(|tap| tap.source == Source::Nothing) => {
            first.words.map(f32::from_bits).map(|value| if value.is_nan() { NAN } else { flushed(value).to_bits() })
        }
        (_, [only]) => [0, 1, 2, 3].map(|index| channel(index).nearest(only)),
        _ => [0, 1, 2, 3].map(|index| channel(index).filtered(taps)),
    }
}

#[derive(Clone, Copy)]
struct Channel<'a> {
    format: TexelFormat,
    sampler: &'a Sampler,
    index: usize,
}

impl Channel<'_> {
    /// The integer that is read as 1.0.
    fn unit(self) -> i32 {
        (1 << (self.format.bits - u32::from(self.format.kind == ChannelKind::Signed))) - 1
    }

    fn is_fraction(self) -> bool {
        self.sampler.normalizes_values && self.format.kind != ChannelKind::Float && self.format.bits < 32
    }

    fn is_srgb(self) -> bool {
        self.sampler.srgb && self.is_fraction() && self.unit() == 255 && self.index < 3
    }

    /// What a tap holds in this channel. A signed integer is extended to 32 bits.
    #[inline(always)]
    fn bits(self, tap: &Tap) -> u32 {
        let TexelFormat { kind, bits, channels, .. } = self.format;
        let low = match tap.source {
            _ if self.index >= channels as usize => 0,
            Source::Nothing => 0,
            Source::Border => self.border(),
            Source::Texel(_) => tap.words[self.index * bits as usize / 32] >> (self.index as u32 * bits % 32),
        };
        let high = low << (32 - bits);
        if kind == ChannelKind::Signed { (high as i32 >> (32 - bits)) as u32 } else { high >> (32 - bits) }
    }

    /// The border's colour as a texel would hold it. Integers take the bits of the `float` that was given.
    fn border(self) -> u32 {
        let colour = self.sampler.border[self.index];
        if self.is_fraction() {
            let least = if self.format.kind == ChannelKind::Signed { -1.0 } else { 0.0 };
            let scaled = colour.clamp(least, 1.0) * self.unit() as f32;
            // Halves go towards zero.
            (scaled.abs() - 0.5).ceil().copysign(scaled) as i32 as u32
        } else if self.format.kind == ChannelKind::Float && self.format.bits == 16 {
            f16::from_f32(f32::from_bits(colour.to_bits() & !0x1fff)).to_bits().into()
        } else {
            colour.to_bits()
        }
    }

    #[inline(always)]
    fn nearest(self, tap: &Tap) -> u32 {
        let bits = self.bits(tap);
        if self.is_fraction() {
            let fraction = (bits as i32 as f32 / self.unit() as f32).max(-1.0);
            if self.is_srgb() { from_srgb(fraction) } else { fraction }.to_bits()
        } else if self.format.kind == ChannelKind::Float && self.format.bits == 16 {
            (bits & 0x8000) << 16
                | match bits & 0x7fff {
                    nan @ 0x7c01.. => 0x7f80_0000 | nan << 13,
                    number => f16::from_bits(number as u16).to_f32().to_bits(),
                }
        } else {
            bits
        }
    }

    fn filtered(self, taps: &[Tap]) -> u32 {
        if self.index >= self.format.channels as usize {
            return 0;
        } else if !self.is_fraction() || self.is_srgb() {
            return self.filtered_floats(taps);
        }
        // The result is a fraction of 16 bits.
        let sum: i32 = taps.iter().map(|tap| tap.weight as i32 * self.bits(tap) as i32).sum();
        let (numerator, unit) = match self.unit() {
            127 => (sum + (((sum >> 4) * 257 + 1024) >> 11), 32767),
            255 => ((sum * 257 + 128) >> 8, 65535),
            unit => ((sum + 128) >> 8, unit),
        };
        (numerator as f32 / unit as f32).max(-1.0).to_bits()
    }

    /// A slice's part of the result, and the step to which its texels were first cut.
    fn slice_sum(self, slice: &[Tap], digits: i32, least: i32) -> (f64, f64) {
        let mut terms = [(0.0, -0.0); 4];
        for (term, tap) in terms.iter_mut().zip(slice).filter(|(_, tap)| tap.source != Source::Nothing) {
            *term = (f64::from(tap.weight) / f64::from(ONE), f64::from(flushed(f32::from_bits(self.nearest(tap)))));
        }
        let counts = |term: &&(f64, f64)| term.0 > 0.0 && term.1.is_finite();
        let largest = terms.iter().filter(counts).fold(0.0, |most: f64, term| most.max(term.1.abs()));
        let step = last_digit(largest, digits + GUARD_BITS, least);
        // Infinity and NaN come through even where their weight has been rounded to nothing.
        let part = |&(weight, value): &(f64, f64)| match value.is_finite() {
            true => (weight * (value / step) as i64 as f64 * step).copysign(value),
            false => value,
        };
        (terms.iter().map(part).sum(), step)
    }

    /// The sums of the slices are rounded down to a common step, and the result to the nearest, away from zero.
    fn filtered_floats(self, taps: &[Tap]) -> u32 {
        let (digits, least) = if self.format.bits == 32 { (24, -126) } else { (11, -14) };
        let mut slices = [(-0.0, 0.0); 4];
        slices.iter_mut().zip(taps.chunks(4)).for_each(|(sum, slice)| *sum = self.slice_sum(slice, digits, least));
        let step = slices.iter().fold(0.0, |most: f64, slice| most.max(slice.1)) / f64::from(2 * ONE);
        let sum: f64 =
            if taps.len() == 4 { slices[0].0 } else { slices.iter().map(|it| (it.0 / step).floor() * step).sum() };
        let step = last_digit(sum, digits, least);
        match sum {
            _ if sum.is_nan() => NAN >> (24 - digits) << (24 - digits),
            _ if sum.is_infinite() => (sum as f32).to_bits(),
            _ => flushed((((sum.abs() / step + 0.5) as i64 as f64 * step).copysign(sum)) as f32).to_bits(),
        }
    }
}

/// What the last of so many binary digits of a number stands for, if no exponent is below `least`.
fn last_digit(number: f64, digits: i32, least: i32) -> f64 {
    let exponent = ((number.abs().to_bits() >> 52) as i32).max(1023 + least);
    f64::from_bits(((exponent + 1 - digits) as u64) << 52)
}

fn flushed(number: f32) -> f32 {
    if number.is_subnormal() { 0.0_f32.copysign(number) } else { number }
}

/// The hardware's table has eight binary digits, and about one entry in ten differs from this in the last.
fn from_srgb(value: f32) -> f32 {
    let linear = if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) };
    f32::from_bits((linear.to_bits() + 0x8000) & !0xffff)
}
