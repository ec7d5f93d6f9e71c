//! Puts into words what a kernel has recorded.

use clast_binary::check::{Action, Mark, Object, Record, Site, Test, size};
use clast_binary::finding::{Deed, Finding, Kind, counted, tuple};
use clast_binary::shader::ImageProperty;
use clast_binary::signature::{ArgumentKind, ImageShape};

use super::{Grid, Owner, Span, Subject};
use crate::runtime::kernel::Value;
use crate::runtime::memory::freed_at;
use crate::runtime::sources;

/// An address below this is taken for null plus an offset.
const NULL_PAGES: u64 = 1 << 16;

/// An address that is in no object is blamed on one within so many bytes.
const NEAR: u64 = 4096;

pub struct Scene<'a> {
    pub subject: &'a Subject,
    pub spans: &'a [Span],
}

fn deed(site: &Site, access: Option<Action>, work_item: Vec<u64>) -> Deed {
    Deed {
        place: site.place.clone(),
        quote: sources::quote(site.listing, &site.place),
        access,
        work_item,
    }
}

impl Scene<'_> {
    pub fn findings(&self, mut failed: Vec<(&Site, Record)>) -> Vec<Finding> {
        // Leave out findings that only follow from others. A missed barrier leaves the shadow
        // uncleared, which shows as races. And in a race, it is chance whether a read finds
        // anything written.
        let is_race = |site: &Site| matches!(site.test, Test::Race(_));
        let races = failed.iter().filter(|(site, _)| is_race(site));
        let raced: Vec<u32> = races.map(|(_, record)| record.object).collect();
        let diverges = failed.iter().any(|(site, _)| site.test == Test::Barrier);
        failed.retain(|(site, record)| match site.test {
            Test::Race(_) => !diverges,
            Test::Unwritten(_) => !raced.contains(&record.object),
            _ => true,
        });
        failed.sort_by_key(|(site, _)| &site.place);
        (failed
            .iter()
            .map(|(site, record)| self.finding(site, record)))
        .collect()
    }

    fn finding(&self, site: &Site, record: &Record) -> Finding {
        let plain = |kind, access, message: &str| Finding {
            kind,
            message: message.to_owned(),
            kernel: self.subject.code.signature().name.clone(),
            deed: deed(site, access, self.global_id(self.position(record.item))),
            object: None,
            size: None,
            offset: None,
            note: None,
            other: None,
            count: record.count.into(),
        };
        let within = |kind, action, message: &str| {
            let (object, flagged) = self.object(record.object);
            Finding {
                object: Some(object),
                size: Some(flagged & size::BYTES),
                offset: Some(record.offset as i64),
                ..plain(kind, Some(action), message)
            }
        };
        let sized = |action: Action| match action {
            Action::Atomic => format!("{action} on {}", counted(record.detail, "byte", "bytes")),
            _ => format!("{action} of {}", counted(record.detail, "byte", "bytes")),
        };
        match site.test {
            Test::Bounds { action, align } => {
                let access = sized(action);
                let noted = |kind, message: String, note: Option<String>| Finding {
                    note,
                    ..plain(kind, Some(action), &message)
                };
                let through_null = |note| {
                    noted(
                        Kind::NullPointer,
                        format!("{access} through a null pointer"),
                        note,
                    )
                };
                let (name, flagged) = self.object(record.object);
                let end = record.offset.saturating_add(record.detail);
                match self.address(record) {
                    Some((..NULL_PAGES, argument)) => {
                        through_null(argument.then(|| format!("{name} is null")))
                    }
                    Some((address, _)) => {
                        let placed = |kind, message: String, object, (start, size)| Finding {
                            object: Some(object),
                            size: Some(size),
                            offset: Some(address.wrapping_sub(start) as i64),
                            ..noted(kind, message, None)
                        };
                        if let Some(freed) = freed_at(address) {
                            let object = format!("the freed allocation at {:#x}", freed.0);
                            placed(
                                Kind::FreedMemory,
                                format!("{access} in freed memory"),
                                object,
                                freed,
                            )
                        } else if let Some(span) = self.nearest(address) {
                            let (object, extent) =
                                (self.owner(span), (span.address, span.size & size::BYTES));
                            placed(
                                Kind::OutOfBounds,
                                format!("out-of-bounds {access}"),
                                object,
                                extent,
                            )
                        } else {
                            let note =
                                format!("no object that the kernel may reach is at {address:#x}");
                            noted(
                                Kind::WildPointer,
                                format!("{access} through a wild pointer"),
                                Some(note),
                            )
                        }
                    }
                    None if end > flagged & size::BYTES => within(
                        Kind::OutOfBounds,
                        action,
                        &format!("out-of-bounds {access}"),
                    ),
                    None if action != Action::Read && flagged & size::READ_ONLY != 0 => {
                        let message = format!("{access} in a CL_MEM_READ_ONLY buffer");
                        within(Kind::ReadOnly, action, &message)
                    }
                    None => Finding {
                        note: Some(format!("its type needs a multiple of {align}")),
                        ..within(Kind::Misaligned, action, &format!("misaligned {access}"))
                    },
                }
            }
            Test::Unwritten(action) => {
                let message = format!("{} of local memory that nothing wrote", sized(action));
                within(Kind::Unwritten, action, &message)
            }
            Test::Race(action) => {
                self.with_rival(within(Kind::Race, action, "race on local memory"), record)
            }
            Test::ImageWrite => Finding {
                object: Some(self.argument(record.object)),
                note: Some(self.image_note(record)),
                ..plain(
                    Kind::ImageWrite,
                    Some(Action::Write),
                    "write outside an image",
                )
            },
            Test::Barrier => Finding {
                note: Some(match (record.offset, record.detail) {
                    (came, all) if came < all => {
                        format!("{came} of the group's {all} work-items came to it")
                    }
                    _ => "the group's other work-items came to another barrier".into(),
                }),
                ..plain(
                    Kind::Barrier,
                    None,
                    "barrier that only some work-items reach",
                )
            },
        }
    }

    /// For an access through a pointer that belongs to no object: its address, which is 0 for a
    /// null pointer, and whether the pointer is an argument that is null.
    fn address(&self, record: &Record) -> Option<(u64, bool)> {
        match self.subject.checks().objects.get(record.object as usize)? {
            Object::Null => Some((0, false)),
            Object::Unknown => Some((record.offset, false)),
            Object::Argument(index) => match self.subject.arguments[*index as usize] {
                Value::Null | Value::Address(0) => Some((0, true)),
                Value::Address(address) => Some((address.wrapping_add(record.offset), false)),
                _ => None,
            },
            Object::Variable { .. } => None,
        }
    }

    /// The span that an address lies just outside of.
    fn nearest(&self, address: u64) -> Option<&Span> {
        let distance = |span: &&Span| {
            let past = address.checked_sub(span.address + (span.size & size::BYTES));
            past.or(span.address.checked_sub(address)).unwrap_or(NEAR)
        };
        let spans = self.spans.iter().filter(|span| span.address != 0);
        (spans.min_by_key(distance)).filter(|span| distance(span) < NEAR)
    }

    /// Its name, and its size with the flags.
    fn object(&self, number: u32) -> (String, u64) {
        let objects = &self.subject.checks().objects;
        let Some(object) = objects.get(number as usize) else {
            let span = self.spans.get(number as usize - objects.len());
            return span.map_or_else(Default::default, |span| (self.owner(span), span.size));
        };
        let name = match object {
            Object::Null | Object::Unknown => String::new(),
            Object::Argument(index) => self.memory_of(*index),
            Object::Variable { name, space, .. } => match name {
                Some(name) => format!("the {space} variable {name}"),
                None => format!("a {space} object"),
            },
        };
        (name, self.subject.extents[number as usize][1])
    }

    fn owner(&self, Span { address, owner, .. }: &Span) -> String {
        match owner {
            Owner::Nobody => String::new(),
            Owner::Argument(index) => self.memory_of(*index),
            Owner::Allocation => format!("the allocation at {address:#x}"),
            Owner::Buffer => format!("the buffer at {address:#x}"),
            Owner::Variables => "the block of the program's variables".into(),
        }
    }

    fn memory_of(&self, index: u32) -> String {
        match self.subject.arguments[index as usize] {
            Value::Pointer(_, 1..) => format!("the memory around {}", self.argument(index)),
            _ => self.argument(index),
        }
    }

    fn argument(&self, index: u32) -> String {
        let argument = &self.subject.code.signature().arguments[index as usize];
        let declaration = format!("{} {}", argument.type_name, argument.name);
        format!("argument {index} ({})", declaration.trim_end())
    }

    fn image_note(&self, record: &Record) -> String {
        use ImageProperty::*;
        let index = record.object as usize;
        let (ArgumentKind::Image { shape, .. }, Value::Memory(image)) = (
            self.subject.code.signature().arguments[index].kind,
            &self.subject.arguments[index],
        ) else {
            unreachable!("a kernel writes only to images that are its arguments");
        };
        let properties: &[ImageProperty] = match shape {
            ImageShape::D1 | ImageShape::D1Buffer => &[Width],
            ImageShape::D1Array => &[Width, ArraySize],
            ImageShape::D2 => &[Width, Height],
            ImageShape::D2Array => &[Width, Height, ArraySize],
            ImageShape::D3 => &[Width, Height, Depth],
        };
        let sizes: Vec<u32> = (properties.iter().map(|&it| image.image_property(it))).collect();
        let at = [record.offset, record.offset >> 32, record.detail].map(|lane| lane as i32);
        let (name, at) = (self.argument(record.object), tuple(&at[..sizes.len()]));
        format!(
            "{name} has the size {}, and the coordinate is {at}",
            tuple(&sizes)
        )
    }

    /// Adds the other access of a race. The one that is later in the source is put first.
    fn with_rival(&self, mut finding: Finding, record: &Record) -> Finding {
        let Grid { global, local, .. } = self.subject.grid;
        let (mark, own) = (Mark(record.detail as u32), self.position(record.item));
        let mut rest = u64::from(mark.item());
        let theirs: [u64; 3] = std::array::from_fn(|d| {
            let start = own[d] - own[d] % u64::from(local[d]);
            let size = (global[d] - start).min(local[d].into());
            let place = start + rest % size;
            rest /= size;
            place
        });
        let site = mark
            .site()
            .and_then(|at| self.subject.checks().sites.get(at));
        if let Some(site) = site
            && let Test::Race(action) = site.test
        {
            // A mark names only the first of those who read.
            let work_item = (theirs != own).then(|| self.global_id(theirs));
            let mut other = deed(site, Some(action), work_item.unwrap_or_default());
            if other.place > finding.deed.place {
                std::mem::swap(&mut other, &mut finding.deed);
            }
            finding.other = Some(other);
        }
        finding
    }

    /// Where the work-item with this linear ID is in the range.
    fn position(&self, mut linear: u64) -> [u64; 3] {
        self.subject.grid.global.map(|size| {
            let place = linear % size;
            linear /= size;
            place
        })
    }

    fn global_id(&self, position: [u64; 3]) -> Vec<u64> {
        let dimensions = 0..self.subject.grid.dimensions;
        (dimensions.map(|d| self.subject.grid.offset[d] + position[d])).collect()
    }
}
