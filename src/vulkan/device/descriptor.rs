//! The descriptor set that holds a kernel's images and samplers.

use ash::vk;
use clast_binary::shader::{Binding, Shader};

use super::owned::Owned;
use crate::vulkan::{Live, Result};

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
    pub(super) image: vk::DescriptorImageInfo,
    pub(super) texels: vk::BufferView,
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

pub(super) struct Layout {
    pub raw: Owned<vk::PipelineLayout>,
    pub set: Owned<vk::DescriptorSetLayout>,
    pub types: Vec<vk::DescriptorType>,
    /// The set is made of push descriptors.
    pub pushed: bool,
}

impl Layout {
    pub fn new(live: &Live, shader: &Shader) -> Result<Self> {
        let types: Vec<_> = shader.bindings.iter().map(descriptor_type).collect();
        let pushed =
            (1..=live.adapter().limits.max_push_descriptors as usize).contains(&types.len());
        let binding = |(index, &ty): (u32, &vk::DescriptorType)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(index)
                .descriptor_type(ty)
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::COMPUTE)
        };
        let bindings: Vec<_> = (0..).zip(&types).map(binding).collect();
        let mut info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        if pushed {
            info = info.flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR);
        }
        // SAFETY: `info` is complete.
        let set = unsafe {
            live.own(
                "vkCreateDescriptorSetLayout",
                live.raw().create_descriptor_set_layout(&info, None),
            )
        }?;

        let sets = (!types.is_empty()).then_some(set.raw());
        let range = (shader.block.push_size > 0).then_some(vk::PushConstantRange {
            stage_flags: vk::ShaderStageFlags::COMPUTE,
            offset: 0,
            size: shader.block.push_size,
        });
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(sets.as_slice())
            .push_constant_ranges(range.as_slice());
        // SAFETY: the compiler keeps the push constants within the target's limit.
        let raw = unsafe {
            live.own(
                "vkCreatePipelineLayout",
                live.raw().create_pipeline_layout(&info, None),
            )
        }?;
        Ok(Self {
            raw,
            set,
            types,
            pushed,
        })
    }
}

fn descriptor_type(binding: &Binding) -> vk::DescriptorType {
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
    pub fn allocate(&mut self, live: &Live, layout: &Layout) -> Result<vk::DescriptorSet> {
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
            let pool = unsafe {
                live.own(
                    "vkCreateDescriptorPool",
                    live.raw().create_descriptor_pool(&info, None),
                )
            }?;
            self.pools.push(pool);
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
