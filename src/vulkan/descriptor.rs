//! The descriptor set that holds a kernel's images and samplers.

use ash::vk;
use clast_binary::shader::Binding;
use smallvec::SmallVec;

use super::batch::Recorder;
use super::owned::Owned;
use super::pipeline::Layout;
use super::{Live, Result};

const SETS_PER_POOL: u32 = 64;
const DESCRIPTORS_PER_POOL: u32 = 1024;
const TYPES: [vk::DescriptorType; 5] = [
    vk::DescriptorType::SAMPLED_IMAGE,
    vk::DescriptorType::STORAGE_IMAGE,
    vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
    vk::DescriptorType::STORAGE_TEXEL_BUFFER,
    vk::DescriptorType::SAMPLER,
];

/// What one binding refers to. Its maker keeps that alive until the launch has finished.
#[derive(Clone, Copy)]
pub struct Descriptor {
    image: vk::DescriptorImageInfo,
    texels: vk::BufferView,
}

impl Descriptor {
    pub fn image(view: vk::ImageView) -> Self {
        let image = vk::DescriptorImageInfo::default()
            .image_view(view)
            .image_layout(vk::ImageLayout::GENERAL);
        Self {
            image,
            texels: vk::BufferView::null(),
        }
    }

    pub fn texels(texels: vk::BufferView) -> Self {
        Self {
            image: vk::DescriptorImageInfo::default(),
            texels,
        }
    }

    pub fn sampler(sampler: vk::Sampler) -> Self {
        let image = vk::DescriptorImageInfo::default().sampler(sampler);
        Self {
            image,
            texels: vk::BufferView::null(),
        }
    }
}

pub(super) fn descriptor_type(binding: &Binding) -> vk::DescriptorType {
    match binding {
        Binding::SampledImage(_) => vk::DescriptorType::SAMPLED_IMAGE,
        Binding::StorageImage(_) => vk::DescriptorType::STORAGE_IMAGE,
        Binding::UniformTexelBuffer(_) => vk::DescriptorType::UNIFORM_TEXEL_BUFFER,
        Binding::StorageTexelBuffer(_) => vk::DescriptorType::STORAGE_TEXEL_BUFFER,
        Binding::Sampler { .. } => vk::DescriptorType::SAMPLER,
    }
}

/// A batch's sets that could not be pushed. Only the last pool has room.
#[derive(Default)]
pub(super) struct DescriptorPools {
    pools: Vec<Owned<vk::DescriptorPool>>,
    sets_left: u32,
    descriptors_left: u32,
}

impl DescriptorPools {
    fn allocate(&mut self, live: &Live, layout: &Layout) -> Result<vk::DescriptorSet> {
        let count = layout.types.len() as u32;
        if self.sets_left == 0 || self.descriptors_left < count {
            let descriptor_count = count.max(DESCRIPTORS_PER_POOL);
            let sizes = TYPES.map(|ty| vk::DescriptorPoolSize {
                ty,
                descriptor_count,
            });
            let info = vk::DescriptorPoolCreateInfo::default()
                .max_sets(SETS_PER_POOL)
                .pool_sizes(&sizes);
            // SAFETY: `info` is complete.
            let pool = unsafe { live.raw().create_descriptor_pool(&info, None) };
            self.pools
                .push(live.own(live.check("vkCreateDescriptorPool", pool)?));
            (self.sets_left, self.descriptors_left) = (SETS_PER_POOL, descriptor_count);
        }
        self.sets_left -= 1;
        self.descriptors_left -= count;
        let layouts = [layout.set.raw()];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.pools[self.pools.len() - 1].raw())
            .set_layouts(&layouts);
        // SAFETY: the pool has room, and `&mut self` excludes other threads.
        let sets = unsafe { live.raw().allocate_descriptor_sets(&info) };
        Ok(live.check("vkAllocateDescriptorSets", sets)?[0])
    }

    /// Frees every set. Their batch has finished.
    pub fn reset(&mut self, live: &Live) -> Result<()> {
        self.pools.truncate(1);
        let Some(pool) = self.pools.first() else {
            return Ok(());
        };
        (self.sets_left, self.descriptors_left) = (SETS_PER_POOL, DESCRIPTORS_PER_POOL);
        // SAFETY: no set of the pool is in use, and `&mut self` excludes other threads.
        let reset = unsafe {
            live.raw()
                .reset_descriptor_pool(pool.raw(), vk::DescriptorPoolResetFlags::empty())
        };
        live.check("vkResetDescriptorPool", reset)
    }
}

impl Recorder<'_> {
    /// Binds set 0, with one descriptor for each of the layout's bindings.
    pub(super) fn bind_descriptors(
        &mut self,
        layout: &Layout,
        descriptors: &[Descriptor],
    ) -> Result<()> {
        assert_eq!(descriptors.len(), layout.types.len());
        if descriptors.is_empty() {
            return Ok(());
        }
        let live = self.live;
        let push = live
            .device()
            .push_descriptors
            .as_ref()
            .filter(|_| layout.pushed);
        let set = match push {
            Some(_) => vk::DescriptorSet::null(),
            None => self.batch.descriptors.allocate(live, layout)?,
        };
        let bindings = (0..).zip(descriptors.iter().zip(&layout.types));
        let writes: SmallVec<[_; 8]> = bindings
            .map(|(binding, (descriptor, &ty))| {
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .dst_binding(binding)
                    .descriptor_type(ty);
                if descriptor.texels == vk::BufferView::null() {
                    write.image_info(std::slice::from_ref(&descriptor.image))
                } else {
                    write.texel_buffer_view(std::slice::from_ref(&descriptor.texels))
                }
            })
            .collect();
        let (commands, compute) = (self.raw(), vk::PipelineBindPoint::COMPUTE);
        // SAFETY: the writes match the layout, and the descriptors' makers keep them alive.
        unsafe {
            if let Some(push) = push {
                push.cmd_push_descriptor_set(commands, compute, layout.raw.raw(), 0, &writes);
            } else {
                live.raw().update_descriptor_sets(&writes, &[]);
                live.raw().cmd_bind_descriptor_sets(
                    commands,
                    compute,
                    layout.raw.raw(),
                    0,
                    &[set],
                    &[],
                );
            }
        }
        Ok(())
    }
}
