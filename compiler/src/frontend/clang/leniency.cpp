// Makes Clang read a program as vendors' compilers do, where no option does that.

#include <clang/AST/ASTMutationListener.h>
#include <clang/Basic/DiagnosticParse.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Lookup.h>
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

// Notes the names that have two meanings, by the errors that it passes on.
struct Conflicts final : ForwardingDiagnosticConsumer {
  using ForwardingDiagnosticConsumer::ForwardingDiagnosticConsumer;
  std::set<std::string> names;

  void HandleDiagnostic(DiagnosticsEngine::Level level, const Diagnostic &message) override {
    ForwardingDiagnosticConsumer::HandleDiagnostic(level, message);
    switch (message.getID()) {
    case diag::err_conflicting_types:
    case diag::err_ovl_ambiguous_call:
    case diag::err_redefinition:
    case diag::err_redefinition_different_kind:
    case diag::err_redefinition_different_type:
      // Each has the name as its first argument, in one of several types.
      StringRef first = "%0";
      SmallString<32> quoted;
      message.FormatDiagnostic(first.begin(), first.end(), quoted);
      names.insert(quoted.str().trim('\'').str());
    }
  }
};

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
  std::function<void(StringRef)> reportConflict;

  LenientAction(llvm::LLVMContext *context, std::function<void(StringRef)> reportConflict)
      : EmitLLVMOnlyAction(context), reportConflict(std::move(reportConflict)) {}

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
    Conflicts conflicts(printer);
    compiler.getDiagnostics().setClient(&conflicts, /*ShouldOwnClient=*/false);
    EmitLLVMOnlyAction::ExecuteAction();
    compiler.getDiagnostics().setClient(&printer, /*ShouldOwnClient=*/false);
    compiler.getASTContext().setASTMutationListener(nullptr);
    for (const std::string &name : conflicts.names) {
      // Hiding the built-in would change what its calls mean.
      if (overloads.called.count(name))
        compiler.getVerboseOutputStream()
            << "note: the program has its own, and also calls the built-in '" << name << "'\n";
      else
        reportConflict(name);
    }
  }
};

} // namespace

std::unique_ptr<CodeGenAction> makeLenientAction(llvm::LLVMContext *context,
                                                 std::function<void(StringRef)> reportConflict) {
  return std::make_unique<LenientAction>(context, std::move(reportConflict));
}
