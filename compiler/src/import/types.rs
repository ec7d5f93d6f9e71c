//! LLVM's types as lists of scalars.

use llvm_sys::LLVMTypeKind::*;

use super::integer::limb_widths;
use super::llvm::Ty;
use crate::backend::Error;
use crate::ir::{Scalar, Space};

/// The scalars that hold a value of this type: an aggregate's members and a vector's lanes in
/// order, and a wide integer's limbs.
pub fn scalars(ty: Ty<'_>) -> Result<Vec<Scalar>, Error> {
    Ok(match ty.kind() {
        LLVMVoidTypeKind => Vec::new(),
        LLVMIntegerTypeKind => limb_widths(ty.bits()).map(Scalar::integer).collect(),
        LLVMHalfTypeKind => vec![Scalar::F16],
        LLVMFloatTypeKind => vec![Scalar::F32],
        LLVMDoubleTypeKind => vec![Scalar::F64],
        LLVMPointerTypeKind => vec![Scalar::Pointer],
        LLVMTargetExtTypeKind if is_handle(ty) => Vec::new(),
        // Events carry nothing, but they are stored and compared like pointers.
        LLVMTargetExtTypeKind => vec![Scalar::I64],
        LLVMVectorTypeKind | LLVMArrayTypeKind => {
            scalars(ty.member(0))?.repeat(ty.count() as usize)
        }
        LLVMStructTypeKind => {
            let members = (0..ty.count()).map(|index| scalars(ty.member(index)));
            members.collect::<Result<Vec<_>, _>>()?.concat()
        }
        _ => return Err(Error::unsupported(format!("the type `{}`", ty.print()))),
    })
}

/// The only scalar of a type, or of its lanes.
pub fn scalar(ty: Ty<'_>) -> Result<Scalar, Error> {
    match scalars(ty.lane())?[..] {
        [scalar] => Ok(scalar),
        _ => Err(Error::unsupported(format!(
            "this use of the type `{}`",
            ty.print()
        ))),
    }
}

/// How many bits of each of the scalars of a number or vector count.
pub fn widths(ty: Ty<'_>) -> Result<Vec<u32>, Error> {
    let lane: Vec<u32> = match ty.lane().kind() {
        LLVMIntegerTypeKind => limb_widths(ty.lane().bits()).collect(),
        _ => vec![scalar(ty)?.bits()],
    };
    Ok(lane.repeat(ty.count() as usize))
}

/// Images and samplers are no values: they are resolved where they are used.
pub fn is_handle(ty: Ty<'_>) -> bool {
    ty.kind() == LLVMTargetExtTypeKind && {
        let name = ty.print();
        name.contains("spirv.Image") || name.contains("spirv.Sampler")
    }
}

pub fn space(pointer: Ty<'_>) -> Result<Space, Error> {
    Ok(match pointer.lane().address_space() {
        0 => Space::Private,
        1 | 5 | 6 => Space::Global,
        2 => Space::Constant,
        3 => Space::Local,
        4 => Space::Generic,
        other => return Err(Error::unsupported(format!("address space {other}"))),
    })
}

/// Where the member that `indices` names starts among an aggregate's scalars.
pub fn member_position(mut ty: Ty<'_>, indices: &[u32]) -> Result<usize, Error> {
    let mut position = 0;
    for &index in indices {
        for earlier in 0..index {
            position += scalars(ty.member(earlier))?.len();
        }
        ty = ty.member(index);
    }
    Ok(position)
}
