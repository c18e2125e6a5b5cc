//! What a buffer's elements are: their type, and how they are named.

use super::history::History;
use crate::checks::words::bare_name;
use crate::evidence::{
    Action, Buffer, BufferId, Buffers, ElementType, FieldKind, Launch, NumberType, Origin, Site, Space,
};

/// The sites of a launch whose addresses come from a buffer's.
pub(super) fn sites_at<'a>(launch: &'a Launch, buffer: &Buffer, buffers: &Buffers) -> Vec<&'a Site> {
    let is_aimed = |site: &&Site| {
        let target = match site.origin {
            Some(Origin::Argument(offset)) => launch.pointer(offset).and_then(|pointer| buffers.at(pointer)),
            _ => launch.target(site, buffers),
        };
        target.is_some_and(|target| target.id == buffer.id)
    };
    launch.kernel.sites.iter().filter(is_aimed).collect()
}

/// The type of the numbers in a buffer that a launch was given or has touched. Of several, a floating-point one.
pub(super) fn number_type(launch: &Launch, buffer: &Buffer, is_touched: bool, buffers: &Buffers) -> Option<NumberType> {
    let mut sites = sites_at(launch, buffer, buffers);
    if sites.is_empty() && is_touched {
        let is_global = |site: &&Site| site.origin.is_none() && site.space.is_none_or(|space| space == Space::Global);
        sites = launch.kernel.sites.iter().filter(is_global).filter(|site| site.size > 0).collect();
    }
    let is_store = |site: &Site| !matches!(site.action, Action::Load { .. });
    let telling = sites.into_iter().max_by_key(|site| (site.float, is_store(site), u8::MAX - site.element));
    let used = telling.map(|site| NumberType::guess(site.element, site.float));

    let fields = buffer.element.iter().flat_map(|element| &element.fields);
    let numbers = fields.filter_map(|field| if let FieldKind::Number(ty) = field.kind { Some(ty) } else { None });
    match (numbers.min_by_key(|ty| !ty.is_float()), used) {
        // Memory that is declared as bytes may hold anything.
        (Some(declared), Some(used)) if used.is_float() && (!declared.is_float() || declared.size() != used.size()) => {
            Some(used)
        }
        (declared, used) => declared.or(used),
    }
}

/// The declared type of a buffer's elements, if numbers of type `ty` are among its fields.
fn declared(buffer: &Buffer, ty: NumberType) -> Option<&ElementType> {
    buffer.element.as_deref().filter(|element| element.fields.iter().any(|field| field.kind == FieldKind::Number(ty)))
}

/// The bytes from one element to the next.
pub(super) fn stride(buffer: &Buffer, ty: NumberType) -> u64 {
    declared(buffer, ty).map_or(ty.size(), |element| element.size)
}

/// Whether a number of type `ty` lies at an offset, and not padding or another kind of field.
pub(super) fn holds_number(buffer: &Buffer, ty: NumberType, offset: u64) -> bool {
    let in_field = |element: &ElementType| {
        let mut fields = element.fields.iter().filter(|field| field.kind == FieldKind::Number(ty));
        fields.any(|field| field.bytes.contains(&(offset % element.size)))
    };
    buffer.pitch.is_none_or(|(width, pitch)| offset % pitch < width) && declared(buffer, ty).is_none_or(in_field)
}

/// "`d_out[96]`", "`total`" for a single variable, or "`points[3]` (byte 4)" inside a struct.
pub(super) fn element_name(buffer: &Buffer, offset: u64, history: &History) -> String {
    if buffer.id == BufferId::FORGOTTEN {
        return "an element of a buffer that has long been freed".into();
    }
    let stride = history.of(buffer.id).element.map_or(1, |ty| stride(buffer, ty));
    let index = match history.of(buffer.id).layout.filter(|layout| layout.has_rows_of(stride)) {
        Some(layout) => layout.index(offset, stride),
        None if stride == buffer.size && buffer.symbol.is_some() => String::new(),
        None => format!("[{}]", offset / stride),
    };
    let within = if offset.is_multiple_of(stride) { String::new() } else { format!(" (byte {})", offset % stride) };
    format!("`{}{index}`{within}", bare_name(buffer))
}
