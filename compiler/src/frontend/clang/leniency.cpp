// Makes Clang read a program as vendors' compilers do, where no option does that.

#include "findings.h"

#include <clang/AST/ASTMutationListener.h>
#include <clang/Basic/DiagnosticParse.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Lookup.h>
#include <clang/Sema/Scope.h>
#include <set>

using namespace clang;

// In folding.cpp.
std::unique_ptr<ASTConsumer> makeFoldingGuard();

// In steps.cpp.
std::unique_ptr<ASTConsumer> makeStepAdder();

namespace {

// Clang looks for a built-in only if nothing else has its name, so a program's `pow(int, int)`
// would take the calls of `pow(float, float)`. This declares the built-ins beside such a function.
struct Overloads final : ASTMutationListener {
  CompilerInstance &compiler;
  llvm::DenseSet<DeclarationName> seen;
  llvm::DenseSet<const Decl *> builtins;
  // The names of those that the program calls.
  std::set<std::string> called;

  explicit Overloads(CompilerInstance &compiler) : compiler(compiler) {}

  void AddedVisibleDecl(const DeclContext *scope, const Decl *added) override {
    FunctionDecl *own = const_cast<Decl *>(added)->getAsFunction();
    if (!own || own->isImplicit() || own->isLocalExternDecl() || !scope->isTranslationUnit() ||
        !seen.insert(own->getDeclName()).second)
      return;
    Sema &sema = compiler.getSema();
    LookupResult found(sema, own->getDeclName(), own->getLocation(), Sema::LookupOrdinaryName);
    found.suppressDiagnostics();
    // Clang's own built-ins, such as printf, have no overloads.
    if (!own->getIdentifier() || own->getIdentifier()->getBuiltinID() || !sema.LookupBuiltin(found))
      return;
    Sema::ContextRAII outermost(sema, const_cast<DeclContext *>(scope));
    for (NamedDecl *each : found)
      if (each->getAsFunction() && sema.IsOverload(own, each->getAsFunction(), false)) {
        sema.PushOnScopeChains(each, sema.TUScope);
        builtins.insert(each);
      }
  }

  void DeclarationMarkedUsed(const Decl *used) override {
    if (builtins.contains(used))
      called.insert(cast<NamedDecl>(used)->getNameAsString());
  }
};

// Notes what the errors that it passes on are about.
struct Errors final : ForwardingDiagnosticConsumer {
  using ForwardingDiagnosticConsumer::ForwardingDiagnosticConsumer;
  std::set<std::pair<Finding, std::string>> findings;

  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &message) override {
    ForwardingDiagnosticConsumer::HandleDiagnostic(level, message);
    switch (message.getID()) {
    case diag::err_opencl_global_invalid_addr_space:
    case diag::err_static_function_scope:
      findings.emplace(Finding::LastingVariable, "");
      break;
    case diag::err_half_const_requires_fp16:
    case diag::err_opencl_cast_to_half:
    case diag::err_opencl_half_declaration:
    case diag::err_opencl_half_load_store:
    case diag::err_opencl_invalid_param:
    case diag::err_opencl_invalid_return:
      findings.emplace(Finding::Half, "");
      break;
    case diag::err_opencl_scalar_type_rank_greater_than_vector_type:
      findings.emplace(Finding::Precision, "");
      break;
    case diag::err_ovl_ambiguous_call:
      findings.emplace(Finding::Precision, "");
      [[fallthrough]];
    case diag::err_conflicting_types:
    case diag::err_redefinition:
    case diag::err_redefinition_different_kind:
    case diag::err_redefinition_different_type:
      findings.emplace(Finding::Conflict, nameIn(message));
      break;
    case diag::err_undeclared_var_use:
    case diag::err_undeclared_var_use_suggest:
    case diag::err_unknown_typename:
    case diag::err_unknown_typename_suggest:
      findings.emplace(Finding::Undeclared, nameIn(message));
      break;
    case diag::err_typecheck_incompatible_address_space:
    case diag::err_ovl_no_viable_function_in_call:
      findings.emplace(Finding::WrongSpace, "");
    }
  }

  // The first argument, which has one of several types.
  static std::string nameIn(const Diagnostic &message) {
    StringRef first = "%0";
    SmallString<32> quoted;
    message.FormatDiagnostic(first.begin(), first.end(), quoted);
    return quoted.str().trim('\'').str();
  }
};

// Clang makes a pointer to private memory of a parameter that is written as an array. The token
// after a parameter list is read before the function's type is made, so this changes them then.
void makeArraysGeneric(Sema &sema) {
  Scope *scope = sema.getCurScope();
  if (!scope || !scope->isFunctionPrototypeScope())
    return;
  ASTContext &context = sema.getASTContext();
  for (Decl *each : scope->decls()) {
    auto *parameter = dyn_cast<ParmVarDecl>(each);
    QualType written = parameter ? parameter->getOriginalType() : QualType();
    if (written.isNull() || !written->isArrayType() || written.hasAddressSpace())
      continue;
    QualType array = context.getAddrSpaceQualType(written, context.getDefaultOpenCLPointeeAddrSpace());
    QualType pointer = context.getDecayedType(QualType(context.getAsArrayType(array), 0));
    parameter->setType(context.getAddrSpaceQualType(pointer, LangAS::opencl_private));
  }
}

// Clang warns of the pragma for an extension that needs none, which programs write anyway. This
// warns only of enabling one that the device lacks.
struct Pragmas final : PPCallbacks {
  CompilerInstance &compiler;

  explicit Pragmas(CompilerInstance &compiler) : compiler(compiler) {
    compiler.getDiagnostics().setSeverity(diag::warn_pragma_unknown_extension,
                                          diag::Severity::Ignored, {});
  }

  void PragmaOpenCLExtension(SourceLocation at, const IdentifierInfo *name, SourceLocation,
                             unsigned enables) override {
    OpenCLOptions &known = compiler.getSema().getOpenCLOptions();
    bool is_left_to_clang = name->isStr("all") || known.isWithPragma(name->getName());
    if (enables == 1 && !is_left_to_clang && !name->hasMacroDefinition())
      compiler.getDiagnostics().Report(at, diag::warn_pragma_unsupported_extension) << name;
  }
};

struct LenientAction final : EmitLLVMOnlyAction {
  bool generic_arrays;
  Report report;

  LenientAction(llvm::LLVMContext *context, bool generic_arrays, Report report)
      : EmitLLVMOnlyAction(context), generic_arrays(generic_arrays), report(std::move(report)) {}

  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler,
                                                 StringRef file) override {
    std::vector<std::unique_ptr<ASTConsumer>> consumers;
    consumers.push_back(makeFoldingGuard());
    consumers.push_back(makeStepAdder());
    consumers.push_back(EmitLLVMOnlyAction::CreateASTConsumer(compiler, file));
    return consumers.back() ? std::make_unique<MultiplexConsumer>(std::move(consumers)) : nullptr;
  }

  void ExecuteAction() override {
    CompilerInstance &compiler = getCompilerInstance();
    Overloads overloads(compiler);
    compiler.getASTContext().setASTMutationListener(&overloads);
    compiler.getPreprocessor().addPPCallbacks(std::make_unique<Pragmas>(compiler));
    DiagnosticConsumer &printer = compiler.getDiagnosticClient();
    if (generic_arrays)
      compiler.getPreprocessor().setTokenWatcher([&](const Token &) {
        if (compiler.hasSema())
          makeArraysGeneric(compiler.getSema());
      });
    Errors errors(printer);
    compiler.getDiagnostics().setClient(&errors, /*ShouldOwnClient=*/false);
    EmitLLVMOnlyAction::ExecuteAction();
    compiler.getDiagnostics().setClient(&printer, /*ShouldOwnClient=*/false);
    compiler.getASTContext().setASTMutationListener(nullptr);
    for (const auto &[finding, name] : errors.findings) {
      // Hiding the built-in would change what its calls mean.
      if (finding == Finding::Conflict && overloads.called.count(name))
        compiler.getVerboseOutputStream()
            << "note: the program has its own, and also calls the built-in '" << name << "'\n";
      else
        report(finding, name);
    }
  }
};

} // namespace

std::unique_ptr<CodeGenAction> makeLenientAction(llvm::LLVMContext *context, bool generic_arrays,
                                                 Report report) {
  return std::make_unique<LenientAction>(context, generic_arrays, std::move(report));
}
