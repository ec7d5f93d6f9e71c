//! Images, and buffers that kernels see as images.

use std::sync::Arc;

use ash::vk;
use clast_binary::signature::{Access, ImageShape};

use super::heap::{Claim, clear};
use super::{Buffer, Error, External, Live, Owner, Result, Ticket, Usage, Use, check};
use crate::format::{Format, ImageDescription};
use crate::geometry::{Extent, Origin};

/// An image in the `GENERAL` layout.
#[derive(Clone)]
pub struct Image(Arc<Inner>);

struct Inner {
    claim: Claim,
    description: ImageDescription,
    raw: vk::Image,
    /// The sampled and the storage view; null where the format has none.
    views: [vk::ImageView; 2],
    /// Its memory may hold another owner's bytes, so the device must clear it.
    is_foreign: bool,
}

/// A box of an image in Vulkan's terms.
pub(super) struct Texels {
    pub layers: vk::ImageSubresourceLayers,
    pub offset: vk::Offset3D,
    pub extent: vk::Extent3D,
}

const NO_FORMAT: Error = Error::Unavailable("the device lacks the image's format");

const ALL_LAYERS: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: vk::REMAINING_ARRAY_LAYERS,
};

impl Image {
    /// An image that shows no bytes of any but `owner`. Call [`Self::prepare`] once before any use.
    pub fn new(live: &Live, owner: Owner, description: ImageDescription) -> Result<Self> {
        Self::create(live, owner, description, None)
    }

    /// An image in memory that another API has too. One that is imported is taken to be prepared.
    pub fn external(
        live: &Live,
        description: ImageDescription,
        memory: External<'_>,
    ) -> Result<Self> {
        let image = Self::create(live, Owner::ANYONE, description, Some(memory))?;
        if let External::Export(..) = memory {
            image.prepare(live)?;
        }
        Ok(image)
    }

    fn create(
        live: &Live,
        owner: Owner,
        description: ImageDescription,
        external: Option<External<'_>>,
    ) -> Result<Self> {
        use {vk::ImageType as T, vk::ImageUsageFlags as U, vk::ImageViewType as V};
        let ImageDescription { shape, format, .. } = description;
        let (kind, view_kind) = match shape {
            ImageShape::D1 | ImageShape::D1Buffer => (T::TYPE_1D, V::TYPE_1D),
            ImageShape::D1Array => (T::TYPE_1D, V::TYPE_1D_ARRAY),
            ImageShape::D2 => (T::TYPE_2D, V::TYPE_2D),
            ImageShape::D2Array => (T::TYPE_2D, V::TYPE_2D_ARRAY),
            ImageShape::D3 => (T::TYPE_3D, V::TYPE_3D),
        };
        let views = [
            (Access::Read, U::SAMPLED, format.order.swizzle()),
            (Access::Write, U::STORAGE, vk::ComponentMapping::default()),
        ]
        .map(|(access, usage, swizzle)| {
            let supported = live.adapter().formats.supports(format, shape, access)
                && (access == Access::Read || live.adapter().target.storage_images);
            supported.then_some((usage, swizzle))
        });
        let usage = (views.iter().flatten()).fold(U::empty(), |all, view| all | view.0);
        if usage.is_empty() {
            return Err(NO_FORMAT);
        }
        let whole = texels(&description, [0; 3], description.extent());
        let mut info = vk::ImageCreateInfo::default()
            .image_type(kind)
            .format(format.raw())
            .extent(whole.extent)
            .array_layers(whole.layers.layer_count)
            .mip_levels(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage | U::TRANSFER_SRC | U::TRANSFER_DST);
        let mut sharing = vk::ExternalMemoryImageCreateInfo::default();
        if let Some(external) = external {
            sharing.handle_types = external.raw();
            info = info.push_next(&mut sharing);
        }
        let heap = live.heap();
        // SAFETY: the device is live and has the format; the API has checked the size against its
        // limits; the memory is allocated to the image's requirements.
        let (claim, (raw, views, mapped)) = heap.create(|device, resource| unsafe {
            let raw = check("vkCreateImage", device.create_image(&info, None))?;
            resource.image = raw;
            let requirements = device.get_image_memory_requirements(raw);
            let bound = if let Some(external) = external {
                let memory = external.allocate(heap, resource, requirements)?;
                device.bind_image_memory(raw, memory, 0)
            } else {
                heap.allocate(resource, requirements, Usage::Image)?;
                let memory = &resource.allocation;
                device.bind_image_memory(raw, memory.memory(), memory.offset())
            };
            check("vkBindImageMemory", bound)?;
            for (view, wanted) in resource.image_views.iter_mut().zip(views) {
                let Some((_, swizzle)) = wanted else { continue };
                let info = vk::ImageViewCreateInfo::default()
                    .image(raw)
                    .view_type(view_kind)
                    .format(format.raw())
                    .components(swizzle)
                    .subresource_range(ALL_LAYERS);
                *view = check("vkCreateImageView", device.create_image_view(&info, None))?;
            }
            let mapped = heap.reachable(&resource.allocation);
            Ok((raw, resource.image_views, mapped))
        })?;
        let mut is_foreign = heap.hand_over(&claim, owner)?;
        if is_foreign && let Some(bytes) = mapped {
            // SAFETY: the device is live, and nothing else has the image yet.
            unsafe { clear(bytes.as_ptr().cast(), bytes.len() as u64) };
            heap.cleared(claim.id, owner)?;
            is_foreign = false;
        }
        Ok(Self(Arc::new(Inner {
            claim,
            description,
            raw,
            views,
            is_foreign,
        })))
    }

    /// Records the change to the `GENERAL` layout, and any clearing. It is apart from creation so
    /// that an image that is never used is not held by a batch.
    pub fn prepare(&self, live: &Live) -> Result<Ticket> {
        let barrier = (self.barrier(live))
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED);
        live.stream().record(|recorder| {
            recorder.keep(self.clone());
            // SAFETY: the command buffer is recording, and the batch keeps the image.
            unsafe {
                live.raw().cmd_pipeline_barrier(
                    recorder.raw(),
                    vk::PipelineStageFlags::TOP_OF_PIPE,
                    vk::PipelineStageFlags::ALL_COMMANDS,
                    vk::DependencyFlags::empty(),
                    &[],
                    &[],
                    &[barrier],
                );
            }
            // A device may only note that the texels are clear, so the memory stays foreign.
            if self.0.is_foreign {
                recorder.access(&[self.used(Access::Write)]);
                let (layout, zero) = (vk::ImageLayout::GENERAL, vk::ClearColorValue::default());
                let (device, commands) = (live.raw(), recorder.raw());
                // SAFETY: as above.
                unsafe {
                    device.cmd_clear_color_image(commands, self.0.raw, layout, &zero, &[ALL_LAYERS])
                };
                recorder.add_work(self.0.description.extent().bytes());
            }
            Ok(())
        })
    }

    /// A barrier that leaves all of it in the `GENERAL` layout.
    pub(super) fn barrier(&self, live: &Live) -> vk::ImageMemoryBarrier<'static> {
        vk::ImageMemoryBarrier::default()
            .image(self.raw(live))
            .subresource_range(ALL_LAYERS)
            .new_layout(vk::ImageLayout::GENERAL)
    }

    pub fn description(&self) -> &ImageDescription {
        &self.0.description
    }

    /// What to declare for an access to any of the image.
    pub fn used(&self, access: Access) -> Use {
        Use {
            id: self.0.claim.id,
            range: 0..u64::MAX,
            access,
            mapped: false,
        }
    }

    pub fn sampled_view(&self) -> vk::ImageView {
        self.0.views[0]
    }

    pub fn storage_view(&self) -> vk::ImageView {
        self.0.views[1]
    }

    pub(super) fn raw(&self, live: &Live) -> vk::Image {
        self.0.claim.require_of(live.heap());
        self.0.raw
    }

    pub(super) fn texels(&self, origin: Origin, extent: Extent) -> Texels {
        let whole = self.0.description.extent();
        let [size, limits] = [extent, whole].map(|one| [one.width, one.rows, one.slices]);
        assert!((0..3).all(|i| origin[i] <= limits[i] && size[i] <= limits[i] - origin[i]));
        texels(&self.0.description, origin, extent)
    }
}

fn texels(description: &ImageDescription, [x, y, z]: Origin, extent: Extent) -> Texels {
    let texel = description.format.texel_bytes();
    let (depth, layers) = match description.shape {
        ImageShape::D3 => ((z, extent.slices), (0, 1)),
        _ => ((0, 1), (z, extent.slices)),
    };
    Texels {
        layers: vk::ImageSubresourceLayers {
            aspect_mask: vk::ImageAspectFlags::COLOR,
            mip_level: 0,
            base_array_layer: layers.0 as u32,
            layer_count: layers.1 as u32,
        },
        offset: vk::Offset3D {
            x: (x / texel) as i32,
            y: y as i32,
            z: depth.0 as i32,
        },
        extent: vk::Extent3D {
            width: (extent.width / texel) as u32,
            height: extent.rows as u32,
            depth: depth.1 as u32,
        },
    }
}

/// A buffer as a row of texels.
#[derive(Clone)]
pub struct TexelView {
    /// It comes first so that the view is destroyed before its buffer.
    _claim: Arc<Claim>,
    raw: vk::BufferView,
    buffer: Buffer,
}

impl TexelView {
    pub fn new(live: &Live, buffer: Buffer, format: Format) -> Result<Self> {
        if !(live.adapter().formats).supports(format, ImageShape::D1Buffer, Access::Read) {
            return Err(NO_FORMAT);
        }
        if !(buffer.offset()).is_multiple_of(live.adapter().limits.texel_buffer_alignment) {
            return Err(Error::Unavailable(
                "the image's buffer does not start where the device can read texels",
            ));
        }
        let (window, offset) = buffer.window(live.heap(), 0..buffer.size());
        let info = vk::BufferViewCreateInfo::default()
            .buffer(window)
            .format(format.raw())
            .offset(offset)
            .range(buffer.size());
        let (claim, raw) = live.heap().create(|device, resource| {
            // SAFETY: the device is live, and the range is aligned and within the buffer.
            let created = unsafe { device.create_buffer_view(&info, None) };
            resource.buffer_view = check("vkCreateBufferView", created)?;
            Ok(resource.buffer_view)
        })?;
        Ok(Self {
            _claim: Arc::new(claim),
            raw,
            buffer,
        })
    }

    pub fn raw(&self) -> vk::BufferView {
        self.raw
    }

    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }
}
