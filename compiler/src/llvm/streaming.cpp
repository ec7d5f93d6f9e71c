// Marks short loops that stream through global or local memory to be unrolled.
//
// Such a loop waits for each round's load before it starts the next. Once it is unrolled, the Vulkan
// driver can start several rounds' loads at once.

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace {

constexpr unsigned ROUNDS_AT_ONCE = 4;
constexpr size_t MOST_INSTRUCTIONS = 40;
// What a round loads. All rounds' loads may be in registers together.
constexpr uint64_t MOST_BYTES = 32;

constexpr unsigned GLOBAL_SPACE = 1, CONSTANT_SPACE = 2, LOCAL_SPACE = 3;

bool streams(Loop &loop, ScalarEvolution &evolution) {
  BasicBlock &body = *loop.getHeader();
  if (loop.getNumBlocks() > 1 || body.size() > MOST_INSTRUCTIONS ||
      hasUnrollTransformation(&loop) != TM_Unspecified ||
      !evolution.hasLoopInvariantBackedgeTakenCount(&loop))
    return false;
  // The driver can unroll a loop of known length further, and local memory then needs no index.
  auto is_worth = [&](unsigned space) {
    return space == GLOBAL_SPACE || space == CONSTANT_SPACE ||
           (space == LOCAL_SPACE && !evolution.getSmallConstantTripCount(&loop));
  };
  uint64_t bytes = 0;
  for (Instruction &each : body) {
    auto *call = dyn_cast<CallBase>(&each);
    if (each.isVolatile() || each.isAtomic() ||
        (call && (call->isConvergent() || !call->doesNotAccessMemory())))
      return false;
    auto *load = dyn_cast<LoadInst>(&each);
    if (load && is_worth(load->getPointerAddressSpace()))
      bytes += body.getDataLayout().getTypeStoreSize(load->getType());
  }
  return bytes > 0 && bytes <= MOST_BYTES;
}

struct MarkStreamingLoops : PassInfoMixin<MarkStreamingLoops> {
  PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
    auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
    for (Loop *loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder())
      if (streams(*loop, evolution))
        addStringMetadataToLoop(loop, "llvm.loop.unroll.count", ROUNDS_AT_ONCE);
    return PreservedAnalyses::all();
  }
};

} // namespace

void registerStreamingPass(PassBuilder &builder) {
  builder.registerPipelineParsingCallback(
      [](StringRef name, FunctionPassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name != "mark-streaming-loops")
          return false;
        passes.addPass(MarkStreamingLoops());
        return true;
      });
}
