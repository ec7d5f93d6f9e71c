// Keeps in a module what a report of `clast check` quotes: the names of variables in memory, and the
// text of the lines that may be reported. frontend/origins.rs has their form, and reads them.

#include <clang/Basic/IdentifierTable.h>
#include <clang/Basic/SourceManager.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

using namespace llvm;

namespace {

// A generated source may be one line, which each function would keep whole.
constexpr size_t LONGEST_LINE = 240;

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

bool mayBeReported(Instruction &each) {
  if (Value *pointer = getLoadStorePointerOperand(&each))
    return !isa<AllocaInst>(pointer);
  return each.mayReadOrWriteMemory() && !each.isLifetimeStartOrEnd();
}

// Clang adds a suffix for a parameter, and LLVM a number to a name that is taken.
StringRef nameInSource(StringRef name, clang::IdentifierTable &identifiers) {
  name.consume_back(".addr");
  while (!name.empty() && identifiers.find(name) == identifiers.end())
    name = isDigit(name.back()) ? name.drop_back() : "";
  return name;
}

} // namespace

void keepOrigins(Module &module, clang::SourceManager &sources, clang::IdentifierTable &identifiers) {
  DenseMap<Line, StringRef> lines = linesOf(sources);
  for (Function &function : module) {
    unsigned count = 0;
    auto rename = [&](Value &value, bool is_in_memory) {
      std::string name = is_in_memory ? nameInSource(value.getName(), identifiers).str() : "";
      value.setName(name.empty() ? name : utostr(count++) + " " + name);
    };
    for (Argument &parameter : function.args())
      rename(parameter, parameter.hasByValAttr());
    DenseSet<Line> seen;
    std::string kept;
    for (BasicBlock &block : function) {
      block.setName("");
      for (Instruction &each : block) {
        auto *variable = dyn_cast<AllocaInst>(&each);
        if (each.hasName())
          rename(each, variable && !isAllocaPromotable(variable));
        DILocation *place = each.getDebugLoc();
        if (!place || !mayBeReported(each))
          continue;
        Line line{place->getFilename(), place->getLine()};
        if (StringRef text = lines.lookup(line); !text.empty() && seen.insert(line).second)
          kept += (line.first + ":" + Twine(line.second) + "\r" + text.take_front(LONGEST_LINE) + "\n").str();
      }
    }
    LLVMContext &context = module.getContext();
    if (!kept.empty())
      function.setMetadata("clast.lines", MDNode::get(context, MDString::get(context, kept)));
  }
}
