//! Clocks and caches, as Linux lists them under `/sys` and `/proc`.

use std::fs;
use std::path::{Path, PathBuf};

/// A virtual machine has only the present frequency.
pub fn processor_megahertz(processor: &Path, cpuinfo: &Path) -> Option<u32> {
    let kilohertz = largest_number(&processor.join("cpufreq/cpuinfo_max_freq"));
    kilohertz.map(|kilohertz| kilohertz / 1000).or_else(|| {
        let text = fs::read_to_string(cpuinfo).ok()?;
        numbers(text.lines().find(|line| line.starts_with("cpu MHz"))?).next()
    })
}

/// As amdgpu, xe and i915 list it, or else the frequency scaling of a system on a chip.
pub fn gpu_megahertz(device: &Path) -> Option<u32> {
    let files = ["pp_dpm_sclk", "tile0/gt0/freq0/max_freq"].map(|name| device.join(name));
    let cards = entries(&device.join("drm")).map(|card| card.join("gt_max_freq_mhz"));
    let scaled = || {
        let mut governed = entries(&device.join("devfreq"));
        let hertz = governed.find_map(|one| largest_number(&one.join("max_freq")));
        hertz.map(|hertz| hertz / 1_000_000)
    };
    let listed = (files.into_iter().chain(cards)).find_map(|file| largest_number(&file));
    listed.or_else(scaled).filter(|&megahertz| megahertz > 0)
}

pub fn largest_cache(processor: &Path) -> Option<u64> {
    let caches = entries(&processor.join("cache"));
    let kibibytes = caches.filter_map(|cache| largest_number(&cache.join("size")));
    Some(u64::from(kibibytes.max()?) << 10)
}

pub fn cache_line(processor: &Path) -> Option<u32> {
    largest_number(&processor.join("cache/index0/coherency_line_size"))
}

fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    (fs::read_dir(directory).into_iter().flatten().flatten()).map(|entry| entry.path())
}

fn largest_number(file: &Path) -> Option<u32> {
    numbers(&fs::read_to_string(file).ok()?).max()
}

fn numbers(text: &str) -> impl Iterator<Item = u32> {
    (text.split(|character: char| !character.is_ascii_digit())).filter_map(|word| word.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tree(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        root
    }

    #[test]
    fn a_processor_has_its_highest_clock_or_else_its_present_one() {
        let clock = |files| {
            let root = tree(files);
            processor_megahertz(root.path(), &root.path().join("cpuinfo"))
        };
        let files = [
            ("cpuinfo", "cpu family\t: 25\ncpu MHz\t\t: 800.912\n"),
            ("cpufreq/cpuinfo_max_freq", "4700000\n"),
        ];
        assert_eq!(clock(&files), Some(4700));
        assert_eq!(clock(&files[..1]), Some(800));
        assert_eq!(clock(&[]), None);
    }

    #[test]
    fn a_gpu_has_its_highest_clock() {
        let clock = |name, text| gpu_megahertz(tree(&[(name, text)]).path());
        let levels = "0: 500Mhz *\n1: 1200Mhz \n2: 2575Mhz \n";
        assert_eq!(clock("pp_dpm_sclk", levels), Some(2575));
        assert_eq!(clock("drm/card1/gt_max_freq_mhz", "1300\n"), Some(1300));
        assert_eq!(clock("tile0/gt0/freq0/max_freq", "2850\n"), Some(2850));
        assert_eq!(
            clock("devfreq/fb000000.gpu/max_freq", "850000000\n"),
            Some(850)
        );
        assert_eq!(clock("drm/card0/dev", "226:0\n"), None);
    }

    #[test]
    fn the_largest_cache_counts() {
        let root = tree(&[
            ("cache/index0/size", "48K\n"),
            ("cache/index3/size", "32768K\n"),
            ("cache/uevent", ""),
        ]);
        assert_eq!(largest_cache(root.path()), Some(32 << 20));
    }
}
