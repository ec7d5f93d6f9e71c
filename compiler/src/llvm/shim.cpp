// The few operations that LLVM's C interface lacks.

#include <llvm/Analysis/CFG.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/Error.h>

using namespace llvm;

// A reference that turns null when its value is deleted.
extern "C" WeakVH *clast_make_weak(LLVMValueRef value) { return new WeakVH(unwrap(value)); }
extern "C" Value *clast_read_weak(const WeakVH *weak) { return *weak; }
extern "C" void clast_free_weak(WeakVH *weak) { delete weak; }

// Reads a function's body from its lazily loaded module. Returns whether that worked.
extern "C" bool clast_load_body(LLVMValueRef function) {
  return !errorToBool(unwrap<Function>(function)->materialize());
}

// Moves what `destination` declares, and all that this reaches, out of `source`, which it consumes.
// Returns whether that worked.
extern "C" bool clast_link_needed(LLVMModuleRef destination, LLVMModuleRef source) {
  std::unique_ptr<Module> owned(unwrap(source));
  return !Linker::linkModules(*unwrap(destination), std::move(owned), Linker::LinkOnlyNeeded);
}

// Turns each constant expression over `variable` that an instruction uses into instructions.
extern "C" void clast_expand_constant_users(LLVMValueRef variable) {
  Constant *constant = unwrap<Constant>(variable);
  convertUsersOfConstantsToInstructions(constant);
}

// Returns the pointer that `pointer` is a constant number of bytes from, and that number.
extern "C" LLVMValueRef clast_strip_offsets(LLVMModuleRef module, LLVMValueRef pointer,
                                            int64_t *offset) {
  APInt bytes(64, 0);
  const DataLayout &layout = unwrap(module)->getDataLayout();
  Value *base = unwrap(pointer)->stripAndAccumulateConstantOffsets(layout, bytes, true);
  *offset = bytes.getSExtValue();
  return wrap(base);
}

extern "C" size_t clast_count_back_edges(LLVMValueRef function) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> edges;
  FindFunctionBackedges(*unwrap<Function>(function), edges);
  return edges.size();
}

extern "C" bool clast_has_side_entry(LLVMValueRef value) {
  Function &function = *unwrap<Function>(value);
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> edges;
  FindFunctionBackedges(function, edges);
  if (edges.empty())
    return false;
  DominatorTree tree(function);
  return any_of(edges, [&](auto edge) { return !tree.dominates(edge.second, edge.first); });
}

// The C interface can only add to an instruction's flags.
extern "C" void clast_forbid_contraction(LLVMValueRef instruction) {
  unwrap<Instruction>(instruction)->setHasAllowContract(false);
}
