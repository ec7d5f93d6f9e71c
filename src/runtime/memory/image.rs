//! What images add to memory objects.
//!
//! An image over a buffer lives in that buffer, and transfers go there. Kernels see a 1D one through
//! a view. Vulkan has no 2D image with a pitch of the caller's choosing, so for those they get a
//! mirror, which is copied from the buffer when stale and copied back after a write. So
//! does an image over an image of another channel order.
//!
//! On a device without storage images, a kernel writes to a packed copy of the texels in a buffer.

use std::sync::Arc;

use clast_binary::shader::ImageProperty;
use clast_binary::signature::ImageShape;

use super::storage::{Addressing, Area, Intent, Position, Shape};
use super::{Backing, Bound, HostPlace, Memory, Request};
use crate::cl::*;
use crate::error::{Error, Result};
use crate::format::{ChannelOrder, ChannelType, ImageDescription};
use crate::geometry::{Extent, Layout, Origin};
use crate::lock::{Mutex, rank};
use crate::vulkan::{self, Buffer, Image, Live, Owner, PerDevice, Place, TexelView, Ticket, Usage};

pub struct ImageInfo {
    pub description: ImageDescription,
    /// The pitches in the buffer under the image, or else in the memory behind its maps.
    pub pitches: Layout,
    /// The storage is a buffer's.
    linear: bool,
    views: PerDevice<TexelView>,
    mirrors: PerDevice<Arc<Mirror>>,
    packed: PerDevice<Buffer>,
}

struct Mirror {
    image: Image,
    /// The storage's version that the image has, or [`NEVER`], and the batch that brings it there.
    /// A kernel that only reads can refresh the image, so no queue's order covers that batch.
    state: Mutex<(u64, Ticket), rank::Mirror>,
}

const NEVER: u64 = u64::MAX;

impl ImageInfo {
    pub(super) fn new(description: ImageDescription, pitches: Layout, linear: bool) -> Self {
        Self {
            description,
            pitches,
            linear,
            views: PerDevice::default(),
            mirrors: PerDevice::default(),
            packed: PerDevice::default(),
        }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.pitches.slice_pitch * self.description.size[2]
    }

    fn mirror(&self, live: &Live) -> Result<Arc<Mirror>> {
        self.mirrors.get_or_try_init(live, || {
            let image = Image::new(live, Owner::ANYONE, self.description)?;
            let state = Mutex::new((NEVER, image.prepare(live)?));
            live.submit_recorded()?;
            Ok::<_, Error>(Arc::new(Mirror { image, state }))
        })
    }
}

impl Memory {
    /// An image with memory of its own. `pitches` are those of the request's pointer.
    ///
    /// # Safety
    ///
    /// The request's pointer is valid for the image, for as long as its flags ask.
    pub unsafe fn image(
        request: Request,
        description: ImageDescription,
        pitches: Layout,
    ) -> Result<Arc<Self>> {
        let contents = HostPlace::new(request.host_pointer, pitches);
        let pitches = match request.flags.has(CL_MEM_USE_HOST_PTR) {
            true => pitches,
            false => description.extent().packed(),
        };
        // SAFETY: the caller's guarantee.
        let storage = unsafe { request.storage(Shape::Image(description, pitches), contents) }?;
        let image = ImageInfo::new(description, pitches, false);
        Ok(Self::with_image(request, Backing::Own(storage), 0, image))
    }

    /// An image over this buffer, which must hold it, or over this image, whose size it must have.
    pub fn image_over(
        self: Arc<Self>,
        request: Request,
        description: ImageDescription,
        pitches: Layout,
    ) -> Arc<Self> {
        let linear = self.image.as_ref().is_none_or(|image| image.linear);
        let (offset, image) = (self.offset, ImageInfo::new(description, pitches, linear));
        let end = pitches.checked_end([0; 3], description.extent());
        assert!(end.is_some_and(|end| end <= self.size));
        Self::with_image(request, Backing::Shared(self), offset, image)
    }

    fn with_image(request: Request, backing: Backing, offset: u64, image: ImageInfo) -> Arc<Self> {
        let mut memory = Self::new(request, backing, offset, image.bytes());
        memory.image = Some(image);
        Arc::new(memory)
    }

    pub fn image_info(&self) -> Option<&ImageInfo> {
        self.image.as_ref()
    }

    pub fn image_shape(&self) -> Option<ImageShape> {
        self.image.as_ref().map(|image| image.description.shape)
    }

    /// What a kernel's query gives; 0 for a buffer.
    pub fn image_property(&self, property: ImageProperty) -> u32 {
        self.image.as_ref().map_or(0, |image| {
            let ImageDescription { format, size, .. } = image.description;
            match property {
                ImageProperty::Width => size[0] as u32,
                ImageProperty::Height => size[1] as u32,
                ImageProperty::Depth | ImageProperty::ArraySize => size[2] as u32,
                ImageProperty::ChannelOrder => channel_order_code(format.order),
                ImageProperty::ChannelType => channel_type_code(format.channel),
            }
        })
    }

    pub(super) fn image_area(&self, image: &ImageInfo, origin: Origin, extent: Extent) -> Area {
        let position = match image.linear {
            true => Position::Linear(image.pitches.shifted(self.offset).at(origin)),
            false => Position::Texels(origin),
        };
        Area { position, extent }
    }

    /// Whether it is an image whose storage may be something else than a Vulkan image like itself.
    pub fn may_have_mirror(&self) -> bool {
        (self.image.as_ref()).is_some_and(|image| image.linear || self.parent().is_some())
    }

    pub(super) fn bind_image(
        &self,
        info: &ImageInfo,
        live: &Live,
        intent: Intent,
    ) -> Result<Bound> {
        let description = info.description;
        if description.shape == ImageShape::D1Buffer {
            let buffer = self.linear(live, intent)?;
            let view = || TexelView::new(live, buffer, description.format);
            return Ok(Bound::Texels(info.views.get_or_try_init(live, view)?));
        }
        let storage = self.storage();
        let place = storage.acquire(live, self.area(), intent)?;
        if let Place::Texels(image, _) = &place
            && *image.description() == description
        {
            return Ok(Bound::Image(image.clone()));
        }
        let (mirror, version) = (info.mirror(live)?, storage.version());
        let mut state = mirror.state.lock();
        live.follow(state.1);
        let stale = state.0 != version || storage.addressing() != Addressing::Hidden;
        if stale && intent == Intent::Use {
            let to = Place::Texels(mirror.image.clone(), [0; 3]);
            let copied = vulkan::copy(live, live.stream(), &place, &to, description.extent())?;
            *state = (version, copied);
        }
        Ok(Bound::Image(mirror.image.clone()))
    }

    /// A copy of an image's texels, for block functions and for writes without storage images.
    pub fn bind_packed(&self, live: &Live) -> Result<Buffer> {
        let (info, area) = (self.image.as_ref().expect("it is an image"), self.area());
        let from = self.storage().acquire(live, area, Intent::Use)?;
        let allocate = || live.heap().buffer(area.extent.bytes(), Usage::Device);
        let buffer = info.packed.get_or_try_init(live, allocate)?;
        let to = Place::Linear(buffer.clone(), area.extent.packed());
        vulkan::copy(live, live.stream(), &from, &to, area.extent)?;
        Ok(buffer)
    }

    /// To be called after the recording of a kernel that writes the object, or else its packed copy.
    pub fn written(&self, live: &Live, is_packed: bool) -> Result<()> {
        let Some(info) = &self.image else {
            return Ok(());
        };
        let (storage, area) = (self.storage(), self.area());
        let copy_back = |from: Place| {
            let to = storage.acquire(live, area, Intent::Replace)?;
            vulkan::copy(live, live.stream(), &from, &to, area.extent)?;
            Ok::<_, Error>(storage.commit(live, area))
        };
        if let Some(packed) = info.packed.get(live).filter(|_| is_packed) {
            copy_back(Place::Linear(packed, area.extent.packed()))?;
        } else if let Some(mirror) = info.mirrors.get(live) {
            let version = copy_back(Place::Texels(mirror.image.clone(), [0; 3]))?;
            mirror.state.lock().0 = version;
        }
        Ok(())
    }
}

pub fn channel_order_code(order: ChannelOrder) -> cl_channel_order {
    match order {
        ChannelOrder::R => CL_R,
        ChannelOrder::A => CL_A,
        ChannelOrder::Rg => CL_RG,
        ChannelOrder::Rgb => CL_RGB,
        ChannelOrder::Rgba => CL_RGBA,
        ChannelOrder::Bgra => CL_BGRA,
        ChannelOrder::Srgba => CL_sRGBA,
        ChannelOrder::Sbgra => CL_sBGRA,
        ChannelOrder::Intensity => CL_INTENSITY,
        ChannelOrder::Luminance => CL_LUMINANCE,
        ChannelOrder::Depth => CL_DEPTH,
    }
}

pub fn channel_type_code(channel: ChannelType) -> cl_channel_type {
    match channel {
        ChannelType::Snorm8 => CL_SNORM_INT8,
        ChannelType::Snorm16 => CL_SNORM_INT16,
        ChannelType::Unorm8 => CL_UNORM_INT8,
        ChannelType::Unorm16 => CL_UNORM_INT16,
        ChannelType::Sint8 => CL_SIGNED_INT8,
        ChannelType::Sint16 => CL_SIGNED_INT16,
        ChannelType::Sint32 => CL_SIGNED_INT32,
        ChannelType::Uint8 => CL_UNSIGNED_INT8,
        ChannelType::Uint16 => CL_UNSIGNED_INT16,
        ChannelType::Uint32 => CL_UNSIGNED_INT32,
        ChannelType::Half => CL_HALF_FLOAT,
        ChannelType::Float => CL_FLOAT,
        ChannelType::Unorm565 => CL_UNORM_SHORT_565,
        ChannelType::Unorm555 => CL_UNORM_SHORT_555,
        ChannelType::Unorm101010 => CL_UNORM_INT_101010,
    }
}
