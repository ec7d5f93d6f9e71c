// Keeps code in the loops that the source has it in. frontend/convergence.rs says why.

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/IteratedDominanceFrontier.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

// Mirrors the struct of the same name in flow.rs.
struct Observed {
  Instruction *instruction;
  bool is_collective;
  bool polls;
  bool writes;
};

namespace {

using Blocks = SmallPtrSet<BasicBlock *, 8>;

struct Loops {
  DominatorTree tree;
  LoopInfo info;
  SmallPtrSet<Loop *, 8> polling;

  Loops(Function &function, ArrayRef<Observed> observed) : tree(function), info(tree) {
    for (const Observed &each : observed)
      if (each.polls)
        polling.insert_range(around(each.instruction->getParent()));
  }

  // Innermost first.
  SmallVector<Loop *> around(BasicBlock *block) {
    SmallVector<Loop *> loops;
    for (Loop *loop = info.getLoopFor(block); loop; loop = loop->getParentLoop())
      loops.push_back(loop);
    return loops;
  }

  bool mustStay(const Observed &each, Loop *loop) {
    return each.is_collective || (each.writes && polling.contains(loop));
  }

  bool isInEveryRound(BasicBlock *block, ArrayRef<BasicBlock *> latches) {
    return all_of(latches, [&](BasicBlock *latch) { return tree.dominates(block, latch); });
  }

  // The blocks from which a way leaves `loop` without passing one that is in every round.
  Blocks beforeBreaks(Loop *loop, ArrayRef<BasicBlock *> latches) {
    Blocks found;
    SmallVector<BasicBlock *> pending;
    loop->getExitingBlocks(pending);
    while (!pending.empty()) {
      BasicBlock *block = pending.pop_back_val();
      if (!isInEveryRound(block, latches) && found.insert(block).second)
        append_range(pending, predecessors(block));
    }
    return found;
  }
};

SmallVector<BasicBlock *> latchesOf(Loop *loop) {
  SmallVector<BasicBlock *> latches;
  loop->getLoopLatches(latches);
  return SmallSetVector<BasicBlock *, 4>(latches.begin(), latches.end()).takeVector();
}

MDNode *hintsOf(BasicBlock *latch) {
  return latch->getTerminator()->getMetadata(LLVMContext::MD_loop);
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

// Adds `if (never()) continue;` after what must stay in a loop and may be on a way out of it. The
// function must be as Clang left it: without phis at loops, with blocks in the source's order, and
// with a latch at the end of each loop's body.
extern "C" void clast_keep_in_loops(LLVMValueRef function, const Observed *first, size_t count,
                                    const char *never) {
  Function &body = *unwrap<Function>(function);
  ArrayRef observed(first, count);
  Loops loops(body, observed);
  DenseMap<BasicBlock *, size_t> places;
  for (BasicBlock &block : body)
    places.try_emplace(&block, places.size());

  struct Extent {
    Loop *loop;
    SmallVector<BasicBlock *> latches;
    Blocks before_breaks;
  };
  // Inner loops first.
  std::vector<Extent> extents;
  for (BasicBlock &header : reverse(body))
    if (loops.info.isLoopHeader(&header) && header.phis().empty()) {
      Loop *loop = loops.info.getLoopFor(&header);
      auto latches = latchesOf(loop);
      extents.push_back({loop, latches, loops.beforeBreaks(loop, latches)});
    }

  SmallVector<std::tuple<Instruction *, BasicBlock *, MDNode *>> jumps;
  // One jump serves all that comes before it in its block.
  DenseSet<std::pair<BasicBlock *, Loop *>> served;
  for (const Observed &each : reverse(observed)) {
    BasicBlock *block = each.instruction->getParent(), *inner = block;
    for (auto &[loop, latches, before_breaks] : extents) {
      auto follows = [&](BasicBlock *latch) { return places[block] <= places[latch]; };
      BasicBlock *header = loop->getHeader();
      if (!loops.mustStay(each, loop) || !loops.tree.dominates(header, block) ||
          none_of(latches, follows))
        continue;
      bool may_leave = !loop->contains(inner) || before_breaks.contains(inner);
      if (may_leave && served.insert({block, loop}).second) {
        // By way of its step, a counted loop stays one.
        if (latches.size() == 1 && isStep(latches[0]))
          jumps.push_back({each.instruction, latches[0], nullptr});
        else
          jumps.push_back({each.instruction, header, hintsOf(latches[0])});
      }
      inner = header;
    }
  }

  IRBuilder<> builder(body.getContext());
  for (auto [kept, target, hints] : jumps) {
    BasicBlock *block = kept->getParent(), *rest = block->splitBasicBlock(kept->getNextNode());
    block->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(block);
    FunctionCallee callee = body.getParent()->getOrInsertFunction(never, builder.getInt1Ty());
    CallInst *condition = builder.CreateCall(callee);
    // With no effect at all, one answer would tell LLVM the next.
    condition->setOnlyAccessesInaccessibleMemory();
    builder.CreateCondBr(condition, target, rest)->setMetadata(LLVMContext::MD_loop, hints);
  }
}

// Calls `pin` wherever the ways from what must stay in a loop join the loop's other ways.
extern "C" void clast_pin_joins(LLVMValueRef function, const Observed *first, size_t count,
                                const char *pin) {
  Function &body = *unwrap<Function>(function);
  ArrayRef observed(first, count);
  Loops loops(body, observed);
  SetVector<Instruction *> places;
  // The loops in which only some rounds reach something that must stay, and the blocks that hold it.
  SetVector<Loop *> uneven;
  Blocks holders;
  for (const Observed &each : observed) {
    BasicBlock *block = each.instruction->getParent();
    auto *call = dyn_cast<CallInst>(each.instruction);
    Function *callee = call ? call->getCalledFunction() : nullptr;
    for (Loop *loop : loops.around(block)) {
      if (!loops.mustStay(each, loop))
        continue;
      // The callee's ways join here once it is inlined.
      if (callee && !callee->isDeclaration())
        places.insert(call->getNextNode());
      if (!loops.isInEveryRound(block, latchesOf(loop))) {
        uneven.insert(loop);
        holders.insert(block);
      }
    }
  }

  // A pin in a header would keep its loop from being rotated, so the latch has it instead.
  SmallVector<BasicBlock *> joins;
  ForwardIDFCalculator frontier(loops.tree);
  frontier.setDefiningBlocks(holders);
  frontier.calculate(joins);
  for (BasicBlock *join : joins)
    if (uneven.contains(loops.info.getLoopFor(join)) && !loops.info.isLoopHeader(join))
      places.insert(&*join->getFirstInsertionPt());
  SmallVector<std::pair<BasicBlock *, SmallVector<BasicBlock *>>> back_edges;
  for (Loop *loop : uneven)
    back_edges.push_back({loop->getHeader(), latchesOf(loop)});
  for (auto &[header, latches] : back_edges) {
    BasicBlock *latch = latches[0];
    if (latches.size() > 1) {
      MDNode *hints = hintsOf(latch);
      latch = SplitBlockPredecessors(header, latches, "");
      latch->getTerminator()->setMetadata(LLVMContext::MD_loop, hints);
    }
    places.insert(&*latch->getFirstInsertionPt());
  }

  for (Instruction *place : places) {
    IRBuilder<> builder(place);
    FunctionCallee callee = body.getParent()->getOrInsertFunction(pin, builder.getVoidTy());
    auto *declaration = cast<Function>(callee.getCallee());
    declaration->setConvergent();
    declaration->setOnlyAccessesInaccessibleMemory();
    declaration->setDoesNotThrow();
    declaration->setWillReturn();
    builder.CreateCall(callee);
  }
}
