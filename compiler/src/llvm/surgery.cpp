// The edits that adding checks to a function takes, beyond new instructions. surgery.rs says what
// each does, and tests what it demands.

#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace {

// LLVM would move an access out of its guard if it were promised that the pointer is good.
AttributeList withoutGuarantees(AttributeList list, LLVMContext &context) {
  AttributeMask guarantees;
  for (auto kind : {Attribute::Dereferenceable, Attribute::DereferenceableOrNull, Attribute::NonNull,
                    Attribute::Memory, Attribute::Writable, Attribute::Initializes})
    guarantees.addAttribute(kind);
  for (unsigned index : list.indexes())
    list = list.removeAttributesAtIndex(context, index, guarantees);
  return list;
}

} // namespace

extern "C" bool clast_inline_call(LLVMValueRef call) {
  InlineFunctionInfo info;
  return InlineFunction(*unwrap<CallInst>(call), info).isSuccess();
}

extern "C" LLVMValueRef clast_add_parameters(LLVMValueRef function, LLVMTypeRef *types, size_t count) {
  Function &old = *unwrap<Function>(function);
  ArrayRef<Type *> added(unwrap(types), count);
  SmallVector<Type *> parameters(old.getFunctionType()->params());
  append_range(parameters, added);
  Function *fresh = Function::Create(FunctionType::get(old.getReturnType(), parameters, false),
                                     old.getLinkage(), "", old.getParent());
  fresh->takeName(&old);
  fresh->setCallingConv(old.getCallingConv());
  fresh->setAttributes(withoutGuarantees(old.getAttributes(), old.getContext()));
  fresh->copyMetadata(&old, 0);
  fresh->splice(fresh->begin(), &old);
  for (auto [before, after] : zip(old.args(), fresh->args())) {
    after.takeName(&before);
    before.replaceAllUsesWith(&after);
  }
  for (User *user : make_early_inc_range(old.users())) {
    auto &call = *cast<CallInst>(user);
    SmallVector<Value *> arguments(call.args());
    for (Type *type : added)
      arguments.push_back(Constant::getNullValue(type));
    CallInst *longer = IRBuilder<>(&call).CreateCall(fresh, arguments);
    longer->setCallingConv(call.getCallingConv());
    longer->setAttributes(withoutGuarantees(call.getAttributes(), call.getContext()));
    longer->copyIRFlags(&call);
    call.replaceAllUsesWith(longer);
    call.eraseFromParent();
  }
  old.eraseFromParent();
  return wrap(fresh);
}

extern "C" LLVMValueRef clast_step_bytes(LLVMValueRef instruction) {
  auto *step = unwrap<GetElementPtrInst>(instruction);
  IRBuilder<> builder(step);
  return wrap(emitGEPOffset(&builder, step->getDataLayout(), step, /*NoAssumptions=*/true));
}

extern "C" LLVMValueRef clast_run_only_if(LLVMValueRef instruction, LLVMValueRef condition, LLVMValueRef instead) {
  auto *guarded = unwrap<Instruction>(instruction);
  Instruction *then, *otherwise;
  SplitBlockAndInsertIfThenElse(unwrap(condition), guarded->getIterator(), &then, &otherwise);
  BasicBlock *join = guarded->getParent();
  guarded->moveBefore(then->getIterator());
  if (!guarded->use_empty()) {
    PHINode *result = PHINode::Create(guarded->getType(), 2, "", join->begin());
    guarded->replaceAllUsesWith(result);
    result->addIncoming(guarded, then->getParent());
    Value *other = instead ? unwrap(instead) : Constant::getNullValue(guarded->getType());
    if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(guarded)) {
      IRBuilder<> builder(otherwise);
      other = builder.CreateInsertValue(other, builder.getTrue(), 1);
      other = builder.CreateInsertValue(other, exchange->getCompareOperand(), 0);
    }
    result->addIncoming(other, otherwise->getParent());
  }
  return wrap(otherwise);
}

extern "C" void clast_clear_destination(LLVMValueRef transfer, LLVMValueRef before) {
  auto *copy = unwrap<MemTransferInst>(transfer);
  IRBuilder<> builder(unwrap<Instruction>(before));
  builder.CreateMemSet(copy->getRawDest(), builder.getInt8(0), copy->getLength(), copy->getDestAlign());
}

extern "C" void clast_copy_argument(LLVMValueRef instruction, unsigned index) {
  auto *call = unwrap<CallInst>(instruction);
  Type *type = call->getCalledFunction()->getParamByValType(index);
  Value *argument = call->getArgOperand(index);
  Align align = call->getParamAlign(index).valueOrOne();
  AllocaInst *copy = IRBuilder<>(&call->getFunction()->getEntryBlock().front()).CreateAlloca(type);
  copy->setAlignment(std::max(align, copy->getAlign()));
  IRBuilder<> builder(call);
  builder.CreateMemCpy(copy, copy->getAlign(), argument, align,
                       call->getDataLayout().getTypeAllocSize(type));
  call->setArgOperand(index, builder.CreateAddrSpaceCast(copy, argument->getType()));
}
