// Keeps LLVM's time in step with a function's size.
//
// Some passes take time with the square of a chain of conditions, or of a switch's cases. A function
// with a very long one *sprawls*. It gets simpler passes instead, and leaves the rest to the Vulkan
// driver. Pipelines name these pairs `combine`, `simplify-flow` and `number-values`.

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace {

constexpr size_t LONGEST_CHAIN = 256;
constexpr size_t MOST_CASES = 1024;
// After each test for equality, GVN looks at all uses of what was tested.
constexpr size_t MOST_VISITS = 100000;

bool sprawls(Function &function) {
  if (any_of(function, [](BasicBlock &block) { return succ_size(&block) > MOST_CASES; }))
    return true;
  if (function.size() <= LONGEST_CHAIN)
    return false;
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> back_edges;
  FindFunctionBackedges(function, back_edges);
  SmallPtrSet<const BasicBlock *, 16> loop_tests;
  for (auto [latch, header] : back_edges)
    loop_tests.insert({latch, header});
  // How many conditions are known to hold in each block.
  DenseMap<BasicBlock *, size_t> chains;
  DominatorTree tree(function);
  for (DomTreeNode *node : drop_begin(depth_first(tree.getRootNode()))) {
    BasicBlock *from = node->getBlock()->getUniquePredecessor();
    bool is_link = from && succ_size(from) > 1 && !loop_tests.contains(from);
    size_t chain = chains.lookup(node->getIDom()->getBlock()) + is_link;
    if (chain > LONGEST_CHAIN)
      return true;
    chains[node->getBlock()] = chain;
  }
  return false;
}

// The value that a block's terminator tests for equality, if any.
Value *tested(BasicBlock &block) {
  if (auto *choice = dyn_cast<SwitchInst>(block.getTerminator()))
    return choice->getCondition();
  auto *branch = dyn_cast<BranchInst>(block.getTerminator());
  auto *test = branch && branch->isConditional() ? dyn_cast<CmpInst>(branch->getCondition()) : nullptr;
  return test && test->isEquality() ? test->getOperand(0) : nullptr;
}

bool repeats_tests(Function &function) {
  DenseMap<Value *, size_t> tests;
  for (BasicBlock &block : function)
    if (Value *value = tested(block); value && !isa<Constant>(value))
      tests[value] += succ_size(&block) - 1;
  size_t visits = 0;
  for (auto [value, count] : tests)
    visits += count * value->getNumUses();
  return visits > MOST_VISITS || sprawls(function);
}

// Of `if (x == 1) f(); if (x == 2) g(); ...`, `simplifycfg` would make a switch after each call, with
// all the tests that follow. An instruction that it may not remove keeps each test where it is.
struct PinTests : PassInfoMixin<PinTests> {
  PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
    DenseMap<Value *, SmallVector<BasicBlock *>> after_joins;
    for (BasicBlock &join : function) {
      if (!join.hasNPredecessorsOrMore(2))
        continue;
      BasicBlock *block = &join;
      while (block->getSingleSuccessor() && block->getSingleSuccessor()->getSinglePredecessor())
        block = block->getSingleSuccessor();
      if (Value *value = tested(*block))
        after_joins[value].push_back(block);
    }
    for (auto &[value, blocks] : after_joins)
      if (blocks.size() > 1)
        for (BasicBlock *block : blocks)
          IRBuilder<>(block->getTerminator()).CreateIntrinsic(Intrinsic::sideeffect, {});
    return PreservedAnalyses::allInSet<CFGAnalyses>();
  }
};

struct UnpinTests : PassInfoMixin<UnpinTests> {
  PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
    for (Instruction &each : make_early_inc_range(instructions(function)))
      if (auto *call = dyn_cast<IntrinsicInst>(&each); call && call->getIntrinsicID() == Intrinsic::sideeffect)
        call->eraseFromParent();
    return PreservedAnalyses::allInSet<CFGAnalyses>();
  }
};

// Removes the branches that are never taken.
struct Prune : PassInfoMixin<Prune> {
  PreservedAnalyses run(Function &function, FunctionAnalysisManager &) {
    for (BasicBlock &block : function)
      ConstantFoldTerminator(&block);
    removeUnreachableBlocks(function);
    return PreservedAnalyses::none();
  }
};

struct Either : PassInfoMixin<Either> {
  bool (*is_costly)(Function &);
  FunctionPassManager thorough, simple;

  PreservedAnalyses run(Function &function, FunctionAnalysisManager &analyses) {
    return (is_costly(function) ? simple : thorough).run(function, analyses);
  }
};

} // namespace

void registerSprawlPasses(PassBuilder &builder) {
  builder.registerPipelineParsingCallback(
      [&builder](StringRef name, FunctionPassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
        auto either = [&](StringRef thorough, StringRef simple, bool (*is_costly)(Function &)) {
          Either pass;
          pass.is_costly = is_costly;
          cantFail(builder.parsePassPipeline(pass.thorough, thorough));
          cantFail(builder.parsePassPipeline(pass.simple, simple));
          passes.addPass(std::move(pass));
        };
        if (name == "prune")
          passes.addPass(Prune());
        else if (name == "pin-tests")
          passes.addPass(PinTests());
        else if (name == "unpin-tests")
          passes.addPass(UnpinTests());
        else if (name == "combine")
          either("instcombine<no-verify-fixpoint>", "instsimplify,dce", sprawls);
        else if (name == "simplify-flow")
          either("pin-tests,simplifycfg,unpin-tests", "prune", sprawls);
        else if (name == "number-values")
          either("gvn", "early-cse", repeats_tests);
        else
          return false;
        return true;
      });
}

extern "C" bool clast_sprawls(LLVMValueRef function) { return sprawls(*unwrap<Function>(function)); }
