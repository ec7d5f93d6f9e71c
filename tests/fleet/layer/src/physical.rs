//! The queries of a physical device. Each asks lavapipe, and then edits its answer.

use std::ffi::c_char;
use std::ptr;

use ash::vk::{self, TaggedStructure};

use crate::facts::FACTS;
use crate::members::{pose, visit};
use crate::{instance_of, links};

pub unsafe extern "system" fn features(
    physical: vk::PhysicalDevice,
    out: &mut vk::PhysicalDeviceFeatures,
) {
    let mut chain = vk::PhysicalDeviceFeatures2::default();
    // SAFETY: the call's own arguments, and a chain of one.
    unsafe { features2(physical, &mut chain) };
    *out = chain.features;
}

pub unsafe extern "system" fn features2(
    physical: vk::PhysicalDevice,
    out: &mut vk::PhysicalDeviceFeatures2<'_>,
) {
    // SAFETY: the call's own arguments.
    unsafe {
        instance_of(physical).get_physical_device_features2(physical, out);
        visit(ptr::from_mut(out).cast(), &mut pose);
    }
}

pub unsafe extern "system" fn properties(
    physical: vk::PhysicalDevice,
    out: &mut vk::PhysicalDeviceProperties,
) {
    let mut chain = vk::PhysicalDeviceProperties2::default();
    // SAFETY: the call's own arguments, and a chain of one.
    unsafe { properties2(physical, &mut chain) };
    *out = chain.properties;
}

pub unsafe extern "system" fn properties2(
    physical: vk::PhysicalDevice,
    out: &mut vk::PhysicalDeviceProperties2<'_>,
) {
    // SAFETY: the call's own arguments.
    unsafe {
        instance_of(physical).get_physical_device_properties2(physical, out);
        visit(ptr::from_mut(out).cast(), &mut pose);
    }
}

pub extern "system" fn memory(_: vk::PhysicalDevice, out: &mut vk::PhysicalDeviceMemoryProperties) {
    *out = vk::PhysicalDeviceMemoryProperties::default()
        .memory_heaps(&FACTS.heaps)
        .memory_types(&FACTS.memory_types);
}

pub unsafe extern "system" fn memory2(
    physical: vk::PhysicalDevice,
    out: &mut vk::PhysicalDeviceMemoryProperties2<'_>,
) {
    type Budget<'a> = vk::PhysicalDeviceMemoryBudgetPropertiesEXT<'a>;
    memory(physical, &mut out.memory_properties);
    // SAFETY: the call's own chain, in which a structure's tag gives its type.
    unsafe {
        for link in links(out.p_next.cast()).filter(|&l| (*l).s_type == Budget::STRUCTURE_TYPE) {
            let budget = &mut *link.cast::<Budget<'_>>();
            budget.heap_budget = out.memory_properties.memory_heaps.map(|heap| heap.size);
            budget.heap_usage.fill(0);
        }
    }
}

pub unsafe extern "system" fn format(
    physical: vk::PhysicalDevice,
    format: vk::Format,
    out: &mut vk::FormatProperties,
) {
    let mut chain = vk::FormatProperties2::default();
    // SAFETY: the call's own arguments, and a chain of one.
    unsafe { format2(physical, format, &mut chain) };
    *out = chain.format_properties;
}

pub unsafe extern "system" fn format2(
    physical: vk::PhysicalDevice,
    format: vk::Format,
    out: &mut vk::FormatProperties2<'_>,
) {
    let rows = FACTS.lacked_format_features.iter();
    let rows = rows.filter(|(_, formats)| formats.is_empty() || formats.contains(&format));
    let kept = rows.fold(!vk::FormatFeatureFlags2::empty(), |kept, row| kept & !row.0);
    macro_rules! keep {
        ($properties:expr, $kept:expr) => {{
            $properties.linear_tiling_features &= $kept;
            $properties.optimal_tiling_features &= $kept;
            $properties.buffer_features &= $kept;
        }};
    }
    // SAFETY: the call's own arguments. In its chain a structure's tag gives its type.
    unsafe {
        instance_of(physical).get_physical_device_format_properties2(physical, format, out);
        for link in links(out.p_next.cast()) {
            if (*link).s_type == vk::FormatProperties3::STRUCTURE_TYPE {
                keep!(*link.cast::<vk::FormatProperties3<'_>>(), kept);
            }
        }
    }
    let low_bits = vk::FormatFeatureFlags::from_raw(kept.as_raw() as u32);
    keep!(out.format_properties, low_bits);
}

pub unsafe extern "system" fn extensions(
    physical: vk::PhysicalDevice,
    layer: *const c_char,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    let instance = instance_of(physical);
    // SAFETY: the call's own arguments. `out` is null or has room for `count`.
    unsafe {
        if !layer.is_null() {
            let next = instance.fp_v1_0().enumerate_device_extension_properties;
            return next(physical, layer, count, out);
        }
        let mut listed = match instance.enumerate_device_extension_properties(physical) {
            Ok(listed) => listed,
            Err(error) => return error,
        };
        listed.retain(|each| {
            let name = each.extension_name_as_c_str().unwrap_or_default();
            !(FACTS.lacked_extensions.iter()).any(|lacked| lacked.as_bytes() == name.to_bytes())
        });
        let room = if out.is_null() { u32::MAX } else { *count };
        *count = room.min(listed.len() as u32);
        if !out.is_null() {
            out.copy_from(listed.as_ptr(), *count as usize);
        }
        match *count as usize == listed.len() {
            true => vk::Result::SUCCESS,
            false => vk::Result::INCOMPLETE,
        }
    }
}

/// Whether a new device asks for a feature that the family lacks.
pub unsafe fn asks_too_much(info: &vk::DeviceCreateInfo<'_>) -> bool {
    let mut is_refused = false;
    let mut check = |name: &str, member: &mut dyn crate::members::Member| {
        let value = FACTS.members.get(&crate::members::key(name));
        if member.is_on() && value.is_some_and(|value| value == "false") {
            eprintln!("the posed device lacks {name}");
            is_refused = true;
        }
    };
    // SAFETY: the caller's own chain, which `check` only reads.
    unsafe {
        let core = info.p_enabled_features.as_ref().copied();
        let mut chain = vk::PhysicalDeviceFeatures2::default().features(core.unwrap_or_default());
        chain.p_next = info.p_next.cast_mut();
        visit(ptr::from_mut(&mut chain).cast(), &mut check);
    }
    is_refused
}
