// Takes from LLVM the assumptions that OpenCL C does not grant.
//
// Where OpenCL C leaves only a value unspecified, LLVM has `undef`, poison or undefined behaviour,
// and deletes or changes the code around it. These are all the sources of those in code from Clang
// or from SPIR-V. A vector's `?:` is made of bitwise operations, and is right once they are gone.
//
// | Source                                            | Becomes                                   |
// | ------------------------------------------------- | ----------------------------------------- |
// | An integer's division or remainder by zero        | That by 1                                 |
// | The minimum divided by -1                         | The minimum, with a remainder of 0        |
// | A conversion to an integer that is out of range   | Some value                                |
// | A shift by the width or more, from SPIR-V         | The count wraps, as in OpenCL C           |
// | A vector's index that is out of range             | A read gives 0, and a write is dropped    |
// | The fourth lane of a vector of three              | 0                                         |
// | Leading or trailing zeros of 0                    | The width                                 |
// | The absolute value of the minimum                 | The minimum                               |
// | An infinity or a NaN under relaxed math           | What it is without the option             |
// | A pointer that leaves its object                  | Its address, from which it may come back  |
// | A `bool` or an argument outside its type's range  | Some value                                |
// | A variable that was never set; a missing `return` | 0, or whatever its memory holds           |
// | A loop that never ends                            | It stays                                  |
// | Signed overflow in a built-in                     | It wraps                                  |
//
// Clang folds an operation on constants before any of this runs; frontend/clang/folding.cpp stops
// that where it would give poison.
//
// What C itself leaves undefined stays so: signed overflow of a scalar's `+`, `-` and `*`, which
// lets LLVM move constants out of indices; an access through null, outside an object, or after its
// lifetime; a write to a constant; a false `restrict`; and what the program itself asserts, as with
// `__builtin_unreachable`, `__builtin_assume` or SPIR-V's `NoSignedWrap`.

#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstVisitor.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

// Marks a function that has been through `clast_define_behaviour`.
constexpr StringLiteral DEFINED = "clast-defined";

// Puts `with`, which may use `old`, in the place of the uses that `old` had before.
void substitute(Instruction &old, function_ref<Value *(IRBuilder<> &)> with) {
  SmallVector<Use *> uses(make_pointer_range(old.uses()));
  IRBuilder<> builder(old.getNextNode());
  builder.SetCurrentDebugLocation(old.getDebugLoc());
  Value *value = with(builder);
  for (Use *use : uses)
    use->set(value);
}

bool isConstantBelow(Value *value, uint64_t limit) {
  return match(value, m_CheckedInt([&](const APInt &lane) { return lane.ult(limit); }));
}

// For a function or a call.
AttributeList withoutPromises(AttributeList list, LLVMContext &context) {
  AttributeMask promises;
  for (auto kind : {Attribute::NoUndef, Attribute::NoFPClass, Attribute::Range,
                    Attribute::MustProgress})
    promises.addAttribute(kind);
  promises.addAttribute("no-infs-fp-math").addAttribute("no-nans-fp-math");
  for (unsigned index : list.indexes())
    list = list.removeAttributesAtIndex(context, index, promises);
  return list;
}

struct Definer : InstVisitor<Definer> {
  bool wraps;

  explicit Definer(bool wraps) : wraps(wraps) {}

  void visitUDiv(Instruction &division) { guardDivisor(division, false); }
  void visitURem(Instruction &division) { guardDivisor(division, false); }
  void visitSDiv(Instruction &division) { guardDivisor(division, true); }
  void visitSRem(Instruction &division) { guardDivisor(division, true); }

  // The guard stays in the shader, since SPIR-V leaves the same cases undefined. It depends on the
  // divisor alone, so that a driver can still take a divisor's reciprocal once for a whole loop.
  void guardDivisor(Instruction &division, bool is_signed) {
    Value *divisor = division.getOperand(1);
    auto is_safe = [&](const APInt &lane) {
      return !lane.isZero() && !(is_signed && lane.isAllOnes());
    };
    if (match(divisor, m_CheckedInt(is_safe)))
      return;
    IRBuilder<> before(&division);
    Constant *one = ConstantInt::get(divisor->getType(), 1);
    Value *is_unsafe = is_signed ? before.CreateICmpULE(before.CreateAdd(divisor, one), one)
                                 : before.CreateIsNull(divisor);
    division.setOperand(1, before.CreateSelect(is_unsafe, one, divisor));
    if (division.getOpcode() == Instruction::SDiv)
      substitute(division, [&](IRBuilder<> &after) {
        Value *negates = after.CreateICmpEQ(divisor, Constant::getAllOnesValue(one->getType()));
        return after.CreateSelect(negates, after.CreateNeg(division.getOperand(0)), &division);
      });
  }

  void visitFPToSI(Instruction &conversion) { freeze(conversion); }
  void visitFPToUI(Instruction &conversion) { freeze(conversion); }

  void freeze(Instruction &result) {
    substitute(result, [&](IRBuilder<> &builder) { return builder.CreateFreeze(&result); });
  }

  void visitShl(Instruction &shift) { wrapCount(shift); }
  void visitLShr(Instruction &shift) { wrapCount(shift); }
  void visitAShr(Instruction &shift) { wrapCount(shift); }

  void wrapCount(Instruction &shift) {
    Value *count = shift.getOperand(1), *mask;
    unsigned bits = shift.getType()->getScalarSizeInBits();
    if (isConstantBelow(count, bits) ||
        (match(count, m_And(m_Value(), m_Value(mask))) && isConstantBelow(mask, bits)))
      return;
    Constant *width = ConstantInt::get(count->getType(), bits);
    shift.setOperand(1, IRBuilder<>(&shift).CreateURem(count, width));
  }

  void visitExtractElementInst(ExtractElementInst &read) {
    unsigned lanes = cast<FixedVectorType>(read.getVectorOperandType())->getNumElements();
    Value *index = read.getIndexOperand();
    if (isConstantBelow(index, lanes))
      return;
    substitute(read, [&](IRBuilder<> &builder) {
      Value *is_inside = builder.CreateICmpULT(index, ConstantInt::get(index->getType(), lanes));
      return builder.CreateSelect(is_inside, &read, Constant::getNullValue(read.getType()));
    });
  }

  void visitInsertElementInst(InsertElementInst &write) {
    unsigned lanes = cast<FixedVectorType>(write.getType())->getNumElements();
    Value *index = write.getOperand(2);
    if (isConstantBelow(index, lanes))
      return;
    substitute(write, [&](IRBuilder<> &builder) {
      Value *indices = builder.CreateVectorSplat(lanes, index);
      Value *hits = builder.CreateICmpEQ(indices, builder.CreateStepVector(indices->getType()));
      Value *written = builder.CreateVectorSplat(lanes, write.getOperand(1));
      return builder.CreateSelect(hits, written, write.getOperand(0));
    });
  }

  // A lane from nowhere comes from the second vector instead, which is then zero.
  void visitShuffleVectorInst(ShuffleVectorInst &shuffle) {
    int second = cast<FixedVectorType>(shuffle.getOperand(0)->getType())->getNumElements();
    SmallVector<int> mask(shuffle.getShuffleMask());
    replace(mask, PoisonMaskElem, second);
    shuffle.setShuffleMask(mask);
  }

  // No address wraps around, and LLVM needs to know that to count a loop over a pointer.
  void visitGetElementPtrInst(GetElementPtrInst &step) {
    step.setNoWrapFlags(step.getNoWrapFlags() & GEPNoWrapFlags::noUnsignedSignedWrap());
  }

  void visitTruncInst(Instruction &truncation) { truncation.dropPoisonGeneratingFlags(); }

  void visitLoadInst(Instruction &load) {
    load.dropPoisonGeneratingMetadata();
    load.setMetadata(LLVMContext::MD_noundef, nullptr);
  }

  void visitBinaryOperator(Instruction &operation) {
    if (wraps)
      operation.dropPoisonGeneratingFlags();
  }

  void visitCallInst(CallInst &call) {
    call.setAttributes(withoutPromises(call.getAttributes(), call.getContext()));
    // Their second argument says whether the edge case is poison.
    if (is_contained({Intrinsic::ctlz, Intrinsic::cttz, Intrinsic::abs}, call.getIntrinsicID()))
      call.setArgOperand(1, ConstantInt::getFalse(call.getContext()));
  }
};

// Images and samplers have no zero, and LLVM computes nothing from them.
bool hasZero(Type *type) {
  return type->isIntOrIntVectorTy() || type->isFPOrFPVectorTy() || type->isPtrOrPtrVectorTy() ||
         (type->isAggregateType() && all_of(type->subtypes(), hasZero));
}

Constant *withZeros(Constant *constant) {
  Type *type = constant->getType();
  if (isa<UndefValue>(constant) && hasZero(type))
    return Constant::getNullValue(type);
  if (!isa<ConstantAggregate>(constant))
    return constant;
  SmallVector<Constant *> members;
  for (Value *member : constant->operand_values())
    members.push_back(withZeros(cast<Constant>(member)));
  if (auto *structure = dyn_cast<StructType>(type))
    return ConstantStruct::get(structure, members);
  if (auto *array = dyn_cast<ArrayType>(type))
    return ConstantArray::get(array, members);
  return ConstantVector::get(members);
}

// LLVM would make `undef` of these loads and act on it, within one pass.
void zeroIfNeverWritten(AllocaInst &variable) {
  SmallVector<User *> pending(variable.users()), loads;
  while (!pending.empty()) {
    auto *user = cast<Instruction>(pending.pop_back_val());
    if (isa<GetElementPtrInst, AddrSpaceCastInst>(user))
      append_range(pending, user->users());
    else if (isa<LoadInst>(user) && hasZero(user->getType()))
      loads.push_back(user);
    else if (!user->isLifetimeStartOrEnd())
      return;
  }
  for (User *load : loads)
    load->replaceAllUsesWith(Constant::getNullValue(load->getType()));
}

} // namespace

// Makes zero of each value that nothing has set. passes.cpp calls this after each pass that turns
// memory into values, since only then do they show. It changes nothing but operands.
void zeroUnsetValues(Function &function) {
  for (Instruction &each : instructions(function)) {
    if (auto *variable = dyn_cast<AllocaInst>(&each))
      zeroIfNeverWritten(*variable);
    for (Use &operand : each.operands())
      if (isa<UndefValue, ConstantAggregate>(operand) && !each.isLifetimeStartOrEnd())
        operand.set(withZeros(cast<Constant>(operand)));
  }
}

// Applies the table above to the functions that have not been through it. No pass may have run on
// them that acts on undefined behaviour. `wraps` says whether signed overflow is defined too.
extern "C" void clast_define_behaviour(LLVMModuleRef module, bool wraps) {
  for (Function &function : *unwrap(module)) {
    if (function.isIntrinsic() || function.hasFnAttribute(DEFINED))
      continue;
    function.setAttributes(withoutPromises(function.getAttributes(), function.getContext()));
    if (function.isDeclaration())
      continue;
    function.addFnAttr(DEFINED);
    zeroUnsetValues(function);
    SmallVector<Instruction *> original(make_pointer_range(instructions(function)));
    for (Instruction *each : original) {
      if (isa<FPMathOperator>(each)) {
        each->setHasNoNaNs(false);
        each->setHasNoInfs(false);
      }
      Definer(wraps).visit(each);
    }
  }
}
