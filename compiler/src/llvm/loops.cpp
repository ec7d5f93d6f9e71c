// Keeps calls in the loops that the source has them in.

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace {

// Whether `call` is on a line of the loop that `latch` repeats, short of the last.
bool isOnLinesOf(BasicBlock *latch, Instruction *call) {
  SmallVector<DILocation *, 2> ends;
  if (MDNode *loop = latch->getTerminator()->getMetadata(LLVMContext::MD_loop))
    for (Metadata *operand : loop->operands())
      if (auto *location = dyn_cast_or_null<DILocation>(operand))
        ends.push_back(location);
  DILocation *at = call->getDebugLoc();
  return at && ends.size() == 2 && at->getFile() == ends[0]->getFile() &&
         ends[0]->getLine() < at->getLine() && at->getLine() < ends[1]->getLine();
}

// Whether `latch` only steps variables, so that any block of its loop may jump to it.
bool isStep(BasicBlock *latch) {
  return latch->getSingleSuccessor() && all_of(*latch, [&](Instruction &each) {
           return !isa<PHINode, CallInst>(each) && all_of(each.operands(), [&](Value *operand) {
             auto *source = dyn_cast<Instruction>(operand);
             return !source || isa<AllocaInst>(source) || source->getParent() == latch;
           });
         });
}

} // namespace

// After each of `calls` that only some rounds of a loop reach, adds `if (never()) continue;`. The
// function must be as Clang left it: without phis at loops, and with blocks in the source's order.
extern "C" void clast_keep_in_loops(LLVMValueRef function, LLVMValueRef *calls, size_t count,
                                    const char *never) {
  Function &body = *unwrap<Function>(function);
  DominatorTree tree(body);
  DenseMap<BasicBlock *, size_t> places;
  for (BasicBlock &block : body)
    places.try_emplace(&block, places.size());
  // By header, inner loops first.
  MapVector<BasicBlock *, SmallVector<BasicBlock *, 1>> loops;
  for (BasicBlock &header : reverse(body))
    for (BasicBlock *from : predecessors(&header))
      if (tree.isReachableFromEntry(from) && tree.dominates(&header, from) && header.phis().empty())
        loops[&header].push_back(from);

  SmallVector<std::tuple<Instruction *, BasicBlock *, MDNode *>> jumps;
  for (Instruction *call : ArrayRef(unwrap<Instruction>(calls, count), count)) {
    BasicBlock *block = call->getParent(), *inner = block;
    for (auto &[header, latches] : loops) {
      auto holds = [&](BasicBlock *latch) {
        return places[block] <= places[latch] || isOnLinesOf(latch, call);
      };
      if (!tree.dominates(header, block) || none_of(latches, holds))
        continue;
      if (!all_of(latches, [&](BasicBlock *latch) { return tree.dominates(inner, latch); })) {
        // By way of its step, a counted loop stays one.
        if (latches.size() == 1 && isStep(latches[0]))
          jumps.push_back({call, latches[0], nullptr});
        else
          jumps.push_back({call, header, latches[0]->getTerminator()->getMetadata("llvm.loop")});
      }
      inner = header;
    }
  }

  IRBuilder<> builder(body.getContext());
  for (auto [call, target, hints] : jumps) {
    BasicBlock *block = call->getParent(), *rest = block->splitBasicBlock(call->getNextNode());
    block->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(block);
    FunctionCallee callee = body.getParent()->getOrInsertFunction(never, builder.getInt1Ty());
    CallInst *condition = builder.CreateCall(callee);
    // With no effect at all, one answer would tell LLVM the next.
    condition->setOnlyAccessesInaccessibleMemory();
    builder.CreateCondBr(condition, target, rest)->setMetadata(LLVMContext::MD_loop, hints);
  }
}
