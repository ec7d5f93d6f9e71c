// Promotes variables in time that depends on their uses, and not on the rest of the function.

#include <llvm/IR/Constants.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

using namespace llvm;

// Turns into values each plain variable whose accesses lie within `reach` instructions, counting
// whole blocks.
extern "C" void clast_promote_short_lived(LLVMValueRef function, size_t reach) {
  DenseMap<BasicBlock *, std::pair<size_t, size_t>> extents;
  size_t count = 0;
  for (BasicBlock &block : *unwrap<Function>(function)) {
    extents[&block] = {count, count + block.size()};
    count += block.size();
  }
  SmallVector<AllocaInst *> variables;
  for (Instruction &each : unwrap<Function>(function)->getEntryBlock())
    if (auto *variable = dyn_cast<AllocaInst>(&each))
      variables.push_back(variable);

  for (AllocaInst *variable : variables) {
    Type *type = variable->getAllocatedType();
    SmallVector<Instruction *> accesses, markers;
    size_t first = SIZE_MAX, last = 0;
    bool is_plain = all_of(variable->uses(), [&](Use &use) {
      auto *user = cast<Instruction>(use.getUser());
      if (user->isLifetimeStartOrEnd())
        return markers.push_back(user), true;
      accesses.push_back(user);
      auto [start, end] = extents[user->getParent()];
      first = std::min(first, start), last = std::max(last, end);
      bool is_access = isa<LoadInst>(user) || (isa<StoreInst>(user) && use.getOperandNo() == 1);
      return is_access && !user->isVolatile() && getLoadStoreType(user) == type;
    });
    if (!is_plain || accesses.empty() || last - first > reach)
      continue;
    // An unwritten variable would otherwise be poison, which spoils what is later combined with it.
    auto after = std::next(variable->getIterator());
    accesses.push_back(new StoreInst(UndefValue::get(type), variable, after));
    for (Instruction *marker : markers)
      marker->eraseFromParent();
    SSAUpdater values;
    LoadAndStorePromoter(accesses, values).run(accesses);
    variable->eraseFromParent();
  }
}
