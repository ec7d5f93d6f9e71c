//! A shader's pipelines, one for each set of specialization values.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use ash::vk;
use clast_binary::shader::{ENTRY_POINT, Shader, Specialization};

use super::descriptor::Layout;
use super::owned::Owned;
use crate::lock::{Ranked, rank};
use crate::once::Once;
use crate::vulkan::cost::Cost;
use crate::vulkan::{Live, PerDevice, Result};

/// How many specializations of one shader are kept; the least recently used goes first.
const MAX_VARIANTS: usize = 256;

/// Stores a pipeline cache's bytes for later processes.
pub type SavePipelines = Box<dyn Fn(Vec<u8>) + Send + Sync>;

pub struct Pipelines {
    shader: Arc<Shader>,
    saved: Vec<u8>,
    save: Option<SavePipelines>,
    modules: PerDevice<Arc<Module>>,
}

/// A shader on one device.
struct Module {
    layout: Arc<Layout>,
    raw: Owned<vk::ShaderModule>,
    cache: Owned<vk::PipelineCache>,
    /// The size of the cache's data when it was loaded or last saved.
    cache_bytes: AtomicUsize,
    /// The most recently used is last.
    variants: parking_lot::Mutex<Vec<Arc<Variant>>>,
}

struct Variant {
    values: Vec<u32>,
    /// Making it holds up no other variant.
    pipeline: Once<Arc<Pipeline>, Ranked<rank::Pipelines>>,
}

pub struct Pipeline {
    pub(super) raw: Owned<vk::Pipeline>,
    pub(super) layout: Arc<Layout>,
    pub cost: Arc<Cost>,
    /// An empty dispatch has made the driver finish compiling it.
    pub is_rehearsed: AtomicBool,
}

impl Pipeline {
    /// Whether it was made for this device.
    pub fn is_of(&self, live: &Live) -> bool {
        self.raw.is_of(live)
    }
}

impl Pipelines {
    /// `saved` is what `save` was given in an earlier process, or empty.
    pub fn new(shader: Arc<Shader>, saved: Vec<u8>, save: Option<SavePipelines>) -> Self {
        Self {
            shader,
            saved,
            save,
            modules: PerDevice::default(),
        }
    }

    pub fn shader(&self) -> &Arc<Shader> {
        &self.shader
    }

    /// The pipeline with one value for each of the shader's specializations.
    pub fn get(&self, live: &Live, values: &[u32]) -> Result<Arc<Pipeline>> {
        // Nearly every launch finds its pipeline made, and is quicker without cloning the module.
        let made = |module: &Arc<Module>| module.made(values);
        if let Some(pipeline) = self.modules.with(live, made).flatten() {
            return Ok(pipeline);
        }
        let module = self.modules.get_or_try_init(live, || {
            Module::new(live, &self.shader, &self.saved).map(Arc::new)
        })?;
        let variant = module.variant(values);
        let mut is_new = false;
        let pipeline = variant.pipeline.get_or_try_init(|| {
            is_new = true;
            module.specialize(live, &self.shader, values).map(Arc::new)
        })?;
        if is_new {
            live.device().has_made_pipeline.store(true, Relaxed);
            if let Some(save) = &self.save
                && let Some(data) = module.new_cache_data(live)
            {
                save(data);
            }
        }
        Ok(pipeline.clone())
    }
}

impl Module {
    fn new(live: &Live, shader: &Shader, saved: &[u8]) -> Result<Self> {
        live.device().working()?;
        // SAFETY: the compiler emits valid SPIR-V for the adapter's target.
        let raw = unsafe { new_module(live, &shader.spirv) }?;
        let info = vk::PipelineCacheCreateInfo::default().initial_data(saved);
        // SAFETY: the data came from a pipeline cache; a driver ignores what another one wrote.
        let cache = unsafe {
            live.own(
                "vkCreatePipelineCache",
                live.raw().create_pipeline_cache(&info, None),
            )
        }?;
        Ok(Self {
            layout: Arc::new(Layout::new(live, shader)?),
            raw,
            cache,
            cache_bytes: (saved
                .len()
                .max(size_of::<vk::PipelineCacheHeaderVersionOne>()))
            .into(),
            variants: Default::default(),
        })
    }

    /// The variant with these values, which becomes the most recently used.
    fn find<'a>(variants: &'a mut [Arc<Variant>], values: &[u32]) -> Option<&'a Arc<Variant>> {
        let index = variants.iter().rposition(|one| one.values == values)?;
        variants[index..].rotate_left(1);
        variants.last()
    }

    fn made(&self, values: &[u32]) -> Option<Arc<Pipeline>> {
        let mut variants = self.variants.lock();
        Self::find(&mut variants, values)?.pipeline.get().cloned()
    }

    fn variant(&self, values: &[u32]) -> Arc<Variant> {
        let mut variants = self.variants.lock();
        if let Some(variant) = Self::find(&mut variants, values) {
            return variant.clone();
        }
        let variant = Arc::new(Variant {
            values: values.to_vec(),
            pipeline: Once::new(),
        });
        let _oldest = (variants.len() == MAX_VARIANTS).then(|| variants.remove(0));
        variants.push(variant.clone());
        drop(variants);
        variant
    }

    fn specialize(&self, live: &Live, shader: &Shader, values: &[u32]) -> Result<Pipeline> {
        let entries: Vec<_> = (0..values.len() as u32)
            .map(|id| vk::SpecializationMapEntry {
                constant_id: id,
                offset: 4 * id,
                size: 4,
            })
            .collect();
        let data: Vec<u8> = values
            .iter()
            .flat_map(|value| value.to_ne_bytes())
            .collect();
        let specialization = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(&data);
        let mut stage = stage_of(&self.raw).specialization_info(&specialization);
        let adapter = live.adapter();
        let size = (adapter.target).vulkan_sub_group_size(shader.required_sub_group_size);
        let size = size.filter(|_| shader.uses_sub_groups);
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(size.unwrap_or(0));
        if size.is_some() && adapter.requires_sub_group_size {
            stage = stage.push_next(&mut required);
        }
        // Vulkan promises full sub-groups only on request, and only where they fill whole rows.
        let in_row = |(name, _): &(&Specialization, &u32)| matches!(name, Specialization::LocalSize(dim) if *dim == 0 || shader.has_one_row);
        let row = shader.specializations.iter().zip(values).filter(in_row);
        let width: u32 = row.map(|(_, size)| size).product();
        if adapter.features.size_control.compute_full_subgroups == vk::TRUE
            && size.is_some_and(|size| width.is_multiple_of(size))
        {
            stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
        }
        let raw = crate::trace::timed("build", "create Vulkan pipeline", || {
            // SAFETY: the layout was made from the shader, and the launch has checked the values
            // against the device's limits.
            unsafe { new_pipeline(live, stage, self.layout.raw.raw(), self.cache.raw()) }
        })?;
        Ok(Pipeline {
            raw,
            layout: self.layout.clone(),
            cost: Arc::default(),
            is_rehearsed: AtomicBool::new(false),
        })
    }

    /// The cache's data, if it has changed. Failing to get it only costs a later process time.
    fn new_cache_data(&self, live: &Live) -> Option<Vec<u8>> {
        // SAFETY: the cache belongs to the device.
        let data = unsafe { live.raw().get_pipeline_cache_data(self.cache.raw()) };
        let data = live.check("vkGetPipelineCacheData", data).ok()?;
        (self.cache_bytes.swap(data.len(), Relaxed) != data.len()).then_some(data)
    }
}

/// # Safety
///
/// The code is valid SPIR-V for the device.
pub(super) unsafe fn new_module(live: &Live, code: &[u32]) -> Result<Owned<vk::ShaderModule>> {
    let info = vk::ShaderModuleCreateInfo::default().code(code);
    // SAFETY: the caller's guarantee, and the module is new.
    unsafe {
        let created = live.raw().create_shader_module(&info, None);
        live.own("vkCreateShaderModule", created)
    }
}

pub(super) fn stage_of(module: &Owned<vk::ShaderModule>) -> vk::PipelineShaderStageCreateInfo<'_> {
    vk::PipelineShaderStageCreateInfo::default()
        .stage(vk::ShaderStageFlags::COMPUTE)
        .module(module.raw())
        .name(ENTRY_POINT)
}

/// # Safety
///
/// All are of this device, the layout suits the stage, and the stage is within the device's limits.
pub(super) unsafe fn new_pipeline(
    live: &Live,
    stage: vk::PipelineShaderStageCreateInfo<'_>,
    layout: vk::PipelineLayout,
    cache: vk::PipelineCache,
) -> Result<Owned<vk::Pipeline>> {
    let info = vk::ComputePipelineCreateInfo::default()
        .stage(stage)
        .layout(layout);
    // SAFETY: the caller's guarantee, and the pipeline is new.
    unsafe {
        let created = live.raw().create_compute_pipelines(cache, &[info], None);
        let created = created.map(|all| all[0]).map_err(|(_, result)| result);
        live.own("vkCreateComputePipelines", created)
    }
}
