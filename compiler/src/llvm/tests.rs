//! Each misuse here would corrupt memory if it reached LLVM.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{Builder, Context, Module, Value};

const TEXT: &str = "
    define i32 @f(i32 %x) {
      %unused = mul i32 %x, 3
      %sum = add i32 %x, 1
      %twice = add i32 %sum, %sum
      ret i32 %twice
    }
    define i32 @g(i32 %y) {
      %result = call i32 @f(i32 %y)
      ret i32 %result
    }";

/// Takes the module and the instructions of `f`.
type Misuse = fn(&Module<'_>, &[Value]);

#[rustfmt::skip]
const MISUSES: &[(&str, Misuse)] = &[
    ("has not been deleted", |_, f| { f[0].erase(); f[0].ty(); }),
    ("has not been deleted", |module, f| { module.run("function(dce)").unwrap(); f[0].ty(); }),
    ("has not been deleted", |_, f| {
        let builder = Builder::before(f[0]);
        f[0].erase();
        builder.equal(f[1], f[2]);
    }),
    ("is in use", |_, f| f[1].erase()),
    ("is in use", |_, f| f[0].parent_function().delete_function()),
    ("wrong kind", |_, f| _ = f[0].allocated_type()),
    ("wrong kind", |_, f| _ = f[0].blocks()),
    ("wrong kind", |_, f| _ = f[0].operand(0).operands()),
    ("operand_count", |_, f| _ = f[0].operand(2)),
    ("has no member", |_, f| _ = f[0].ty().member(0)),
    ("has no size", |module, f| _ = module.size_of(f[3].ty())),
    ("cannot stand for", |module, f| f[1].replace(module.context().integer(8).zero())),
    ("out of reach", |module, f| f[1].replace(module.function("g").unwrap().parameters()[0])),
    ("an edit broke", |module, f| { f[3].erase(); _ = module.run("function(dce)"); }),
    ("an edit broke", |_, f| {
        f[0].replace_operand(f[0].operand(0), f[2]);
        f[0].parent_function().loop_count();
    }),
    ("has a context", |_, _| drop(Context::new())),
];

fn panic_of(action: impl FnOnce()) -> String {
    let payload = catch_unwind(AssertUnwindSafe(action)).expect_err("a panic");
    let fixed = payload.downcast_ref::<&str>().map(|text| text.to_string());
    fixed.or(payload.downcast_ref().cloned()).unwrap()
}

#[test]
fn misuse_is_a_panic() {
    for (expected, misuse) in MISUSES {
        let context = Context::new();
        let module = context.parse(TEXT).unwrap();
        let instructions = module.function("f").unwrap().instructions();
        let message = panic_of(|| misuse(&module, &instructions));
        assert!(message.contains(expected), "{message}, not {expected}");
    }
}

#[test]
fn a_handle_dies_with_its_module_or_context() {
    let context = Context::new();
    let function = context.parse(TEXT).unwrap().function("f").unwrap();
    // This may reuse the addresses.
    let module = context.parse(TEXT).unwrap();
    assert!(!module.functions().contains(&function));
    assert!(panic_of(|| _ = function.name()).contains("deleted"));
    let (word, zero) = (context.integer(32), context.integer(32).zero());
    drop(module);
    drop(context);
    let _next = Context::new();
    assert!(panic_of(|| _ = zero.ty()).contains("deleted"));
    assert!(panic_of(|| _ = word.kind()).contains("has ended"));
}
