//! Samplers.

use super::prelude::*;
use crate::runtime::context::Context;
use crate::runtime::sampler::{Sampler, Settings};

fn context_with_images(context: cl_context) -> Result<std::sync::Arc<Context>> {
    let context = Context::from_handle(context)?;
    ensure!(
        context.devices().iter().any(|one| one.target().images),
        CL_INVALID_OPERATION,
        "no device of the context has images"
    );
    Ok(context)
}

fn boolean(value: cl_bool) -> Result<bool> {
    ensure!(
        value <= CL_TRUE,
        CL_INVALID_VALUE,
        "normalized_coords is {value}"
    );
    Ok(value == CL_TRUE)
}

#[entry_point(clCreateSampler)]
fn create(
    context: cl_context,
    normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
) -> Result<cl_sampler> {
    let context = context_with_images(context)?;
    let settings = Settings {
        normalized: boolean(normalized)?,
        addressing,
        filter,
    };
    Sampler::new(context, settings, Vec::new())?.publish()
}

#[entry_point(clCreateSamplerWithProperties)]
unsafe fn create_with_properties(
    context: cl_context,
    properties: *const cl_sampler_properties,
) -> Result<cl_sampler> {
    let context = context_with_images(context)?;
    // SAFETY: the application's list ends.
    let properties = unsafe { Properties::read(properties, CL_INVALID_VALUE) }?;
    let mut settings = Settings {
        normalized: true,
        addressing: CL_ADDRESS_CLAMP,
        filter: CL_FILTER_NEAREST,
    };
    for (name, value) in properties.pairs() {
        match (name.try_into(), value.try_into()) {
            (Ok(CL_SAMPLER_NORMALIZED_COORDS), Ok(value)) => settings.normalized = boolean(value)?,
            (Ok(CL_SAMPLER_ADDRESSING_MODE), Ok(value)) => settings.addressing = value,
            (Ok(CL_SAMPLER_FILTER_MODE), Ok(value)) => settings.filter = value,
            _ => bail!(
                CL_INVALID_VALUE,
                "unsupported property {name:#x} = {value:#x}"
            ),
        }
    }
    Sampler::new(context, settings, properties.into_list())?.publish()
}

counted!(Sampler, clRetainSampler, clReleaseSampler);

#[entry_point(clGetSamplerInfo)]
fn sampler_info(sampler: cl_sampler, name: cl_sampler_info, reply: Reply<'_>) -> Result<()> {
    let sampler = Sampler::from_handle(sampler)?;
    let settings = sampler.settings();
    match name {
        CL_SAMPLER_REFERENCE_COUNT => reply.put::<cl_uint>(sampler.reference_count()),
        CL_SAMPLER_CONTEXT => reply.put::<cl_context>(sampler.context().handle()),
        CL_SAMPLER_NORMALIZED_COORDS => reply.put_bool(settings.normalized),
        CL_SAMPLER_ADDRESSING_MODE => reply.put::<cl_addressing_mode>(settings.addressing),
        CL_SAMPLER_FILTER_MODE => reply.put::<cl_filter_mode>(settings.filter),
        CL_SAMPLER_PROPERTIES => reply.put_slice::<cl_sampler_properties>(sampler.properties()),
        _ => Err(unknown_query(name)),
    }
}
