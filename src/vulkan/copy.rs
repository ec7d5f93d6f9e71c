//! Records copies and fills, at any alignment.

use ash::vk;
use clast_binary::signature::Access;
use smallvec::SmallVec;

use super::device::Copier;
use super::memory_types::CACHE_LINE;
use super::{AdapterKind, Buffer, Image, Live, Recorder, Result, Stream, Ticket, Usage, Use};
use crate::geometry::{Extent, Layout, Origin};

/// The most rows in one Vulkan command.
const ROWS_AT_ONCE: usize = 512;

/// The size of a buffer that bytes pass through, or that is repeated. It fits in a GPU's cache.
const PIECE: u64 = 4 << 20;

/// How much of a fill the host writes out.
const SEED: u64 = 16 << 10;

/// Each row of a box with gaps is a copy of its own, which takes as long as this many more bytes.
const ROW_BYTES: u64 = 4 << 10;

/// The most bytes that a shader copies to or from the host's memory. For more, the driver's own copy
/// is better, since it leaves the compute units to kernels.
const FEW_BYTES: u64 = 64 << 10;

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// Where a box of bytes starts on a device.
#[derive(Clone)]
pub enum Place {
    Linear(Buffer, Layout),
    Texels(Image, Origin),
}

impl Place {
    /// The place of a box that starts at `origin` of this one.
    pub fn at(&self, origin: Origin) -> Self {
        match self {
            Self::Linear(buffer, layout) => Self::Linear(buffer.clone(), layout.at(origin)),
            Self::Texels(image, start) => {
                Self::Texels(image.clone(), [0, 1, 2].map(|i| start[i] + origin[i]))
            }
        }
    }

    /// Whether the host should read the box in place.
    pub fn is_readable(&self) -> bool {
        matches!(self, Self::Linear(buffer, _) if buffer.is_quick_to_read())
    }

    /// Whether the host can write the box in place. A flush carries whole lines, so it must not
    /// share one with bytes that the device may be writing. Padding follows a buffer's end.
    pub fn is_writable(&self, extent: Extent) -> bool {
        let Self::Linear(buffer, layout) = self else {
            return false;
        };
        let span = layout.span(extent);
        let is_boundary = |at: u64| (buffer.offset() + at).is_multiple_of(CACHE_LINE);
        buffer.is_coherent()
            || buffer.mapped().is_some()
                && layout.is_contiguous(extent)
                && is_boundary(span.start)
                && (is_boundary(span.end) || span.end == buffer.size())
    }

    /// To be called after the host has written the box in place.
    pub fn flush(&self, extent: Extent) -> Result<()> {
        self.each_stretch(extent, Buffer::flush)
    }

    /// To be called before the host reads the box in place.
    pub fn invalidate(&self, extent: Extent) -> Result<()> {
        self.each_stretch(extent, Buffer::invalidate)
    }

    /// Visits the box's bytes if they are not coherent. Whole lines between its rows are left out,
    /// since the application may be writing them through a map.
    fn each_stretch(&self, extent: Extent, visit: fn(&Buffer) -> Result<()>) -> Result<()> {
        let (buffer, layout) = match self {
            Self::Linear(buffer, layout) if !buffer.is_coherent() => (buffer, *layout),
            _ => return Ok(()),
        };
        let mut runs = extent.runs(layout, layout).peekable();
        while let Some((start, _, size)) = runs.next() {
            let mut end = start + size;
            while let Some((next, ..)) = runs.next_if(|run| run.0 < end + CACHE_LINE) {
                end = next + size;
            }
            visit(&buffer.slice(start, end - start))?;
        }
        Ok(())
    }

    /// The box's bytes, if they lie in a buffer without gaps.
    fn contiguous(&self, extent: Extent) -> Option<Buffer> {
        match self {
            Self::Linear(buffer, layout) if layout.is_contiguous(extent) => {
                Some(buffer.slice(layout.offset, extent.bytes()))
            }
            _ => None,
        }
    }

    fn used(&self, extent: Extent, access: Access) -> Use {
        match self {
            Self::Linear(buffer, layout) => spanned(buffer, *layout, extent).used(access),
            Self::Texels(image, origin) => {
                assert!(
                    is_within(image.description().extent(), *origin, extent),
                    "a box lies outside its image"
                );
                image.used(access)
            }
        }
    }
}

fn is_within(whole: Extent, origin: Origin, part: Extent) -> bool {
    let [whole, part] = [whole, part].map(|one| [one.width, one.rows, one.slices]);
    (0..3).all(|d| {
        origin[d]
            .checked_add(part[d])
            .is_some_and(|end| end <= whole[d])
    })
}

fn spanned(buffer: &Buffer, layout: Layout, extent: Extent) -> Buffer {
    let end = layout.checked_end([0; 3], extent).unwrap_or(u64::MAX);
    buffer.slice(layout.offset, end - layout.offset)
}

/// Records a copy between boxes that do not overlap. Two images must have the same shape and texel
/// size, and any image needs [`Live::stream`].
pub fn copy(
    live: &Live,
    stream: Stream<'_>,
    from: &Place,
    to: &Place,
    extent: Extent,
) -> Result<Ticket> {
    if let (Place::Linear(buffer, layout), Place::Texels(image, _))
    | (Place::Texels(image, _), Place::Linear(buffer, layout)) = (from, to)
        && !suits_image(live, buffer, *layout, image, extent)
    {
        return copy_through_buffer(live, from, to, extent);
    }
    let row_bytes = match (from, to) {
        (Place::Linear(_, a), Place::Linear(_, b))
            if !(a.is_contiguous(extent) && b.is_contiguous(extent)) =>
        {
            extent.width + ROW_BYTES
        }
        _ => extent.width,
    };
    let (bytes, most) = (row_bytes * extent.rows * extent.slices, most_bytes(live));
    if bytes > most {
        let limit = match most / row_bytes {
            0 => most,
            rows => rows * extent.width,
        };
        return in_pieces(extent, limit, |origin, piece| {
            copy(live, stream, &from.at(origin), &to.at(origin), piece)
        });
    }
    let by_shader = match ends_for_shader(live, stream, from, to, extent) {
        Some(ends) => Some((live.copier()?, ends)),
        None => None,
    };
    stream.record_move((bytes, most), |recorder| {
        recorder.keep((from.clone(), to.clone()));
        recorder.access(&[
            from.used(extent, Access::Read),
            to.used(extent, Access::Write),
        ]);
        // SAFETY: the batch keeps both ends, and `used` has checked their bounds.
        unsafe {
            match &by_shader {
                Some((copier, [from, to])) => copier.record(recorder, from, to),
                None => record_copy(live, recorder, from, to, extent),
            }
        }
    })
}

/// The bytes of both boxes, if the [`Copier`] can copy them and is the faster way.
fn ends_for_shader(
    live: &Live,
    stream: Stream<'_>,
    from: &Place,
    to: &Place,
    extent: Extent,
) -> Option<[Buffer; 2]> {
    if !live.adapter().target.quirks.slow_at_copying_buffers || !stream.computes() {
        return None;
    }
    let (from, to) = (from.contiguous(extent)?, to.contiguous(extent)?);
    let crosses_bus = from.mapped().is_some() != to.mapped().is_some();
    // Few bytes gain only beside kernels. Before the first, they would start the driver's compiler.
    let gains = match extent.bytes() <= FEW_BYTES {
        true => live.device().has_made_pipeline(),
        false => !crosses_bus,
    };
    (gains && Copier::suits(&from, &to)).then_some([from, to])
}

/// The bytes that one submission may move. The slowest such GPU takes about a tenth of a second.
/// So many always lie within one window.
fn most_bytes(live: &Live) -> u64 {
    let most = match live.adapter().kind {
        AdapterKind::DiscreteGpu => 1 << 30,
        AdapterKind::OtherGpu | AdapterKind::Cpu => 256 << 20,
    };
    live.adapter().limits.windows.reach().min(most)
}

/// Gives the last piece's ticket.
fn in_pieces(
    extent: Extent,
    limit: u64,
    mut record: impl FnMut(Origin, Extent) -> Result<Ticket>,
) -> Result<Ticket> {
    let mut pieces = extent.pieces(limit);
    let last = pieces.try_fold(None, |_, (origin, piece)| record(origin, piece).map(Some))?;
    Ok(last.expect("a box has a piece"))
}

/// Whether Vulkan can express the layout, which it counts in texels and rows of 32 bits, within one
/// window.
fn suits_image(
    live: &Live,
    buffer: &Buffer,
    layout: Layout,
    image: &Image,
    extent: Extent,
) -> bool {
    let texel = image.description().format.texel_bytes();
    let layout = used_pitches(layout, extent);
    (buffer.offset() + layout.offset).is_multiple_of(texel)
        && layout.row_pitch.is_multiple_of(texel)
        && layout.slice_pitch.is_multiple_of(layout.row_pitch)
        && layout.slice_pitch <= i32::MAX as u64
        && spanned(buffer, layout, extent).size() <= live.adapter().limits.windows.reach()
}

/// Replaces the pitches that the box does not use with the tightest ones.
fn used_pitches(mut layout: Layout, extent: Extent) -> Layout {
    if extent.rows == 1 {
        layout.row_pitch = extent.width;
    }
    if extent.slices == 1 {
        layout.slice_pitch = layout.row_pitch * extent.rows;
    }
    layout
}

fn copy_through_buffer(live: &Live, from: &Place, to: &Place, extent: Extent) -> Result<Ticket> {
    let size = extent.bytes().min(PIECE);
    let buffer = live.heap().buffer(size, Usage::Device)?;
    in_pieces(extent, PIECE, |origin, piece| {
        let between = Place::Linear(buffer.clone(), piece.packed());
        copy(live, live.stream(), &from.at(origin), &between, piece)?;
        copy(live, live.stream(), &between, &to.at(origin), piece)
    })
}

/// # Safety
///
/// A box in a buffer is in bounds, and the batch keeps the buffers and images.
unsafe fn record_copy(
    live: &Live,
    recorder: &mut Recorder<'_>,
    from: &Place,
    to: &Place,
    extent: Extent,
) {
    let (device, heap, commands) = (live.raw(), live.heap(), recorder.raw());
    let mixed = |buffer: &Buffer, layout: &Layout, image: &Image, origin: &Origin| {
        let (layout, texels) = (used_pitches(*layout, extent), image.texels(*origin, extent));
        let (window, buffer_offset) = buffer.window(heap, layout.span(extent));
        let region = vk::BufferImageCopy {
            buffer_offset,
            buffer_row_length: (layout.row_pitch / image.description().format.texel_bytes()) as u32,
            buffer_image_height: (layout.slice_pitch / layout.row_pitch) as u32,
            image_subresource: texels.layers,
            image_offset: texels.offset,
            image_extent: texels.extent,
        };
        (window, [region])
    };
    match (from, to) {
        (Place::Linear(source, from), Place::Linear(target, to)) => {
            let rows = extent.runs(*from, *to).map(|(from, to, size)| {
                let (source, src_offset) = source.window(heap, from..from + size);
                let (target, dst_offset) = target.window(heap, to..to + size);
                let row = vk::BufferCopy {
                    src_offset,
                    dst_offset,
                    size,
                };
                ([source, target], row)
            });
            let mut rows = rows.peekable();
            while let Some(&(ends @ [source, target], _)) = rows.peek() {
                let alike = std::iter::from_fn(|| Some(rows.next_if(|row| row.0 == ends)?.1));
                let alike: SmallVec<[_; 4]> = alike.take(ROWS_AT_ONCE).collect();
                // SAFETY: the caller's guarantee.
                unsafe { device.cmd_copy_buffer(commands, source, target, &alike) };
            }
        }
        (Place::Linear(buffer, layout), Place::Texels(image, origin)) => {
            let ((buffer, region), image) = (mixed(buffer, layout, image, origin), image.raw(live));
            // SAFETY: the caller's guarantee.
            unsafe { device.cmd_copy_buffer_to_image(commands, buffer, image, GENERAL, &region) };
        }
        (Place::Texels(image, origin), Place::Linear(buffer, layout)) => {
            let ((buffer, region), image) = (mixed(buffer, layout, image, origin), image.raw(live));
            // SAFETY: the caller's guarantee.
            unsafe { device.cmd_copy_image_to_buffer(commands, image, GENERAL, buffer, &region) };
        }
        (Place::Texels(source, from), Place::Texels(target, to)) => {
            let (from, to) = (source.texels(*from, extent), target.texels(*to, extent));
            let region = [vk::ImageCopy {
                src_subresource: from.layers,
                src_offset: from.offset,
                dst_subresource: to.layers,
                dst_offset: to.offset,
                extent: from.extent,
            }];
            let (source, target) = (source.raw(live), target.raw(live));
            // SAFETY: the caller's guarantee.
            unsafe { device.cmd_copy_image(commands, source, GENERAL, target, GENERAL, &region) };
        }
    }
}

/// Records a write of `bytes` to the start of `buffer`.
pub(super) fn write(live: &Live, buffer: Buffer, bytes: &[u8]) -> Result<()> {
    if bytes.is_empty() {
        return Ok(());
    }
    let extent = Extent::linear(bytes.len() as u64);
    let staged = live.heap().scratch(extent.width)?;
    staged.write(0, bytes)?;
    let [from, to] = [staged, buffer].map(|buffer| Place::Linear(buffer, extent.packed()));
    copy(live, live.stream(), &from, &to, extent).map(drop)
}

/// Records the filling of a box whose width is a multiple of the pattern, whose size is a power of
/// two.
pub fn fill_box(live: &Live, place: &Place, extent: Extent, pattern: &[u8]) -> Result<()> {
    if let Some(buffer) = place.contiguous(extent) {
        return fill(live, &buffer, pattern);
    }
    let size = extent.bytes().min(PIECE);
    let filled = live.heap().buffer(size, Usage::Device)?;
    fill(live, &filled, pattern)?;
    for (origin, piece) in extent.pieces(PIECE) {
        let from = Place::Linear(filled.clone(), piece.packed());
        copy(live, live.stream(), &from, &place.at(origin), piece)?;
    }
    Ok(())
}

pub(super) fn fill(live: &Live, buffer: &Buffer, mut pattern: &[u8]) -> Result<()> {
    while let (low, high) = pattern.split_at(pattern.len() / 2)
        && low == high
    {
        pattern = low;
    }
    let bytes = |start: u64, count: u64| -> Vec<u8> {
        let mut bytes = pattern.repeat((count as usize).div_ceil(pattern.len()));
        bytes.rotate_left(start as usize % pattern.len());
        bytes.truncate(count as usize);
        bytes
    };
    let write_part = |start: u64, count: u64| match count {
        0 => Ok(()),
        _ => write(live, buffer.slice(start, count), &bytes(start, count)),
    };
    let size = buffer.size();
    // Vulkan fills with aligned words.
    let head = buffer.offset().next_multiple_of(4) - buffer.offset();
    if pattern.len() <= 4 && size >= head + 4 {
        let words = buffer.slice(head, (size - head) / 4 * 4);
        let word = [0, 1, 2, 3].map(|byte| pattern[(head as usize + byte) % pattern.len()]);
        write_part(0, head)?;
        write_part(head + words.size(), (size - head) % 4)?;
        return fill_words(live, &words, u32::from_ne_bytes(word)).map(drop);
    }

    // Any other pattern is doubled until it makes a piece, and that is repeated.
    let mut done = size.min(SEED);
    write_part(0, done)?;
    while done < size {
        let extent = Extent::linear(done.min(PIECE).min(size - done));
        let from = Place::Linear(buffer.clone(), extent.packed());
        copy(live, live.stream(), &from, &from.at([done, 0, 0]), extent)?;
        done += extent.width;
    }
    Ok(())
}

pub(super) fn fill_words(live: &Live, words: &Buffer, word: u32) -> Result<Ticket> {
    let most = most_bytes(live);
    in_pieces(Extent::linear(words.size()), most, |[start, ..], piece| {
        let words = words.slice(start, piece.width);
        live.stream().record_move((piece.width, most), |recorder| {
            recorder.keep(words.clone());
            recorder.access(&[words.used(Access::Write)]);
            let size = words.size();
            let (raw, offset) = words.window(live.heap(), 0..size);
            // SAFETY: the batch keeps the buffer, and the range is of whole words within it.
            unsafe { (live.raw()).cmd_fill_buffer(recorder.raw(), raw, offset, size, word) };
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_must_end_within_its_image() {
        let fits = |origin| is_within(Extent::linear(16), origin, Extent::linear(8));
        let origins = [[8, 0, 0], [9, 0, 0], [0, 1, 0], [0, 0, u64::MAX]];
        assert_eq!(origins.map(fits), [true, false, false, false]);
    }
}
