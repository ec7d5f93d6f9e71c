//! The IR's text form. `Display` writes a module, and `FromStr` reads it back.
//!
//! ```text
//! argument 0: Global restrict "out" "int*"     // The name and the type's name may be left out.
//! variable 0: Private Fixed(32) align 4
//! function 0 "scale" -> ()
//!   b0():
//!     %0: pointer = Variable(0)
//!     Jump b1(i32 0)
//!   b1(%1: i32): unroll Never
//!     Store[Pointer(Private) align 4] %0, %1 at "scale.cl":3:9
//!     %2: i32 = IAdd %1, i32 0x1
//!     %3: bool = ULessThan %2, i32 8
//!     Branch %3: b1(%2), b2()
//!   b2():
//!     Return
//! ```
//!
//! Once memory is lowered, a module starts with the line `lowered` and has these in place of variables:
//!
//! ```text
//! layout 0: 64 [(Argument(1), 16)]             // Its fixed bytes, and its flexible parts.
//! array 0: i32 in Local, layout 0
//! ```
//!
//! A SPIR-V or GLSL instruction goes by its own name. Any other operation, and any other piece of
//! data, is written as Rust's `Debug` writes it. A constant is its type and its bits.

mod parse;
mod print;
mod scan;
