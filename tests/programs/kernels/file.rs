//! The sections of `key: value` lines between a file's `/*!` and `!*/`.

const LAUNCH_KEYS: &[&str] = &[
    "name",
    "kernel_name",
    "dimensions",
    "global_size",
    "local_size",
    "global_offset",
];
const CONFIG_KEYS: &[&str] = &[
    "build_options",
    "clc_version_min",
    "expect_build_fail",
    "expect_build_log",
    "need_image_support",
    "need_special_values",
    "require_device_extensions",
];
const TEST_KEYS: &[&str] = &["arg_in", "arg_out"];

pub struct File {
    pub config: Section,
    pub tests: Vec<Section>,
}

#[derive(Default)]
pub struct Section(Vec<(String, String)>);

impl File {
    pub fn parse(source: &str) -> Self {
        let (_, rest) = source.split_once("/*!").expect("a /*! comment");
        let (text, _) = rest.split_once("!*/").expect("a closing !*/");
        let uncommented = |line: &str| line.split('#').next().unwrap_or("").trim().to_owned();
        let lines: Vec<_> = text.lines().map(uncommented).collect();

        let (mut config, mut tests) = (Section::default(), Vec::new());
        for line in lines.join("\n").replace("\\\n", " ").lines() {
            match line {
                "" | "[config]" => {}
                "[test]" => tests.push(Section::default()),
                _ => match tests.last_mut() {
                    Some(test) => test.add(line, TEST_KEYS),
                    None => config.add(line, CONFIG_KEYS),
                },
            }
        }
        Self { config, tests }
    }
}

impl Section {
    fn add(&mut self, line: &str, keys: &[&str]) {
        let (key, value) = line.split_once(':').unwrap_or((line, ""));
        let key = key.trim();
        let known = keys.contains(&key) || LAUNCH_KEYS.contains(&key);
        assert!(known, "unknown setting: {line}");
        self.0.push((key.to_owned(), value.trim().to_owned()));
    }

    pub fn all(&self, key: &'static str) -> impl Iterator<Item = &str> {
        let matching = self.0.iter().filter(move |(name, _)| name == key);
        matching.map(|(_, value)| value.as_str())
    }

    pub fn get(&self, key: &'static str) -> Option<&str> {
        self.all(key).last()
    }

    pub fn flag(&self, key: &'static str) -> bool {
        self.get(key)
            .is_some_and(|value| value.parse().expect("true or false"))
    }
}
