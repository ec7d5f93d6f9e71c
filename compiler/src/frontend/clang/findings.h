// What a failed run of Clang shows about the program. leniency.rs decides what to do about it.

#pragma once

#include <functional>
#include <llvm/ADT/StringRef.h>

// Mirrors the enum of the same name in leniency.rs.
enum class Finding {
  // The name has two meanings.
  Conflict,
  Undeclared,
  // A pointer is not in the address space that it should be in.
  WrongSpace,
  // A variable that lasts as long as the program is not in `constant` memory.
  LastingVariable,
  // `half` is used for more than storage, without its pragma.
  Half,
  // A `double` may stand where a `float` was meant.
  Precision,
  // Clang gave up for too many errors.
  CutShort,
};

using Report = std::function<void(Finding, llvm::StringRef name)>;
