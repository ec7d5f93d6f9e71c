// Runs LLVM's passes, and lets none of them leave a value unset for the next.

#include <llvm-c/Error.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>

using namespace llvm;

// In undefined.cpp.
void zeroUnsetValues(Function &function);
// In sprawl.cpp.
void registerSprawlPasses(PassBuilder &builder);
// In checked.cpp.
void registerCheckedPasses(PassBuilder &builder);
// In streaming.cpp.
void registerStreamingPass(PassBuilder &builder);

namespace {

template <typename Unit>
Error run(PassBuilder &builder, StringRef pipeline, Unit &unit, AnalysisManager<Unit> &analyses) {
  PassManager<Unit> passes;
  if (Error error = builder.parsePassPipeline(passes, pipeline))
    return error;
  passes.run(unit, analyses);
  return Error::success();
}

} // namespace

// Runs on `function`, or on all of `module` if that is null. `machine` may be null too.
extern "C" LLVMErrorRef clast_run_passes(LLVMModuleRef module, LLVMValueRef function,
                                         const char *pipeline, size_t length,
                                         LLVMTargetMachineRef machine) {
  PassInstrumentationCallbacks callbacks;
  callbacks.registerAfterPassCallback([](StringRef pass, Any unit, const PreservedAnalyses &) {
    if (pass == "PromotePass" || pass == "SROAPass" || pass == "GVNPass")
      zeroUnsetValues(const_cast<Function &>(*any_cast<const Function *>(unit)));
  });
  PassBuilder builder(reinterpret_cast<TargetMachine *>(machine), {}, std::nullopt, &callbacks);
  registerSprawlPasses(builder);
  registerCheckedPasses(builder);
  registerStreamingPass(builder);
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);
  StringRef text(pipeline, length);
  return wrap(function ? run(builder, text, *unwrap<Function>(function), functions)
                       : run(builder, text, *unwrap(module), modules));
}
