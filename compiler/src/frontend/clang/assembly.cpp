// Replaces assembly statements that hold no instruction. Programs write them to keep a compiler from
// moving or merging code, and they name no machine.

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace {

// Whether `text` holds only white space, separators and comments.
bool isBlank(StringRef text) {
  while (!(text = text.ltrim(" \t\r\n;")).empty()) {
    if (text.starts_with("//") || text.starts_with("#"))
      text = text.split('\n').second;
    else if (text.starts_with("/*"))
      text = text.split("*/").second;
    else
      return false;
  }
  return true;
}

// `atomic_work_item_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel,
// memory_scope_work_group)`, which holds the Vulkan driver's compiler back too.
void addFence(IRBuilder<> &builder, Module &module) {
  Type *word = builder.getInt32Ty();
  FunctionCallee fence = module.getOrInsertFunction(
      "_Z22atomic_work_item_fencej12memory_order12memory_scope", builder.getVoidTy(), word, word,
      word);
  cast<Function>(fence.getCallee())->setCallingConv(CallingConv::SPIR_FUNC);
  builder.CreateCall(fence, {builder.getInt32(3), builder.getInt32(4), builder.getInt32(1)})
      ->setCallingConv(CallingConv::SPIR_FUNC);
}

// An output is the input that is tied to it, or else zero.
void replace(CallInst &call, const InlineAsm &statement) {
  IRBuilder<> builder(&call);
  Type *type = call.getType();
  Value *result = type->isVoidTy() ? nullptr : Constant::getNullValue(type);
  // For each constraint, its place among the results or among the arguments.
  SmallVector<unsigned> places;
  unsigned results = 0, arguments = 0;
  bool touches_memory = false;
  InlineAsm::ConstraintInfoVector constraints = statement.ParseConstraints();
  for (const auto &each : constraints) {
    places.push_back(each.hasArg() ? arguments++ : results++);
    touches_memory |= each.isIndirect || is_contained(each.Codes, "{memory}");
  }
  for (auto [output, place] : zip(constraints, places)) {
    if (!output.hasMatchingInput() || output.isIndirect)
      continue;
    Value *input = call.getArgOperand(places[output.MatchingInput]);
    Type *wanted = type->isStructTy() ? type->getStructElementType(place) : type;
    if (!CastInst::isBitOrNoopPointerCastable(input->getType(), wanted, call.getDataLayout()))
      return;
    input = builder.CreateBitOrPointerCast(input, wanted);
    result = type->isStructTy() ? builder.CreateInsertValue(result, input, place) : input;
  }
  if (touches_memory)
    addFence(builder, *call.getModule());
  if (result)
    call.replaceAllUsesWith(result);
  call.eraseFromParent();
}

} // namespace

void replaceBlankAssembly(Module &module) {
  for (Function &function : module)
    for (Instruction &each : make_early_inc_range(instructions(function)))
      if (auto *call = dyn_cast<CallInst>(&each))
        if (auto *statement = dyn_cast<InlineAsm>(call->getCalledOperand()))
          if (isBlank(statement->getAsmString()))
            replace(*call, *statement);
}
