// Runs LLVM's passes. It lets none of them leave a value unset for the next, or trust an alignment.

#include <llvm-c/Error.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/IR/InstIterator.h>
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

Function &functionOf(Any unit) { return const_cast<Function &>(*any_cast<const Function *>(unit)); }

// GVN holds that two aligned words are the same or apart, so that `*q = *p` cannot change `*p`. But
// programs access memory at any byte. The stores claim no alignment while it runs.
class HiddenAlignments {
  SmallVector<std::pair<WeakVH, Align>> declared;

public:
  void hide(Function &function) {
    for (Instruction &each : instructions(function))
      if (auto *store = dyn_cast<StoreInst>(&each)) {
        declared.emplace_back(store, store->getAlign());
        store->setAlignment(Align(1));
      }
  }

  void restore() {
    for (auto &[store, alignment] : declared)
      if (store)
        cast<StoreInst>(store)->setAlignment(alignment);
    declared.clear();
  }
};

} // namespace

// Runs on `function`, or on all of `module` if that is null. `machine` may be null too.
extern "C" LLVMErrorRef clast_run_passes(LLVMModuleRef module, LLVMValueRef function,
                                         const char *pipeline, size_t length,
                                         LLVMTargetMachineRef machine) {
  PassInstrumentationCallbacks callbacks;
  HiddenAlignments alignments;
  callbacks.registerBeforeNonSkippedPassCallback([&](StringRef pass, Any unit) {
    if (pass == "GVNPass")
      alignments.hide(functionOf(unit));
  });
  callbacks.registerAfterPassCallback([&](StringRef pass, Any unit, const PreservedAnalyses &) {
    if (pass == "GVNPass")
      alignments.restore();
    if (pass == "PromotePass" || pass == "SROAPass" || pass == "GVNPass")
      zeroUnsetValues(functionOf(unit));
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
