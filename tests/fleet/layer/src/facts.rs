//! The `[vulkan]` section of a family's file. `docs/testing.md` lists its keys.

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::LazyLock;
use std::{env, fs};

use ash::vk;

use crate::members;

/// Those of the family that `CLTEST_POSE` names.
pub static FACTS: LazyLock<Facts> = LazyLock::new(|| {
    let name = env::var("CLTEST_POSE").expect("CLTEST_POSE names a family");
    let path = format!("{}/../{name}.ini", env!("CARGO_MANIFEST_DIR"));
    Facts::parse(&fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}")))
});

#[derive(Default)]
pub struct Facts {
    /// The values of features and properties, by their [`members::key`].
    pub members: HashMap<String, String>,
    pub lacked_extensions: Vec<String>,
    /// Each feature that formats lack, and which formats. An empty list is all of them.
    pub lacked_format_features: Vec<(vk::FormatFeatureFlags2, Vec<vk::Format>)>,
    pub heaps: Vec<vk::MemoryHeap>,
    pub memory_types: Vec<vk::MemoryType>,
}

impl Facts {
    fn parse(text: &str) -> Self {
        let section = text.lines().skip_while(|line| *line != "[vulkan]").skip(1);
        let mut facts = Self::default();
        for line in section.take_while(|line| !line.starts_with('[')) {
            if !line.is_empty() && !line.starts_with('#') {
                let (key, value) = line.split_once(" = ").expect("a line of KEY = VALUE");
                facts.add(key, value);
            }
        }
        assert!(!facts.memory_types.is_empty(), "the family has no pose");
        facts
    }

    fn add(&mut self, key: &str, value: &str) {
        let mut words = value.split_whitespace();
        match key {
            "lacks" => self.lacked_extensions.extend(words.map(str::to_owned)),
            "formatsLack" => {
                let bits = (0..64).map(|bit| vk::FormatFeatureFlags2::from_raw(1 << bit));
                let feature = named(words.next().unwrap_or_default(), bits);
                let formats = words.map(|word| named(word, (0..200).map(vk::Format::from_raw)));
                (self.lacked_format_features).push((feature, formats.collect()));
            }
            "memoryHeap" => self.heaps.push(vk::MemoryHeap {
                size: number(words.next().unwrap_or_default()),
                flags: flags(words, vk::MemoryHeapFlags::from_raw),
            }),
            "memoryType" => self.memory_types.push(vk::MemoryType {
                heap_index: number(words.next().unwrap_or_default()) as u32,
                property_flags: flags(words, vk::MemoryPropertyFlags::from_raw),
            }),
            _ => {
                assert!(members::is_known(key), "the layer cannot pose {key}");
                self.members.insert(members::key(key), value.to_owned());
            }
        }
    }

    /// A bit for each memory type that has these properties.
    pub fn types_with(&self, properties: vk::MemoryPropertyFlags) -> u32 {
        let types = self.memory_types.iter().enumerate();
        let matching = types.filter(|(_, each)| each.property_flags.contains(properties));
        matching.map(|(index, _)| 1 << index).sum()
    }
}

pub fn number(text: &str) -> u64 {
    let parsed = match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => text.parse(),
    };
    parsed.unwrap_or_else(|_| panic!("{text:?} is no number"))
}

/// The value that has this name in `ash`, which is Vulkan's without its prefix.
pub fn named<T: Debug>(name: &str, mut values: impl Iterator<Item = T>) -> T {
    let found = values.find(|value| format!("{value:?}") == name);
    found.unwrap_or_else(|| panic!("{name:?} is no {}", std::any::type_name::<T>()))
}

fn flags<'a, T>(words: impl Iterator<Item = &'a str>, from_raw: fn(u32) -> T) -> T
where
    T: Debug + std::ops::BitOr<Output = T>,
{
    let flag = |word| named(word, (0..32).map(|bit| from_raw(1 << bit)));
    words.map(flag).fold(from_raw(0), T::bitor)
}
