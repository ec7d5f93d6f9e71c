// Passes by value the small variables that a call only borrows.
//
// A function that exists once, and gets a pointer to one variable here and to another there, keeps
// them all out of registers. So the caller hands over the bytes instead, and takes them back from the
// result. That is right if the callee has no other way to those bytes.

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace {

// The most bytes that are passed for one pointer.
constexpr uint64_t LARGEST_LOAN = 256;
constexpr Align COPY_ALIGNMENT = Align::Constant<16>();

// What a function, and those that it calls, do with a variable or a parameter.
struct Usage {
  SmallPtrSet<Value *, 8> pointers;
  // Its address may be kept, or be made into a number.
  bool escapes = false;
  // There are only plain accesses at fixed places, all within `bytes`.
  bool is_fixed = true;
  bool writes = false;
  uint64_t bytes = 0;

  void access(int64_t offset, uint64_t size, bool is_write, bool is_plain) {
    is_fixed &= is_plain && uint64_t(offset) <= LARGEST_LOAN && size <= LARGEST_LOAN - offset;
    bytes = std::max(bytes, offset + size);
    writes |= is_write;
  }
};

// A parameter that is passed by value.
struct Loan {
  Type *type;
  bool comes_back;
};

using Loans = MapVector<unsigned, Loan>;

class Survey {
public:
  explicit Survey(const DataLayout &layout) : layout(layout) {}

  // The parameters of the functions that it is passed to must have been studied.
  const Usage &study(Value *root) {
    auto [place, is_new] = usages.try_emplace(root);
    Usage &usage = place->second;
    SmallVector<std::pair<Value *, int64_t>> pending;
    if (is_new)
      pending.push_back({root, 0});
    while (!pending.empty()) {
      auto [pointer, offset] = pending.pop_back_val();
      if (usage.pointers.insert(pointer).second)
        for (Use &use : pointer->uses())
          if (std::optional<int64_t> step = note(usage, use, offset))
            pending.push_back({use.getUser(), offset + uint64_t(*step)});
    }
    return usage;
  }

  // Its callers must have been decided.
  Loans decide(Function &function) {
    Loans loans;
    if (function.use_empty() || function.hasAddressTaken())
      return loans;
    for (Argument &parameter : function.args()) {
      if (!parameter.getType()->isPointerTy())
        continue;
      const Usage &usage = study(&parameter);
      auto lends = [&](User *call) { return is_lent(*cast<CallInst>(call), parameter); };
      if (usage.escapes || !usage.is_fixed || !usage.bytes || !all_of(function.users(), lends))
        continue;
      copies.insert(&parameter);
      unsigned unit = usage.bytes % 4 ? 1 : 4;
      Type *element = Type::getIntNTy(function.getContext(), 8 * unit);
      loans[parameter.getArgNo()] = {ArrayType::get(element, usage.bytes / unit),
                                     usage.writes && !parameter.hasByValAttr()};
    }
    return loans;
  }

private:
  const DataLayout &layout;
  std::map<Value *, Usage> usages;
  // The parameters that become variables.
  DenseSet<Value *> copies;

  // If the user is a pointer made from this one, gives how far on it points.
  std::optional<int64_t> note(Usage &usage, Use &use, int64_t offset) {
    User *user = use.getUser();
    auto size = [&] { return layout.getTypeStoreSize(getLoadStoreType(user)); };
    if (auto *step = dyn_cast<GEPOperator>(user)) {
      APInt bytes(64, 0);
      usage.is_fixed &= step->accumulateConstantOffset(layout, bytes);
      return bytes.getSExtValue();
    }
    if (isa<AddrSpaceCastInst, PHINode, SelectInst>(user)) {
      usage.is_fixed &= isa<AddrSpaceCastInst>(user);
      return 0;
    }
    auto *call = dyn_cast<CallInst>(user);
    Function *callee = call ? call->getCalledFunction() : nullptr;
    if (auto *load = dyn_cast<LoadInst>(user)) {
      usage.access(offset, size(), false, load->isSimple());
    } else if (auto *store = dyn_cast<StoreInst>(user); store && use.getOperandNo() == 1) {
      usage.access(offset, size(), true, store->isSimple());
    } else if (auto *block = dyn_cast<MemIntrinsic>(user)) {
      auto *length = dyn_cast<ConstantInt>(block->getLength());
      uint64_t bytes = length ? length->getZExtValue() : UINT64_MAX;
      usage.access(offset, bytes, use.getOperandNo() == 0, !block->isVolatile());
    } else if (callee && !callee->isDeclaration() && use.getOperandNo() < callee->arg_size()) {
      Argument *parameter = callee->getArg(use.getOperandNo());
      const Usage &inner = study(parameter);
      if (Type *copied = parameter->getParamByValType()) {
        usage.access(offset, layout.getTypeAllocSize(copied), false, true);
      } else {
        usage.access(offset, inner.bytes, inner.writes, inner.is_fixed);
        usage.escapes |= inner.escapes;
      }
    } else if (isa<ICmpInst>(user)) {
      usage.is_fixed = false;
    } else if (!isa<LifetimeIntrinsic>(user)) {
      usage.escapes = true;
    }
    return std::nullopt;
  }

  std::pair<Value *, uint64_t> origin(Value *pointer) {
    APInt offset(64, 0);
    Value *base = pointer->stripAndAccumulateConstantOffsets(layout, offset, true);
    return {base, offset.getZExtValue()};
  }

  bool is_lent(CallInst &call, Argument &parameter) {
    const Usage &own = study(&parameter);
    if (Type *copied = parameter.getParamByValType())
      return own.bytes <= layout.getTypeAllocSize(copied);
    auto [base, start] = origin(call.getArgOperand(parameter.getArgNo()));
    auto *variable = dyn_cast<AllocaInst>(base);
    if (!(variable && variable->isStaticAlloca()) && !copies.contains(base))
      return false;
    const Usage &whole = study(base);
    uint64_t size = variable ? uint64_t(*variable->getAllocationSize(layout)) : whole.bytes;
    if (whole.escapes || start > size || own.bytes > size - start)
      return false;
    return all_of(parameter.getParent()->args(), [&, base = base, start = start](Argument &other) {
      Value *argument = call.getArgOperand(other.getArgNo());
      if (&other == &parameter || other.hasByValAttr() || !whole.pointers.contains(argument))
        return true;
      const Usage &theirs = study(&other);
      auto [their_base, their_start] = origin(argument);
      bool is_apart = their_base == base && theirs.is_fixed && their_start <= size &&
                      (start + own.bytes <= their_start || their_start + theirs.bytes <= start);
      return is_apart || (!own.writes && !theirs.writes);
    });
  }
};

void rewrite_call(CallInst &call, Function &callee, const Loans &loans) {
  IRBuilder<> builder(&call);
  auto alignment = [&](unsigned index) {
    Align known = getKnownAlignment(call.getArgOperand(index), call.getDataLayout());
    return std::max(known, call.getParamAlign(index).valueOrOne());
  };
  SmallVector<Value *> arguments(call.args());
  for (auto &[index, loan] : loans)
    arguments[index] = builder.CreateAlignedLoad(loan.type, arguments[index], alignment(index));
  CallInst *fresh = builder.CreateCall(&callee, arguments);
  fresh->setCallingConv(call.getCallingConv());
  unsigned member = 0;
  if (!call.getType()->isVoidTy())
    call.replaceAllUsesWith(builder.CreateExtractValue(fresh, member++));
  for (auto &[index, loan] : loans)
    if (loan.comes_back)
      builder.CreateAlignedStore(builder.CreateExtractValue(fresh, member++),
                                 call.getArgOperand(index), alignment(index));
  call.eraseFromParent();
}

// The new function returns a struct: the old result, if any, and the loans that come back.
void rewrite(Function &old, const Loans &loans) {
  LLVMContext &context = old.getContext();
  SmallVector<Type *> parameters(old.getFunctionType()->params()), results;
  if (!old.getReturnType()->isVoidTy())
    results.push_back(old.getReturnType());
  for (auto &[index, loan] : loans) {
    parameters[index] = loan.type;
    if (loan.comes_back)
      results.push_back(loan.type);
  }
  StructType *result = StructType::get(context, results);
  Function *fresh = Function::Create(FunctionType::get(result, parameters, false),
                                     old.getLinkage(), "", old.getParent());
  fresh->takeName(&old);
  fresh->setCallingConv(old.getCallingConv());
  fresh->setAttributes(AttributeList::get(context, old.getAttributes().getFnAttrs(), {}, {}));
  fresh->copyMetadata(&old, 0);
  fresh->splice(fresh->begin(), &old);

  IRBuilder<> builder(&fresh->getEntryBlock(), fresh->getEntryBlock().begin());
  SmallVector<std::pair<Type *, Value *>> returning;
  for (auto [before, after] : zip(old.args(), fresh->args())) {
    auto loan = loans.find(before.getArgNo());
    if (loan == loans.end()) {
      if (Type *copied = before.getParamByValType())
        after.addAttr(Attribute::getWithByValType(context, copied));
      if (MaybeAlign align = before.getParamAlign())
        after.addAttr(Attribute::getWithAlignment(context, *align));
      before.replaceAllUsesWith(&after);
      continue;
    }
    AllocaInst *copy = builder.CreateAlloca(after.getType());
    copy->setAlignment(COPY_ALIGNMENT);
    builder.CreateAlignedStore(&after, copy, COPY_ALIGNMENT);
    before.replaceAllUsesWith(builder.CreateAddrSpaceCast(copy, before.getType()));
    if (loan->second.comes_back)
      returning.push_back({after.getType(), copy});
  }
  for (BasicBlock &block : *fresh) {
    auto *end = dyn_cast<ReturnInst>(block.getTerminator());
    if (!end)
      continue;
    builder.SetInsertPoint(end);
    Value *all = Constant::getNullValue(result);
    unsigned member = 0;
    if (Value *own = end->getReturnValue())
      all = builder.CreateInsertValue(all, own, member++);
    for (auto [type, copy] : returning)
      all = builder.CreateInsertValue(all, builder.CreateAlignedLoad(type, copy, COPY_ALIGNMENT), member++);
    builder.CreateRet(all);
    end->eraseFromParent();
  }
  for (User *call : make_early_inc_range(old.users()))
    rewrite_call(*cast<CallInst>(call), *fresh, loans);
  old.eraseFromParent();
}

} // namespace

// For a module without recursion.
extern "C" void clast_pass_loans_by_value(LLVMValueRef kernel) {
  Module &module = *unwrap<Function>(kernel)->getParent();
  Survey survey(module.getDataLayout());
  SmallVector<Function *> order;
  {
    CallGraph graph(module);
    for (CallGraphNode *node : post_order(graph[unwrap<Function>(kernel)]))
      if (Function *function = node->getFunction(); function && !function->isDeclaration())
        order.push_back(function);
  }
  for (Function *function : order)
    for (Argument &parameter : function->args())
      if (parameter.getType()->isPointerTy())
        survey.study(&parameter);
  MapVector<Function *, Loans> plans;
  for (Function *function : reverse(order))
    plans[function] = survey.decide(*function);
  for (auto &[function, loans] : plans)
    if (!loans.empty())
      rewrite(*function, loans);
}
