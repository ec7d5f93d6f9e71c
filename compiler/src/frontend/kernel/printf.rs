//! Turns each call of `printf` into the writing of a record, as [`PrintfCall`] describes.
//!
//! The format and the `%s` arguments are string literals, so a record holds indices instead of text.
//! Where the program picks a literal at run time, the index comes from comparing addresses.

use clast_binary::shader::{PrintfArgument, PrintfCall};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::frontend::{Error, Result};
use crate::llvm::{Builder, Module, Opcode, Place, Space, Type, TypeKind, Value};
use crate::symbols::PRINTF;

/// Returns the address of a record of so many bytes, or null if the buffer is full.
const RESERVE: &str = "__clast_printf_reserve";

/// With this many calls, a record's writer stays a function. The back end can then have them share
/// one copy, where a Vulkan driver would be slow to compile all.
const MANY_SITES: u32 = 32;

/// What is printed for a pointer that turns out not to be a literal's.
const NOT_A_LITERAL: &[u8] = b"(not a string literal)";

/// The texts that a pointer may stand for, and the `u32` index of the one that it does.
struct Choice {
    texts: Vec<Vec<u8>>,
    index: Value,
}

pub fn lower(module: &Module<'_>) -> Result<Vec<PrintfCall>> {
    let printf = module.function(PRINTF).filter(|each| each.is_declaration());
    let (mut table, mut sites) = (Vec::new(), FxHashMap::default());
    for call in printf
        .map(Value::calls)
        .unwrap_or_default()
        .into_iter()
        .rev()
    {
        let unsupported = || Error::fault(call.location(), "printf cannot print this".into());
        let arguments = call.arguments();
        let (format, arguments) = arguments.split_first().ok_or_else(unsupported)?;
        let builder = Builder::before(call);
        let formats = choose_literal(module, &builder, *format, table.len() as u64 + 1);
        let conversions: Vec<_> = formats.texts.iter().map(|text| conversions(text)).collect();
        let mut values = vec![formats.index];
        let mut described = Vec::new();
        for (position, argument) in arguments.iter().enumerate() {
            let is_text = conversions
                .iter()
                .any(|each| each.get(position) == Some(&b's'));
            let (value, description) =
                encode(module, &builder, *argument, is_text).ok_or_else(unsupported)?;
            values.push(value);
            described.push(description);
        }
        let writer = record_writer(module, &values);
        call.replace(builder.call(writer, &values));
        let count = sites.entry(writer).or_insert(0);
        *count += 1;
        if *count == MANY_SITES {
            writer.add_attribute(Place::Function, "noinline");
        }
        table.extend(formats.texts.into_iter().map(|format| PrintfCall {
            format,
            arguments: described.clone(),
        }));
    }
    Ok(table)
}

/// The letter of each conversion in `format` that takes an argument.
fn conversions(format: &[u8]) -> Vec<u8> {
    let mut letters = Vec::new();
    let mut rest = format.iter();
    while rest.any(|byte| *byte == b'%') {
        for &byte in rest.by_ref() {
            let ends = b"diouxXfFeEgGaAcsp".contains(&byte);
            if ends || byte == b'*' {
                letters.push(byte);
            }
            if ends || byte == b'%' {
                break;
            }
        }
    }
    letters
}

fn encode(
    module: &Module<'_>,
    builder: &Builder,
    argument: Value,
    is_text: bool,
) -> Option<(Value, PrintfArgument)> {
    let value = match argument.ty().kind() {
        TypeKind::Pointer(_) if is_text => {
            let Choice { texts, index } = choose_literal(module, builder, argument, 0);
            return Some((index, PrintfArgument::String(texts)));
        }
        TypeKind::Pointer(_) => builder.cast_pointer(argument, module.context().integer(64)),
        // A `long long` is printed as a `long`.
        TypeKind::Integer { bits: 65.. } => {
            builder.resize(argument, module.context().integer(64), false)
        }
        // The host widens it without the device's help, and keeps a denormal.
        _ if argument.is(Opcode::LLVMFPExt) => argument.operand(0),
        _ => argument,
    };
    let (element, lanes) = value.ty().lanes();
    let (bytes, lanes) = (module.size_of(element) as u8, lanes.try_into().ok()?);
    match element.kind() {
        TypeKind::Integer {
            bits: 8 | 16 | 32 | 64,
        } => Some((value, PrintfArgument::Integer { bytes, lanes })),
        TypeKind::Float { .. } => Some((value, PrintfArgument::Float { bytes, lanes })),
        _ => None,
    }
}

/// The index counts from `first`.
fn choose_literal(module: &Module<'_>, builder: &Builder, pointer: Value, first: u64) -> Choice {
    let (mut literals, is_complete) = literals_behind(module, pointer);
    let default = match literals.pop_if(|_| is_complete) {
        Some((_, text)) => text,
        None => NOT_A_LITERAL.to_vec(),
    };
    let (word, address) = (module.context().integer(32), module.context().integer(64));
    let cases = (literals.iter().zip(first..)).map(|((literal, _), index)| {
        (
            builder.cast_pointer(*literal, address),
            word.constant(index),
        )
    });
    let last = word.constant(first + literals.len() as u64);
    let index = builder.choose(builder.cast_pointer(pointer, address), cases, last);
    let texts = literals
        .into_iter()
        .map(|(_, text)| text)
        .chain([default])
        .collect();
    Choice { texts, index }
}

/// The literals that `pointer` may point to, and whether it surely points to one of them.
fn literals_behind(module: &Module<'_>, pointer: Value) -> (Vec<(Value, Vec<u8>)>, bool) {
    let (mut literals, mut is_complete) = (Vec::new(), true);
    let mut seen = FxHashSet::default();
    let mut waiting = vec![pointer];
    while let Some(value) = waiting.pop() {
        if !seen.insert(value) {
            continue;
        }
        match (text_at(module, value), value.opcode()) {
            (Some(text), _) => literals.push((value, text)),
            (_, Some(Opcode::LLVMSelect)) => waiting.extend(&value.operands()[1..]),
            (_, Some(Opcode::LLVMPHI | Opcode::LLVMAddrSpaceCast)) => {
                waiting.extend(value.operands());
            }
            _ if is_complete => {
                is_complete = false;
                for variable in module.variables() {
                    waiting.extend(strings_in(module, variable));
                }
            }
            _ => {}
        }
    }
    (literals, is_complete)
}

/// The start of a variable that is a string, or of each row of one that is an array of strings.
fn strings_in(module: &Module<'_>, variable: Value) -> Vec<Value> {
    let TypeKind::Array { element, length } = variable.content_type().kind() else {
        return Vec::new();
    };
    let is_byte = |ty: Type| ty.kind() == TypeKind::Integer { bits: 8 };
    match element.kind() {
        _ if is_byte(element) => vec![variable],
        TypeKind::Array { element: byte, .. } if is_byte(byte) => (0..length)
            .map(|row| variable.constant_offset(row * module.size_of(element)))
            .collect(),
        _ => Vec::new(),
    }
}

/// The string that `pointer` points to, if it is a constant address in a constant array.
fn text_at(module: &Module<'_>, pointer: Value) -> Option<Vec<u8>> {
    let is_address = pointer.is_constant() && pointer.ty().space().is_some();
    let (variable, offset) = is_address.then(|| module.strip_offsets(pointer))?;
    if !variable.is_variable() || !variable.is_read_only() {
        return None;
    }
    let (mut array, mut offset) = (variable.initializer()?, u64::try_from(offset).ok()?);
    while !array.is_blank() {
        if let Some(bytes) = array.array_bytes() {
            let mut texts = bytes.get(offset as usize..)?.split(|byte| *byte == 0);
            return texts.next().map(<[u8]>::to_vec);
        }
        let TypeKind::Array { element, .. } = array.ty().kind() else {
            return None;
        };
        let stride = module.size_of(element).max(1);
        array = array.element((offset / stride).try_into().ok()?)?;
        offset %= stride;
    }
    Some(Vec::new())
}

/// A function that writes its arguments as a record, and returns what `printf` does.
fn record_writer(module: &Module<'_>, values: &[Value]) -> Value {
    let (word, pointer) = (
        module.context().integer(32),
        module.context().pointer(Space::Global),
    );
    let types: Vec<Type> = values.iter().map(|value| value.ty()).collect();
    let name: String = types.iter().map(|ty| format!(".{ty}")).collect();
    let name = format!("{PRINTF}{name}");
    if let Some(function) = module.function(&name) {
        return function;
    }
    let function = module.add_function(&name, Type::function(word, &types));
    function.make_internal();
    function.add_attribute(Place::Function, "nounwind");
    let [entry, fits, is_full] = [(); 3].map(|()| function.add_block());

    let padded_size = |ty: Type| {
        let (element, lanes) = ty.lanes();
        (module.size_of(element) * u64::from(lanes)).next_multiple_of(4)
    };
    let size = types.iter().copied().map(padded_size).sum();
    let builder = Builder::at_end(entry);
    let reserve = module.declare(RESERVE, Type::function(pointer, &[word]));
    let record = builder.call(reserve, &[word.constant(size)]);
    let is_null = builder.equal(record, pointer.zero());
    builder.branch(is_null, is_full, fits);

    let builder = Builder::at_end(fits);
    let mut offset = 0;
    for parameter in function.parameters() {
        builder.store(parameter, builder.offset(record, offset), 4);
        offset += padded_size(parameter.ty());
    }
    builder.give(word.zero());
    Builder::at_end(is_full).give(word.constant(u32::MAX.into()));
    function
}
