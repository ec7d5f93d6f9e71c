// Gives a step to each loop that has a `continue` and lacks one. Clang puts the step's block after
// the body, so the order of blocks then shows where the body ends, even if it ends in a `break`.

#include "visitor.h"

#include <clang/AST/StmtCXX.h>

using namespace clang;

namespace {

// Whether `statement` holds a `continue` of the loop around it.
bool continues(Stmt *statement) {
  if (!statement || isa<WhileStmt, DoStmt, ForStmt, CXXForRangeStmt>(statement))
    return false;
  return isa<ContinueStmt>(statement) || llvm::any_of(statement->children(), continues);
}

struct Steps final : Visitor {
  bool VisitStmt(Stmt *parent) override {
    for (Stmt *&child : parent->children()) {
      if (auto *loop = dyn_cast_or_null<WhileStmt>(child); loop && continues(loop->getBody()))
        child = new (*context) ForStmt(*context, nullptr, loop->getCond(),
                                       loop->getConditionVariable(), nullptr, loop->getBody(),
                                       loop->getWhileLoc(), loop->getLParenLoc(),
                                       loop->getRParenLoc());
      auto *loop = dyn_cast_or_null<ForStmt>(child);
      if (loop && !loop->getInc() && continues(loop->getBody()))
        loop->setInc(nothing(loop->getRParenLoc()));
    }
    return true;
  }

  // `(void)0`
  Expr *nothing(SourceLocation at) {
    Expr *zero = IntegerLiteral::Create(*context, llvm::APInt(32, 0), context->IntTy, at);
    QualType type = context->VoidTy;
    return CStyleCastExpr::Create(*context, type, VK_PRValue, CK_ToVoid, zero, nullptr, {},
                                  context->getTrivialTypeSourceInfo(type, at), at, at);
  }
};

} // namespace

std::unique_ptr<ASTConsumer> makeStepAdder() { return std::make_unique<Steps>(); }
