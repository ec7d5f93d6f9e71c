//! The `arg_in` and `arg_out` lines.

use clast_harness::*;

use super::data::{Tolerance, Type, float};

/// What an output holds before the launch, so that a missing store shows.
const UNWRITTEN: u8 = 0xa7;

/// An argument that has been set.
pub struct Bound {
    index: cl_uint,
    memory: Option<Memory>,
}

#[derive(Clone, Copy)]
enum Memory {
    Buffer(cl_mem),
    Image(cl_mem, [usize; 3]),
}

/// What a buffer or image must hold after the launch.
pub struct Expected {
    index: cl_uint,
    memory: Memory,
    contents: Contents,
    tolerance: Tolerance,
}

/// The words after `buffer` or `image`.
struct Contents {
    element: Type,
    /// `None` for a null buffer.
    bytes: Option<Vec<u8>>,
    image: Option<(cl_image_format, [usize; 3])>,
}

fn split(line: &str) -> (cl_uint, Vec<&str>) {
    let mut words = line.split_whitespace();
    let index = words.next().and_then(|word| word.parse().ok());
    (index.expect("an argument's index"), words.collect())
}

/// The word after `key`.
fn property<'a>(words: &[&'a str], key: &str) -> &'a str {
    let pair = words.windows(2).find(|pair| pair[0] == key);
    pair.unwrap_or_else(|| panic!("{key} is missing"))[1]
}

/// The constant that the word after `key` names; `names` lists consecutive ones from `first`.
fn constant(words: &[&str], key: &str, first: cl_uint, names: &str) -> cl_uint {
    let word = property(words, key);
    let found = (first..)
        .zip(names.split(' '))
        .find(|(_, name)| *name == word);
    found.unwrap_or_else(|| panic!("unknown {key} {word}")).0
}

impl Contents {
    fn parse(words: &[&str]) -> Self {
        match words {
            ["buffer", array, values @ ..] => {
                let (name, count) = array.split_once('[').expect("TYPE[COUNT]");
                let count = count.trim_end_matches(']').parse().expect("a count");
                let element = Type::parse(name);
                let bytes = (values != ["NULL"]).then(|| element.encode(count, values));
                Self {
                    element,
                    bytes,
                    image: None,
                }
            }
            ["image", name, rest @ ..] => {
                assert_eq!(property(rest, "type"), "2d", "the image's type");
                let side = |key| property(rest, key).parse().expect("an image's size");
                let region = [side("image_width"), side("image_height"), 1];
                let orders = "R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE";
                let types = "SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 \
                    UNORM_SHORT_555 UNORM_INT_101010 SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 \
                    UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT FLOAT";
                let format = cl_image_format {
                    image_channel_order: constant(rest, "image_channel_order", CL_R, orders),
                    image_channel_data_type: constant(
                        rest,
                        "image_channel_data_type",
                        CL_SNORM_INT8,
                        types,
                    ),
                };
                let element = Type::parse(name);
                let values = rest.split(|&word| word == "type").next().unwrap_or(rest);
                let bytes = Some(element.encode(region[0] * region[1], values));
                Self {
                    element,
                    bytes,
                    image: Some((format, region)),
                }
            }
            _ => panic!("not a buffer or an image: {words:?}"),
        }
    }

    /// An object of this shape that holds `bytes`.
    fn create(&self, cl: &Cl, bytes: &[u8]) -> Memory {
        let Some((format, region @ [width, height, _])) = &self.image else {
            return Memory::Buffer(cl.buffer(bytes));
        };
        let (flags, host) = (CL_MEM_COPY_HOST_PTR, bytes.as_ptr().cast_mut().cast());
        let pitch = bytes.len() / height;
        // SAFETY: `host` has `height` rows of `pitch` bytes, which the call only reads.
        let image = create(|e| unsafe {
            clCreateImage2D(cl.context, flags, format, *width, *height, pitch, host, e)
        });
        Memory::Image(image.expect("an image"), *region)
    }
}

impl Bound {
    pub fn input(cl: &Cl, kernel: cl_kernel, line: &str) -> Self {
        let (index, words) = split(line);
        let mut memory = None;
        match words[..] {
            ["buffer" | "image", ..] => {
                let contents = Contents::parse(&words);
                memory = contents
                    .bytes
                    .as_ref()
                    .map(|bytes| contents.create(cl, bytes));
                set(
                    kernel,
                    index,
                    memory.map_or(null_mut(), Memory::handle).raw(),
                );
            }
            ["sampler", ..] => set(kernel, index, sampler(cl, &words).raw()),
            [name, "NULL"] => set(kernel, index, Local(Type::parse(name).size()).raw()),
            [name, ref values @ ..] => {
                let bytes = Type::parse(name).encode(1, values);
                set(kernel, index, (bytes.len(), bytes.as_ptr().cast()));
            }
            [] => panic!("argument {index} has no type"),
        }
        Self { index, memory }
    }
}

fn set(kernel: cl_kernel, index: cl_uint, (size, value): (usize, *const c_void)) {
    // SAFETY: each caller's `value` is null or has `size` bytes.
    let code = unsafe { clSetKernelArg(kernel, index, size, value) };
    assert_eq!(code, CL_SUCCESS, "argument {index}");
}

fn sampler(cl: &Cl, words: &[&str]) -> cl_sampler {
    let normalized = constant(words, "normalized_coords", CL_FALSE, "0 1");
    let modes = "NONE CLAMP_TO_EDGE CLAMP REPEAT MIRRORED_REPEAT";
    let addressing = constant(words, "addressing_mode", CL_ADDRESS_NONE, modes);
    let filter = constant(words, "filter_mode", CL_FILTER_NEAREST, "NEAREST LINEAR");
    // SAFETY: the only pointer is the one that `create` gives.
    create(|e| unsafe { clCreateSampler(cl.context, normalized, addressing, filter, e) })
        .expect("a sampler")
}

/// Reads an `arg_out` line, and binds a new object to an argument that had no `arg_in`.
pub fn output(cl: &Cl, kernel: cl_kernel, line: &str, bound: &mut Vec<Bound>) -> Expected {
    let (index, words) = split(line);
    let (words, tolerance) = match words[..] {
        [ref rest @ .., "tolerance", limit, "ulp"] => (rest, Tolerance::Ulps(float(limit))),
        [ref rest @ .., "tolerance", limit] => (rest, Tolerance::Absolute(float(limit))),
        _ => (&words[..], Tolerance::Absolute(0.0)),
    };
    let contents = Contents::parse(words);
    let size = contents.bytes.as_ref().expect("an output's values").len();
    let existing = bound.iter().find(|argument| argument.index == index);
    let memory = existing
        .and_then(|argument| argument.memory)
        .unwrap_or_else(|| {
            let memory = contents.create(cl, &vec![UNWRITTEN; size]);
            set(kernel, index, memory.handle().raw());
            bound.push(Bound {
                index,
                memory: Some(memory),
            });
            memory
        });
    Expected {
        index,
        memory,
        contents,
        tolerance,
    }
}

impl Memory {
    fn handle(self) -> cl_mem {
        let (Self::Buffer(handle) | Self::Image(handle, _)) = self;
        handle
    }

    fn read(self, cl: &Cl) -> Vec<u8> {
        let Self::Image(image, region @ [width, height, _]) = self else {
            return cl.read(self.handle());
        };
        let texel: usize = info!(clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE)).get();
        let mut bytes = vec![0u8; width * height * texel];
        let (origin, to) = ([0; 3], bytes.as_mut_ptr().cast());
        // SAFETY: `to` has room for the region, and the call blocks.
        ok(unsafe {
            let (origin, region) = (origin.as_ptr(), region.as_ptr());
            clEnqueueReadImage(
                cl.queue,
                image,
                CL_TRUE,
                origin,
                region,
                0,
                0,
                to,
                0,
                null(),
                null_mut(),
            )
        });
        bytes
    }
}

impl Expected {
    /// Describes the values that are wrong.
    pub fn check(&self, cl: &Cl) -> Vec<String> {
        let Contents { element, bytes, .. } = &self.contents;
        let (got, expected) = (self.memory.read(cl), bytes.as_deref().unwrap_or_default());
        assert_eq!(got.len(), expected.len(), "argument {}'s size", self.index);
        let wrong = element.compare(&got, expected, self.tolerance);
        wrong
            .iter()
            .map(|line| format!("argument {}{line}", self.index))
            .collect()
    }
}
