// Runs Clang's front end in this process. Every file comes from the caller, through `Host`.

#include "findings.h"

#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/VirtualFileSystem.h>

// In assembly.cpp.
void replaceBlankAssembly(llvm::Module &module);

// In origins.cpp.
std::string keepOrigins(llvm::Module &module, clang::SourceManager &sources,
                        clang::IdentifierTable &identifiers);

// In leniency.cpp.
std::unique_ptr<clang::CodeGenAction> makeLenientAction(llvm::LLVMContext *context,
                                                        bool generic_arrays, Report report);

// These two mirror the structs of the same names in mod.rs.
struct FileContents {
  // Followed by a NUL, and valid until the compilation ends.
  const char *bytes;
  size_t length;
  // Equal for two paths to one file.
  uint64_t identity;
};

struct Host {
  void *state;
  // Returns 0, or an error number.
  int (*read)(void *state, const char *path, size_t length, FileContents *contents);
  void (*log)(void *state, const char *text, size_t length);
  void (*report)(void *state, Finding finding, const char *name, size_t length);
  void (*list)(void *state, const char *text, size_t length);
  // See `Dialect` in leniency.rs.
  bool generic_arrays;
};

namespace {

using llvm::ErrorOr;
using llvm::Twine;
using llvm::sys::fs::file_type;
using llvm::vfs::Status;

Status makeStatus(const Twine &path, file_type type, uint64_t identity, uint64_t size) {
  llvm::sys::fs::UniqueID id(static_cast<uint64_t>(type), identity);
  return Status(path, id, {}, 0, 0, size, type, llvm::sys::fs::all_read);
}

struct HostFile final : llvm::vfs::File {
  std::string path;
  FileContents contents;

  ErrorOr<Status> status() override {
    return makeStatus(path, file_type::regular_file, contents.identity, contents.length);
  }

  ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const Twine &, int64_t, bool,
                                                         bool) override {
    return llvm::MemoryBuffer::getMemBuffer({contents.bytes, contents.length}, path);
  }

  std::error_code close() override { return {}; }
};

struct HostFileSystem final : llvm::vfs::FileSystem {
  const Host &host;

  explicit HostFileSystem(const Host &host) : host(host) {}

  ErrorOr<std::unique_ptr<llvm::vfs::File>> openFileForRead(const Twine &path) override {
    auto file = std::make_unique<HostFile>();
    file->path = path.str();
    if (int error = host.read(host.state, file->path.data(), file->path.size(), &file->contents))
      return std::error_code(error, std::generic_category());
    return std::move(file);
  }

  // Whatever is not a file is a directory. Clang then asks for each file that it would read if it
  // were there, and the host learns all that the result depends on.
  ErrorOr<Status> status(const Twine &path) override {
    if (auto file = openFileForRead(path))
      return (*file)->status();
    return makeStatus(path, file_type::directory_file, std::hash<std::string>()(path.str()), 0);
  }

  llvm::vfs::directory_iterator dir_begin(const Twine &, std::error_code &) override { return {}; }
  std::error_code setCurrentWorkingDirectory(const Twine &) override { return {}; }
  ErrorOr<std::string> getCurrentWorkingDirectory() const override { return std::string(); }
};

struct HostLog final : llvm::raw_ostream {
  const Host &host;

  explicit HostLog(const Host &host) : raw_ostream(/*unbuffered=*/true), host(host) {}
  void write_impl(const char *text, size_t length) override { host.log(host.state, text, length); }
  uint64_t current_pos() const override { return 0; }
};

} // namespace

// Takes the arguments of `clang -cc1`. Returns null after an error.
extern "C" LLVMModuleRef clast_run_clang(LLVMContextRef context, const char *const *arguments,
                                         size_t count, const Host *host) {
  HostLog log(*host);
  auto invocation = std::make_shared<clang::CompilerInvocation>();
  {
    clang::DiagnosticOptions options;
    clang::TextDiagnosticPrinter printer(log, options);
    clang::DiagnosticsEngine diagnostics(clang::DiagnosticIDs::create(), options, &printer, false);
    if (!clang::CompilerInvocation::CreateFromArgs(*invocation, {arguments, count}, diagnostics))
      return nullptr;
  }
  clang::TextDiagnosticPrinter printer(log, invocation->getDiagnosticOpts());
  clang::CompilerInstance compiler(invocation);
  compiler.setVirtualFileSystem(llvm::makeIntrusiveRefCnt<HostFileSystem>(*host));
  compiler.createDiagnostics(&printer, /*ShouldOwnClient=*/false);
  compiler.setVerboseOutputStream(log);
  Report report = [&](Finding finding, llvm::StringRef name) {
    host->report(host->state, finding, name.data(), name.size());
  };
  auto action = makeLenientAction(llvm::unwrap(context), host->generic_arrays, report);
  if (!compiler.ExecuteAction(*action)) {
    if (printer.getNumErrors() > invocation->getDiagnosticOpts().ErrorLimit)
      report(Finding::CutShort, "");
    return nullptr;
  }
  std::unique_ptr<llvm::Module> module = action->takeModule();
  replaceBlankAssembly(*module);
  std::string listing =
      keepOrigins(*module, compiler.getSourceManager(), compiler.getPreprocessor().getIdentifierTable());
  host->list(host->state, listing.data(), listing.size());
  return llvm::wrap(module.release());
}
