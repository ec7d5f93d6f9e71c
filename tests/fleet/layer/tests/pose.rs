//! The layer's own promises. A pose that lapsed would let every test under it pass.

use std::process::Command;
use std::{env, thread};

use ash::vk::{self, MemoryPropertyFlags as Property};

/// Runs the calling test again under a pose, and there calls `body`.
fn posing(family: &str, body: unsafe fn(&ash::Instance, vk::PhysicalDevice) -> Option<()>) {
    const INSIDE: &str = "CLTEST_INSIDE";
    if env::var_os(INSIDE).is_none() {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../pose"));
        command.arg(family).arg(env::current_exe().unwrap());
        command.args(["--exact", thread::current().name().unwrap()]);
        let output = command.env(INSIDE, "1").output().unwrap();
        let [out, errors] = [&output.stdout, &output.stderr].map(|s| String::from_utf8_lossy(s));
        assert!(out.contains("ok. 1 passed"), "{out}{errors}");
        return;
    }
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: the loader stays loaded while the instance is used.
    unsafe {
        let entry = ash::Entry::load().unwrap();
        let instance = entry.create_instance(&info, None).unwrap();
        let physical = instance.enumerate_physical_devices().unwrap()[0];
        body(&instance, physical).expect("every call succeeds");
        instance.destroy_instance(None);
    }
}

unsafe fn open(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    features: vk::PhysicalDeviceFeatures,
) -> Result<ash::Device, vk::Result> {
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
    // SAFETY: the caller passes a device of this instance.
    unsafe { instance.create_device(physical, &info.enabled_features(&features), None) }
}

#[test]
fn what_the_family_lacks_is_neither_listed_nor_granted() {
    // SAFETY: the calls take the live handles that `posing` passes.
    posing("pi5", |instance, physical| unsafe {
        let limits = instance.get_physical_device_properties(physical).limits;
        assert_eq!(limits.max_compute_work_group_size, [256; 3]);
        let features = instance.get_physical_device_features(physical);
        assert_eq!((features.shader_int64, features.shader_int16), (0, 1));
        let listed = instance.enumerate_device_extension_properties(physical);
        let lacked = Ok(ash::ext::external_memory_host::NAME);
        assert!((listed.ok()?.iter()).all(|each| each.extension_name_as_c_str() != lacked));
        let refused = open(instance, physical, features.shader_int64(true)).err();
        assert_eq!(refused, Some(vk::Result::ERROR_FEATURE_NOT_PRESENT));
        Some(())
    });
}

#[test]
fn memory_that_is_not_coherent_is_stale_in_both_directions() {
    const ATOM: u64 = 64;
    // SAFETY: each handle is live, and the device is idle whenever the host touches the memory.
    posing("meteorlake", |instance, physical| unsafe {
        let device = open(instance, physical, Default::default()).ok()?;
        let types = instance.get_physical_device_memory_properties(physical);
        let is_stale = |t: &vk::MemoryType| !t.property_flags.contains(Property::HOST_COHERENT);
        let index = types.memory_types_as_slice().iter().position(is_stale)?;
        let info = vk::MemoryAllocateInfo::default().memory_type_index(index as u32);
        let memory = (device.allocate_memory(&info.allocation_size(4096), None)).ok()?;
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default().size(2 * ATOM).usage(usage);
        let buffer = device.create_buffer(&info, None).ok()?;
        device.bind_buffer_memory(buffer, memory, 0).ok()?;
        let mapped = device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default());
        let source = mapped.ok()?.cast::<u8>();
        let target = source.add(ATOM as usize);

        let pool = device.create_command_pool(&Default::default(), None).ok()?;
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool);
        let commands = (device.allocate_command_buffers(&info.command_buffer_count(1))).ok()?;
        (device.begin_command_buffer(commands[0], &Default::default())).ok()?;
        let region = vk::BufferCopy::default().dst_offset(ATOM).size(ATOM);
        device.cmd_copy_buffer(commands[0], buffer, buffer, &[region]);
        device.end_command_buffer(commands[0]).ok()?;
        let copy = || {
            let submission = vk::SubmitInfo::default().command_buffers(&commands);
            let queue = device.get_device_queue(0, 0);
            (device.queue_submit(queue, &[submission], vk::Fence::null())).unwrap();
            device.device_wait_idle().unwrap();
        };
        let range = vk::MappedMemoryRange::default().memory(memory).size(ATOM);
        let refresh = || (device.invalidate_mapped_memory_ranges(&[range.offset(ATOM)])).unwrap();

        source.write(1);
        device.flush_mapped_memory_ranges(&[range]).ok()?;
        source.write(2);
        copy();
        assert_eq!(target.read(), 0, "before the invalidation");
        refresh();
        assert_eq!(target.read(), 1, "the second write was not flushed");
        device.flush_mapped_memory_ranges(&[range]).ok()?;
        copy();
        refresh();
        assert_eq!(target.read(), 2);

        device.destroy_command_pool(pool, None);
        device.destroy_buffer(buffer, None);
        device.free_memory(memory, None);
        device.destroy_device(None);
        Some(())
    });
}
