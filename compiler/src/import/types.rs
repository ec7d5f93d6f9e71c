//! LLVM's types as lists of scalars.

use clast_backend::Error;
use clast_backend::ir::{Scalar, Space};

use super::Ty;
use super::integer::limb_widths;
use crate::llvm::TypeKind;

/// The scalars that hold a value of this type: an aggregate's members and a vector's lanes in
/// order, and a wide integer's limbs.
pub fn scalars(ty: Ty) -> Result<Vec<Scalar>, Error> {
    Ok(match ty.kind() {
        TypeKind::Void => Vec::new(),
        TypeKind::Integer { bits } => limb_widths(bits).map(Scalar::integer).collect(),
        TypeKind::Float { bits: 16 } => vec![Scalar::F16],
        TypeKind::Float { bits: 32 } => vec![Scalar::F32],
        TypeKind::Float { .. } => vec![Scalar::F64],
        TypeKind::Pointer(_) => vec![Scalar::Pointer],
        // Events carry nothing, but they are stored and compared like pointers.
        TypeKind::Opaque { name, .. } if name == "spirv.Event" => vec![Scalar::I64],
        // The identity of an image or a sampler.
        TypeKind::Opaque { .. } => vec![Scalar::I32],
        TypeKind::Vector { element, .. } | TypeKind::Array { element, .. } => {
            scalars(element)?.repeat(ty.count() as usize)
        }
        TypeKind::Struct { fields } => {
            let members = (0..fields).map(|index| scalars(ty.member(index)));
            members.collect::<Result<Vec<_>, _>>()?.concat()
        }
        TypeKind::Other => return Err(Error::unsupported(format!("the type `{ty}`"))),
    })
}

/// The only scalar of a type, or of its lanes.
pub fn scalar(ty: Ty) -> Result<Scalar, Error> {
    match scalars(ty.lane())?[..] {
        [scalar] => Ok(scalar),
        _ => Err(Error::unsupported(format!("this use of the type `{ty}`"))),
    }
}

/// How many bits of each of the scalars of a number or vector count.
pub fn widths(ty: Ty) -> Result<Vec<u32>, Error> {
    let lane: Vec<u32> = match ty.lane().kind() {
        TypeKind::Integer { bits } => limb_widths(bits).collect(),
        _ => vec![scalar(ty)?.bits()],
    };
    Ok(lane.repeat(ty.count() as usize))
}

pub fn space(pointer: Ty) -> Result<Space, Error> {
    let space = pointer.lane().space();
    space.ok_or_else(|| Error::unsupported(format!("the type `{pointer}`")))
}

/// Where the member that `indices` names starts among an aggregate's scalars.
pub fn member_position(mut ty: Ty, indices: &[u32]) -> Result<usize, Error> {
    let mut position = 0;
    for &index in indices {
        for earlier in 0..index {
            position += scalars(ty.member(earlier))?.len();
        }
        ty = ty.member(index);
    }
    Ok(position)
}
