// Chooses which loops to unroll in a kernel that has the tests of `clast check`. Those make each
// access many times as long.
//
// `mark-indexing-loops` marks loops of known length that index a private array, so that the array can
// become registers. LLVM unrolls such loops unasked only while they are small.
//
// `drop-unroll-pragmas` is for a driver that would take minutes to compile the unrolled tests.

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace {

// The instructions that one nest of loops may come to, and that a function may gain.
constexpr uint64_t MOST_IN_NEST = 3000, MOST_IN_ALL = 12000;

bool indexesArray(Instruction &each, Loop &loop, ScalarEvolution &evolution) {
  Value *pointer = getLoadStorePointerOperand(&each);
  auto isByLoop = [&](const SCEV *part) {
    auto *steps = dyn_cast<SCEVAddRecExpr>(part);
    return steps && steps->getLoop() == &loop;
  };
  return pointer && isa<AllocaInst>(getUnderlyingObject(pointer)) &&
         SCEVExprContains(evolution.getSCEV(pointer), isByLoop);
}

// Takes the instructions that the loop gains from `room`.
void mark(Loop &loop, ScalarEvolution &evolution, uint64_t &room) {
  uint64_t size = 0;
  bool indexes = false;
  for (BasicBlock *block : loop.blocks()) {
    size += block->size();
    indexes |= any_of(*block, [&](Instruction &each) { return indexesArray(each, loop, evolution); });
  }
  uint64_t before = room;
  for (Loop *inner : loop)
    mark(*inner, evolution, room);
  size += before - room;
  uint64_t unrolled = size * evolution.getSmallConstantTripCount(&loop);
  if (indexes && unrolled > 0 && unrolled <= std::min(MOST_IN_NEST, room) &&
      hasUnrollTransformation(&loop) == TM_Unspecified) {
    addStringMetadataToLoop(&loop, "llvm.loop.unroll.full");
    room -= unrolled - size;
  }
}

struct MarkIndexingLoops : PassInfoMixin<MarkIndexingLoops> {
  PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
    auto &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
    uint64_t room = MOST_IN_ALL;
    for (Loop *loop : analyses.getResult<LoopAnalysis>(function))
      mark(*loop, evolution, room);
    return PreservedAnalyses::all();
  }
};

struct DropUnrollPragmas : PassInfoMixin<DropUnrollPragmas> {
  PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
    for (Loop *loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder())
      if (hasUnrollTransformation(loop) == TM_ForcedByUser)
        loop->setLoopAlreadyUnrolled();
    return PreservedAnalyses::all();
  }
};

} // namespace

void registerCheckedPasses(PassBuilder &builder) {
  builder.registerPipelineParsingCallback(
      [](StringRef name, FunctionPassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name == "mark-indexing-loops")
          passes.addPass(MarkIndexingLoops());
        else if (name == "drop-unroll-pragmas")
          passes.addPass(DropUnrollPragmas());
        else
          return false;
        return true;
      });
}
