// Keeps what a report of `clast check` quotes. The names of variables in memory stay in the module, in
// the form that frontend/origins.rs reads. The text of its lines goes into a `Listing`.

#include <clang/Basic/IdentifierTable.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

using namespace llvm;

namespace {

using Line = std::pair<StringRef, unsigned>;

// By the file and number that `#line` gives them. Of two with the same, the later counts.
DenseMap<Line, StringRef> linesOf(clang::SourceManager &sources) {
  DenseMap<Line, StringRef> lines;
  for (unsigned index = 0; index < sources.local_sloc_entry_size(); index++) {
    const clang::SrcMgr::SLocEntry &entry = sources.getLocalSLocEntry(index);
    if (!entry.isFile())
      continue;
    auto start = clang::SourceLocation::getFromRawEncoding(entry.getOffset());
    StringRef text = sources.getBufferDataOrNone(sources.getFileID(start)).value_or("");
    for (size_t at = 0, end; at < text.size(); at = end + 1) {
      end = std::min(text.find_first_of("\r\n", at), text.size());
      if (at == end)
        continue;
      if (auto place = sources.getPresumedLoc(start.getLocWithOffset(at)); place.isValid())
        lines[{place.getFilename(), place.getLine()}] = text.slice(at, end).rtrim(StringRef(" \t\0", 3));
    }
  }
  return lines;
}

// Clang adds a suffix for a parameter, and LLVM a number to a name that is taken.
StringRef nameInSource(StringRef name, clang::IdentifierTable &identifiers) {
  name.consume_back(".addr");
  while (!name.empty() && identifiers.find(name) == identifiers.end())
    name = isDigit(name.back()) ? name.drop_back() : "";
  return name;
}

} // namespace

// Returns the listing.
std::string keepOrigins(Module &module, clang::SourceManager &sources,
                        clang::IdentifierTable &identifiers) {
  DenseMap<Line, StringRef> lines = linesOf(sources);
  std::string listing;
  for (Function &function : module) {
    unsigned count = 0;
    auto rename = [&](Value &value, bool is_in_memory) {
      std::string name = is_in_memory ? nameInSource(value.getName(), identifiers).str() : "";
      value.setName(name.empty() ? name : utostr(count++) + " " + name);
    };
    for (Argument &parameter : function.args())
      rename(parameter, parameter.hasByValAttr());
    for (BasicBlock &block : function) {
      block.setName("");
      for (Instruction &each : block) {
        auto *variable = dyn_cast<AllocaInst>(&each);
        if (each.hasName())
          rename(each, variable && !isAllocaPromotable(variable));
        DILocation *place = each.getDebugLoc();
        if (!place)
          continue;
        if (auto line = lines.find({place->getFilename(), place->getLine()}); line != lines.end()) {
          listing += (place->getFilename() + ":" + Twine(place->getLine()) + "\r" + line->second + "\n").str();
          lines.erase(line);
        }
      }
    }
  }
  return listing;
}
