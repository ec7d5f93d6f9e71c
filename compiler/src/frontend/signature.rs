//! A kernel's signature, from its LLVM function and the metadata that Clang attaches.

use clast_binary::signature::{Access, Argument, ArgumentKind, ImageShape, KernelSignature};

use super::clang::SHADOWING_SUFFIX;
use crate::llvm::{Module, Space, Type, TypeKind, Value};

pub fn of(module: &Module<'_>, kernel: Value) -> KernelSignature {
    let [names, types, qualifiers] = ["kernel_arg_name", "kernel_arg_type", "kernel_arg_type_qual"]
        .map(|name| texts(kernel, name));
    let mut arguments = Vec::new();
    for (index, kind) in kinds(module, kernel).enumerate() {
        let item = |list: &[String]| list.get(index).cloned().unwrap_or_default();
        let has = |qualifier| item(&qualifiers).split(' ').any(|word| word == qualifier);
        let (name, type_name) = (item(&names), item(&types));
        // Such a kernel never runs.
        let kind = kind.unwrap_or(ArgumentKind::Value { size: 8 });
        arguments.push(Argument {
            name,
            type_name,
            kind,
            is_const: has("const"),
            is_restrict: has("restrict"),
            is_volatile: has("volatile"),
        });
    }
    KernelSignature {
        name: kernel.name(),
        arguments,
        attributes: attributes(kernel),
        required_work_group_size: sizes(kernel, "reqd_work_group_size"),
        uniform_work_groups: kernel.text_attribute("uniform-work-group-size").as_deref()
            == Some("true"),
    }
}

pub fn unsupported_argument(module: &Module<'_>, kernel: Value) -> Option<String> {
    let index = kinds(module, kernel).position(|kind| kind.is_none())?;
    let item = |list| texts(kernel, list).get(index).cloned().unwrap_or_default();
    let (type_name, name) = (item("kernel_arg_type"), item("kernel_arg_name"));
    Some(format!(
        "argument {index} ({type_name} {name}) has an unsupported type"
    ))
}

fn texts(kernel: Value, list: &str) -> Vec<String> {
    let items = kernel.metadata(list).unwrap_or_default().into_iter();
    items
        .map(|item| item.metadata_text().replace(SHADOWING_SUFFIX, ""))
        .collect()
}

/// Of each argument; `None` for a type that is not supported.
fn kinds(module: &Module<'_>, kernel: Value) -> impl Iterator<Item = Option<ArgumentKind>> {
    let parameters = kernel.parameters().into_iter().enumerate();
    parameters.map(move |(index, parameter)| match kernel.copied_type(index) {
        Some(copied) => by_value(module, copied),
        None => kind_of(module, parameter.ty()),
    })
}

fn kind_of(module: &Module<'_>, ty: Type) -> Option<ArgumentKind> {
    match ty.kind() {
        TypeKind::Pointer(Some(Space::Global)) => Some(ArgumentKind::Global),
        TypeKind::Pointer(Some(Space::Constant)) => Some(ArgumentKind::Constant),
        TypeKind::Pointer(Some(Space::Local)) => Some(ArgumentKind::Local),
        TypeKind::Opaque { name, .. } if name == "spirv.Sampler" => Some(ArgumentKind::Sampler),
        TypeKind::Opaque { name, parameters } if name.ends_with("Image") => image(&parameters),
        TypeKind::Pointer(_) | TypeKind::Opaque { .. } | TypeKind::Void | TypeKind::Other => None,
        _ => by_value(module, ty),
    }
}

fn by_value(module: &Module<'_>, ty: Type) -> Option<ArgumentKind> {
    let size = module.size_of(ty).try_into().ok()?;
    Some(ArgumentKind::Value { size })
}

/// From the operands of SPIR-V's `OpTypeImage`. Vulkan gets a depth image as an ordinary one with a
/// red channel. Multi-sample images are not offered.
fn image(parameters: &[u32]) -> Option<ArgumentKind> {
    let &[dimensions, _, arrayed, 0, _, _, access] = parameters else {
        return None;
    };
    let shape = match (dimensions, arrayed) {
        (0, 0) => ImageShape::D1,
        (0, 1) => ImageShape::D1Array,
        (1, 0) => ImageShape::D2,
        (1, 1) => ImageShape::D2Array,
        (2, 0) => ImageShape::D3,
        (5, 0) => ImageShape::D1Buffer,
        _ => return None,
    };
    let access = *[Access::Read, Access::Write, Access::ReadWrite].get(access as usize)?;
    Some(ArgumentKind::Image { shape, access })
}

fn sizes(kernel: Value, attribute: &str) -> Option<[u32; 3]> {
    let items = kernel.metadata(attribute)?.into_iter();
    let sizes: Vec<u32> = items
        .filter_map(|item| item.as_integer()?.try_into().ok())
        .collect();
    sizes.try_into().ok()
}

pub fn required_sub_group_size(kernel: Value) -> Option<u32> {
    let size = kernel
        .metadata("intel_reqd_sub_group_size")?
        .first()?
        .as_integer()?;
    Some(size.try_into().unwrap_or(u32::MAX))
}

fn attributes(kernel: Value) -> String {
    let sizes = ["reqd_work_group_size", "work_group_size_hint"].map(|attribute| {
        let [x, y, z] = sizes(kernel, attribute)?;
        Some(format!("{attribute}({x},{y},{z})"))
    });
    let sub_groups =
        required_sub_group_size(kernel).map(|size| format!("intel_reqd_sub_group_size({size})"));
    let all: Vec<String> = sizes
        .into_iter()
        .chain([vector_hint(kernel), sub_groups])
        .flatten()
        .collect();
    all.join(" ")
}

fn vector_hint(kernel: Value) -> Option<String> {
    let &[example, is_signed] = &kernel.metadata("vec_type_hint")?[..] else {
        return None;
    };
    let (element, lanes) = example.ty().lanes();
    let sign = if is_signed.as_integer() == Some(0) {
        "u"
    } else {
        ""
    };
    let (sign, name) = match element.kind() {
        TypeKind::Integer { bits: 8 } => (sign, "char"),
        TypeKind::Integer { bits: 16 } => (sign, "short"),
        TypeKind::Integer { bits: 32 } => (sign, "int"),
        TypeKind::Integer { bits: 64 } => (sign, "long"),
        TypeKind::Float { bits: 16 } => ("", "half"),
        TypeKind::Float { bits: 32 } => ("", "float"),
        TypeKind::Float { bits: 64 } => ("", "double"),
        _ => return None,
    };
    let lanes = if lanes == 1 {
        String::new()
    } else {
        lanes.to_string()
    };
    Some(format!("vec_type_hint({sign}{name}{lanes})"))
}
