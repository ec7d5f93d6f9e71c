// Gives loops a round's end. frontend/convergence.rs says what that is and why.

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

// Mirrors the struct of the same name in flow.rs.
struct Observed {
  Instruction *instruction;
  bool is_collective;
  bool polls;
  bool writes;
};

namespace {

using Blocks = SetVector<BasicBlock *>;

// A loop that gets a round's end.
struct Round {
  BasicBlock *header;
  Blocks body;
  // The header's test of a counter stays a way out of its own.
  bool keeps_header_exit;
  MDNode *hints;
  // How many blocks lead back to the header.
  size_t size;
};

// Adds to `found` the blocks of `within` that those in `found` lead to.
void spread(Blocks &found, const Blocks &within) {
  for (size_t next = 0; next < found.size(); next++)
    for (BasicBlock *successor : successors(found[next]))
      if (within.contains(successor))
        found.insert(successor);
}

// Whether the header's test has the same outcome whichever way the last round took.
bool testsOnlyCounters(Loop *loop) {
  BasicBlock *header = loop->getHeader();
  auto *branch = dyn_cast<BranchInst>(header->getTerminator());
  if (!branch || branch->isUnconditional() || !loop->getLoopLatch())
    return false;
  SetVector<Value *> inputs;
  inputs.insert(branch->getCondition());
  for (size_t next = 0; next < inputs.size(); next++) {
    auto *input = dyn_cast<Instruction>(inputs[next]);
    if (!input || !loop->contains(input))
      continue;
    if (isa<SelectInst>(input) || input->mayReadFromMemory() ||
        (isa<PHINode>(input) && input->getParent() != header))
      return false;
    inputs.insert_range(input->operand_values());
  }
  return true;
}

class Survey {
public:
  Survey(Function &function, ArrayRef<Observed> all, bool is_in_source_order)
      : tree(function), info(tree) {
    for (const Observed &each : all)
      observed[each.instruction->getParent()].push_back(each);
    if (is_in_source_order)
      for (BasicBlock &block : function) {
        places[&block] = order.size();
        order.push_back(&block);
      }
    for (BasicBlock *block : post_order(&function))
      if (Loop *loop = info.getLoopFor(block); loop && loop->getHeader() == block)
        consider(block, Blocks(from_range, loop->blocks()), loop);
    CycleInfo cycles;
    cycles.compute(function);
    for (Cycle *outermost : cycles.toplevel_cycles())
      for (Cycle *cycle : depth_first(outermost))
        if (!cycle->isReducible())
          consider(cycle->getHeader(), Blocks(from_range, cycle->blocks()), nullptr);
    stable_sort(rounds, [](const Round &a, const Round &b) { return a.size < b.size; });
  }

  // Each before those around it.
  std::vector<Round> rounds;

private:
  DominatorTree tree;
  LoopInfo info;
  DenseMap<BasicBlock *, SmallVector<Observed, 1>> observed;
  // Empty unless the blocks are in the source's order.
  std::vector<BasicBlock *> order;
  DenseMap<BasicBlock *, size_t> places;

  template <typename Range, typename Test> bool holds(const Range &blocks, Test test) {
    return any_of(blocks, [&](BasicBlock *block) {
      auto found = observed.find(block);
      return found != observed.end() && any_of(found->second, test);
    });
  }

  // The blocks that the source has in the loop's body, though no way leads from them to its start.
  // The body stands between the place `first` and the last of `bounds`.
  Blocks waysOut(const Blocks &members, size_t first, ArrayRef<BasicBlock *> bounds) {
    size_t last = first;
    for (BasicBlock *bound : bounds)
      last = std::max(last, places.lookup(bound));
    Blocks found, entered;
    for (BasicBlock *block : ArrayRef(order).slice(first, last - first))
      if (!members.contains(block) && tree.isReachableFromEntry(block))
        found.insert(block);
    // What a `goto` enters from outside belongs to the code around the loop.
    for (BasicBlock *block : found)
      for (BasicBlock *from : predecessors(block))
        if (!members.contains(from) && !found.contains(from) && tree.isReachableFromEntry(from))
          entered.insert(block);
    spread(entered, found);
    found.remove_if([&](BasicBlock *block) { return entered.contains(block); });
    return found;
  }

  // `loop` is null if there are several entries. Any of them then serves as the header.
  void consider(BasicBlock *header, const Blocks &members, Loop *loop) {
    SmallVector<BasicBlock *> latches;
    copy_if(predecessors(header), std::back_inserter(latches),
            [&](BasicBlock *from) { return members.contains(from); });
    size_t first = places.lookup(header);
    if (!loop)
      for (BasicBlock *member : members)
        first = std::min(first, places.lookup(member));
    Blocks body = waysOut(members, first, loop ? ArrayRef(latches) : members.getArrayRef());
    bool polls = holds(members, [](const Observed &each) { return each.polls; });
    auto must_stay = [&](const Observed &each) {
      return each.is_collective || (each.writes && polls);
    };
    // What every round runs stays in the loop unaided. A callee may have branches of its own.
    auto may_slip = [&](const Observed &each) {
      auto *call = dyn_cast<CallInst>(each.instruction);
      Function *callee = call ? call->getCalledFunction() : nullptr;
      auto precedes = [&](BasicBlock *latch) {
        return tree.dominates(each.instruction->getParent(), latch);
      };
      return must_stay(each) && ((callee && !callee->isDeclaration()) || !all_of(latches, precedes));
    };
    if (!holds(body, must_stay) && !holds(members, may_slip))
      return;

    Blocks after_test;
    for (BasicBlock *successor : successors(header))
      if (body.contains(successor))
        after_test.insert(successor);
    spread(after_test, body);
    bool keeps_header_exit = loop && testsOnlyCounters(loop) && !holds(after_test, must_stay) &&
                             !holds(ArrayRef(header), may_slip);
    if (keeps_header_exit)
      body.remove_if([&](BasicBlock *block) { return after_test.contains(block); });
    body.insert_range(members);
    rounds.push_back({header, std::move(body), keeps_header_exit,
                      loop ? loop->getLoopID() : nullptr, members.size()});
  }
};

// Computes each counter's next value in the header, so that a counted loop stays one.
void stepEarly(const Round &round) {
  for (PHINode &counter : round.header->phis())
    for (Value *next : counter.incoming_values())
      if (auto *step = dyn_cast<BinaryOperator>(next);
          step && !step->isIntDivRem() && round.body.contains(step->getParent()) &&
          step->getOperand(0) == &counter && isa<Constant>(step->getOperand(1)))
        step->moveBefore(round.header->getFirstInsertionPt());
}

// Moves the terminator to a new block, to which `block` then jumps.
BasicBlock *cutJump(BasicBlock *block) { return block->splitBasicBlock(block->getTerminator()); }

// Leads every way through the body to one block. The body gains the new blocks, since the loops
// around it hold them.
void end(Round &round, Function *marker) {
  MapVector<BasicBlock *, SmallSetVector<BasicBlock *, 2>> exits;
  SmallSetVector<BasicBlock *, 2> latches;
  for (BasicBlock *block : round.body) {
    if (succ_empty(block))
      cutJump(block);
    for (BasicBlock *next : successors(block))
      if (next == round.header)
        latches.insert(block);
      else if (!round.body.contains(next) && !(block == round.header && round.keeps_header_exit))
        exits[next].insert(block);
  }
  if (!exits.empty())
    stepEarly(round);

  // The ways back meet in `repeat`, which so has the next round's phis. The ways to each block
  // outside meet in the same manner.
  BasicBlock *repeat = SplitBlockPredecessors(round.header, latches.getArrayRef(), "");
  BasicBlock *last = cutJump(repeat), *latch = cutJump(last);
  latch->getTerminator()->setMetadata(LLVMContext::MD_loop, round.hints);
  round.body.insert_range(ArrayRef{repeat, last, latch});
  IRBuilder<> builder(last->getTerminator());
  PHINode *way = builder.CreatePHI(builder.getInt32Ty(), exits.size() + 1);
  way->addIncoming(builder.getInt32(0), repeat);
  SwitchInst *choice = builder.CreateSwitch(builder.CreateCall(marker, way), latch);
  choice->getNextNode()->eraseFromParent();
  for (auto &[target, sources] : exits) {
    BasicBlock *leave = SplitBlockPredecessors(target, sources.getArrayRef(), "");
    BasicBlock *left = cutJump(leave);
    leave->getTerminator()->setSuccessor(0, last);
    ConstantInt *number = builder.getInt32(way->getNumIncomingValues());
    way->addIncoming(number, leave);
    choice->addCase(number, left);
    round.body.insert_range(ArrayRef{leave, left});
  }
}

// Keeps each value that no longer dominates all its uses in a variable instead.
void restoreDominance(Function &function) {
  DominatorTree tree(function);
  SmallVector<Instruction *> stranded;
  for (Instruction &each : instructions(function))
    if (any_of(each.uses(), [&](const Use &use) { return !tree.dominates(&each, use); }))
      stranded.push_back(&each);
  for (Instruction *each : stranded)
    DemoteRegToStack(*each);
}

// LLVM may not copy a call of this, nor remove one, and does not know what it gives.
Function *declareMarker(Module &module, StringRef name) {
  Type *word = Type::getInt32Ty(module.getContext());
  auto *marker = cast<Function>(module.getOrInsertFunction(name, word, word).getCallee());
  marker->setConvergent();
  marker->setOnlyAccessesInaccessibleMemory();
  marker->setDoesNotThrow();
  marker->setWillReturn();
  return marker;
}

} // namespace

// Gives a round's end to each loop from which something of `observed` could slip. It calls
// `marker` with the number of the way to go on by.
extern "C" void clast_end_rounds(LLVMValueRef function, const Observed *observed, size_t count,
                                 bool is_in_source_order, const char *marker) {
  Function &whole = *unwrap<Function>(function);
  Survey survey(whole, ArrayRef(observed, count), is_in_source_order);
  DenseMap<BasicBlock *, Round *> ended;
  for (Round &round : survey.rounds) {
    // Inner loops have grown. The last block of one shows whether it has been taken in.
    for (size_t next = 0; next < round.body.size(); next++)
      if (Round *inner = ended.lookup(round.body[next]);
          inner && !round.body.contains(inner->body.back()))
        round.body.insert_range(inner->body);
    end(round, declareMarker(*whole.getParent(), marker));
    ended[round.header] = &round;
  }
  if (!ended.empty())
    restoreDominance(whole);
}

// Whether an optimizer would have removed the block's jump: it could be one with the next, or it
// holds nothing else and its only predecessor could jump there itself.
static bool has_needless_jump(BasicBlock &block) {
  BasicBlock *before = block.getSinglePredecessor(), *next = block.getSingleSuccessor();
  if (!next || block.isEntryBlock())
    return false;
  bool is_detour = before && block.size() == 1 && !is_contained(successors(before), next);
  return next->getSinglePredecessor() || is_detour;
}

// Whether the function shows no sign of an optimizer: it copies each parameter to a variable, or it
// has a needless jump.
extern "C" bool clast_is_unoptimized(LLVMValueRef function) {
  Function &whole = *unwrap<Function>(function);
  auto is_copied = [](Argument &parameter) {
    auto *store = parameter.hasOneUse() ? dyn_cast<StoreInst>(parameter.user_back()) : nullptr;
    return parameter.hasByValAttr() || (store && isa<AllocaInst>(store->getPointerOperand()));
  };
  // The first of several may be the place for a struct that is returned, which gets no copy.
  auto copied = drop_begin(whole.args(), whole.arg_size() > 1);
  return any_of(whole, has_needless_jump) ||
         (isa<AllocaInst>(whole.getEntryBlock().front()) && all_of(copied, is_copied));
}

// Whether a jump other than a loop's leads backwards.
static bool is_shuffled(Function &whole) {
  DominatorTree tree(whole);
  SmallPtrSet<BasicBlock *, 32> before;
  for (BasicBlock &block : whole) {
    before.insert(&block);
    for (BasicBlock *next : successors(&block))
      if (before.contains(next) && !tree.dominates(next, &block))
        return true;
  }
  return false;
}

// Whether the blocks are shuffled, or stand in reverse postorder as a compiler sorts them.
extern "C" bool clast_seems_reordered(LLVMValueRef function) {
  if (is_shuffled(*unwrap<Function>(function)))
    return true;
  Function &whole = *unwrap<Function>(function);
  return equal(ReversePostOrderTraversal(&whole), make_pointer_range(whole));
}
