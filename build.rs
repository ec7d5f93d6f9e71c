//! Links the driver so that it is safe to load into any process.

fn main() {
    // The ICD loader exports the same names; ours must not resolve to them.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
    // Handles, exit handlers and threads outlive a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // The bounds of the section that lists the entry points are not for export.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,start-stop-visibility=hidden");
    // The library keeps its thread-local destructors itself; `src/process/thread.rs` says why.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--wrap=__cxa_thread_atexit_impl");
    println!("cargo::rerun-if-changed=build.rs");
}
