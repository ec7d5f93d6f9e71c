// Keeps Clang from folding a division by zero, or a conversion that is out of range, into poison,
// which would spoil all that is combined with it. llvm/undefined.cpp defines what is left instead.

#include "visitor.h"

using namespace clang;

namespace {

struct Folding final : Visitor {
  // A template's instances come by themselves. What must be constant never becomes instructions.
  bool TraverseDecl(Decl *declaration) override {
    auto *variable = dyn_cast_or_null<VarDecl>(declaration);
    return !declaration || declaration->isTemplated() ||
           (variable && variable->hasGlobalStorage()) ||
           DynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  bool TraverseConstantExpr(ConstantExpr *) override { return true; }

  bool VisitBinaryOperator(BinaryOperator *operation) override {
    bool divides = operation->getOpcode() == BO_Div || operation->getOpcode() == BO_Rem;
    if (!divides || !operation->getType()->hasIntegerRepresentation())
      return true;
    auto *literal = dyn_cast<IntegerLiteral>(operation->getRHS()->IgnoreParens());
    if ((!literal || literal->getValue().isZero()) && mayFoldBadly(operation))
      operation->setRHS(throughMemory(operation->getRHS()));
    return true;
  }

  bool VisitCastExpr(CastExpr *cast) override {
    if (cast->getCastKind() == CK_FloatingToIntegral && mayFoldBadly(cast))
      cast->setSubExpr(throughMemory(cast->getSubExpr()));
    return true;
  }

  bool VisitConvertVectorExpr(ConvertVectorExpr *conversion) override {
    if (conversion->getType()->hasIntegerRepresentation() && mayFoldBadly(conversion))
      *conversion->child_begin() = throughMemory(conversion->getSrcExpr());
    return true;
  }

  // The code generator folds more than Clang can evaluate, so only a proper value rules that out.
  bool mayFoldBadly(Expr *expression) {
    Expr::EvalResult result;
    return !expression->isInstantiationDependent() &&
           (!expression->EvaluateAsRValue(result, *context) || result.HasUndefinedBehavior);
  }

  // `(T){value}`
  Expr *throughMemory(Expr *value) {
    QualType type = value->getType();
    SourceLocation at = value->getExprLoc();
    auto *literal = new (*context) CompoundLiteralExpr(
        at, context->getTrivialTypeSourceInfo(type, at), type, VK_LValue, value, false);
    return ImplicitCastExpr::Create(*context, type, CK_LValueToRValue, literal, nullptr, VK_PRValue,
                                    {});
  }
};

} // namespace

std::unique_ptr<ASTConsumer> makeFoldingGuard() { return std::make_unique<Folding>(); }
