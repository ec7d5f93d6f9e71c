//! Types and values. Each displays as LLVM's text for it.

use std::fmt;
use std::rc::Rc;

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::words::Instruction;
use super::{Id, Problem, Reader, Result};
use crate::frontend::mangle::Parameter;
use crate::llvm::Space;

#[derive(Clone)]
pub enum Type {
    Void,
    Bool,
    Integer(u32),
    Float(u32),
    Vector(Rc<Type>, u32),
    Array(Id, Rc<Type>),
    Struct(Id, Rc<[Type]>),
    /// The space, and the ID of the type pointed to.
    Pointer(Space, Id),
    Image(Image),
    Sampler,
    SampledImage(Image),
    Event,
    Function,
}

/// Operands of `OpTypeImage`.
#[derive(Clone, Copy)]
pub struct Image {
    pub dimensions: u32,
    pub is_depth: bool,
    pub is_array: bool,
    pub access: u32,
}

#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    /// A name or a constant.
    pub text: Rc<str>,
}

pub const INT: Type = Type::Integer(32);
pub const LONG: Type = Type::Integer(64);

impl Type {
    pub fn value(&self, text: impl fmt::Display) -> Value {
        Value {
            ty: self.clone(),
            text: text.to_string().into(),
        }
    }

    pub fn zero(&self) -> Value {
        self.value("zeroinitializer")
    }

    /// A scalar, or a vector with that scalar in each lane.
    pub fn splat(&self, scalar: impl fmt::Display) -> Value {
        match self {
            Self::Vector(element, _) => self.value(format_args!("splat ({element} {scalar})")),
            _ => self.value(scalar),
        }
    }

    pub fn scalar(&self) -> &Self {
        if let Self::Vector(element, _) = self {
            element
        } else {
            self
        }
    }

    pub fn lanes(&self) -> u32 {
        if let Self::Vector(_, lanes) = self {
            *lanes
        } else {
            1
        }
    }

    /// Of each lane.
    pub fn bits(&self) -> u32 {
        match self.scalar() {
            Self::Integer(bits) | Self::Float(bits) => *bits,
            Self::Bool => 1,
            _ => 64,
        }
    }

    pub fn is_float(&self) -> bool {
        matches!(self.scalar(), Self::Float(_))
    }

    /// As many lanes of `scalar` as this has.
    pub fn with_scalar(&self, scalar: Self) -> Self {
        scalar.times(self.lanes())
    }

    pub fn times(self, lanes: u32) -> Self {
        if lanes == 1 {
            self
        } else {
            Self::Vector(Rc::new(self), lanes)
        }
    }

    pub fn space(&self) -> Result<Space> {
        match self {
            Self::Pointer(space, _) => Ok(*space),
            _ => Err(Problem::invalid("an operand is not a pointer")),
        }
    }

    /// The type of an array's or a vector's elements, or of a struct's field.
    pub fn part(&self, index: u64) -> Result<&Self> {
        let part = match self {
            Self::Vector(element, _) | Self::Array(_, element) => Some(&**element),
            Self::Struct(_, fields) => fields.get(index as usize),
            _ => None,
        };
        part.ok_or_else(|| Problem::invalid("an index leads outside its type"))
    }

    /// The type in OpenCL C, where integers have a sign.
    pub fn parameter(&self, signed: bool) -> Result<Parameter> {
        Ok(match *self {
            Self::Integer(bits) => Parameter::Integer { bits, signed },
            Self::Float(bits) => Parameter::Float { bits },
            Self::Vector(ref element, lanes) => {
                Parameter::Vector(Box::new(element.parameter(signed)?), lanes)
            }
            Self::Image(image) => {
                let access = ["ro", "wo", "rw"][image.access as usize];
                Parameter::Named(format!("ocl_{}_{access}", image.name()))
            }
            Self::Sampler => Parameter::Named("ocl_sampler".into()),
            Self::Event => Parameter::Named("ocl_event".into()),
            _ => return Err(Problem::invalid("an operand has the wrong type")),
        })
    }

    /// The name in OpenCL C of a number, a vector, an image or a sampler.
    pub fn name(&self, signed: bool) -> Option<String> {
        let sign = if signed { "" } else { "u" };
        Some(match self {
            Self::Integer(bits) => {
                sign.to_owned() + ["char", "short", "int", "long"][(bits / 8).ilog2() as usize]
            }
            Self::Float(bits) => ["half", "float", "double"][*bits as usize / 32].into(),
            Self::Vector(element, lanes) => format!("{}{lanes}", element.name(signed)?),
            Self::Image(image) => format!("{}_t", image.name()),
            Self::Sampler => "sampler_t".into(),
            _ => return None,
        })
    }
}

impl Image {
    /// How many coordinates lie within one layer.
    pub fn rank(self) -> u32 {
        self.dimensions % 5 + 1
    }

    fn name(self) -> String {
        let suffix = match self.dimensions {
            5 => "_buffer",
            _ if self.is_array => "_array",
            _ => "",
        };
        let depth = if self.is_depth { "_depth" } else { "" };
        format!("image{}d{suffix}{depth}", self.rank())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void | Self::Function => write!(out, "void"),
            Self::Bool => write!(out, "i1"),
            Self::Integer(bits) => write!(out, "i{bits}"),
            Self::Float(_) => write!(out, "{}", self.name(true).unwrap_or_default()),
            Self::Vector(element, lanes) => write!(out, "<{lanes} x {element}>"),
            Self::Array(id, _) | Self::Struct(id, _) => write!(out, "%type{id}"),
            Self::Pointer(space, _) => write!(out, "ptr addrspace({})", *space as u32),
            Self::Image(image) => write!(
                out,
                r#"target("spirv.Image", void, {}, {}, {}, 0, 0, 0, {})"#,
                image.dimensions,
                u32::from(image.is_depth),
                u32::from(image.is_array),
                image.access
            ),
            Self::Sampler => write!(out, r#"target("spirv.Sampler")"#),
            Self::SampledImage(image) => {
                write!(out, "{{ {}, {} }}", Self::Image(*image), Self::Sampler)
            }
            Self::Event => write!(out, r#"target("spirv.Event")"#),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.ty, self.text)
    }
}

impl Reader<'_> {
    pub fn ty(&self, id: Id) -> Result<Type> {
        let ty = self.types.get(&id).cloned();
        ty.ok_or_else(|| self.refusal_of(id, format!("%{id} is not a type")))
    }

    pub fn pointee(&self, pointer: &Type) -> Result<Type> {
        match pointer {
            Type::Pointer(_, pointee) => self.ty(*pointee),
            _ => Err(Problem::invalid("an operand is not a pointer")),
        }
    }

    /// Returns whether the instruction declares a type.
    pub fn declare_type(&mut self, instruction: &Instruction<'_>) -> Result<bool> {
        let id = instruction.id;

        let ty = match (instruction.op, instruction.operands) {
            (Op::TypeVoid, _) => Type::Void,
            (Op::TypeBool, _) => Type::Bool,
            (Op::TypeInt, [bits @ (8 | 16 | 32 | 64), _]) => Type::Integer(*bits),
            (Op::TypeFloat, [bits @ (16 | 32 | 64)]) => Type::Float(*bits),
            (Op::TypeVector, [element, lanes @ (2 | 3 | 4 | 8 | 16)]) => match self.ty(*element)? {
                scalar @ (Type::Bool | Type::Integer(_) | Type::Float(_)) => scalar.times(*lanes),
                _ => return Err(Problem::invalid("a vector's element is not a scalar")),
            },
            (Op::TypeArray, [element, length]) => {
                let (element, length) = (self.ty(*element)?, self.constant(*length)?);
                self.define(format!("%type{id} = type [{length} x {element}]"));
                Type::Array(id, Rc::new(element))
            }
            (Op::TypeStruct, fields) => {
                let fields: Rc<[Type]> = fields
                    .iter()
                    .map(|id| self.ty(*id))
                    .collect::<Result<_>>()?;
                let list = super::list(fields.iter());
                self.define(match self.has(id, Decoration::CPacked) {
                    true => format!("%type{id} = type <{{ {list} }}>"),
                    false => format!("%type{id} = type {{ {list} }}"),
                });
                Type::Struct(id, fields)
            }
            (Op::TypeOpaque, _) => {
                self.define(format!("%type{id} = type opaque"));
                Type::Struct(id, Rc::new([]))
            }
            (Op::TypePointer, [class, pointee]) => Type::Pointer(space(*class)?, *pointee),
            (Op::TypeForwardPointer, [pointer, class]) => {
                self.types
                    .insert(*pointer, Type::Pointer(space(*class)?, 0));
                return Ok(true);
            }
            (Op::TypeFunction, _) => Type::Function,
            (
                Op::TypeImage,
                &[
                    _,
                    dimensions @ (0..=2 | 5),
                    depth @ 0..=1,
                    arrayed @ 0..=1,
                    0,
                    _,
                    _,
                    access @ 0..=2,
                ],
            ) if depth == 0 || dimensions == 1 => Type::Image(Image {
                dimensions,
                is_depth: depth == 1,
                is_array: arrayed == 1,
                access,
            }),
            (Op::TypeSampler, _) => Type::Sampler,
            (Op::TypeSampledImage, [image]) => match self.ty(*image)? {
                Type::Image(image) => Type::SampledImage(image),
                _ => return Err(Problem::invalid("its operand is not an image type")),
            },
            (Op::TypeEvent, _) => Type::Event,
            (op, operands) if op.is_type() => {
                return Err(Problem::unsupported(format!(
                    "this type with operands {operands:?}"
                )));
            }
            _ => return Ok(false),
        };
        self.types.insert(id, ty);
        Ok(true)
    }
}

pub fn space(class: u32) -> Result<Space> {
    match StorageClass::from_u32(class) {
        // A function keeps its own copy of each built-in variable.
        Some(StorageClass::Function | StorageClass::Input) => Ok(Space::Private),
        Some(StorageClass::CrossWorkgroup) => Ok(Space::Global),
        Some(StorageClass::UniformConstant) => Ok(Space::Constant),
        Some(StorageClass::Workgroup) => Ok(Space::Local),
        Some(StorageClass::Generic) => Ok(Space::Generic),
        _ => Err(Problem::unsupported(format!("storage class {class}"))),
    }
}
