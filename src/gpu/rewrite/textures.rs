//! The code around a texture fetch, and in the place of a surface's `locate`.

use super::access::traits_of;
use super::copier::{FunctionCopier, SITE, emit};
use super::objects;
use crate::evidence::{SiteId, TextureOrigin};
use crate::gpu::layout::{flags, form, traits};
use crate::ptx::{Fetch, Instruction, Locate, Operand, RolledSites, Statement};

impl FunctionCopier<'_, '_> {
    /// The hook reports the texels, and the fetch itself then gives the hardware's value.
    /// It has a site for each size of texel, and `first` has the first of those.
    pub(super) fn fetch(&mut self, instruction: &Instruction, fetch: &Fetch, first: &RolledSites) {
        let kernel = &self.twin.analysis.kernel;
        let enter = |size: u32| {
            let ids = first.all().map(|id| SiteId(id.0 + size));
            objects::enter(&mut self.twin.objects, ids, kernel.site(SiteId(first.last.0 + size)))
        };
        // Their origins differ only in the size, so their objects are consecutive too.
        let entered: Vec<_> = (0..TextureOrigin::TEXEL_SIZES.len() as u32).map(enter).collect();
        let traits = traits_of(kernel.site(first.last)) | (entered[0] as u32) << traits::OBJECT_SHIFT;
        let form = fetch.coordinates.len() as u32
            | flags([
                (fetch.is_cube, form::CUBE),
                (fetch.is_indexed, form::INDEXED),
                (fetch.gathers.is_some(), form::GATHER),
            ]);
        let zero = Operand::Integer(0);
        let [x, y, z] = [0, 1, 2].map(|axis| fetch.coordinates.get(axis));
        let [x, y, z, layer, level] = [x, y, z, fetch.layer, fetch.level].map(|each| each.unwrap_or(&zero));
        self.under_guard(instruction, |this, instruction| {
            this.call("fetch", &[&SITE, &traits, &form, fetch.handle, x, y, z, layer, level]);
            emit!(this, "setp.ne.u32 %pitfalls_p, %pitfalls_v, 0; @%pitfalls_p {instruction}");
            for register in fetch.results.iter().filter_map(Operand::register) {
                emit!(this, "@!%pitfalls_p mov.b32 {}, 0;", register.name);
            }
        });
    }

    pub(super) fn locate(&mut self, &Locate { address, handle, place, size, boundary }: &Locate) {
        self.call("surface", &[handle, &place[0], &place[1], &place[2], &size, &(boundary as u32)]);
        emit!(self, "mov.b64 {address}, %pitfalls_a;");
    }
}
